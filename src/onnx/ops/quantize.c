/* Quantised ops. Their products run in f32, which is exact while a sum stays below 2^24. */
#include <math.h>

#include "onnx/ops/window.h"

/* An input of scales or zero points, shaped to broadcast against x: it is one number, a list for
 * `axis`, or one for each block of that. One that is left out is 0. */
static weft_tensor spread(const wf_call *call, int input, weft_tensor x, int64_t axis) {
    weft_tensor given = wf_call_input(call, input);
    if (!given)
        return weft_scalar(call->graph, 0);
    given = weft_cast(given, WEFT_F32);
    if (given->count == 1)
        return weft_reshape(given, WEFT_SCALAR);
    int64_t block = wf_call_int(call, "block_size", 0);
    int along = wf_call_axis(call, axis, x->shape.rank);
    if (block <= 0)
        return given->shape.rank == 1 ? wf_onnx_along(given, along, x->shape.rank) : given;
    weft_shape around = wf_shape_around(&x->shape, along);
    int64_t size = around.dims[1], blocks = wf_ceil_div(size, block);
    block = wf_min(block, wf_max(size, 1));
    given = weft_reshape(given, WEFT_SHAPE(around.dims[0], blocks, 1, around.dims[2]));
    given = weft_broadcast(given, WEFT_SHAPE(around.dims[0], blocks, block, around.dims[2]));
    around.dims[1] = blocks * block;
    return weft_reshape(weft_slice(weft_reshape(given, around), 1, 0, size, 1), x->shape);
}

/* The input less its zero point, as f32. */
static weft_tensor centred(const wf_call *call, int input, int zero_input, int64_t axis) {
    weft_tensor x = wf_call_input(call, input);
    return weft_sub(weft_cast(x, WEFT_F32), spread(call, zero_input, x, axis));
}

static weft_tensor to_levels(weft_tensor steps, weft_tensor zero, const wf_onnx_type *type) {
    weft_tensor levels = weft_add(weft_round(steps), zero);
    return weft_cast(weft_clamp(levels, wf_onnx_least(type), wf_onnx_greatest(type)), WEFT_I32);
}

static weft_tensor quantize(wf_call *call) {
    weft_tensor x = weft_cast(wf_call_input(call, 0), WEFT_F32);
    const wf_onnx_type *type = wf_call_element_type(
        call, "output_dtype",
        wf_call_type(call, 2) ? wf_call_type(call, 2) : wf_onnx_type_of(WF_ONNX_U8));
    int64_t axis = wf_call_int(call, "axis", 1);
    weft_tensor steps = weft_div(x, spread(call, 1, x, axis)), zero = spread(call, 2, x, axis);
    return wf_call_give(
        call, 0,
        type->kind == WF_STORED_FLOAT
            ? wf_onnx_cast(weft_add(steps, zero), type, wf_call_int(call, "saturate", 1))
            : to_levels(steps, zero, type),
        type);
}

static weft_tensor dequantize(wf_call *call) {
    int64_t axis = wf_call_int(call, "axis", 1);
    weft_tensor x = centred(call, 0, 2, axis);
    return wf_call_give(call, 0, weft_mul(x, spread(call, 1, x, axis)),
                        wf_call_element_type(call, "output_dtype", wf_call_type(call, 1)));
}

static weft_tensor quantize_dynamically(wf_call *call) {
    const wf_onnx_type *type = wf_onnx_type_of(WF_ONNX_U8);
    weft_tensor x = wf_call_input(call, 0);
    weft_tensor low = weft_clamp(weft_min(x, WEFT_ALL_AXES, false), -INFINITY, 0);
    weft_tensor high = weft_clamp(weft_max(x, WEFT_ALL_AXES, false), 0, INFINITY);
    weft_tensor scale =
        weft_div(weft_sub(high, low), weft_scalar(call->graph, wf_onnx_greatest(type)));
    scale = wf_call_give(call, 1, wf_fill(scale, wf_is(scale, 0), 1), NULL);
    weft_tensor zero = to_levels(weft_div(weft_neg(low), scale), weft_scalar(call->graph, 0), type);
    wf_call_give(call, 2, zero, type);
    return wf_call_give(call, 0, to_levels(weft_div(x, scale), weft_cast(zero, WEFT_F32), type),
                        type);
}

/* ---- Products ---- */

static weft_tensor give_sums(wf_call *call, weft_tensor sums) {
    return wf_call_give(call, 0, weft_cast(sums, WEFT_I32), wf_onnx_type_of(WF_ONNX_I32));
}

static weft_tensor integer_matmul(wf_call *call) {
    return give_sums(call, weft_matmul(centred(call, 0, 2, -2), centred(call, 1, 3, -1)));
}

static weft_tensor convolve(const wf_call *call, weft_tensor x, weft_tensor weight,
                            weft_tensor bias) {
    const weft_conv_options options = wf_onnx_sliding(call, x->shape.rank - 2);
    return weft_convolve(x, weight, bias ? weft_cast(bias, WEFT_F32) : NULL, &options);
}

static weft_tensor integer_conv(wf_call *call) {
    return give_sums(call, convolve(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), NULL));
}

/* The inputs of QLinearMatMul and QLinearConv. */
enum {
    A,
    A_SCALE,
    A_ZERO,
    B,
    B_SCALE,
    B_ZERO,
    Y_SCALE,
    Y_ZERO,
    BIAS
};

static weft_tensor requantize(wf_call *call, weft_tensor sums, int64_t a_axis, int64_t b_axis) {
    const wf_onnx_type *type = wf_call_type(call, Y_ZERO);
    weft_tensor scale =
        weft_mul(spread(call, A_SCALE, sums, a_axis), spread(call, B_SCALE, sums, b_axis));
    weft_tensor steps = weft_mul(sums, weft_div(scale, spread(call, Y_SCALE, sums, a_axis)));
    return wf_call_give(call, 0, to_levels(steps, spread(call, Y_ZERO, sums, a_axis), type), type);
}

static weft_tensor quantized_matmul(wf_call *call) {
    weft_tensor sums = weft_matmul(centred(call, A, A_ZERO, -2), centred(call, B, B_ZERO, -1));
    return requantize(call, sums, -2, -1);
}

static weft_tensor quantized_conv(wf_call *call) {
    weft_tensor sums = convolve(call, centred(call, A, A_ZERO, 1), centred(call, B, B_ZERO, 0),
                                wf_call_input(call, BIAS));
    return requantize(call, sums, 1, 1);
}

const wf_onnx_op wf_onnx_quantize_ops[] = {
    {"QuantizeLinear", 2, quantize},
    {"DequantizeLinear", 2, dequantize},
    {"DynamicQuantizeLinear", 1, quantize_dynamically},
    {"MatMulInteger", 2, integer_matmul},
    {"ConvInteger", 2, integer_conv},
    {"QLinearMatMul", BIAS, quantized_matmul},
    {"QLinearConv", BIAS, quantized_conv},
    {0},
};
