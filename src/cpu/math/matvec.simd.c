/* Products of a few rows with a matrix whose columns are dense, as in decoding. Each weight goes
 * from its stored form into a register and is used at once, so the speed is that of the memory.
 * The rows stay in f32: no result is rounded more than a product of the decoded matrix would be. */
#include "cpu/math/decoders.h"
#include "cpu/math/parts.h"
#include "storage/types.h"

enum {
    ROWS_AT_ONCE = 4,
    MOST_ROWS = 16,      /* with more, it pays to pack the matrix */
    SHORTEST_SUM = 64,   /* in a shorter one, adding up the lanes takes most of the time */
    MOST_COLUMNS = 1024, /* of a task */
    LEAST_TASK_BYTES = 64 << 10,
    TASKS_A_THREAD = 4,
    PREFETCH_BYTES = 2048,
    MOST_COPIED = WF_MATH_SCRATCH / sizeof(float) - (size_t)MOST_ROWS * MOST_COLUMNS
};

/* ---- Dot products ---- */

/* c [rows, columns] = x [rows, k] times columns of weights. */
typedef struct dots {
    weft_storage_type type;
    int64_t columns, k;
    const float *x;
    int64_t x_stride;
    const uint8_t *weights;
    int64_t column_bytes;
    float *c;
    int64_t c_stride;
} dots;

/* Each row has two accumulators, which take turns, so that an addition seldom waits for the last.
 */
typedef wf_floats accumulators[ROWS_AT_ONCE][2];

WF_INLINE void add_block(weft_storage_type type, int64_t groups, int64_t bytes, int rows,
                         const uint8_t *block, const float *x, int64_t x_stride,
                         accumulators sums) {
    wf_opened_block opened;
    wf_open_stored_block(type, block, &opened);
    WF_UNROLL for (int64_t line = 0; line < bytes; line += WF_CACHE_LINE) {
        __builtin_prefetch(block + line + PREFETCH_BYTES);
    }
    WF_UNROLL for (int64_t i = 0; i < groups * WF_GROUP; i += WF_GROUP) {
        WF_UNROLLED (j, WF_GROUP_VECTORS) {
            wf_floats weights = wf_decode_vector(type, block, &opened, i + j * WF_LANES);
            WF_UNROLLED (row, rows) {
                sums[row][j % 2] += weights * wf_load_floats(x + row * x_stride + i + j * WF_LANES);
            }
        }
    }
}

/* For columns that are whole blocks. */
WF_INLINE void dot_rows(weft_storage_type type, int64_t groups, int64_t bytes, int rows,
                        const dots *d) {
    const int64_t k = d->k, x_stride = d->x_stride;
    for (int64_t column = 0; column < d->columns; column++) {
        const uint8_t *block = d->weights + column * d->column_bytes;
        accumulators sums = {{{0}}};
        for (const float *x = d->x, *end = x + k; x < end; x += groups * WF_GROUP, block += bytes)
            add_block(type, groups, bytes, rows, block, x, x_stride, sums);
        WF_UNROLLED (row, rows) {
            d->c[row * d->c_stride + column] = wf_sum_lanes(sums[row][0] + sums[row][1]);
        }
    }
}

