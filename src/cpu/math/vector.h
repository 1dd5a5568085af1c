/* Vectors as wide as the registers of the instruction set being compiled, for *.simd.c files. C's
 * operators work on them lane by lane, a scalar operand stands for all lanes, a comparison gives -1
 * or 0 in each, a cast keeps the bits, and a * b + c is one instruction where there is one. */
#ifndef WF_CPU_MATH_VECTOR_H
#define WF_CPU_MATH_VECTOR_H

#include <stdint.h>
#include <string.h>

#include "cpu/math/isa.h"

#if defined(WF_FOR_AVX512)
#define WF_LANES 16
#elif defined(WF_FOR_AVX2)
#define WF_LANES 8
#else
#define WF_LANES 4
#endif

#if WF_LANES > 4
#include <immintrin.h>
#endif

/* For a function whose constant arguments must shape its loops, or that passes vectors. */
#define WF_INLINE static inline __attribute__((always_inline))
#define WF_UNROLL _Pragma("GCC unroll 16")
/* A loop from 0 up to a constant, whose arrays can then live in registers. */
#define WF_UNROLLED(i, count) WF_UNROLL for (int64_t i = 0; (i) < (count); (i)++)

typedef float wf_floats __attribute__((vector_size(4 * WF_LANES)));
typedef int32_t wf_ints __attribute__((vector_size(4 * WF_LANES)));
typedef uint32_t wf_words __attribute__((vector_size(4 * WF_LANES)));

WF_INLINE wf_floats wf_splat(float value) {
    return value - (wf_floats){0}; /* a sum would lose the sign of -0 */
}

/* 0, 1, 2, ... */
WF_INLINE wf_ints wf_lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    wf_ints result;
    memcpy(&result, numbers, sizeof result);
    return result;
}

/* No address needs to be aligned. */
WF_INLINE wf_floats wf_load_floats(const void *from) {
    wf_floats result;
    memcpy(&result, from, sizeof result);
    return result;
}

WF_INLINE void wf_store_floats(void *to, wf_floats x) {
    memcpy(to, &x, sizeof x);
}

/* The first `count` lanes, which may be more than there are. The others are 0, and their memory
 * is not touched. */
WF_INLINE wf_floats wf_load_first(const void *from, int64_t count) {
    if (count >= WF_LANES)
        return wf_load_floats(from);
#if WF_LANES == 16
    return (wf_floats)_mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif WF_LANES == 8
    return (wf_floats)_mm256_maskload_ps(from, (__m256i)(wf_lane_numbers() < (int32_t)count));
#else
    const float *x = from;
    return (wf_floats){count > 0 ? x[0] : 0, count > 1 ? x[1] : 0, count > 2 ? x[2] : 0};
#endif
}

WF_INLINE void wf_store_first(void *to, wf_floats x, int64_t count) {
    if (count >= WF_LANES) {
        wf_store_floats(to, x);
        return;
    }
#if WF_LANES == 16
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), (__m512)x);
#else
    for (int i = 0; i < WF_LANES - 1; i++)
        if (i < count)
            ((float *)to)[i] = x[i];
#endif
}

/* Lane i of the result is lane choose(argument, i) of a and b together, where `choose` is a macro.
 */
#ifdef __clang__
#define WF_SHUFFLE(a, b, choose, argument)                                                         \
    __builtin_shufflevector(a, b, WF_EACH_LANE(choose, argument))
#else
#define WF_SHUFFLE(a, b, choose, argument)                                                         \
    __builtin_shuffle(a, b, (wf_ints){WF_EACH_LANE(choose, argument)})
#endif
#define WF_FOUR_LANES(f, x, i) f(x, i), f(x, (i) + 1), f(x, (i) + 2), f(x, (i) + 3)
#if WF_LANES == 16
#define WF_EACH_LANE(f, x)                                                                         \
    WF_FOUR_LANES(f, x, 0), WF_FOUR_LANES(f, x, 4), WF_FOUR_LANES(f, x, 8), WF_FOUR_LANES(f, x, 12)
#elif WF_LANES == 8
#define WF_EACH_LANE(f, x) WF_FOUR_LANES(f, x, 0), WF_FOUR_LANES(f, x, 4)
#else
#define WF_EACH_LANE(f, x) WF_FOUR_LANES(f, x, 0)
#endif

