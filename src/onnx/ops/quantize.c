/* From floats to levels, and back. */
#include "onnx/ops/quantize.h"

#include <float.h>
#include <math.h>

weft_tensor wf_onnx_spread_blocks(weft_tensor given, weft_shape around, int64_t block) {
    int64_t size = around.dims[1], blocks = wf_ceil_div(size, block);
    block = wf_min(block, wf_max(size, 1));
    given = weft_reshape(given, WEFT_SHAPE(around.dims[0], blocks, 1, around.dims[2]));
    given = weft_broadcast(given, WEFT_SHAPE(around.dims[0], blocks, block, around.dims[2]));
    around.dims[1] = blocks * block;
    return weft_slice(weft_reshape(given, around), 1, 0, size, 1);
}

weft_tensor wf_call_spread(const wf_call *call, int input, weft_tensor x, int64_t axis) {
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
    return weft_reshape(wf_onnx_spread_blocks(given, wf_shape_around(&x->shape, along), block),
                        x->shape);
}

/* Whether an input of scales or zero points is left out, or is a weight of 1 or `count` numbers. */
static bool is_known(const wf_call *call, int input, int64_t count) {
    const wf_onnx_tensor *weight = wf_call_weight(call, input);
    int64_t given = weight ? weft_shape_count(weight->stored.shape) : 0;
    return weight ? given == 1 || given == count : !wf_call_type(call, input);
}

/* As wf_call_dequantized, in a storage type; or NULL. */
static weft_tensor packed(const wf_call *call, wf_quantized_input from, int64_t axis) {
    wf_onnx_quantized weight = {wf_call_weight(call, from.levels), wf_call_weight(call, from.scale),
                                wf_call_weight(call, from.zero)};
    if (!wf_onnx_is_narrow(weight.levels) ||
        (weight.zeros && weight.zeros->type != weight.levels->type) ||
        (weight.scales && weight.scales->type->kind != WF_STORED_FLOAT))
        return NULL;
    const weft_shape shape = wf_call_input_shape(call, from.levels);
    if (is_known(call, from.scale, 1) && is_known(call, from.zero, 1))
        axis = shape.rank > 2 ? 0 : -1;
    if (axis < -shape.rank || axis >= shape.rank)
        return NULL;
    weight.shape = wf_shape_around(&shape, (int)(axis < 0 ? axis + shape.rank : axis));
    weight.block = wf_call_int(call, "block_size", 0);
    /* With a number for each place of the first or the last axis, all the others are one block. */
    if (weight.block <= 0) {
        const weft_shape around = weight.shape;
        if (around.dims[0] > 1 && around.dims[2] > 1)
            return NULL;
        weight.shape = around.dims[0] == 1 ? WEFT_SHAPE(around.dims[1], around.dims[2], 1)
                                           : WEFT_SHAPE(1, around.dims[0], around.dims[1]);
        weight.block = weight.shape.dims[1];
    }
    weight.bits = weight.levels->type->bits;
    weight.zeros_in_row = wf_ceil_div(weight.shape.dims[1], weight.block);
    int64_t count = weight.shape.dims[0] * weight.zeros_in_row * weight.shape.dims[2];
    weft_tensor x = is_known(call, from.scale, count) && is_known(call, from.zero, count)
                        ? wf_onnx_pack(call->tracer, &weight)
                        : NULL;
    return x ? weft_reshape(x, shape) : NULL;
}

weft_tensor wf_call_dequantized(const wf_call *call, wf_quantized_input from, int64_t axis) {
    weft_tensor x = packed(call, from, axis);
    if (x)
        return x;
    x = wf_call_input(call, from.levels);
    x = weft_sub(weft_cast(x, WEFT_F32), wf_call_spread(call, from.zero, x, axis));
    return wf_call_type(call, from.scale) ? weft_mul(x, wf_call_spread(call, from.scale, x, axis))
                                          : x;
}

static weft_tensor without_low_bits(weft_tensor x, int count) {
    weft_tensor bits = wf_onnx_with_bits_of(x, WEFT_I32);
    bits = weft_bitwise_and(bits, weft_full_like(bits, -(1 << count)));
    return wf_onnx_with_bits_of(bits, WEFT_F32);
}

/* A GPU's division may be off in its last bits, which turns a tie into another level. So an
 * estimate is corrected by its remainder, which products of half an f32's bits give exactly. */
