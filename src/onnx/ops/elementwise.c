/* Arithmetic, tests, logic and activations. */
#include <math.h>

#include "onnx/call.h"

static weft_tensor unary(wf_call *call) {
    return call->node->op->unary(wf_call_input(call, 0));
}

/* Of two inputs or, as for Sum, of any number. */
static weft_tensor chain(wf_call *call) {
    weft_tensor result = wf_call_input(call, 0);
    for (int i = 1; i < call->input_count; i++)
        result = call->node->op->binary(result, wf_call_input(call, i));
    return result;
}

static weft_tensor mean(wf_call *call) {
    weft_tensor sum = chain(call);
    return weft_div(sum, weft_full_like(sum, call->input_count));
}

static weft_tensor divide(wf_call *call) {
    weft_tensor divisor = wf_call_input(call, 1);
    weft_tensor (*operation)(weft_tensor, weft_tensor) = call->node->op->binary;
    if (!operation)
        operation = wf_call_int(call, "fmod", 0) ? weft_fmod : weft_mod;
    weft_tensor result = operation(wf_call_input(call, 0), divisor);
    if (divisor->dtype != WEFT_I32 || (divisor->op == WF_CONSTANT && !wf_is_constant(divisor, 0)))
        return result;
    return wf_call_guard(call, result, wf_is(divisor, 0), "an integer is divided by zero");
}

/* The exponent may have another type. Whole powers of integers stay exact. */
static weft_tensor power(weft_tensor base, weft_tensor exponent) {
    WF_OPERANDS("pow", base, exponent);
    weft_tensor alike = weft_cast(exponent, base->dtype);
    if (base->dtype != WEFT_I32 || exponent->dtype != WEFT_F32)
        return weft_pow(base, alike);
    return weft_where(weft_equal(weft_floor(exponent), exponent), weft_pow(base, alike),
                      weft_cast(weft_pow(weft_cast(base, WEFT_F32), exponent), WEFT_I32));
}

static weft_tensor where(wf_call *call) {
    return wf_call_give(
        call, 0, weft_where(wf_call_input(call, 0), wf_call_input(call, 1), wf_call_input(call, 2)),
        wf_call_type(call, 1));
}

static weft_tensor is_infinite(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_tensor counts[2];
    for (int i = 0; i < 2; i++)
        counts[i] = weft_full(call->graph, WEFT_BOOL, WEFT_SCALAR,
                              wf_call_int(call, i ? "detect_negative" : "detect_positive", 1) != 0);
    return weft_logical_and(weft_is_infinite(x), weft_where(wf_below(x, 0), counts[1], counts[0]));
}

/* ---- Bits ---- */

static weft_tensor bitwise_not(wf_call *call) {
    const wf_onnx_type *type = wf_call_type(call, 0);
    if (type->kind == WF_STORED_UNSIGNED && wf_onnx_is_wide(type))
        return wf_mistake(call->graph, WEFT_ERROR_LIMIT,
                          "a %s result does not fit the device's 32 bits", type->name);
    return wf_onnx_wrap(weft_bitwise_not(wf_call_input(call, 0)), type);
}

static weft_tensor bit_shift(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), count = wf_call_input(call, 1);
    const wf_onnx_type *type = wf_call_type(call, 0);
    if (wf_call_choice(call, "direction", "LEFT RIGHT") == 1)
        return weft_shift_right(x, count);
    weft_tensor shifted = weft_shift_left(x, count);
    if (!wf_onnx_is_wide(type))
        return wf_onnx_wrap(shifted, type);
    return wf_call_guard(call, shifted, weft_not_equal(weft_shift_right(shifted, count), x),
                         "a result does not fit the device's 32 bits");
}

/* ---- Activations ---- */

static bool has_fixed_bound(const wf_call *call, int input) {
    weft_tensor bound = wf_call_input(call, input);
    return !bound || wf_onnx_is_constant(bound);
}

