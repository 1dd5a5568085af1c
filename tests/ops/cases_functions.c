/* Functions of each element. One shape is enough here: test_accuracy.c takes the other width. */
#include <math.h>

#include "ops/cases.h"

PLAIN_1(sign, (x > 0) - (x < 0))
PLAIN_1(reciprocal, 1 / x)
PLAIN_1(relu6, fmin(fmax(x, 0), 6))
PLAIN_1(selu, 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x)))
PLAIN_1(silu, x / (1 + exp(-x)))
PLAIN_1(softplus, log1p(exp(x)))
PLAIN_1(log_sigmoid, -log1p(exp(-x)))
PLAIN_1(hard_sigmoid, plain_relu6(x + 3) / 6)
PLAIN_1(hard_swish, (x * plain_hard_sigmoid(x)))
PLAIN_1(bitwise_not, -1 - x)
PLAIN_2(floor_div, floor(a / b))
PLAIN_2(mod, a - b * floor(a / b))
PLAIN_2(whole_pow, trunc(pow(a, b)))
PLAIN_2(prelu, a > 0 ? a : a * b)
PLAIN_2(elu, a > 0 ? a : b * expm1(a))
PLAIN_2(clamp, fmin(fmax(a, -b), b + 1))
PLAIN_2(differ, a != b)
PLAIN_2(bitwise_and, (int)a &(int)b)
PLAIN_2(bitwise_or, (int)a | (int)b)
PLAIN_2(bitwise_xor, (int)a ^ (int)b)
PLAIN_2(shift_left, b < 0 || b > 31 ? 0 : (int32_t)((uint32_t)(int32_t)a << (int)b))
PLAIN_2(shift_right, floor(ldexp(a, b < 0 ? -31 : -(int)b)))

TRACE(one) {
    return self->unary(x[0]);
}
REFERENCE(one) {
    return ref_map(x[0], self->plain_unary);
}

TRACE(two) {
    return self->binary(x[0], x[1]);
}
REFERENCE(two) {
    return ref_zip(x[0], x[1], self->plain_binary);
}

TRACE(with_number) {
    return self->with_number(x[0], self->number);
}
REFERENCE(with_number) {
    array number = new_array(WEFT_SCALAR);
    number.data[0] = self->number;
    return ref_zip(x[0], number, self->plain_binary);
}

static weft_tensor clamp_around(weft_tensor x, double bound) {
    return weft_clamp(x, -bound, bound + 1);
}

/* 1 for NaN, 2 for an infinity and 4 for the rest, among the logarithms of whole numbers. */
TRACE(classes) {
    weft_tensor (*const tests[])(weft_tensor) = {weft_is_nan, weft_is_infinite, weft_is_finite};
    weft_tensor logarithms = weft_log(weft_cast(x[0], WEFT_F32));
    weft_tensor sum = weft_full_like(x[0], 0);
    for (int i = 0; i < 3; i++)
        sum = weft_add(sum, weft_mul_scalar(weft_cast(tests[i](logarithms), WEFT_I32), 1 << i));
    return sum;
}
PLAIN_1(class, x < 0 ? 1 : x == 0 ? 2 : 4)
REFERENCE(classes) {
    return ref_map(x[0], plain_class);
}

/* x times x, with one of them held still: the slope is x, as that of x^2 / 2 is. */
TRACE(held) {
    return weft_sub(weft_mul(x[0], weft_stop_gradient(x[0])),
                    weft_stop_gradient(weft_mul_scalar(weft_square(x[0]), 0.5)));
}
REFERENCE(held) {
    return ref_scale(ref_zip(x[0], x[0], ref_mul), 0.5);
}

