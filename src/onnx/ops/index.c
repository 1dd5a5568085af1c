/* Ops that take or give indices. */
#include "onnx/call.h"

static int axis_of(const wf_call *call, int64_t otherwise) {
    return wf_call_axis(call, wf_call_int(call, "axis", otherwise),
                        wf_call_input(call, 0)->shape.rank);
}

static weft_tensor indices_along(const wf_call *call, int axis) {
    return wf_call_indices(call, wf_call_input(call, 1), weft_dim(wf_call_input(call, 0), axis));
}

static weft_tensor gather(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int axis = axis_of(call, 0);
    weft_tensor indices = indices_along(call, axis);
    /* Only what is picked from a quantized table becomes i32. */
    const wf_onnx_tensor *weight = wf_call_weight(call, 0);
    double offset = 0;
    weft_tensor levels =
        wf_onnx_is_narrow(weight) ? wf_onnx_levels(call->tracer, weight, &offset) : NULL;
    if (levels)
        return weft_cast(
            weft_add_scalar(weft_gather(weft_reshape(levels, x->shape), axis, indices), offset),
            WEFT_I32);
    if (indices->op != WF_CONSTANT || indices->count != 1)
        return weft_gather(x, axis, indices);
    /* One fixed index makes a view. */
    weft_shape shape = wf_onnx_sizes_between(WEFT_SCALAR, x, 0, axis);
    shape = wf_onnx_sizes_between(shape, indices, 0, indices->shape.rank);
    return weft_reshape(wf_slice(x, axis, (int64_t)indices->attributes.value, 1),
                        wf_onnx_sizes_between(shape, x, axis + 1, x->shape.rank));
}

static weft_tensor gather_elements(wf_call *call) {
    int axis = axis_of(call, 0);
    return weft_gather_elements(wf_call_input(call, 0), axis, indices_along(call, axis));
}

/* Indices whose last axis holds places on the axes of the data from `first` on. */
static weft_tensor coordinates_from(const wf_call *call, int first) {
    weft_tensor x = wf_call_input(call, 0), given = wf_call_input(call, 1);
    int64_t depth = weft_dim(given, -1);
    if (given->shape.rank == 0 || first + depth > x->shape.rank)
        return wf_call_fail(call, "the indices %s are not coordinates in %s",
                            wf_shape_text(&given->shape).text, wf_shape_text(&x->shape).text);
    weft_tensor sizes = wf_call_constant(call, x->shape.dims + first, WEFT_SHAPE(depth));
    weft_tensor counted = weft_where(wf_below(given, 0), weft_add(given, sizes), given);
    return wf_call_guard(call, counted,
                         weft_logical_or(wf_below(counted, 0), weft_less_equal(sizes, counted)),
                         "an index is outside its axis");
}

static weft_tensor gather_nd(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int batch_axes = wf_call_axis(call, wf_call_int(call, "batch_dims", 0), x->shape.rank);
    return weft_gather_nd(x, coordinates_from(call, batch_axes), batch_axes);
}

/* ---- Scattering ---- */

typedef enum reduction {
    REPLACE,
    ADD,
    MULTIPLY,
    MAXIMUM,
    MINIMUM
} reduction;

static reduction reduction_of(const wf_call *call) {
    return (reduction)wf_call_choice(call, "reduction", "none add mul max min");
}

/* Combines `updates` with the elements of x at the flat `places`. Sorted by place, each update
 * takes in those before it in its run, twice as many in each round, so the last has them all. */
static weft_tensor scatter_and_combine(weft_tensor x, weft_tensor places, weft_tensor updates,
                                       reduction how) {
    weft_tensor (*combine)(weft_tensor, weft_tensor) = how == MULTIPLY  ? weft_mul
                                                       : how == MAXIMUM ? weft_maximum
                                                                        : weft_minimum;
    weft_tensor order = weft_argsort(wf_flatten(places), 0, false);
    updates = weft_gather(wf_flatten(weft_broadcast(updates, places->shape)), 0, order);
    places = weft_gather(wf_flatten(places), 0, order);
    for (int64_t reach = 1; reach < places->count; reach *= 2) {
        weft_shape before = WEFT_SHAPE(reach), after = WEFT_SHAPE(-reach);
        weft_tensor earlier = weft_pad(places, before, after, &(weft_pad_options){.value = -1});
        updates = weft_where(weft_equal(earlier, places),
                             combine(weft_pad(updates, before, after, NULL), updates), updates);
    }
    weft_tensor flat = wf_flatten(x);
    updates = combine(weft_gather(flat, 0, places), updates);
    return weft_reshape(weft_scatter(flat, 0, places, updates, WEFT_SCATTER_REPLACE), x->shape);
}

static weft_tensor flat_places(weft_tensor x) {
    return weft_reshape(weft_arange(x->graph, x->count), x->shape);
}

