/* The CPU's kernels for products, convolutions and attention.
 *
 * None can fail or allocates. Each shares its work over a pool whose threads have WF_MATH_SCRATCH
 * bytes each, and gives the same bits with any number of threads. Strides count elements. */
#ifndef WF_CPU_MATH_MATH_H
#define WF_CPU_MATH_MATH_H

#include "device/cpu/host.h"
#include "graph/ops/paged.h"
#include "graph/view.h"
#include "graph/window.h"
#include "weft/storage.h"

enum {
    WF_MATH_SCRATCH = WF_HOST_SCRATCH,
    WF_WIDEST_CPU_HEAD = 512
};

/* A batch of matrices. Element (b, i, j) is at place b of the view `batch`, which includes the
 * view's offset, plus i * row_stride + j * column_stride. A zeroed view is one matrix at `data`. */
typedef struct wf_matrices {
    const void *data;
    weft_storage_type storage; /* the blocks of a quantized one lie along a stride of 1 */
    int64_t row_stride, column_stride;
    wf_view batch;
} wf_matrices;

/* A finished rectangle of a result [batch, rows, columns], while it is still in the cache. */
typedef struct wf_block {
    int64_t batch, row, rows, column, columns;
    float *values; /* its first element */
    int64_t stride;
} wf_block;

/* Where a result goes. Each element is in exactly one block. Blocks are finished on several
 * threads at once, and `finish` must leave the pool and its scratch alone. */
typedef struct wf_sink {
    float *data; /* the dense result; NULL if `finish` is its only reader */
    void (*finish)(void *argument, const wf_block *block, int thread); /* may be NULL */
    void *argument;
} wf_sink;

/* a [batch, m, k] times b [batch, k, n]. What WF_LOWER_RESULT leaves out is the product or 0. */
typedef struct wf_product {
    int64_t batch, m, n, k;
    wf_matrices a, b;
    wf_triangle triangle;
    wf_sink result;
} wf_product;

void wf_cpu_multiply(wf_pool *pool, const wf_product *product);

/* WF_CONV, WF_CONV_TRANSPOSED or WF_CONV_WEIGHTS, with dense operands in the op's order, and the
 * channels first. The result has the op's three axes, and that of WF_CONV_TRANSPOSED needs `data`.
 */
typedef struct wf_convolution {
    wf_op op;
    const wf_window *window;
    int64_t batch, x_channels, y_channels; /* of all groups together */
    const float *operands[2];
    wf_sink result;
} wf_convolution;

void wf_cpu_convolve(wf_pool *pool, const wf_convolution *convolution);

/* A value for each pair of a query and a key, which is asked for a run of keys at a time. */
typedef struct wf_pair_values {
    void (*read)(void *argument, int64_t batch, int64_t query, int64_t key, int64_t count,
                 float *values, int thread); /* NULL if all are 1 */
    void *argument;
    bool is_added; /* to the scores, as a mask of f32 is */
} wf_pair_values;

/* Heads are part of the batch, and grouped heads repeat a key's matrix with a stride of 0. Neither
 * width may pass WF_WIDEST_CPU_HEAD. A causal query sees the keys up to its own place, counted
 * from the end. A query that sees no key gives zeros. */
typedef struct wf_attention {
    int64_t batch, queries, keys, key_width, value_width;
    wf_matrices query, key, value;
    float scale;
    bool causal;
    wf_pair_values mask, dropout; /* in a mask that is not added, 0 hides the pair */
} wf_attention;

/* `result` is [batch, queries, value_width]. `normalizers` is [batch, queries, 2], or NULL. */
void wf_cpu_attend(wf_pool *pool, const wf_attention *attention, float *result, float *normalizers);

/* The gradients are dense, and those that are NULL are left out. One call for all three takes five
 * products, and two calls take seven. */
typedef struct wf_attention_gradient {
    wf_matrices upstream;
    const float *normalizers;
    const float *means; /* [batch, queries]: each row of the result . that of the upstream */
    float *of_query, *of_key, *of_value;
} wf_attention_gradient;

void wf_cpu_attend_backward(wf_pool *pool, const wf_attention *attention,
                            const wf_attention_gradient *gradient);

/* WF_PAGED_ATTENTION, with dense operands. */
typedef struct wf_paged_attention {
    int64_t rows, heads, key_heads, width;
    const void *cache; /* the pool of pages */
    weft_storage_type storage;
    int64_t pages;
    const int32_t *positions, *tables;
    int64_t entries; /* of a table */
    bool is_chunk;   /* all rows have one table */
    const float *query;
    wf_paged_options options;
} wf_paged_attention;

void wf_cpu_attend_paged(wf_pool *pool, const wf_paged_attention *attention, float *result);

#endif
