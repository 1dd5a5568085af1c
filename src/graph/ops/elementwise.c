/* Builders of arithmetic, tests and logic. They broadcast, so a node's inputs all have its own
 * shape. */
#include <math.h>

#include "graph/ops/compose.h"

weft_tensor wf_unary(wf_op op, weft_tensor x) {
    WF_OPERAND(wf_ops[op].name, x, wf_ops[op].dtypes ? wf_ops[op].dtypes : WF_ANY_TYPE);
    return wf_add(x->graph, &(wf_node){.op = op, .inputs = {x}});
}

static weft_tensor binary(const char *name, wf_op op, unsigned types, weft_tensor a,
                          weft_tensor b) {
    WF_PAIR(name, a, b, types);
    return wf_add(a->graph, &(wf_node){.op = op, .inputs = {a, b}});
}

#define UNARY(name, op)                                                                            \
    weft_tensor weft_##name(weft_tensor x) {                                                       \
        return wf_unary(op, x);                                                                    \
    }

#define BINARY(name, op, types)                                                                    \
    weft_tensor weft_##name(weft_tensor a, weft_tensor b) {                                        \
        return binary(#name, op, types, a, b);                                                     \
    }

#define WITH_SCALAR(name)                                                                          \
    weft_tensor weft_##name##_scalar(weft_tensor x, double value) {                                \
        WF_OPERAND(#name "_scalar", x, WF_NUMBERS);                                                \
        WF_NUMBER(#name "_scalar", x, value);                                                      \
        return weft_##name(x, weft_full_like(x, value));                                           \
    }

UNARY(neg, WF_NEG)
UNARY(abs, WF_ABS)
UNARY(floor, WF_FLOOR)
UNARY(round, WF_ROUND)
UNARY(sqrt, WF_SQRT)
UNARY(rsqrt, WF_RSQRT)
UNARY(exp, WF_EXP)
UNARY(expm1, WF_EXPM1)
UNARY(log, WF_LOG)
UNARY(log1p, WF_LOG1P)
UNARY(erf, WF_ERF)
UNARY(sin, WF_SIN)
UNARY(cos, WF_COS)
UNARY(tanh, WF_TANH)
UNARY(sigmoid, WF_SIGMOID)
UNARY(relu, WF_RELU)
UNARY(gelu, WF_GELU)
UNARY(gelu_tanh, WF_GELU_TANH)
UNARY(logical_not, WF_NOT)
UNARY(stop_gradient, WF_STOP_GRADIENT)

BINARY(add, WF_ADD, WF_NUMBERS)
BINARY(sub, WF_SUB, WF_NUMBERS)
BINARY(mul, WF_MUL, WF_NUMBERS)
BINARY(div, WF_DIV, WF_NUMBERS)
BINARY(fmod, WF_FMOD, WF_NUMBERS)
BINARY(atan2, WF_ATAN2, WF_FLOATS)
BINARY(minimum, WF_MINIMUM, WF_NUMBERS)
BINARY(maximum, WF_MAXIMUM, WF_NUMBERS)
BINARY(equal, WF_EQUAL, WF_ANY_TYPE)
BINARY(less, WF_LESS, WF_NUMBERS)
BINARY(less_equal, WF_LESS_EQUAL, WF_NUMBERS)
BINARY(logical_and, WF_AND, WF_BOOLS)
BINARY(logical_or, WF_OR, WF_BOOLS)
BINARY(bitwise_and, WF_AND, WF_INTEGERS)
BINARY(bitwise_or, WF_OR, WF_INTEGERS)
BINARY(bitwise_xor, WF_XOR, WF_INTEGERS)
BINARY(shift_left, WF_SHIFT_LEFT, WF_INTEGERS)
BINARY(shift_right, WF_SHIFT_RIGHT, WF_INTEGERS)
BINARY(pow, WF_POW, WF_NUMBERS)

WITH_SCALAR(add)
WITH_SCALAR(mul)
WITH_SCALAR(pow)

weft_tensor weft_square(weft_tensor x) {
    WF_OPERAND("square", x, WF_NUMBERS);
    return weft_mul(x, x);
}

weft_tensor weft_sign(weft_tensor x) {
    WF_OPERAND("sign", x, WF_NUMBERS);
    return weft_sub(weft_cast(wf_above(x, 0), x->dtype), weft_cast(wf_below(x, 0), x->dtype));
}

weft_tensor weft_ceil(weft_tensor x) {
    WF_OPERAND("ceil", x, WF_NUMBERS);
    return weft_neg(weft_floor(weft_neg(x)));
}

weft_tensor weft_trunc(weft_tensor x) {
    WF_OPERAND("trunc", x, WF_NUMBERS);
    return weft_where(wf_below(x, 0), weft_ceil(x), weft_floor(x));
}

weft_tensor wf_keep_nan(weft_tensor x, weft_tensor bounded) {
    return x->dtype == WEFT_F32 ? weft_where(weft_is_nan(x), x, bounded) : bounded;
}

weft_tensor weft_clamp(weft_tensor x, double low, double high) {
    WF_OPERAND("clamp", x, WF_NUMBERS);
    if (!(low <= high))
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "clamp: low, %g, must be at most high, %g",
                          low, high);
    weft_tensor result = x;
    if (low != -INFINITY) {
        WF_NUMBER("clamp", x, low);
        result = wf_fill(result, wf_below(x, low), low);
    }
    if (high != INFINITY) {
        WF_NUMBER("clamp", x, high);
        result = wf_fill(result, wf_above(x, high), high);
    }
    return wf_keep_nan(x, result);
}

