/* Ops that rearrange elements in a way that the shapes alone decide. */
#ifndef WEFT_OPS_MOVEMENT_H
#define WEFT_OPS_MOVEMENT_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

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

/* Reverses one axis. */
WEFT_API weft_tensor weft_flip(weft_tensor x, int axis);

/* Cuts an axis into `count` parts of the given sizes or, if `sizes` is NULL, of equal ones. It
 * fills `parts` and gives the first. */
WEFT_API weft_tensor weft_split(weft_tensor x, int axis, const int64_t *sizes, int count,
                                weft_tensor *parts);

/* Repeats the whole of each of the last axes. More repeats than axes add axes in front. */
WEFT_API weft_tensor weft_tile(weft_tensor x, weft_shape repeats);

/* ---- On the last two axes. Diagonal 0 is the main one, and those above it are positive. ---- */

/* The elements of one diagonal, as the last axis. */
WEFT_API weft_tensor weft_diagonal(weft_tensor x, int64_t diagonal);

/* For x [..., n], matrices [..., n, n] with `x` on the main diagonal and zeros elsewhere. */
WEFT_API weft_tensor weft_diagonal_matrix(weft_tensor x);

/* Zeroes all above a diagonal, or all below it. For a mask, pass a bool tensor that is all true. */
WEFT_API weft_tensor weft_lower_triangle(weft_tensor x, int64_t diagonal);
WEFT_API weft_tensor weft_upper_triangle(weft_tensor x, int64_t diagonal);

/* ---- Joining and padding ---- */

/* Joins tensors of one type along an axis. They must agree in size on every other. */
WEFT_API weft_tensor weft_concat(const weft_tensor *tensors, int count, int axis);

/* Joins tensors of one shape along a new axis, which is `axis` of the result. */
WEFT_API weft_tensor weft_stack(const weft_tensor *tensors, int count, int axis);

/* What two elements before a b c d are in each mode. */
typedef enum weft_pad_mode {
    WEFT_PAD_CONSTANT,  /* value value */
    WEFT_PAD_EDGE,      /* a a */
    WEFT_PAD_REFLECT,   /* c b */
    WEFT_PAD_SYMMETRIC, /* b a */
    WEFT_PAD_WRAP       /* c d */
} weft_pad_mode;

typedef struct weft_pad_options {
    weft_pad_mode mode;
    double value;
} weft_pad_options;

/* Adds elements before and after the last axes of `x`: the lists are equally long, and their last
 * entries are for the last axis. An amount may pass the axis's size, and a negative one crops. */
WEFT_API weft_tensor weft_pad(weft_tensor x, weft_shape before, weft_shape after,
                              const weft_pad_options *options);

WEFT_END_DECLS

#define WEFT_MOVEMENT_DECLARED
#include "weft/sites.h"

#endif