static weft_tensor clip(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    if (!has_fixed_bound(call, 1) || !has_fixed_bound(call, 2)) {
        x = wf_call_input(call, 1) ? weft_maximum(x, wf_call_input(call, 1)) : x;
        return wf_call_input(call, 2) ? weft_minimum(x, wf_call_input(call, 2)) : x;
    }
    double high = wf_call_number(call, "max", 2, INFINITY);
    double low = fmin(wf_call_number(call, "min", 1, -INFINITY), high);
    if (x->dtype == WEFT_I32)
        return weft_clamp(x, fmax(low, INT32_MIN), fmin(high, INT32_MAX));
    return weft_clamp(x, low, high);
}

static weft_tensor leaky_relu(wf_call *call) {
    return weft_leaky_relu(wf_call_input(call, 0), wf_call_float(call, "alpha", 0.01));
}

static weft_tensor prelu(weft_tensor x, weft_tensor slopes) {
    return weft_where(wf_below(x, 0), weft_mul(x, slopes), x);
}

static weft_tensor thresholded_relu(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    return weft_where(wf_above(x, wf_call_float(call, "alpha", 1)), x, weft_full_like(x, 0));
}

static weft_tensor elu(wf_call *call) {
    return weft_elu(wf_call_input(call, 0), wf_call_float(call, "alpha", 1));
}

static weft_tensor selu(wf_call *call) {
    const double alpha = 1.67326319217681884765625, gamma = 1.05070102214813232421875;
    return weft_mul_scalar(weft_elu(wf_call_input(call, 0), wf_call_float(call, "alpha", alpha)),
                           wf_call_float(call, "gamma", gamma));
}

static weft_tensor celu(wf_call *call) {
    double alpha = wf_call_float(call, "alpha", 1);
    weft_tensor x = wf_call_input(call, 0);
    return weft_where(wf_above(x, 0), x, weft_elu(weft_mul_scalar(x, 1 / alpha), alpha));
}

static weft_tensor gelu(wf_call *call) {
    bool is_tanh = wf_call_choice(call, "approximate", "none tanh");
    return (is_tanh ? weft_gelu_tanh : weft_gelu)(wf_call_input(call, 0));
}

static weft_tensor hard_sigmoid(wf_call *call) {
    weft_tensor x = weft_mul_scalar(wf_call_input(call, 0), wf_call_float(call, "alpha", 0.2));
    return weft_clamp(weft_add_scalar(x, wf_call_float(call, "beta", 0.5)), 0, 1);
}

static weft_tensor swish(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    return weft_mul(x, weft_sigmoid(weft_mul_scalar(x, wf_call_float(call, "alpha", 1))));
}

static weft_tensor mish(weft_tensor x) {
    return weft_mul(x, weft_tanh(weft_softplus(x)));
}

weft_tensor wf_onnx_softsign(weft_tensor x) {
    return weft_div(x, weft_add_scalar(weft_abs(x), 1));
}

static weft_tensor shrink(wf_call *call) {
    weft_tensor x = weft_cast(wf_call_input(call, 0), WEFT_F32);
    double bias = wf_call_float(call, "bias", 0), gap = wf_call_float(call, "lambd", 0.5);
    weft_tensor above =
        weft_where(wf_above(x, gap), weft_add_scalar(x, -bias), weft_full_like(x, 0));
    return weft_cast(weft_where(wf_below(x, -gap), weft_add_scalar(x, bias), above),
                     wf_call_input(call, 0)->dtype);
}