/* Whether C's remainder is one `divisor` away from Python's. */
static weft_tensor has_other_sign(weft_tensor remainder, weft_tensor divisor) {
    return weft_where(wf_below(divisor, 0), wf_above(remainder, 0),
                      weft_logical_and(wf_above(divisor, 0), wf_below(remainder, 0)));
}

weft_tensor weft_mod(weft_tensor a, weft_tensor b) {
    WF_PAIR("mod", a, b, WF_NUMBERS);
    weft_tensor remainder = weft_fmod(a, b);
    return weft_where(has_other_sign(remainder, b), weft_add(remainder, b), remainder);
}

/* floor(a / b) would be wrong where the quotient rounds up to a whole number. */
weft_tensor weft_floor_div(weft_tensor a, weft_tensor b) {
    WF_PAIR("floor_div", a, b, WF_NUMBERS);
    weft_tensor remainder = weft_fmod(a, b);
    weft_tensor times = weft_round(weft_div(weft_sub(a, remainder), b));
    times = weft_sub(times, weft_cast(has_other_sign(remainder, b), a->dtype));
    return weft_stop_gradient(weft_where(wf_is(b, 0), weft_div(a, b), times));
}

weft_tensor weft_not_equal(weft_tensor a, weft_tensor b) {
    return weft_logical_not(binary("not_equal", WF_EQUAL, WF_ANY_TYPE, a, b));
}

weft_tensor weft_greater(weft_tensor a, weft_tensor b) {
    WF_PAIR("greater", a, b, WF_NUMBERS);
    return weft_less(b, a);
}

weft_tensor weft_greater_equal(weft_tensor a, weft_tensor b) {
    WF_PAIR("greater_equal", a, b, WF_NUMBERS);
    return weft_less_equal(b, a);
}

weft_tensor weft_logical_xor(weft_tensor a, weft_tensor b) {
    return weft_logical_not(binary("logical_xor", WF_EQUAL, WF_BOOLS, a, b));
}

weft_tensor weft_bitwise_not(weft_tensor x) {
    WF_OPERAND("bitwise_not", x, WF_INTEGERS);
    return weft_bitwise_xor(x, weft_full_like(x, -1));
}

static weft_tensor convert(wf_op op, weft_tensor x, weft_dtype dtype) {
    if (x->dtype == dtype)
        return x;
    return wf_add(x->graph, &(wf_node){.op = op, .dtype = dtype, .shape = x->shape, .inputs = {x}});
}

weft_tensor weft_cast(weft_tensor x, weft_dtype dtype) {
    WF_OPERANDS("cast", x);
    return convert(WF_CAST, x, dtype);
}

static weft_tensor masked_bits(weft_tensor x, int32_t mask) {
    weft_tensor bits = convert(WF_BITCAST, x, WEFT_I32);
    return weft_bitwise_and(bits, weft_full_like(bits, mask));
}

weft_tensor wf_with_sign_of(weft_tensor x, weft_tensor size) {
    weft_tensor bits = weft_bitwise_or(masked_bits(x, INT32_MIN), masked_bits(size, INT32_MAX));
    return convert(WF_BITCAST, bits, WEFT_F32);
}

/* Drivers may assume that no float is NaN or infinite, so these look at the bits. */
static weft_tensor compare_with_infinity(const char *name, weft_tensor x,
                                         weft_tensor (*compare)(weft_tensor, double)) {
    WF_OPERAND(name, x, WF_NUMBERS);
    weft_tensor size = x->dtype == WEFT_I32 ? weft_full_like(x, 0) : masked_bits(x, INT32_MAX);
    return compare(size, WF_INFINITY_BITS);
}

weft_tensor weft_is_nan(weft_tensor x) {
    return compare_with_infinity("is_nan", x, wf_above);
}

weft_tensor weft_is_infinite(weft_tensor x) {
    return compare_with_infinity("is_infinite", x, wf_is);
}

weft_tensor weft_is_finite(weft_tensor x) {
    return compare_with_infinity("is_finite", x, wf_below);
}

weft_tensor weft_where(weft_tensor condition, weft_tensor yes, weft_tensor no) {
    WF_OPERANDS("where", condition, yes, no);
    WF_TYPES("where", condition, WF_BOOLS);
    WF_PAIR("where", yes, no, WF_ANY_TYPE);
    WF_CHECK(yes, wf_broadcast_pair("where", "condition", &condition, "the choices", &yes));
    return wf_add(
        yes->graph,
        &(wf_node){.op = WF_WHERE, .inputs = {condition, yes, weft_broadcast(no, yes->shape)}});
}
