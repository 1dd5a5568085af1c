/* The ops. Each has a gradient where one exists.
 *
 * Operands of an elementwise op broadcast as in NumPy, and must have one type: there is no silent
 * promotion. A negative axis counts from the last. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* ---- Constants and random numbers ---- */

WEFT_API weft_tensor weft_scalar(weft_graph *graph, double value); /* f32, rank 0 */
WEFT_API weft_tensor weft_full(weft_graph *graph, weft_dtype dtype, weft_shape shape, double value);
WEFT_API weft_tensor weft_full_like(weft_tensor x, double value);

/* A copy of `data`, which is laid out as in host memory. */
WEFT_API weft_tensor weft_constant(weft_graph *graph, weft_dtype dtype, weft_shape shape,
                                   const void *data);

/* 0, 1 ... count - 1, as i32. */
WEFT_API weft_tensor weft_arange(weft_graph *graph, int64_t count);

/* f32 in [0, 1), new for each run. A number depends on the model's seed, the program's run count,
 * the op's turn among the graph's random ops and the element's index, and on nothing else. */
WEFT_API weft_tensor weft_random_uniform(weft_graph *graph, weft_shape shape);

/* Zeroes each element with chance `rate`, and divides the others by 1 - rate. */
WEFT_API weft_tensor weft_dropout(weft_tensor x, double rate);

/* ---- Elementwise ---- */

WEFT_API weft_tensor weft_neg(weft_tensor x);
WEFT_API weft_tensor weft_abs(weft_tensor x);
WEFT_API weft_tensor weft_square(weft_tensor x);
WEFT_API weft_tensor weft_sqrt(weft_tensor x);
WEFT_API weft_tensor weft_rsqrt(weft_tensor x);
WEFT_API weft_tensor weft_exp(weft_tensor x);
WEFT_API weft_tensor weft_log(weft_tensor x);
WEFT_API weft_tensor weft_tanh(weft_tensor x);
WEFT_API weft_tensor weft_sigmoid(weft_tensor x);
WEFT_API weft_tensor weft_relu(weft_tensor x);
WEFT_API weft_tensor weft_gelu(weft_tensor x);      /* the exact form, with erf */
WEFT_API weft_tensor weft_gelu_tanh(weft_tensor x); /* GPT-2's approximation */

WEFT_API weft_tensor weft_add(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_sub(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_mul(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_div(weft_tensor a, weft_tensor b); /* i32 rounds towards zero */
WEFT_API weft_tensor weft_minimum(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_maximum(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_add_scalar(weft_tensor x, double value);
WEFT_API weft_tensor weft_mul_scalar(weft_tensor x, double value);

/* Comparisons give bool. */
WEFT_API weft_tensor weft_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_not_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_less(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_less_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_greater(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_greater_equal(weft_tensor a, weft_tensor b);

WEFT_API weft_tensor weft_logical_not(weft_tensor x);
WEFT_API weft_tensor weft_logical_and(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_logical_or(weft_tensor a, weft_tensor b);

WEFT_API weft_tensor weft_where(weft_tensor condition, weft_tensor yes, weft_tensor no);

/* f32 to i32 rounds towards zero; a cast to bool tests for nonzero. */
WEFT_API weft_tensor weft_cast(weft_tensor x, weft_dtype dtype);

WEFT_API weft_tensor weft_stop_gradient(weft_tensor x);

/* ---- Views, which move no data ---- */

/* One size may be -1, for what is left. */
WEFT_API weft_tensor weft_reshape(weft_tensor x, weft_shape shape);

/* Axis i of the result is axis order[i] of `x`. */
WEFT_API weft_tensor weft_permute(weft_tensor x, weft_axes order);
WEFT_API weft_tensor weft_transpose(weft_tensor x, int first_axis, int second_axis);
WEFT_API weft_tensor weft_broadcast(weft_tensor x, weft_shape shape);

/* Python's x[start:stop:step] on one axis: negative ends count from the back, and ends past the
 * axis are clipped. */
WEFT_API weft_tensor weft_slice(weft_tensor x, int axis, int64_t start, int64_t stop, int64_t step);

/* ---- Joining and indexing ---- */

WEFT_API weft_tensor weft_concat(const weft_tensor *tensors, int count, int axis);

/* Picks slices of `x` along `axis`, which the shape of the i32 `indices` replaces. An index below
 * 0 or past the axis gives zeros. */
WEFT_API weft_tensor weft_gather(weft_tensor x, int axis, weft_tensor indices);

/* ---- Reductions, over a list of axes or WEFT_ALL_AXES. Sums have a fixed order. ---- */

WEFT_API weft_tensor weft_sum(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_mean(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_max(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_min(weft_tensor x, weft_axes axes, bool keep_axes);

/* ---- Matrix products and fused ops ---- */

/* NumPy's matmul: leading axes are batches and broadcast, and either side may be a vector. */
WEFT_API weft_tensor weft_matmul(weft_tensor a, weft_tensor b);

/* A row that is all -infinity gives zeros. */
WEFT_API weft_tensor weft_softmax(weft_tensor x, int axis);

/* (x - mean) / sqrt(variance + epsilon) over the last axis: LayerNorm with no scale or shift. */
WEFT_API weft_tensor weft_standardize(weft_tensor x, double epsilon);

typedef struct weft_attention_options {
    bool causal;      /* the last query sees every key, and each before it sees one fewer */
    double scale;     /* of the scores; the default is 1 / sqrt(width) */
    double dropout;   /* of the weights */
    weft_tensor mask; /* bool, broadcast to [..., queries, keys]; true lets a query see a key */
} weft_attention_options;

/* softmax(query key^T * scale) value, for query [..., queries, width], key [..., keys, width] and
 * value [..., keys, value width]; leading axes broadcast. Only the result and each row's
 * log-sum-exp are kept for the backward pass. A query that sees no key gives zeros. */
WEFT_API weft_tensor weft_attention(weft_tensor query, weft_tensor key, weft_tensor value,
                                    const weft_attention_options *options);

WEFT_END_DECLS

#define WEFT_OPS_DECLARED
#include "weft/sites.h"

#endif