/* from[0], from[2], from[4] ... It reads nothing after the last of them. */
WF_INLINE wf_floats wf_load_every_other(const float *from) {
#define WF_EVERY_OTHER(unused, lane) (2 * (lane) + (2 * (lane) >= WF_LANES))
    return WF_SHUFFLE(wf_load_floats(from), wf_load_floats(from + WF_LANES - 1), WF_EVERY_OTHER, 0);
}

/* The result of a comparison, with a bit for each lane. */
WF_INLINE unsigned wf_lane_bits(wf_ints where) {
#if WF_LANES == 16
    return _mm512_movepi32_mask((__m512i)where);
#elif WF_LANES == 8
    return (unsigned)_mm256_movemask_ps((__m256)where);
#else
    return (where[0] & 1) | (where[1] & 2) | (where[2] & 4) | (where[3] & 8);
#endif
}

/* `where` is the result of a comparison. */
WF_INLINE wf_floats wf_select(wf_ints where, wf_floats then, wf_floats otherwise) {
    return (wf_floats)((where & (wf_ints)then) | (~where & (wf_ints)otherwise));
}

/* Both give `b` if either is NaN. */
WF_INLINE wf_floats wf_greater_of(wf_floats a, wf_floats b) {
#if WF_LANES == 16
    return (wf_floats)_mm512_max_ps((__m512)a, (__m512)b);
#elif WF_LANES == 8
    return (wf_floats)_mm256_max_ps((__m256)a, (__m256)b);
#else
    return wf_select(a > b, a, b);
#endif
}

WF_INLINE wf_floats wf_lesser_of(wf_floats a, wf_floats b) {
#if WF_LANES == 16
    return (wf_floats)_mm512_min_ps((__m512)a, (__m512)b);
#elif WF_LANES == 8
    return (wf_floats)_mm256_min_ps((__m256)a, (__m256)b);
#else
    return wf_select(a < b, a, b);
#endif
}

WF_INLINE wf_floats wf_to_floats(wf_ints x) {
    return __builtin_convertvector(x, wf_floats);
}

WF_INLINE float wf_sum_lanes(wf_floats x) {
#if WF_LANES == 16
    return _mm512_reduce_add_ps((__m512)x);
#elif WF_LANES == 8
    __m128 half = _mm256_castps256_ps128((__m256)x) + _mm256_extractf128_ps((__m256)x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#else
    return (x[0] + x[2]) + (x[1] + x[3]);
#endif
}

/* No lane may be NaN. */
WF_INLINE float wf_greatest_lane(wf_floats x) {
#if WF_LANES == 16
    return _mm512_reduce_max_ps((__m512)x);
#else
    float greatest = x[0];
    WF_UNROLL for (int i = 1; i < WF_LANES; i++) {
        greatest = x[i] > greatest ? x[i] : greatest;
    }
    return greatest;
#endif
}

/* e^x to within 2 units in the last place. It keeps NaN, overflows to infinity, and gives 0 in
 * the place of a subnormal number, which is slow to make and to use. */
WF_INLINE wf_floats wf_exp_floats(wf_floats x) {
    const float least = -87.3365f, rounder = 0x1.8p23f;
    wf_floats clamped = wf_lesser_of(wf_splat(89), wf_greater_of(wf_splat(least), x));
    /* x = n ln 2 + r, with ln 2 in two parts so that the first product is exact. */
    wf_floats shifted = clamped * 1.44269504f + rounder, n = shifted - rounder;
    wf_floats r = clamped - n * 0.693359375f + n * 2.12194440e-4f;
    wf_floats series = r * (1.f / 5040) + 1.f / 720;
    series = ((series * r + 1.f / 120) * r + 1.f / 24) * r + 1.f / 6;
    series = ((series * r + 0.5f) * r + 1) * r + 1;
#if WF_LANES == 16
    wf_floats result = (wf_floats)_mm512_scalef_ps((__m512)series, (__m512)n);
#else
    /* 2^128 is no float, so 2^n comes in two factors. */
    wf_ints whole = (wf_ints)shifted - (wf_ints)wf_splat(rounder), half = whole >> 1;
    wf_floats result = series * (wf_floats)((wf_words)(half + 127) << 23) *
                       (wf_floats)((wf_words)(whole - half + 127) << 23);
#endif
    return wf_select(x < least, wf_splat(0), result);
}

#endif
