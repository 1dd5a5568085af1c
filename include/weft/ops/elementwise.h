/* Ops on each element. Operands broadcast as in NumPy, and must have one type: there is no silent
 * promotion. docs/ops.md states their accuracy. */
#ifndef WEFT_OPS_ELEMENTWISE_H
#define WEFT_OPS_ELEMENTWISE_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* ---- Functions of f32 or i32 ---- */

/* -x, |x| and x * x. */
WEFT_API weft_tensor weft_neg(weft_tensor x);
WEFT_API weft_tensor weft_abs(weft_tensor x);
WEFT_API weft_tensor weft_square(weft_tensor x);
WEFT_API weft_tensor weft_sign(weft_tensor x); /* -1, 0 or 1; 0 for NaN */

/* These keep the type. */
WEFT_API weft_tensor weft_floor(weft_tensor x);
WEFT_API weft_tensor weft_ceil(weft_tensor x);
WEFT_API weft_tensor weft_trunc(weft_tensor x);
WEFT_API weft_tensor weft_round(weft_tensor x); /* a half goes to the even neighbour */

/* A bound of -INFINITY or INFINITY is none. For bounds that are tensors, use weft_maximum and
 * weft_minimum. */
WEFT_API weft_tensor weft_clamp(weft_tensor x, double low, double high);

/* ---- Functions of f32 ---- */

/* 1 / x, the root and 1 / the root. The rest are C's functions of the same names. */
WEFT_API weft_tensor weft_reciprocal(weft_tensor x);
WEFT_API weft_tensor weft_sqrt(weft_tensor x);
WEFT_API weft_tensor weft_rsqrt(weft_tensor x);
WEFT_API weft_tensor weft_exp(weft_tensor x);
WEFT_API weft_tensor weft_expm1(weft_tensor x); /* exp(x) - 1, accurate near 0 */
WEFT_API weft_tensor weft_log(weft_tensor x);
WEFT_API weft_tensor weft_log1p(weft_tensor x); /* log(1 + x), accurate near 0 */
WEFT_API weft_tensor weft_log2(weft_tensor x);
WEFT_API weft_tensor weft_log10(weft_tensor x);
WEFT_API weft_tensor weft_erf(weft_tensor x);

/* Angles are in radians, and may be of any size. */
WEFT_API weft_tensor weft_sin(weft_tensor x);
WEFT_API weft_tensor weft_cos(weft_tensor x);
WEFT_API weft_tensor weft_tan(weft_tensor x);
WEFT_API weft_tensor weft_asin(weft_tensor x);
WEFT_API weft_tensor weft_acos(weft_tensor x);
WEFT_API weft_tensor weft_atan(weft_tensor x);
WEFT_API weft_tensor weft_atan2(weft_tensor a, weft_tensor b); /* the angle of the point (b, a) */

/* The hyperbolic functions, and their inverses. */
WEFT_API weft_tensor weft_sinh(weft_tensor x);
WEFT_API weft_tensor weft_cosh(weft_tensor x);
WEFT_API weft_tensor weft_tanh(weft_tensor x);
WEFT_API weft_tensor weft_asinh(weft_tensor x);
WEFT_API weft_tensor weft_acosh(weft_tensor x);
WEFT_API weft_tensor weft_atanh(weft_tensor x);

/* ---- Arithmetic on f32 or i32. Integers wrap around, and an i32 divided by 0 is itself. ---- */

/* a + b, a - b, a * b, a / b, the lesser and the greater. */
WEFT_API weft_tensor weft_add(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_sub(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_mul(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_div(weft_tensor a, weft_tensor b); /* i32 rounds towards zero */
WEFT_API weft_tensor weft_minimum(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_maximum(weft_tensor a, weft_tensor b);

/* Python's a // b and a % b, whose result has the sign of b. */
WEFT_API weft_tensor weft_floor_div(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_mod(weft_tensor a, weft_tensor b);

/* C's remainder, which has the sign of a. */
WEFT_API weft_tensor weft_fmod(weft_tensor a, weft_tensor b);

/* As in C: a negative base takes a whole exponent, and 0 to the power of 0 is 1. An i32 to a
 * negative power rounds towards zero. */
WEFT_API weft_tensor weft_pow(weft_tensor a, weft_tensor b);

/* x + value, x * value and x to the power of value. With an i32, `value` must be whole. */
WEFT_API weft_tensor weft_add_scalar(weft_tensor x, double value);
WEFT_API weft_tensor weft_mul_scalar(weft_tensor x, double value);
WEFT_API weft_tensor weft_pow_scalar(weft_tensor x, double value);

/* ---- Tests, which give bool ---- */

/* a == b, a != b, a < b, a <= b, a > b and a >= b. The first two also take bool. */
WEFT_API weft_tensor weft_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_not_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_less(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_less_equal(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_greater(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_greater_equal(weft_tensor a, weft_tensor b);

/* What kind of number each element is. Every i32 is finite. */
WEFT_API weft_tensor weft_is_nan(weft_tensor x);
WEFT_API weft_tensor weft_is_infinite(weft_tensor x);
WEFT_API weft_tensor weft_is_finite(weft_tensor x);

/* ---- Logic on bool, and on the bits of i32 ---- */

/* Not, and, or and exclusive or, of bool. */
WEFT_API weft_tensor weft_logical_not(weft_tensor x);
WEFT_API weft_tensor weft_logical_and(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_logical_or(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_logical_xor(weft_tensor a, weft_tensor b);

/* C's ~, &, | and ^, of i32. */
WEFT_API weft_tensor weft_bitwise_not(weft_tensor x);
WEFT_API weft_tensor weft_bitwise_and(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_bitwise_or(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_bitwise_xor(weft_tensor a, weft_tensor b);

/* A count outside 0 to 31 shifts every bit out. A shift to the right keeps the sign. */
WEFT_API weft_tensor weft_shift_left(weft_tensor a, weft_tensor b);
WEFT_API weft_tensor weft_shift_right(weft_tensor a, weft_tensor b);

/* ---- Any type ---- */

/* `yes` where the bool `condition` holds, and `no` elsewhere. */
WEFT_API weft_tensor weft_where(weft_tensor condition, weft_tensor yes, weft_tensor no);

/* f32 to i32 rounds towards zero; a cast to bool tests for nonzero. */
WEFT_API weft_tensor weft_cast(weft_tensor x, weft_dtype dtype);

/* The value of `x`, through which no gradient flows back. */
WEFT_API weft_tensor weft_stop_gradient(weft_tensor x);

WEFT_END_DECLS

#define WEFT_ELEMENTWISE_DECLARED
#include "weft/sites.h"

#endif