weft_tensor wf_onnx_quotient(weft_tensor x, weft_tensor scale) {
    WF_OPERANDS("quotient", x, scale);
    weft_tensor inverse = weft_div(weft_full_like(scale, 1), scale);
    /* Dropping a bit keeps a driver from fusing this product into the sums below. */
    weft_tensor estimate = without_low_bits(weft_mul(x, inverse), 1);
    weft_tensor a[2] = {without_low_bits(estimate, FLT_MANT_DIG / 2)};
    weft_tensor b[2] = {without_low_bits(scale, FLT_MANT_DIG / 2)};
    a[1] = weft_sub(estimate, a[0]);
    b[1] = weft_sub(scale, b[0]);
    weft_tensor rest = x;
    for (int i = 0; i < 4; i++)
        rest = weft_sub(rest, weft_mul(a[i / 2], b[i % 2]));
    weft_tensor better = weft_add(estimate, weft_mul(rest, inverse));
    return weft_where(weft_is_finite(better), better, weft_div(x, scale));
}

weft_tensor wf_onnx_to_levels(weft_tensor steps, weft_tensor zero, const wf_onnx_type *type) {
    weft_tensor levels = weft_add(weft_round(steps), zero);
    return weft_cast(weft_clamp(levels, wf_onnx_least(type), wf_onnx_greatest(type)), WEFT_I32);
}

static weft_tensor quantize(wf_call *call) {
    weft_tensor x = weft_cast(wf_call_input(call, 0), WEFT_F32);
    const wf_onnx_type *type = wf_call_element_type(
        call, "output_dtype",
        wf_call_type(call, 2) ? wf_call_type(call, 2) : wf_onnx_type_of(WF_ONNX_U8));
    int64_t axis = wf_call_int(call, "axis", 1);
    weft_tensor steps = wf_onnx_quotient(x, wf_call_spread(call, 1, x, axis)),
                zero = wf_call_spread(call, 2, x, axis);
    return wf_call_give(
        call, 0,
        type->kind == WF_STORED_FLOAT
            ? wf_onnx_cast(weft_add(steps, zero), type, wf_call_int(call, "saturate", 1))
            : wf_onnx_to_levels(steps, zero, type),
        type);
}

static weft_tensor dequantize(wf_call *call) {
    weft_tensor x =
        wf_call_dequantized(call, (wf_quantized_input){0, 1, 2}, wf_call_int(call, "axis", 1));
    return wf_call_give(call, 0, x,
                        wf_call_element_type(call, "output_dtype", wf_call_type(call, 1)));
}

wf_dynamic_levels wf_onnx_quantize_dynamically(weft_tensor x) {
    const wf_onnx_type *type = wf_onnx_type_of(WF_ONNX_U8);
    weft_tensor low = weft_clamp(weft_min(x, WEFT_ALL_AXES, false), -INFINITY, 0);
    weft_tensor high = weft_clamp(weft_max(x, WEFT_ALL_AXES, false), 0, INFINITY);
    weft_tensor scale =
        wf_onnx_quotient(weft_sub(high, low), weft_scalar(x->graph, wf_onnx_greatest(type)));
    scale = wf_fill(scale, wf_is(scale, 0), 1);
    weft_tensor zero =
        wf_onnx_to_levels(wf_onnx_quotient(weft_neg(low), scale), weft_scalar(x->graph, 0), type);
    return (wf_dynamic_levels){
        wf_onnx_to_levels(wf_onnx_quotient(x, scale), weft_cast(zero, WEFT_F32), type), scale,
        zero};
}

static weft_tensor quantize_dynamically(wf_call *call) {
    const wf_onnx_type *type = wf_onnx_type_of(WF_ONNX_U8);
    const wf_dynamic_levels result = wf_onnx_quantize_dynamically(wf_call_input(call, 0));
    wf_call_give(call, 1, result.scale, NULL);
    wf_call_give(call, 2, result.zero, type);
    return wf_call_give(call, 0, result.levels, type);
}

const wf_onnx_op wf_onnx_quantize_ops[] = {
    {"QuantizeLinear", 2, quantize},
    {"DequantizeLinear", 2, dequantize, WF_PACKS_WEIGHTS},
    {"DynamicQuantizeLinear", 1, quantize_dynamically},
    {WF_CONTRIB("QuantizeLinear"), 2, quantize, .attributes = "axis", 3},
    {WF_CONTRIB("DequantizeLinear"), 2, dequantize, WF_PACKS_WEIGHTS, .attributes = "axis", 3},
    {0},
};