#define ONE(op, plain, kind, call)                                                                 \
    {CASE(#op, one), {kind(3, 20)}, .unary = weft_##op, .plain_unary = (plain), .torch = (call)}
#define TWO(op, plain, first, second, call)                                                        \
    {CASE(#op, two),                                                                               \
     {first(5, 12), second(12)},                                                                   \
     .binary = weft_##op,                                                                          \
     .plain_binary = (plain),                                                                      \
     .torch = (call)}
#define WITH(name, op, value, plain, kind, call)                                                   \
    {CASE(name, with_number), {kind(3, 20)},           .with_number = (op),                        \
     .number = (value),       .plain_binary = (plain), .torch = (call)}
#define WIDE(...) BETWEEN(-7, 7, __VA_ARGS__)
#define UNIT(...) BETWEEN(-0.99, 0.99, __VA_ARGS__)
#define ABOVE_ONE(...) BETWEEN(1.01, 9, __VA_ARGS__)
#define NEGATIVE(...) BETWEEN(-3, -0.25, __VA_ARGS__)
#define WHOLE(...) INTEGERS(-99, 99, __VA_ARGS__)
#define SMALL(...) INTEGERS(-3, 7, __VA_ARGS__)
#define ABOVE_ZERO(...) INTEGERS(1, 9, __VA_ARGS__)
#define BELOW_ZERO(...) INTEGERS(-9, 0, __VA_ARGS__)
#define COUNTS(...) INTEGERS(-9, 41, __VA_ARGS__)

const op_case function_cases[] = {
    ONE(sign, plain_sign, FLOATS, "x0.sign()"),
    ONE(floor, floor, WIDE, "x0.floor()"),
    ONE(ceil, ceil, WIDE, "x0.ceil()"),
    ONE(trunc, trunc, WIDE, "x0.trunc()"),
    ONE(round, rint, WIDE, "x0.round()"),
    ONE(reciprocal, plain_reciprocal, POSITIVE, "x0.reciprocal()"),
    ONE(expm1, expm1, FLOATS, "x0.expm1()"),
    ONE(log1p, log1p, UNIT, "x0.log1p()"),
    ONE(log2, log2, POSITIVE, "x0.log2()"),
    ONE(log10, log10, POSITIVE, "x0.log10()"),
    ONE(erf, erf, FLOATS, "x0.erf()"),
    ONE(sin, sin, WIDE, "x0.sin()"),
    ONE(cos, cos, WIDE, "x0.cos()"),
    ONE(tan, tan, WIDE, "x0.tan()"),
    ONE(asin, asin, UNIT, "x0.asin()"),
    ONE(acos, acos, UNIT, "x0.acos()"),
    ONE(atan, atan, WIDE, "x0.atan()"),
    ONE(sinh, sinh, WIDE, "x0.sinh()"),
    ONE(cosh, cosh, WIDE, "x0.cosh()"),
    ONE(asinh, asinh, WIDE, "x0.asinh()"),
    ONE(acosh, acosh, ABOVE_ONE, "x0.acosh()"),
    ONE(atanh, atanh, UNIT, "x0.atanh()"),
    ONE(sign, plain_sign, SMALL, "x0.sign()"),
    ONE(trunc, trunc, SMALL, "x0.trunc()"),
    WITH("clamp", clamp_around, 0.5, plain_clamp, FLOATS, "x0.clamp(-number, number + 1)"),
    WITH("clamp of integers", clamp_around, 2, plain_clamp, SMALL, "x0.clamp(-2, 3)"),
    {CASE("is_nan, is_infinite and is_finite", classes),
     {SMALL(4, 9)},
     .torch = "x0.log().isnan() + 2 * x0.log().isinf() + 4 * x0.log().isfinite()"},
    {CASE("stop_gradient", held),
     {FLOATS(9)},
     .torch = "x0 * x0.detach() - (x0 * x0 / 2).detach()"},

    ONE(relu6, plain_relu6, WIDE, "F.relu6(x0)"),
    ONE(selu, plain_selu, WIDE, "F.selu(x0)"),
    ONE(silu, plain_silu, WIDE, "F.silu(x0)"),
    ONE(softplus, plain_softplus, WIDE, "F.softplus(x0)"),
    ONE(log_sigmoid, plain_log_sigmoid, WIDE, "F.logsigmoid(x0)"),
    ONE(hard_sigmoid, plain_hard_sigmoid, WIDE, "F.hardsigmoid(x0)"),
    ONE(hard_swish, plain_hard_swish, WIDE, "F.hardswish(x0)"),
    WITH("leaky_relu", weft_leaky_relu, 0.2, plain_prelu, FLOATS, "F.leaky_relu(x0, number)"),
    WITH("elu", weft_elu, 1.5, plain_elu, FLOATS, "F.elu(x0, number)"),
    TWO(prelu, plain_prelu, FLOATS, FLOATS, "F.prelu(x0, x1)"),

    TWO(atan2, atan2, FLOATS, FLOATS, "x0.atan2(x1)"),
    TWO(pow, pow, POSITIVE, FLOATS, "x0 ** x1"),
    TWO(pow, plain_whole_pow, BELOW_ZERO, SMALL, "x0 ** x1"),
    WITH("pow_scalar", weft_pow_scalar, 3, pow, FLOATS, "x0 ** number"),
    TWO(fmod, fmod, WIDE, POSITIVE, "x0.fmod(x1)"),
    TWO(fmod, fmod, WHOLE, BELOW_ZERO, "x0.fmod(x1)"),
    TWO(mod, plain_mod, WIDE, NEGATIVE, "x0 % x1"),
    TWO(mod, plain_mod, WHOLE, ABOVE_ZERO, "x0 % x1"),
    TWO(floor_div, plain_floor_div, WIDE, POSITIVE, "x0.div(x1, rounding_mode='floor')"),
    TWO(floor_div, plain_floor_div, WHOLE, BELOW_ZERO, "x0 // x1"),

    TWO(logical_xor, plain_differ, BOOLS, BOOLS, "x0.logical_xor(x1)"),
    ONE(bitwise_not, plain_bitwise_not, WHOLE, "~x0"),
    TWO(bitwise_and, plain_bitwise_and, WHOLE, WHOLE, "x0 & x1"),
    TWO(bitwise_or, plain_bitwise_or, WHOLE, WHOLE, "x0 | x1"),
    TWO(bitwise_xor, plain_bitwise_xor, WHOLE, WHOLE, "x0 ^ x1"),
    TWO(shift_left, plain_shift_left, WHOLE, COUNTS, "(x0.int() << x1.int()).long()"),
    TWO(shift_right, plain_shift_right, WHOLE, COUNTS, "(x0.int() >> x1.int()).long()"),
    {0},
};
