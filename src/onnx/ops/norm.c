/* Normalisations. */
#include "onnx/call.h"
#include "weft/image.h"

#define DEFAULT_EPSILON 1e-5

enum {
    OPSET_OF_SCALES_BY_CHANNEL = 21 /* before it, GroupNormalization's are by group */
};

static double epsilon_of(const wf_call *call) {
    return wf_call_float(call, "epsilon", DEFAULT_EPSILON);
}

/* An input with one value for each channel of x, shaped to broadcast against it. */
static weft_tensor by_channel(weft_tensor values, weft_tensor x) {
    return wf_onnx_along(weft_reshape(values, WEFT_SHAPE(weft_dim(x, 1))), 1, x->shape.rank);
}

static weft_tensor moved_towards(weft_tensor running, weft_tensor now, double momentum) {
    return weft_add(weft_mul_scalar(running, momentum), weft_mul_scalar(now, 1 - momentum));
}

static weft_tensor batch_norm(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    /* The statistics are not trained. */
    weft_tensor mean = weft_stop_gradient(wf_call_input(call, 3));
    weft_tensor variance = weft_stop_gradient(wf_call_input(call, 4));
    if (wf_call_int(call, "training_mode", 0)) {
        weft_axes axes = wf_shape_append(wf_onnx_axes_between(2, x->shape.rank), 0);
        weft_tensor now[] = {weft_mean(x, axes, false), weft_variance(x, axes, false, 0)};
        double momentum = wf_call_float(call, "momentum", 0.9);
        wf_call_give(call, 1, moved_towards(mean, now[0], momentum), wf_call_type(call, 3));
        wf_call_give(call, 2, moved_towards(variance, now[1], momentum), wf_call_type(call, 4));
        mean = now[0];
        variance = now[1];
    }
    weft_tensor scale =
        weft_mul(wf_call_input(call, 1), weft_rsqrt(weft_add_scalar(variance, epsilon_of(call))));
    weft_tensor shift = weft_sub(wf_call_input(call, 2), weft_mul(mean, scale));
    return weft_add(weft_mul(x, by_channel(scale, x)), by_channel(shift, x));
}

static weft_tensor normalize_groups(wf_call *call, int64_t groups, bool has_scales_by_group) {
    weft_tensor x = wf_call_input(call, 0);
    if (!wf_call_check_rank(call, "X", x, 2, WEFT_MAX_RANK))
        return NULL;
    if (groups < 1 || weft_dim(x, 1) % groups != 0)
        return wf_call_fail(call, "the groups do not divide the channels of %s",
                            wf_shape_text(&x->shape).text);
    weft_shape grouped =
        WEFT_SHAPE(weft_dim(x, 0), groups, wf_shape_span(&x->shape, 1, x->shape.rank) / groups);
    weft_tensor y = weft_standardize(weft_reshape(x, grouped), epsilon_of(call));
    y = has_scales_by_group ? y : weft_reshape(y, x->shape);
    y = weft_mul(y, by_channel(wf_call_input(call, 1), y));
    return weft_reshape(weft_add(y, by_channel(wf_call_input(call, 2), y)), x->shape);
}

static weft_tensor instance_norm(wf_call *call) {
    return normalize_groups(call, weft_dim(wf_call_input(call, 0), 1), false);
}

static weft_tensor group_norm(wf_call *call) {
    int64_t groups = wf_call_int(call, "num_groups", 0);
    return normalize_groups(call, groups,
                            call->opset < OPSET_OF_SCALES_BY_CHANNEL &&
                                wf_call_input(call, 1)->count == groups);
}

weft_tensor wf_onnx_standardize(weft_tensor rows, wf_centring centring, double epsilon) {
    WF_OPERAND("normalization", rows, WF_FLOATS);
    return wf_add(rows->graph, &(wf_node){.op = WF_STANDARDIZE,
                                          .inputs = {rows},
                                          .attributes = {.centring = centring, .value = epsilon}});
}

