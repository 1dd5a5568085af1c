/* Tensors of constants, sequences and random numbers. */
#ifndef WEFT_OPS_CONSTANTS_H
#define WEFT_OPS_CONSTANTS_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

WEFT_API weft_tensor weft_scalar(weft_graph *graph, double value); /* f32, rank 0 */

/* `value` in every element. The second takes the type and the shape of `x`. */
WEFT_API weft_tensor weft_full(weft_graph *graph, weft_dtype dtype, weft_shape shape, double value);
WEFT_API weft_tensor weft_full_like(weft_tensor x, double value);

/* A copy of `data`, which is laid out as in host memory. */
WEFT_API weft_tensor weft_constant(weft_graph *graph, weft_dtype dtype, weft_shape shape,
                                   const void *data);

/* 0, 1 ... count - 1, as i32. */
WEFT_API weft_tensor weft_arange(weft_graph *graph, int64_t count);

/* start, start + step ... while short of `stop`, as f32 or i32. */
WEFT_API weft_tensor weft_range(weft_graph *graph, weft_dtype dtype, double start, double stop,
                                double step);

/* `count` evenly spaced f32, of which the first is `start` and the last is `stop`. */
WEFT_API weft_tensor weft_linspace(weft_graph *graph, double start, double stop, int64_t count);

/* f32 in [0, 1), new for each run. A number depends on the model's seed, the program's run count,
 * the op's turn among the graph's random ops and the element's index, and on nothing else. */
WEFT_API weft_tensor weft_random_uniform(weft_graph *graph, weft_shape shape);

/* f32 with mean 0 and variance 1, keyed in the same way. */
WEFT_API weft_tensor weft_random_normal(weft_graph *graph, weft_shape shape);

/* For logits [..., classes], i32 [..., count]: classes drawn with replacement, by the chances
 * softmax(logits). One at -infinity is never drawn, and a row of nothing else gives `classes`. */
WEFT_API weft_tensor weft_random_categorical(weft_tensor logits, int64_t count);

/* Zeroes each element with chance `rate`, and divides the others by 1 - rate. */
WEFT_API weft_tensor weft_dropout(weft_tensor x, double rate);

WEFT_END_DECLS

#define WEFT_CONSTANTS_DECLARED
#include "weft/sites.h"

#endif
