/* Builders of reductions, and of the fused ops that reduce along rows. */
#include "graph/ops/compose.h"

weft_tensor wf_reduce(weft_tensor x, wf_combiner combiner, int64_t parts) {
    WF_OPERANDS("reduce", x);
    return wf_add(x->graph, &(wf_node){.op = WF_REDUCE,
                                       .inputs = {x},
                                       .attributes = {.combiner = combiner, .parts = parts}});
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
        if (around.dims[1] == 0 && (combiner == WF_COMBINE_MAX || combiner == WF_COMBINE_MIN))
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

weft_tensor weft_product(weft_tensor x, weft_axes axes, bool keep_axes) {
    weft_tensor product = reduce("product", WF_COMBINE_PRODUCT, x, axes, keep_axes);
    return x && x->count == 0 ? weft_full_like(product, 1) : product;
}

static weft_tensor count_true(const char *name, weft_tensor x, weft_axes axes, bool keep_axes) {
    return reduce(name, WF_COMBINE_SUM, weft_cast(x, WEFT_I32), axes, keep_axes);
}

weft_tensor weft_any(weft_tensor x, weft_axes axes, bool keep_axes) {
    WF_OPERAND("any", x, WF_BOOLS);
    return wf_above(count_true("any", x, axes, keep_axes), 0);
}

weft_tensor weft_all(weft_tensor x, weft_axes axes, bool keep_axes) {
    WF_OPERAND("all", x, WF_BOOLS);
    return wf_is(count_true("all", weft_logical_not(x), axes, keep_axes), 0);
}

weft_tensor weft_variance(weft_tensor x, weft_axes axes, bool keep_axes, int correction) {
    WF_OPERAND("variance", x, WF_FLOATS);
    WF_CHECK(x, wf_check_count(x->graph, "variance", "correction", correction));
    weft_tensor centred = weft_sub(x, weft_mean(x, axes, true));
    weft_tensor sum = weft_sum(weft_square(centred), axes, keep_axes);
    int64_t freedom = wf_max(x->count / wf_max(sum->count, 1) - correction, 0);
    return wf_blame("variance", weft_div(sum, weft_full_like(sum, (double)freedom)));
}

/* What to take from `x` so that its exponentials do not overflow. It keeps the axes. */
static weft_tensor safe_shift(weft_tensor x, weft_axes axes) {
    if (x->count == 0)
        return weft_sum(x, axes, true);
    weft_tensor greatest = weft_stop_gradient(weft_max(x, axes, true));
    return wf_fill(greatest, weft_is_infinite(greatest), 0);
}

weft_tensor weft_log_sum_exp(weft_tensor x, weft_axes axes, bool keep_axes) {
    WF_OPERAND("log_sum_exp", x, WF_FLOATS);
    weft_tensor shift = safe_shift(x, axes);
    weft_tensor rest = weft_log(weft_sum(weft_exp(weft_sub(x, shift)), axes, keep_axes));
    return wf_blame("log_sum_exp", weft_add(rest, weft_reshape(shift, rest->shape)));
}

weft_tensor weft_log_softmax(weft_tensor x, int axis) {
    WF_OPERAND("log_softmax", x, WF_FLOATS);
    WF_AXIS("log_softmax", x, axis);
    weft_tensor shifted = weft_sub(x, safe_shift(x, WEFT_AXES(axis)));
    return weft_sub(shifted, weft_log(weft_sum(weft_exp(shifted), WEFT_AXES(axis), true)));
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
    WF_OPERAND(name, x, WF_FLOATS);
    WF_AXIS(name, x, axis);
    weft_tensor moved = weft_transpose(x, axis, -1);
    node.inputs[0] = wf_as_rows(moved);
    return weft_transpose(weft_reshape(wf_add(x->graph, &node), moved->shape), axis, -1);
}

weft_tensor weft_softmax(weft_tensor x, int axis) {
    return along((wf_node){.op = WF_SOFTMAX}, x, axis);
}

weft_tensor weft_standardize(weft_tensor x, double epsilon) {
    WF_OPERANDS("standardize", x);
    if (!(epsilon >= 0))
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "standardize: epsilon is %g", epsilon);
    return along((wf_node){.op = WF_STANDARDIZE, .attributes.value = epsilon}, x, -1);
}