static weft_tensor layer_norm(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), bias = wf_call_input(call, 2);
    int axis = wf_call_axis(call, wf_call_int(call, "axis", -1), x->shape.rank);
    const wf_centring centring = (wf_centring)call->node->op->variant;
    weft_tensor y = wf_onnx_standardize(wf_onnx_as_matrix(x, axis), centring, epsilon_of(call));
    WF_STOP_IF_FAILED(call);
    if (call->output_count > 1) {
        const wf_onnx_type *type =
            wf_call_element_type(call, "stash_type", wf_onnx_type_of(WF_ONNX_F32));
        weft_tensor mean = weft_mean(x, wf_onnx_axes_between(axis, x->shape.rank), true);
        wf_call_give(call, 1, mean, type);
        wf_call_give(call, centring == WF_ABOUT_MEAN ? 2 : 1,
                     weft_reshape(wf_result(y, 1), mean->shape), type);
    }
    y = weft_mul(weft_reshape(y, x->shape), weft_broadcast(wf_call_input(call, 1), x->shape));
    return bias ? weft_add(y, weft_broadcast(bias, x->shape)) : y;
}

static weft_tensor mean_variance_norm(wf_call *call) {
    const double epsilon = 1e-9;
    weft_tensor x = wf_call_input(call, 0);
    weft_axes axes = wf_call_axes(call, "axes", WF_NO_INPUT, x->shape.rank);
    axes = axes.rank > 0 ? axes : WEFT_AXES(0, 2, 3);
    weft_tensor deviation = weft_sqrt(weft_variance(x, axes, true, 0));
    return weft_div(weft_sub(x, weft_mean(x, axes, true)), weft_add_scalar(deviation, epsilon));
}

static weft_tensor lp_norm(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_axes axis = WEFT_AXES(wf_call_int(call, "axis", -1));
    int64_t p = wf_call_int(call, "p", 2);
    if (p != 1 && p != 2)
        return wf_call_fail(call, "p must be 1 or 2");
    weft_tensor norm = p == 1 ? weft_sum(weft_abs(x), axis, true)
                              : weft_sqrt(weft_sum(weft_square(x), axis, true));
    return weft_div(x, wf_fill(norm, wf_is(norm, 0), 1));
}

/* Unlike PyTorch's, an even window reaches further after a channel than before it. */
static weft_tensor local_response_norm(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    if (!wf_call_check_rank(call, "X", x, 2, WEFT_MAX_RANK))
        return NULL;
    weft_shape around = wf_shape_around(&x->shape, 1);
    weft_tensor squares =
        weft_reshape(weft_square(x), WEFT_SHAPE(around.dims[0], 1, around.dims[1], around.dims[2]));
    weft_tensor means =
        weft_average_pool(squares, WEFT_SHAPE(wf_call_int(call, "size", 0), 1),
                          &(weft_pool_options){.stride = WEFT_SHAPE(1), .same = WEFT_PADDING_SAME});
    weft_tensor base =
        weft_mul_scalar(weft_reshape(means, x->shape), wf_call_float(call, "alpha", 1e-4));
    base = weft_add_scalar(base, wf_call_float(call, "bias", 1));
    return weft_mul(x, weft_pow_scalar(base, -wf_call_float(call, "beta", 0.75)));
}

const wf_onnx_op wf_onnx_norm_ops[] = {
    {"BatchNormalization", 5, batch_norm},
    {"InstanceNormalization", 3, instance_norm},
    {"GroupNormalization", 3, group_norm},
    {"LayerNormalization", 2, layer_norm, .variant = WF_ABOUT_MEAN},
    {"RMSNormalization", 2, layer_norm, .variant = WF_ABOUT_ZERO},
    {"SimplifiedLayerNormalization", 2, layer_norm, .variant = WF_ABOUT_ZERO,
     "axis epsilon stash_type", 2},
    {"MeanVarianceNormalization", 1, mean_variance_norm},
    {"LpNormalization", 1, lp_norm},
    {"LRN", 1, local_response_norm},
    {0},
};