static wf_floats dot_lanes(const float *a, const float *b, int64_t count) {
    enum {
        AT_ONCE = 4 * WF_LANES
    };
    wf_floats sums[4] = {{0}};
    for (; count >= AT_ONCE; count -= AT_ONCE, a += AT_ONCE, b += AT_ONCE)
        WF_UNROLLED (i, 4) {
            sums[i] += wf_load_floats(a + i * WF_LANES) * wf_load_floats(b + i * WF_LANES);
        }
    for (int64_t i = 0; i < count; i += WF_LANES)
        sums[0] += wf_load_first(a + i, count - i) * wf_load_first(b + i, count - i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* For any type, length and rows: each piece of a column is decoded into memory first. */
static void dot_decoded(const dots *d, int64_t rows) {
    for (int64_t column = 0; column < d->columns; column++) {
        wf_floats sums[MOST_ROWS];
        for (int64_t from = 0; from < d->k; from += WF_DEPTH) {
            _Alignas(WF_CACHE_LINE) float weights[WF_DEPTH];
            int64_t count = wf_min(d->k - from, WF_DEPTH);
            wf_decode_rows(&(wf_stored_rows){d->type, d->weights + column * d->column_bytes, from,
                                             0, 1, 1, count},
                           weights, 0);
            for (int64_t row = 0; row < rows; row++) {
                wf_floats part = dot_lanes(weights, d->x + row * d->x_stride + from, count);
                sums[row] = from == 0 ? part : sums[row] + part;
                if (from + count == d->k)
                    d->c[row * d->c_stride + column] = wf_sum_lanes(sums[row]);
            }
        }
    }
}

/* Takes as many of the rows as it can at once, and gives their number. With four lanes, a block of
 * 256 values for several rows would be too much code. */
WF_INLINE int64_t dot_with_decoder(weft_storage_type type, int64_t groups, int64_t bytes,
                                   const dots *d, int64_t rows) {
    if (d->k % WF_GROUP == 0 && rows == 1) {
        dot_rows(type, groups, bytes, 1, d);
        return 1;
    }
    if (d->k % WF_GROUP != 0 || (WF_LANES == 4 && groups > 1)) {
        dot_decoded(d, rows);
        return rows;
    }
    if (rows >= ROWS_AT_ONCE) {
        dot_rows(type, groups, bytes, ROWS_AT_ONCE, d);
        return ROWS_AT_ONCE;
    }
    dot_rows(type, groups, bytes, 2, d);
    return 2;
}

static int64_t dot_some_rows(const dots *d, int64_t rows) {
    switch (d->type) {
#define DOT(type, groups, bytes)                                                                   \
    case type:                                                                                     \
        return dot_with_decoder(type, groups, bytes, d, rows);
        WF_EACH_VECTOR_DECODER(DOT)
    default:
        dot_decoded(d, rows);
        return rows;
    }
}

/* ---- Tasks ---- */

typedef struct job {
    wf_pool *pool;
    const wf_product *product;
    int64_t columns, across;
} job;

static void multiply_columns(void *argument, int64_t index, int thread) {
    const job *all = argument;
    const wf_product *p = all->product;
    float *scratch = wf_pool_scratch(all->pool, thread);
    int64_t batch = index / all->across, column = index % all->across * all->columns;
    wf_rectangle part = {batch, 0, p->m, column, wf_min(p->n - column, all->columns)};
    wf_block block = wf_open_block(&p->result, p->m, p->n, part, scratch + MOST_COPIED);

    wf_strided x = {scratch, wf_round_up(p->k, WF_LINE), 1};
    if (wf_has_plain_rows(&p->a))
        x = wf_in_place(&p->a, batch, 0, 0);
    else
        wf_read_matrix(&p->a, (wf_rectangle){batch, 0, p->m, 0, p->k}, scratch, x.row_stride);

    const wf_storage_traits *traits = &wf_storage_types[p->b.storage];
    int64_t first = wf_matrix_start(&p->b, batch) + column * p->b.column_stride;
    dots d = {.type = p->b.storage,
              .columns = part.columns,
              .k = p->k,
              .x_stride = x.row_stride,
              .weights =
                  (const uint8_t *)p->b.data + first / traits->block_values * traits->block_bytes,
              .column_bytes = p->b.column_stride / traits->block_values * traits->block_bytes,
              .c_stride = block.stride};
    for (int64_t row = 0; row < p->m; row += dot_some_rows(&d, p->m - row)) {
        d.x = x.data + row * x.row_stride;
        d.c = block.values + row * block.stride;
    }
    wf_finish_block(&p->result, &block, thread);
}

static bool has_whole_blocks(const wf_product *p) {
    int64_t places = p->k | p->b.column_stride | p->b.batch.offset;
    for (int i = 0; i < p->b.batch.rank; i++)
        places |= p->b.batch.strides[i];
    return places % wf_storage_types[p->b.storage].block_values == 0; /* a power of two */
}

bool wf_try_matvec(wf_pool *pool, const wf_product *p) {
    if (p->m == 0 || p->m > MOST_ROWS || p->b.row_stride != 1 || p->k < SHORTEST_SUM ||
        p->m * wf_round_up(p->k, WF_LINE) > MOST_COPIED || !has_whole_blocks(p))
        return false;
    /* The processor's own prefetching starts anew with each task, so long tasks read faster. */
    int64_t columns = wf_max(wf_ceil_div(LEAST_TASK_BYTES, weft_storage_bytes(p->b.storage, p->k)),
                             wf_ceil_div(p->n, (int64_t)TASKS_A_THREAD * wf_pool_threads(pool)));
    job all = {pool, p, wf_min(wf_round_up(columns, WF_LINE), MOST_COLUMNS)};
    all.across = wf_ceil_div(p->n, all.columns);
    wf_pool_run(pool, multiply_columns, &all, p->batch * all.across);
    return true;
}