static weft_tensor scatter_elements(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), updates = wf_call_input(call, 2);
    int axis = axis_of(call, 0);
    weft_tensor indices = indices_along(call, axis);
    reduction how = reduction_of(call);
    if (how <= ADD)
        return weft_scatter_elements(x, axis, indices, updates,
                                     how == ADD ? WEFT_SCATTER_ADD : WEFT_SCATTER_REPLACE);
    return scatter_and_combine(x, weft_gather_elements(flat_places(x), axis, indices), updates,
                               how);
}

static weft_tensor scatter_nd(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), updates = wf_call_input(call, 2);
    weft_tensor indices = coordinates_from(call, 0);
    reduction how = reduction_of(call);
    if (how <= ADD)
        return weft_scatter_nd(x, indices, updates,
                               how == ADD ? WEFT_SCATTER_ADD : WEFT_SCATTER_REPLACE);
    return scatter_and_combine(x, weft_gather_nd(flat_places(x), indices, 0), updates, how);
}

/* Writes `update` into a cache along one axis, from a place that differs for each of the batch. */
static weft_tensor tensor_scatter(wf_call *call) {
    weft_tensor cache = wf_call_input(call, 0), update = wf_call_input(call, 1);
    weft_tensor starts = wf_call_input(call, 2);
    int axis = axis_of(call, -2);
    double room = (double)weft_dim(cache, axis), length = (double)weft_dim(update, axis);
    weft_tensor sources = wf_axis_index(call->graph, cache->shape, axis);
    if (starts)
        sources = weft_sub(sources, wf_onnx_along(starts, 0, cache->shape.rank));
    if (wf_call_choice(call, "mode", "linear circular"))
        sources = weft_mod(sources, weft_full_like(sources, room));
    else if (starts)
        wf_call_guard(call, sources,
                      weft_logical_or(wf_below(starts, 0), wf_above(starts, room - length)),
                      "the update does not fit in the cache");
    return weft_where(weft_logical_or(wf_below(sources, 0), wf_above(sources, length - 1)), cache,
                      weft_gather_elements(update, axis, sources));
}

/* ---- Others ---- */

static weft_tensor one_hot(wf_call *call) {
    weft_tensor indices = weft_cast(wf_call_input(call, 0), WEFT_I32);
    weft_tensor values = wf_call_input(call, 2);
    int64_t depth = wf_call_integer(call, NULL, 1, 0);
    int rank = indices->shape.rank + 1;
    int axis = wf_call_axis(call, wf_call_int(call, "axis", -1), rank);
    weft_tensor classes = wf_onnx_along(weft_arange(call->graph, depth), axis, rank);
    indices = weft_where(wf_below(indices, 0), weft_add_scalar(indices, (double)depth), indices);
    values = weft_reshape(values, WEFT_SHAPE(2));
    weft_tensor marked = weft_where(weft_equal(wf_onnx_unsqueeze(indices, axis), classes),
                                    wf_slice(values, 0, 1, 1), wf_slice(values, 0, 0, 1));
    return wf_call_give(call, 0, marked, wf_call_type(call, 2));
}

static weft_tensor top_k(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), keys = x, places;
    int axis = axis_of(call, -1);
    if (!wf_call_int(call, "largest", 1))
        keys = x->dtype == WEFT_I32 ? weft_bitwise_not(x) : weft_neg(x);
    weft_top_k(keys, axis, wf_call_integer(call, "k", 1, -1), &places);
    return weft_gather_elements(x, axis, wf_call_give_indices(call, 1, places));
}

static weft_tensor reverse_sequence(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int axis = wf_call_axis(call, wf_call_int(call, "time_axis", 0), 2);
    if (!wf_call_check_rank(call, "input", x, 2, WEFT_MAX_RANK))
        return NULL;
    weft_tensor times = wf_axis_index(call->graph, x->shape, axis);
    weft_tensor lengths = wf_onnx_along(wf_call_input(call, 1), 1 - axis, x->shape.rank);
    weft_tensor mirrored = weft_sub(weft_add_scalar(lengths, -1), times);
    return weft_gather_elements(x, axis, weft_where(wf_below(mirrored, 0), times, mirrored));
}

const wf_onnx_op wf_onnx_index_ops[] = {
    {"Gather", 2, gather},
    {"GatherElements", 2, gather_elements},
    {"GatherND", 2, gather_nd},
    {"Scatter", 3, scatter_elements},
    {"ScatterElements", 3, scatter_elements, WF_FIRST_OVERFLOWS | WF_THIRD_OVERFLOWS},
    {"ScatterND", 3, scatter_nd, WF_FIRST_OVERFLOWS | WF_THIRD_OVERFLOWS},
    {"TensorScatter", 2, tensor_scatter},
    {"OneHot", 3, one_hot},
    {"TopK", 1, top_k},
    {"ReverseSequence", 2, reverse_sequence},
    {0},
};
