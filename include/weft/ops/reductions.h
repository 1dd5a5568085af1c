/* Ops that combine the elements along an axis. Sums have a fixed order, so results repeat. */
#ifndef WEFT_OPS_REDUCTIONS_H
#define WEFT_OPS_REDUCTIONS_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* ---- Over a list of axes, or WEFT_ALL_AXES ---- */

/* Of f32 or i32, but the mean of f32 alone. With `keep_axes` the reduced axes stay, with size 1. */
WEFT_API weft_tensor weft_sum(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_mean(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_max(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_min(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_product(weft_tensor x, weft_axes axes, bool keep_axes);

/* Of bool. */
WEFT_API weft_tensor weft_any(weft_tensor x, weft_axes axes, bool keep_axes);
WEFT_API weft_tensor weft_all(weft_tensor x, weft_axes axes, bool keep_axes);

/* The sum of the squared distances from the mean, over their number less `correction`: 0 for a
 * whole population, and 1 for a sample, which is PyTorch's default. */
WEFT_API weft_tensor weft_variance(weft_tensor x, weft_axes axes, bool keep_axes, int correction);

/* log(sum(exp(x))), which does not overflow. */
WEFT_API weft_tensor weft_log_sum_exp(weft_tensor x, weft_axes axes, bool keep_axes);

/* ---- Along one axis ---- */

/* The i32 index of the first greatest or least element, or of the first NaN. */
WEFT_API weft_tensor weft_argmax(weft_tensor x, int axis, bool keep_axis);
WEFT_API weft_tensor weft_argmin(weft_tensor x, int axis, bool keep_axis);

typedef struct weft_scan_options {
    bool exclusive; /* an element is left out of its own result */
    bool reverse;   /* from the end of the axis */
} weft_scan_options;

/* The running sums or products along an axis, of f32 or i32. */
WEFT_API weft_tensor weft_cumulative_sum(weft_tensor x, int axis, const weft_scan_options *options);
WEFT_API weft_tensor weft_cumulative_product(weft_tensor x, int axis,
                                             const weft_scan_options *options);

/* A row that is all -infinity gives zeros. */
WEFT_API weft_tensor weft_softmax(weft_tensor x, int axis);

/* log(softmax(x)), which stays finite where the softmax underflows. */
WEFT_API weft_tensor weft_log_softmax(weft_tensor x, int axis);

/* (x - mean) / sqrt(variance + epsilon) over the last axis: LayerNorm with no scale or shift. */
WEFT_API weft_tensor weft_standardize(weft_tensor x, double epsilon);

WEFT_END_DECLS

#define WEFT_REDUCTIONS_DECLARED
#include "weft/sites.h"

#endif
