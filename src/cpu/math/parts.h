/* What the kernels of math.h are made of. Each instruction set has its own copy of all this. */
#ifndef WF_CPU_MATH_PARTS_H
#define WF_CPU_MATH_PARTS_H

#include "base/size.h"
#include "cpu/math/kernels.h"
#include "cpu/math/vector.h"

#define wf_multiply_panel WF_VARIANT(wf_multiply_panel)
#define wf_copy_rectangle WF_VARIANT(wf_copy_rectangle)
#define wf_read_matrix WF_VARIANT(wf_read_matrix)
#define wf_decode_rows WF_VARIANT(wf_decode_rows)
#define wf_multiply_blocks WF_VARIANT(wf_multiply_blocks)
#define wf_try_matvec WF_VARIANT(wf_try_matvec)
#define wf_try_depthwise WF_VARIANT(wf_try_depthwise)

enum {
    /* The accumulators of a tile take three quarters of the vector registers. */
    WF_TILE_ROWS = 6,
#if WF_LANES == 16 || defined(__aarch64__)
    WF_TILE_VECTORS = 4,
#else
    WF_TILE_VECTORS = 2,
#endif
    WF_PANEL = WF_TILE_VECTORS * WF_LANES, /* the columns of a tile */
    WF_LINE = WF_CACHE_LINE / sizeof(float),
    WF_DEPTH = 256 /* of one step along a sum; it is whole blocks of every storage type */
};

/* ---- Tiles ---- */

/* An f32 matrix in memory. */
typedef struct wf_strided {
    const float *data;
    int64_t row_stride, column_stride;
} wf_strided;

static inline wf_strided wf_transposed(wf_strided x) {
    return (wf_strided){x.data, x.column_stride, x.row_stride};
}

/* c [rows, columns] = a [rows, depth] times b [depth, columns], for at most WF_PANEL columns. Each
 * row of b is read up to the end of its last vector. */
typedef struct wf_panel_product {
    int64_t rows, columns, depth;
    wf_strided a;
    const float *b;
    int64_t b_stride;
    float *c;
    int64_t c_stride;
    bool adds; /* to what c holds */
} wf_panel_product;

void wf_multiply_panel(const wf_panel_product *product);

/* ---- Reading operands ---- */

typedef struct wf_rectangle {
    int64_t batch, row, rows, column, columns;
} wf_rectangle;

/* Copies part of a matrix, of at most WF_DEPTH rows, to rows of f32 that are `stride` apart. It may
 * fill each up to the end of its last vector, with zeros. */
typedef void wf_reader(const void *source, wf_rectangle part, float *to, int64_t stride);

wf_reader wf_read_matrix; /* of wf_matrices */

/* Fills the last vector of each row with zeros. */
void wf_copy_rectangle(wf_strided from, int64_t rows, int64_t columns, float *to, int64_t stride);

/* Rows in any storage type, whose first value is at place `first` of `data`. */
typedef struct wf_stored_rows {
    weft_storage_type storage;
    const void *data;
    int64_t first, row_stride, column_stride, rows, columns;
} wf_stored_rows;

void wf_decode_rows(const wf_stored_rows *x, float *to, int64_t stride);

/* The place of the first element of a matrix. */
static inline int64_t wf_matrix_start(const wf_matrices *x, int64_t batch) {
    int64_t place = x->batch.offset;
    for (int i = x->batch.rank - 1; i >= 0 && batch > 0; batch /= x->batch.sizes[i--])
        place += batch % x->batch.sizes[i] * x->batch.strides[i];
    return place;
}

/* The matrix from an element on. It must be stored as f32. */
static inline wf_strided wf_in_place(const wf_matrices *x, int64_t batch, int64_t row,
                                     int64_t column) {
    int64_t place = wf_matrix_start(x, batch) + row * x->row_stride + column * x->column_stride;
    return (wf_strided){(const float *)x->data + place, x->row_stride, x->column_stride};
}

static inline bool wf_has_plain_rows(const wf_matrices *x) {
    return x->storage == WEFT_STORAGE_PLAIN && x->column_stride == 1;
}

/* ---- Products ---- */

typedef struct wf_factor {
    wf_reader *read;
    const void *source;
} wf_factor;

/* A wf_product of matrices that need not be in memory. */
typedef struct wf_blocked_product {
    int64_t batch, m, n, k;
    wf_factor a, b;
    wf_triangle triangle;
    wf_sink result;
} wf_blocked_product;

void wf_multiply_blocks(wf_pool *pool, const wf_blocked_product *product);

/* Each does the work and gives true if the shapes suit it. */
bool wf_try_matvec(wf_pool *pool, const wf_product *product);
bool wf_try_depthwise(wf_pool *pool, const wf_convolution *convolution);

/* The block of a result [., rows, columns] that covers `part`: in place, or else in `scratch`. */
static inline wf_block wf_open_block(const wf_sink *sink, int64_t rows, int64_t columns,
                                     wf_rectangle part, float *scratch) {
    wf_block block = {part.batch,   part.row, part.rows,   part.column,
                      part.columns, scratch,  part.columns};
    if (sink->data) {
        block.values = sink->data + (part.batch * rows + part.row) * columns + part.column;
        block.stride = columns;
    }
    return block;
}

static inline void wf_finish_block(const wf_sink *sink, const wf_block *block, int thread) {
    if (sink->finish)
        sink->finish(sink->argument, block, thread);
}

#endif
