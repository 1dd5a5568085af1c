/* Changes of type. A narrow type stays f32 or i32 on the device, and is rounded or wrapped there to
 * the values that it can have. */
#include <float.h>
#include <limits.h>
#include <math.h>

#include "onnx/call.h"

enum {
    WORD_BITS = 32,
    F32_FRACTION = FLT_MANT_DIG - 1
};

weft_tensor wf_onnx_with_bits_of(weft_tensor x, weft_dtype dtype) {
    WF_OPERANDS("bitcast", x);
    return wf_add(x->graph,
                  &(wf_node){.op = WF_BITCAST, .dtype = dtype, .shape = x->shape, .inputs = {x}});
}

static weft_tensor masked(weft_tensor x, double mask) {
    return weft_bitwise_and(x, weft_full_like(x, mask));
}

weft_tensor wf_onnx_wrap(weft_tensor x, const wf_onnx_type *type) {
    if (x->dtype != WEFT_I32 || type->bits >= WORD_BITS)
        return x;
    double least = wf_onnx_least(type);
    return weft_add_scalar(masked(weft_add_scalar(x, -least), ldexp(1, type->bits) - 1), least);
}

/* To the nearest number with the type's precision, or to the even one, whatever its size. */
static weft_tensor round_fraction(weft_tensor x, const wf_onnx_type *type) {
    double unit = ldexp(1, F32_FRACTION - type->fraction_bits);
    weft_tensor bits = wf_onnx_with_bits_of(x, WEFT_I32);
    weft_tensor is_odd = weft_cast(wf_above(masked(bits, unit), 0), WEFT_I32);
    bits = masked(weft_add(weft_add_scalar(bits, unit / 2 - 1), is_odd), -unit);
    weft_tensor normal = wf_onnx_with_bits_of(bits, WEFT_F32);
    if (type->least_exponent < FLT_MIN_EXP)
        return normal;
    double step = ldexp(1, type->least_exponent - type->fraction_bits);
    weft_tensor subnormal = weft_mul_scalar(weft_round(weft_mul_scalar(x, 1 / step)), step);
    return weft_where(wf_below(weft_abs(x), ldexp(1, type->least_exponent)), subnormal, normal);
}

static weft_tensor round_float(weft_tensor x, const wf_onnx_type *type, bool saturates) {
    weft_tensor rounded = round_fraction(weft_stop_gradient(x), type);
    double beyond = saturates || type->specials == WF_SPECIALS_NONE ? type->greatest
                    : type->specials == WF_SPECIALS_IEEE            ? INFINITY
                                                                    : NAN;
    rounded = weft_where(wf_above(weft_abs(rounded), type->greatest),
                         wf_with_sign_of(x, weft_full_like(x, beyond)), rounded);
    rounded = wf_keep_nan(x, rounded);
    WF_OPERANDS("cast", rounded);
    return wf_with_slope(rounded, x, weft_full_like(x, 1));
}

weft_tensor wf_onnx_cast(weft_tensor x, const wf_onnx_type *type, bool saturates) {
    x = weft_cast(x, wf_onnx_device_type(type));
    if (type->kind == WF_STORED_FLOAT && type->bits < WORD_BITS)
        return round_float(x, type, saturates && type->bits <= CHAR_BIT);
    return wf_onnx_wrap(x, type);
}

static weft_tensor cast_to(wf_call *call, const wf_onnx_type *type) {
    weft_tensor x = wf_call_input(call, 0);
    const wf_onnx_type *from = wf_call_type(call, 0);
    if (type == from)
        return wf_call_give(call, 0, x, type);
    if (from == wf_onnx_type_of(WF_ONNX_F64) && type->kind == WF_STORED_FLOAT)
        x = wf_onnx_round_to_f32(call->tracer, x);
    weft_tensor result = wf_onnx_cast(x, type, wf_call_int(call, "saturate", 1));
    bool may_be_negative = type->kind == WF_STORED_UNSIGNED && from->kind == WF_STORED_SIGNED;
    if (wf_onnx_is_wide(type) && (x->dtype == WEFT_F32 || may_be_negative)) {
        weft_tensor is_bad =
            may_be_negative
                ? wf_below(x, 0)
                : weft_logical_or(wf_below(x, INT32_MIN),
                                  weft_greater_equal(x, weft_full_like(x, -(double)INT32_MIN)));
        wf_call_guard(call, result, is_bad, "a result does not fit the device's 32 bits");
    }
    return wf_call_give(call, 0, result, type);
}

static weft_tensor cast(wf_call *call) {
    return cast_to(call, wf_call_element_type(call, "to", NULL));
}

static weft_tensor cast_like(wf_call *call) {
    return cast_to(call, wf_call_type(call, 1));
}

static weft_tensor bit_cast(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    const wf_onnx_type *from = wf_call_type(call, 0), *to = wf_call_element_type(call, "to", NULL);
    weft_dtype dtype = wf_onnx_device_type(to);
    bool are_narrow = from->bits < WORD_BITS && x->dtype != WEFT_F32 && dtype != WEFT_F32;
    bool are_words = from->bits == WORD_BITS && !wf_onnx_is_wide(from) && !wf_onnx_is_wide(to);
    if (from->bits != to->bits || !(are_narrow || are_words))
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "Weft does not support taking the bits of %s as %s", from->name,
                          to->name);
    if (are_words && dtype != x->dtype)
        return wf_call_give(call, 0, wf_onnx_with_bits_of(x, dtype), to);
    return wf_call_give(call, 0, wf_onnx_cast(x, to, false), to);
}

const wf_onnx_op wf_onnx_cast_ops[] = {
    {"Cast", 1, cast},
    {"CastLike", 2, cast_like},
    {"BitCast", 1, bit_cast},
    {0},
};