const wf_onnx_op wf_onnx_elementwise_ops[] = {
    {"Add", 2, chain, WF_ALL_OVERFLOW, .binary = weft_add},
    {"Sub", 2, chain, WF_ALL_OVERFLOW, .binary = weft_sub},
    {"Mul", 2, chain, WF_ALL_OVERFLOW, .binary = weft_mul},
    {"Pow", 2, chain, WF_ALL_OVERFLOW, .binary = power},
    {"Div", 2, divide, .binary = weft_div},
    {"Mod", 2, divide},
    {"Sum", 1, chain, .binary = weft_add},
    {"Mean", 1, mean, .binary = weft_add},
    {"Max", 1, chain, .binary = weft_maximum},
    {"Min", 1, chain, .binary = weft_minimum},

    {"Neg", 1, unary, WF_ALL_OVERFLOW, .unary = weft_neg},
    {"Abs", 1, unary, WF_ALL_OVERFLOW, .unary = weft_abs},
    {"Sign", 1, unary, .unary = weft_sign},
    {"Floor", 1, unary, .unary = weft_floor},
    {"Ceil", 1, unary, .unary = weft_ceil},
    {"Round", 1, unary, .unary = weft_round},
    {"Reciprocal", 1, unary, .unary = weft_reciprocal},
    {"Sqrt", 1, unary, .unary = weft_sqrt},
    {"Exp", 1, unary, .unary = weft_exp},
    {"Log", 1, unary, .unary = weft_log},
    {"Erf", 1, unary, .unary = weft_erf},
    {"Sin", 1, unary, .unary = weft_sin},
    {"Cos", 1, unary, .unary = weft_cos},
    {"Tan", 1, unary, .unary = weft_tan},
    {"Asin", 1, unary, .unary = weft_asin},
    {"Acos", 1, unary, .unary = weft_acos},
    {"Atan", 1, unary, .unary = weft_atan},
    {"Sinh", 1, unary, .unary = weft_sinh},
    {"Cosh", 1, unary, .unary = weft_cosh},
    {"Tanh", 1, unary, .unary = weft_tanh},
    {"Asinh", 1, unary, .unary = weft_asinh},
    {"Acosh", 1, unary, .unary = weft_acosh},
    {"Atanh", 1, unary, .unary = weft_atanh},

    {"Equal", 2, chain, .binary = weft_equal},
    {"Less", 2, chain, .binary = weft_less},
    {"LessOrEqual", 2, chain, .binary = weft_less_equal},
    {"Greater", 2, chain, .binary = weft_greater},
    {"GreaterOrEqual", 2, chain, .binary = weft_greater_equal},
    {"IsNaN", 1, unary, .unary = weft_is_nan},
    {"IsInf", 1, is_infinite},
    {"Not", 1, unary, .unary = weft_logical_not},
    {"And", 2, chain, .binary = weft_logical_and},
    {"Or", 2, chain, .binary = weft_logical_or},
    {"Xor", 2, chain, .binary = weft_logical_xor},
    {"Where", 3, where},

    {"BitwiseNot", 1, bitwise_not},
    {"BitwiseAnd", 2, chain, .binary = weft_bitwise_and},
    {"BitwiseOr", 2, chain, .binary = weft_bitwise_or},
    {"BitwiseXor", 2, chain, .binary = weft_bitwise_xor},
    {"BitShift", 2, bit_shift},

    {"Relu", 1, unary, .unary = weft_relu},
    {"Sigmoid", 1, unary, .unary = weft_sigmoid},
    {"Softplus", 1, unary, .unary = weft_softplus},
    {"Softsign", 1, unary, .unary = wf_onnx_softsign},
    {"HardSwish", 1, unary, .unary = weft_hard_swish},
    {"Mish", 1, unary, .unary = mish},
    {"PRelu", 2, chain, .binary = prelu},
    {"Clip", 1, clip},
    {"LeakyRelu", 1, leaky_relu},
    {"ThresholdedRelu", 1, thresholded_relu},
    {"Elu", 1, elu},
    {"Selu", 1, selu},
    {"Celu", 1, celu},
    {"Gelu", 1, gelu},
    {"HardSigmoid", 1, hard_sigmoid},
    {"Swish", 1, swish},
    {"Shrink", 1, shrink},
    {0},
};
