/* Ops that combine the elements along axes: reductions, running totals, softmax and the losses. */
#include <math.h>

#include "onnx/call.h"

enum {
    OPSET_OF_SOFTMAX_ON_ONE_AXIS = 13
};

typedef weft_tensor reducer(weft_tensor x, weft_axes axes, bool keep_axes);

static weft_tensor reduce_with(const wf_call *call, reducer *how, weft_tensor x) {
    weft_axes axes = wf_call_axes(call, "axes", 1, x->shape.rank);
    if (axes.rank > 0 || !wf_call_int(call, "noop_with_empty_axes", 0))
        return how(x, axes, wf_call_int(call, "keepdims", 1));
    /* Each element is then reduced by itself, so ReduceL1 still takes its size. */
    return weft_reshape(how(weft_reshape(x, WEFT_SHAPE(x->count, 1)), WEFT_AXES(1), false),
                        x->shape);
}

static weft_tensor reduce(wf_call *call) {
    return reduce_with(call, call->node->op->reduce, wf_call_input(call, 0));
}

/* Of no element, the extreme is the other end of the type's range. */
static weft_tensor extreme(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    const wf_onnx_type *type = wf_call_type(call, 0);
    reducer *how = call->node->op->reduce;
    weft_tensor numbers = x->dtype == WEFT_BOOL ? weft_cast(x, WEFT_I32) : x;
    if (x->count > 0)
        return weft_cast(reduce_with(call, how, numbers), x->dtype);
    double *end = WF_ROOM(call->tracer, double, 1);
    if (end && x->dtype == WEFT_F32)
        *end = how == weft_max ? -INFINITY : INFINITY;
    else if (end)
        *end = how == weft_max ? wf_onnx_least(type) : wf_onnx_greatest(type);
    return weft_broadcast(
        wf_onnx_constant(call->tracer, call->node->name, x->dtype, WEFT_SCALAR, end),
        reduce_with(call, weft_sum, numbers)->shape);
}

static weft_tensor mean(weft_tensor x, weft_axes axes, bool keep_axes) {
    if (x->dtype == WEFT_F32)
        return weft_mean(x, axes, keep_axes);
    weft_tensor sum = weft_sum(x, axes, keep_axes);
    int64_t each = x->count / wf_max(sum->count, 1);
    return weft_div(sum, weft_full_like(sum, (double)each));
}

static weft_tensor sum_of_sizes(weft_tensor x, weft_axes axes, bool keep_axes) {
    return weft_sum(weft_abs(x), axes, keep_axes);
}

static weft_tensor sum_of_squares(weft_tensor x, weft_axes axes, bool keep_axes) {
    return weft_sum(weft_square(x), axes, keep_axes);
}

static weft_tensor length(weft_tensor x, weft_axes axes, bool keep_axes) {
    return weft_cast(weft_sqrt(sum_of_squares(weft_cast(x, WEFT_F32), axes, keep_axes)), x->dtype);
}

static weft_tensor log_sum(weft_tensor x, weft_axes axes, bool keep_axes) {
    return weft_cast(weft_log(weft_sum(weft_cast(x, WEFT_F32), axes, keep_axes)), x->dtype);
}

static weft_tensor log_sum_exp(weft_tensor x, weft_axes axes, bool keep_axes) {
    return weft_cast(weft_log_sum_exp(weft_cast(x, WEFT_F32), axes, keep_axes), x->dtype);
}

/* ---- Along one axis ---- */

static weft_tensor place_of_extreme(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int axis = wf_call_axis(call, wf_call_int(call, "axis", 0), x->shape.rank);
    bool takes_last = wf_call_int(call, "select_last_index", 0);
    weft_tensor places = (call->node->op->variant ? weft_argmin : weft_argmax)(
        takes_last ? weft_flip(x, axis) : x, axis, wf_call_int(call, "keepdims", 1));
    if (takes_last)
        places = weft_sub(weft_full_like(places, (double)weft_dim(x, axis) - 1), places);
    return wf_call_give_indices(call, 0, places);
}

static weft_tensor running_total(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int axis = wf_call_axis(call, wf_call_integer(call, NULL, 1, 0), x->shape.rank);
    weft_scan_options options = {wf_call_int(call, "exclusive", 0),
                                 wf_call_int(call, "reverse", 0)};
    bool multiplies = call->node->op->variant == WF_COMBINE_PRODUCT;
    return (multiplies ? weft_cumulative_product : weft_cumulative_sum)(x, axis, &options);
}

