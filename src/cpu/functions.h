/* The functions behind the elementwise primitives, on vectors. They are the formulas of
 * kernels/functions.c, which gives their sources and their accuracy. For *.simd.c files. */
#ifndef WF_CPU_FUNCTIONS_H
#define WF_CPU_FUNCTIONS_H

#include <math.h>

#include "cpu/math/vector.h"

#define WF_SIGN_BIT 0x80000000u

WF_INLINE wf_floats wf_abs_floats(wf_floats x) {
    return (wf_floats)((wf_words)x & ~WF_SIGN_BIT);
}

WF_INLINE wf_floats wf_with_sign_of(wf_floats x, wf_floats size) {
    return (wf_floats)((wf_words)wf_abs_floats(size) | ((wf_words)x & WF_SIGN_BIT));
}

WF_INLINE wf_ints wf_is_nan_floats(wf_floats x) {
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* These three keep NaN. */
WF_INLINE wf_floats wf_least_floats(wf_floats a, wf_floats b) {
    return wf_select(wf_is_nan_floats(a), a, wf_lesser_of(a, b));
}

WF_INLINE wf_floats wf_greatest_floats(wf_floats a, wf_floats b) {
    return wf_select(wf_is_nan_floats(a), a, wf_greater_of(a, b));
}

WF_INLINE wf_floats wf_clamp_floats(wf_floats x, float low, float high) {
    return wf_lesser_of(wf_splat(high), wf_greater_of(wf_splat(low), x));
}

/* To the nearest whole number, and a half to the even one. From 2^23 on all floats are whole. */
WF_INLINE wf_floats wf_round_floats(wf_floats x) {
    wf_floats size = wf_abs_floats(x);
    return wf_select(size < 0x1p23f, wf_with_sign_of(x, size + 0x1p23f - 0x1p23f), x);
}

WF_INLINE wf_floats wf_floor_floats(wf_floats x) {
    wf_floats nearest = wf_round_floats(x);
    return wf_select(nearest > x, nearest - 1, nearest);
}

/* Towards zero, as far as the integers reach. NaN gives 0. */
WF_INLINE wf_ints wf_truncate_floats(wf_floats x) {
    wf_ints is_above = x >= 0x1p31f, is_inside = (x >= -0x1p31f) & ~is_above;
    wf_ints whole = __builtin_convertvector(wf_select(is_inside, x, wf_splat(0)), wf_ints);
    return whole | (is_above & INT32_MAX) | ((x < -0x1p31f) & INT32_MIN);
}

WF_INLINE wf_floats wf_sqrt_floats(wf_floats x) {
#if WF_LANES == 16
    return (wf_floats)_mm512_sqrt_ps((__m512)x);
#elif WF_LANES == 8
    return (wf_floats)_mm256_sqrt_ps((__m256)x);
#else
    return (wf_floats){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

WF_INLINE wf_floats wf_sigmoid_floats(wf_floats x) {
    wf_floats small = wf_exp_floats(-wf_abs_floats(x));
    return wf_select(x >= 0, wf_splat(1), small) / (1 + small);
}

/* `bell` is exp(-x^2 / 2). */
WF_INLINE wf_floats wf_normal_cdf(wf_floats x, wf_floats bell) {
    wf_floats t = 1 / (1 + 0.231641888f * wf_abs_floats(x));
    wf_floats series = -1.453152027f + t * 1.061405429f;
    series = 0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * series));
    wf_floats tail = 0.5f * t * series * bell;
    return wf_select(x < 0, tail, 1 - tail);
}

WF_INLINE wf_floats wf_bell(wf_floats x) {
    return wf_exp_floats(-0.5f * x * x);
}

WF_INLINE wf_floats wf_gelu_slope(wf_floats x) {
    wf_floats bell = wf_bell(x);
    return wf_normal_cdf(x, bell) + 0.39894228f * x * bell;
}

WF_INLINE wf_floats wf_gelu_gate(wf_floats x) {
    return wf_sigmoid_floats(1.595769122f * x * (1 + 0.044715f * x * x));
}

WF_INLINE wf_floats wf_gelu_tanh_slope(wf_floats wide) {
    wf_floats x = wf_clamp_floats(wide, -20, 20), gate = wf_gelu_gate(x);
    return gate + x * gate * (1 - gate) * 1.595769122f * (1 + 0.134145f * x * x);
}

WF_INLINE wf_floats wf_expm1_floats(wf_floats x) {
    wf_floats series = 1.f / 120 + x * (1.f / 720 + x * (1.f / 5040 + x * (1.f / 40320)));
    series = 1 + x * (1.f / 2 + x * (1.f / 6 + x * (1.f / 24 + x * series)));
    return wf_select(wf_abs_floats(x) < 0.5f, x * series, wf_exp_floats(x) - 1);
}

WF_INLINE wf_floats wf_tanh_floats(wf_floats x) {
    wf_floats fall = wf_expm1_floats(-2 * wf_abs_floats(x));
    return wf_with_sign_of(x, fall / (fall + 2));
}

WF_INLINE wf_floats wf_erf_floats(wf_floats x) {
    wf_floats s = x * x, far = 1.414213562f * wf_clamp_floats(x, -6, 6);
    wf_floats series = 1.f / 1320 - s * (1.f / 9360 - s * (1.f / 75600 - s * (1.f / 685440)));
    series = 1 - s * (1.f / 3 - s * (1.f / 10 - s * (1.f / 42 - s * (1.f / 216 - s * series))));
    return wf_select(s < 0.7f, 1.128379167f * x * series, 2 * wf_normal_cdf(far, wf_bell(far)) - 1);
}

/* log((1 + t) / (1 - t)), for t within 0.18 of 0. */
WF_INLINE wf_floats wf_log_ratio(wf_floats t) {
    wf_floats s = t * t;
    return t * (2 + s * (2.f / 3 + s * (2.f / 5 + s * (2.f / 7 + s * (2.f / 9)))));
}

/* x is 2^e m, with m between sqrt(1/2) and sqrt(2). A subnormal x is first made normal. */
WF_INLINE wf_floats wf_log_floats(wf_floats x) {
    wf_ints is_tiny = x < 0x1p-126f;
    wf_words bits = (wf_words)wf_select(is_tiny, x * 0x1p23f, x);
    wf_ints e = (wf_ints)(bits - 0x3f3504f3) >> 23;
    wf_floats m = (wf_floats)(bits - ((wf_words)e << 23));
    wf_floats result =
        wf_to_floats(e - (is_tiny & 23)) * 0.693147181f + wf_log_ratio((m - 1) / (m + 1));
    result = wf_select(x < INFINITY, result, x);
    return wf_select(x <= 0, wf_select(x == 0, wf_splat(-INFINITY), wf_splat(NAN)), result);
}

WF_INLINE wf_floats wf_log1p_floats(wf_floats x) {
    return wf_select((x > -0.29f) & (x < 0.41f), wf_log_ratio(x / (2 + x)), wf_log_floats(1 + x));
}

#endif
