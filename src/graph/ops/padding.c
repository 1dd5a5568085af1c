/* Padding. A constant border is a place; any other is a gather by index arithmetic. */
#include "graph/ops/compose.h"

static weft_tensor pad_with_constant(weft_tensor x, int axis, int64_t before, weft_shape shape,
                                     double value) {
    weft_tensor base = weft_full(x->graph, x->dtype, shape, value);
    int64_t first = wf_max(-before, 0);
    int64_t end = wf_min(x->shape.dims[axis], shape.dims[axis] - before);
    if (first >= end)
        return base;
    weft_tensor kept = wf_slice(x, axis, first, end - first);
    return kept->count == base->count ? kept : wf_place(base, kept, axis, before + first, 1);
}

/* The element of an axis of `size` that stands at each of `places`, which may be outside it. */
static weft_tensor sources_of(weft_tensor places, int64_t size, weft_pad_mode mode) {
    if (mode == WEFT_PAD_EDGE || size == 1)
        return weft_clamp(places, 0, (double)size - 1);
    if (mode == WEFT_PAD_WRAP)
        return weft_mod(places, weft_full_like(places, (double)size));
    /* There and back again is one period. */
    int64_t period = mode == WEFT_PAD_REFLECT ? 2 * size - 2 : 2 * size;
    int64_t mirror = mode == WEFT_PAD_REFLECT ? period : period - 1;
    weft_tensor phase = weft_mod(places, weft_full_like(places, (double)period));
    return weft_minimum(phase, weft_sub(weft_full_like(phase, (double)mirror), phase));
}

static weft_tensor pad_axis(weft_tensor x, int axis, int64_t before, int64_t after,
                            weft_pad_options options) {
    int64_t size = x->shape.dims[axis];
    weft_shape shape = x->shape;
    shape.dims[axis] += before + after;
    WF_CHECK(x, wf_check_type_and_shape(x->graph, "pad", x->dtype, &shape));
    if (options.mode == WEFT_PAD_CONSTANT || (before <= 0 && after <= 0))
        return pad_with_constant(x, axis, before, shape, options.value);
    if (size == 0)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "pad: axis %d of x %s has nothing to repeat",
                          axis, wf_shape_text(&x->shape).text);
    weft_tensor places = weft_add_scalar(weft_arange(x->graph, shape.dims[axis]), (double)-before);
    return weft_gather(x, axis, sources_of(places, size, options.mode));
}

static bool is_amount(int64_t amount) {
    return amount >= -WF_MAX_ELEMENTS && amount <= WF_MAX_ELEMENTS;
}

weft_tensor weft_pad(weft_tensor x, weft_shape before, weft_shape after,
                     const weft_pad_options *options) {
    const weft_pad_options given = options ? *options : (weft_pad_options){0};
    WF_OPERANDS("pad", x);
    WF_CHECK(x, wf_check_number("pad", "value", x, given.value));
    if ((unsigned)given.mode > WEFT_PAD_WRAP)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "pad: mode %d is not a weft_pad_mode",
                          (int)given.mode);
    bool fit = before.rank == after.rank && before.rank >= 0 && before.rank <= x->shape.rank;
    int first = fit ? x->shape.rank - before.rank : 0;
    for (int i = 0; i < before.rank && fit; i++)
        fit = is_amount(before.dims[i]) && is_amount(after.dims[i]) &&
              x->shape.dims[first + i] + before.dims[i] + after.dims[i] >= 0;
    if (!fit)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "pad: before %s and after %s do not fit x %s",
                          wf_shape_text(&before).text, wf_shape_text(&after).text,
                          wf_shape_text(&x->shape).text);
    for (int i = 0; i < before.rank && x->op != WF_FAILED; i++)
        x = pad_axis(x, first + i, before.dims[i], after.dims[i], given);
    return wf_blame("pad", x);
}