static weft_tensor along_rows(wf_call *call, weft_tensor (*how)(weft_tensor, int)) {
    weft_tensor x = wf_call_input(call, 0);
    bool flattens = call->opset < OPSET_OF_SOFTMAX_ON_ONE_AXIS;
    int axis = wf_call_axis(call, wf_call_int(call, "axis", flattens ? 1 : -1), x->shape.rank);
    return flattens ? weft_reshape(how(wf_onnx_as_matrix(x, axis), 1), x->shape) : how(x, axis);
}

static weft_tensor softmax(wf_call *call) {
    return along_rows(call, weft_softmax);
}

static weft_tensor log_softmax(wf_call *call) {
    return along_rows(call, weft_log_softmax);
}

static weft_tensor mark_greatest(weft_tensor x, int axis) {
    WF_OPERANDS("hardmax", x);
    weft_tensor places = wf_axis_index(x->graph, x->shape, axis);
    return weft_cast(weft_equal(places, weft_argmax(x, axis, true)), WEFT_F32);
}

static weft_tensor hardmax(wf_call *call) {
    return along_rows(call, mark_greatest);
}

/* ---- Losses ---- */

/* For log_chances [batch, classes, ...]. */
static weft_tensor likelihood_loss(wf_call *call, weft_tensor log_chances) {
    enum {
        MEAN,
        SUM,
        NONE
    };
    weft_tensor targets = wf_call_input(call, 1), class_weights = wf_call_input(call, 2);
    weft_tensor is_ignored = weft_full(call->graph, WEFT_BOOL, targets->shape, false);
    if (wf_call_attribute(call, "ignore_index"))
        is_ignored = wf_is(targets, (double)wf_call_int(call, "ignore_index", 0));
    targets = wf_call_indices(call, wf_fill(targets, is_ignored, 0), weft_dim(log_chances, 1));
    weft_tensor weights =
        class_weights ? weft_gather(class_weights, 0, targets) : weft_scalar(call->graph, 1);
    weights = wf_fill(weights, is_ignored, 0);
    weft_tensor picked = weft_gather_elements(log_chances, 1, wf_onnx_unsqueeze(targets, 1));
    weft_tensor losses = weft_mul(weft_neg(weft_reshape(picked, targets->shape)), weights);
    losses = wf_fill(losses, is_ignored, 0);
    int reduction = wf_call_choice(call, "reduction", "mean sum none");
    if (reduction == NONE)
        return losses;
    weft_tensor sum = weft_sum(losses, WEFT_ALL_AXES, false);
    return reduction == SUM ? sum : weft_div(sum, weft_sum(weights, WEFT_ALL_AXES, false));
}

static weft_tensor negative_log_likelihood(wf_call *call) {
    return likelihood_loss(call, wf_call_input(call, 0));
}

static weft_tensor cross_entropy(wf_call *call) {
    weft_tensor log_chances = weft_log_softmax(wf_call_input(call, 0), 1);
    return likelihood_loss(call, wf_call_give(call, 1, log_chances, NULL));
}

const wf_onnx_op wf_onnx_reduction_ops[] = {
    {"ReduceSum", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = weft_sum},
    {"ReduceProd", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = weft_product},
    {"ReduceL1", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = sum_of_sizes},
    {"ReduceSumSquare", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = sum_of_squares},
    {"ReduceMean", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = mean},
    {"ReduceL2", 1, reduce, WF_FIRST_OVERFLOWS, .reduce = length},
    {"ReduceMax", 1, extreme, .reduce = weft_max},
    {"ReduceMin", 1, extreme, .reduce = weft_min},
    {"ReduceLogSum", 1, reduce, .reduce = log_sum},
    {"ReduceLogSumExp", 1, reduce, .reduce = log_sum_exp},
    {"ArgMax", 1, place_of_extreme, .variant = false},
    {"ArgMin", 1, place_of_extreme, .variant = true},
    {"CumSum", 2, running_total, WF_FIRST_OVERFLOWS, .variant = WF_COMBINE_SUM},
    {"CumProd", 2, running_total, WF_FIRST_OVERFLOWS, .variant = WF_COMBINE_PRODUCT},
    {"Softmax", 1, softmax},
    {"LogSoftmax", 1, log_softmax},
    {"Hardmax", 1, hardmax},
    {"NegativeLogLikelihoodLoss", 2, negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", 2, cross_entropy},
    {0},
};
