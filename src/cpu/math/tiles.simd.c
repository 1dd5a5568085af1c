/* The innermost loop of every product: a tile of the result stays in registers while each step of
 * the sum loads one row of b, and spreads an element from each row of a over a vector. */
#include "cpu/math/parts.h"

WF_INLINE void multiply_tile(const wf_panel_product *p, int64_t first_row, int rows, int vectors) {
    const float *a = p->a.data + first_row * p->a.row_stride, *b = p->b;
    float *c = p->c + first_row * p->c_stride;
    const int64_t a_row = p->a.row_stride, a_step = p->a.column_stride, b_step = p->b_stride;
    const int64_t c_row = p->c_stride, last_lanes = p->columns - (int64_t)(vectors - 1) * WF_LANES;
    const bool adds = p->adds;

    wf_floats sums[WF_TILE_ROWS][WF_TILE_VECTORS];
    WF_UNROLLED (i, rows) {
        WF_UNROLLED (j, vectors) {
            sums[i][j] = wf_splat(0);
            __builtin_prefetch(c + i * c_row + j * WF_LANES);
        }
    }
    for (int64_t left = p->depth; left > 0; left--, a += a_step, b += b_step) {
        wf_floats row[WF_TILE_VECTORS];
        WF_UNROLLED (j, vectors)
            row[j] = wf_load_floats(b + j * WF_LANES);
        WF_UNROLLED (i, rows) {
            WF_UNROLLED (j, vectors)
                sums[i][j] += a[i * a_row] * row[j];
        }
    }
    WF_UNROLLED (i, rows) {
        WF_UNROLLED (j, vectors) {
            float *to = c + i * c_row + j * WF_LANES;
            int64_t lanes = j + 1 < vectors ? WF_LANES : last_lanes;
            wf_store_first(to, adds ? sums[i][j] + wf_load_first(to, lanes) : sums[i][j], lanes);
        }
    }
}

WF_INLINE void multiply_tiles(const wf_panel_product *p, int vectors) {
    int64_t row = 0;
    /* Two tiles of four rows are faster than one of six and one of two. */
    for (; p->rows - row >= WF_TILE_ROWS && p->rows - row != 8; row += WF_TILE_ROWS)
        multiply_tile(p, row, WF_TILE_ROWS, vectors);
    for (; p->rows - row >= 4; row += 4)
        multiply_tile(p, row, 4, vectors);
    for (; p->rows - row >= 2; row += 2)
        multiply_tile(p, row, 2, vectors);
    if (row < p->rows)
        multiply_tile(p, row, 1, vectors);
}

void wf_multiply_panel(const wf_panel_product *product) {
    int64_t vectors = wf_ceil_div(product->columns, WF_LANES);
    if (vectors == WF_TILE_VECTORS)
        multiply_tiles(product, WF_TILE_VECTORS);
    else if (WF_TILE_VECTORS > 3 && vectors == 3)
        multiply_tiles(product, 3);
    else if (WF_TILE_VECTORS > 2 && vectors == 2)
        multiply_tiles(product, 2);
    else
        multiply_tiles(product, 1);
}
