/* Builders of reductions, and of the fused ops that reduce along rows. */
#include "graph/compose.h"

weft_tensor wf_reduce(weft_tensor x, wf_combiner combiner, int64_t parts) {
    WF_OPERANDS("reduce", x);
    return wf_add(x->graph, &(wf_node){.op = WF_REDUCE,
                                       .inputs = {x},
                                       .attributes = {.mode = combiner, .parts = parts}});
}

/* The axes as bits. */
static bool check_axes(const char *name, weft_tensor x, weft_axes axes, unsigned *chosen) {
    int rank = x->shape.rank;
    *chosen = axes.rank == 0 ? WF_BIT(rank) - 1 : 0;
    bool good = axes.rank >= 0 && axes.rank <= rank;
    for (int i = 0; i < axes.rank && good; i++) {
        int64_t axis = axes.dims[i] < 0 ? axes.dims[i] + rank : axes.dims[i];
        good = axis >= 0 && axis < rank && !(*chosen & WF_BIT(axis));
        if (good)
            *chosen |= WF_BIT(axis);
    }
    if (!good)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: %s are not distinct axes of the shape %s", name,
                   wf_shape_text(&axes).text, wf_shape_text(&x->shape).text);
    return good;
}

/* One node reduces each run of neighbouring axes, the innermost first. */
static weft_tensor reduce(const char *name, wf_combiner combiner, weft_tensor x, weft_axes axes,
                          bool keep_axes) {
    WF_OPERANDS(name, x);
    unsigned chosen;
    if (!check_axes(name, x, axes, &chosen))
        return &x->graph->failed;
    WF_TYPES(name, x, WF_NUMBERS);
    weft_shape shape = x->shape;
    for (int end = shape.rank; end > 0;) {
        int first = end;
        while (first > 0 && (chosen & WF_BIT(first - 1) || shape.dims[first - 1] == 1))
            first--;
        weft_shape around =
            WEFT_SHAPE(wf_shape_span(&shape, 0, first), wf_shape_span(&shape, first, end),
                       wf_shape_span(&shape, end, shape.rank));
        if (around.dims[1] == 0 && combiner != WF_COMBINE_SUM)
            return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: an axis of the shape %s is empty",
                              name, wf_shape_text(&shape).text);
        if (around.dims[1] != 1)
            x = wf_reduce(weft_reshape(x, around), combiner, 1);
        for (int i = first; i < end; i++)
            shape.dims[i] = 1;
        end = first - 1;
    }
    weft_shape result = {0};
    for (int i = 0; i < shape.rank; i++)
        if (keep_axes || !(chosen & WF_BIT(i)))
            result = wf_shape_append(result, shape.dims[i]);
    return weft_reshape(x, result);
}

weft_tensor weft_sum(weft_tensor x, weft_axes axes, bool keep_axes) {
    return reduce("sum", WF_COMBINE_SUM, x, axes, keep_axes);
}

weft_tensor weft_max(weft_tensor x, weft_axes axes, bool keep_axes) {
    return reduce("max", WF_COMBINE_MAX, x, axes, keep_axes);
}

weft_tensor weft_min(weft_tensor x, weft_axes axes, bool keep_axes) {
    return reduce("min", WF_COMBINE_MIN, x, axes, keep_axes);
}

weft_tensor weft_mean(weft_tensor x, weft_axes axes, bool keep_axes) {
    WF_OPERANDS("mean", x);
    if (!wf_check_dtype("mean", "x", x, WEFT_F32))
        return &x->graph->failed;
    weft_tensor sum = reduce("mean", WF_COMBINE_SUM, x, axes, keep_axes);
    return weft_div(sum, weft_full_like(sum, (double)x->count / (double)wf_max(sum->count, 1)));
}

/* The least index at which the extreme is found. */
static weft_tensor find_extreme(const char *name, wf_combiner combiner, weft_tensor x, int axis,
                                bool keep_axis) {
    WF_OPERANDS(name, x);
    WF_AXIS(name, x, axis);
    weft_tensor extreme = reduce(name, combiner, x, WEFT_AXES(axis), true);
    weft_tensor found = weft_logical_or(weft_equal(x, extreme), weft_is_nan(x));
    weft_tensor indices = wf_axis_index(x->graph, x->shape, axis);
    return weft_min(weft_where(found, indices, weft_full_like(indices, INT32_MAX)), WEFT_AXES(axis),
                    keep_axis);
}

weft_tensor weft_argmax(weft_tensor x, int axis, bool keep_axis) {
    return find_extreme("argmax", WF_COMBINE_MAX, x, axis, keep_axis);
}

weft_tensor weft_argmin(weft_tensor x, int axis, bool keep_axis) {
    return find_extreme("argmin", WF_COMBINE_MIN, x, axis, keep_axis);
}

/* Applies a row op along one axis. */
static weft_tensor along(wf_node node, weft_tensor x, int axis) {
    const char *name = wf_ops[node.op].name;
    WF_OPERANDS(name, x);
    if (!wf_check_axis(name, x, &axis))
        return &x->graph->failed;
    weft_tensor moved = weft_transpose(x, axis, -1);
    weft_shape shape = moved->shape;
    node.inputs[0] = weft_reshape(
        moved, WEFT_SHAPE(wf_shape_span(&shape, 0, shape.rank - 1), weft_dim(moved, -1)));
    return weft_transpose(weft_reshape(wf_add(x->graph, &node), shape), axis, -1);
}

weft_tensor weft_softmax(weft_tensor x, int axis) {
    return along((wf_node){.op = WF_SOFTMAX}, x, axis);
}

weft_tensor weft_standardize(weft_tensor x, double epsilon) {
    if (x && !(epsilon >= 0))
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "standardize: epsilon is %g", epsilon);
    return along((wf_node){.op = WF_STANDARDIZE, .attributes.value = epsilon}, x, -1);
}
