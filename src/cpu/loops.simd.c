/* A loop for each elementwise primitive and type. Integers follow WGSL's rules: they wrap around,
 * and x / 0 and its remainder are x. */
#include "cpu/loops.h"

#include "cpu/functions.h"

/* On the bits of its operands, of which it may use fewer than all. */
typedef wf_words function(wf_words a, wf_words b, wf_words c);

WF_INLINE wf_words load(const wf_word *from, int64_t count) {
    return (wf_words)wf_load_first(from, count);
}

WF_INLINE void store(wf_word *to, wf_words x, int64_t count) {
    wf_store_first(to, (wf_floats)x, count);
}

WF_INLINE wf_words splat(uint32_t x) {
    return x + (wf_words){0};
}

/* A single operand is read from one vector, at a place that its mask keeps at 0. */
WF_INLINE void map(function *f, int arity, wf_word *out, const wf_run *operands, int64_t count) {
    wf_words singles[WF_MOST_OPERANDS];
    const wf_word *from[WF_MOST_OPERANDS];
    int64_t masks[WF_MOST_OPERANDS];
    WF_UNROLL
    for (int i = 0; i < WF_MOST_OPERANDS; i++) {
        wf_run operand = operands[i < arity ? i : 0];
        singles[i] = splat(operand.elements[0]);
        from[i] = operand.is_single ? (const wf_word *)&singles[i] : operand.elements;
        masks[i] = operand.is_single ? 0 : -1;
    }
#define OPERAND(i, lanes) load(from[i] + (at & masks[i]), lanes)
#define STEP(lanes)                                                                                \
    store(out + at, f(OPERAND(0, lanes), OPERAND(1, lanes), OPERAND(2, lanes)), lanes)
    int64_t at = 0;
    for (; at + WF_LANES <= count; at += WF_LANES)
        STEP(WF_LANES);
    if (at < count)
        STEP(count - at);
}

/* Defines the loop `name`, and the function `name`_of. The expression sees vectors a, b and c. */
#define LOOP(name, arity, type, expression)                                                        \
    static inline wf_words name##_of(wf_words first, wf_words second, wf_words third) {            \
        type a = (type)first, b = (type)second, c = (type)third;                                   \
        (void)b, (void)c;                                                                          \
        return (wf_words)(expression);                                                             \
    }                                                                                              \
    __attribute__((flatten)) static void name(wf_word *out, const wf_run *operands,                \
                                              int64_t count) {                                     \
        map(name##_of, arity, out, operands, count);                                               \
    }

/* The same from an expression of scalars a and b, for what is rare or has no instruction. */
#define SCALAR_LOOP(name, arity, type, expression)                                                 \
    static void name(wf_word *out, const wf_run *operands, int64_t count) {                        \
        const wf_run first = operands[0], second = operands[(arity) - 1];                          \
        for (int64_t at = count - 1; at >= 0; at--) { /* a single operand may be out[0] */         \
            type a, b;                                                                             \
            memcpy(&a, first.elements + (first.is_single ? 0 : at), sizeof a);                     \
            memcpy(&b, second.elements + (second.is_single ? 0 : at), sizeof b);                   \
            type result = expression;                                                              \
            memcpy(out + at, &result, sizeof result);                                              \
        }                                                                                          \
    }

/* ---- Floats ---- */

LOOP(negate_floats, 1, wf_floats, -a)
LOOP(abs_floats, 1, wf_floats, wf_abs_floats(a))
LOOP(floor_floats, 1, wf_floats, wf_floor_floats(a))
LOOP(round_floats, 1, wf_floats, wf_round_floats(a))
LOOP(sqrt_floats, 1, wf_floats, wf_sqrt_floats(a))
LOOP(rsqrt_floats, 1, wf_floats, 1 / wf_sqrt_floats(a))
LOOP(exp_floats, 1, wf_floats, wf_exp_floats(a))
LOOP(expm1_floats, 1, wf_floats, wf_expm1_floats(a))
LOOP(log_floats, 1, wf_floats, wf_log_floats(a))
LOOP(log1p_floats, 1, wf_floats, wf_log1p_floats(a))
LOOP(erf_floats, 1, wf_floats, wf_erf_floats(a))
LOOP(tanh_floats, 1, wf_floats, wf_tanh_floats(a))
LOOP(sigmoid, 1, wf_floats, wf_sigmoid_floats(a))
LOOP(relu_floats, 1, wf_floats, wf_greater_of(wf_splat(0), a))
LOOP(gelu, 1, wf_floats, (a * wf_normal_cdf(a, wf_bell(a))))
LOOP(gelu_slope, 1, wf_floats, wf_gelu_slope(a))
LOOP(gelu_tanh, 1, wf_floats, (a * wf_gelu_gate(a)))
LOOP(gelu_tanh_slope, 1, wf_floats, wf_gelu_tanh_slope(a))
LOOP(hard_swish, 1, wf_floats, (a * wf_clamp_floats(a * (1.f / 6) + 0.5f, 0, 1)))
LOOP(add_floats, 2, wf_floats, a + b)
LOOP(subtract_floats, 2, wf_floats, a - b)
LOOP(multiply_floats, 2, wf_floats, (a * b))
LOOP(divide_floats, 2, wf_floats, a / b)
LOOP(least_floats, 2, wf_floats, wf_least_floats(a, b))
LOOP(greatest_floats, 2, wf_floats, wf_greatest_floats(a, b))
LOOP(equal_floats, 2, wf_floats, -(a == b))
LOOP(less_floats, 2, wf_floats, -(a < b))
LOOP(less_equal_floats, 2, wf_floats, -(a <= b))
SCALAR_LOOP(sin_floats, 1, float, sinf(a))
SCALAR_LOOP(cos_floats, 1, float, cosf(a))
SCALAR_LOOP(fmod_floats, 2, float, fmodf(a, b))
SCALAR_LOOP(pow_floats, 2, float, b == 2 ? a * a : powf(a, b))
SCALAR_LOOP(atan2_floats, 2, float, atan2f(a, b))

/* ---- Integers ---- */

WF_INLINE wf_words choose(wf_ints where, wf_words then, wf_words otherwise) {
    return (wf_words)wf_select(where, (wf_floats)then, (wf_floats)otherwise);
}

static int32_t integer_power(int32_t base, int32_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint32_t result = 1, factor = (uint32_t)base;
    for (uint32_t bits = (uint32_t)exponent; bits > 0; bits /= 2, factor *= factor)
        result *= bits % 2 == 1 ? factor : 1;
    return (int32_t)result;
}

LOOP(copy, 1, wf_words, a)
LOOP(negate_integers, 1, wf_words, -a)
LOOP(abs_integers, 1, wf_words, choose((wf_ints)a < 0, -a, a))
LOOP(relu_integers, 1, wf_ints, (a & (a > 0)))
LOOP(add_integers, 2, wf_words, a + b)
LOOP(subtract_integers, 2, wf_words, a - b)
LOOP(multiply_integers, 2, wf_words, (a * b))
LOOP(least_integers, 2, wf_words, choose((wf_ints)a < (wf_ints)b, a, b))
LOOP(greatest_integers, 2, wf_words, choose((wf_ints)a > (wf_ints)b, a, b))
LOOP(equal_integers, 2, wf_ints, -(a == b))
LOOP(less_integers, 2, wf_ints, -(a < b))
LOOP(less_equal_integers, 2, wf_ints, -(a <= b))
LOOP(and_integers, 2, wf_words, (a & b))
LOOP(or_integers, 2, wf_words, a | b)
LOOP(xor_integers, 2, wf_words, a ^ b)
LOOP(shift_left, 2, wf_words, choose(b < 32, a << b % 32, splat(0)))
LOOP(shift_right, 2, wf_words, (wf_ints)a >> (wf_ints)choose(b < 32, b, splat(31)))
SCALAR_LOOP(divide_integers, 2, int32_t, b == 0 || (a == INT32_MIN && b == -1) ? a : a / b)
SCALAR_LOOP(fmod_integers, 2, int32_t, b == 0 ? a : b == -1 ? 0 : a % b)
SCALAR_LOOP(pow_integers, 2, int32_t, integer_power(a, b))

/* ---- Bools and casts. A caller's own buffer may hold any word for true. ---- */

LOOP(not_bools, 1, wf_ints, -(a == 0))
LOOP(and_bools, 2, wf_ints, -((a != 0) & (b != 0)))
LOOP(or_bools, 2, wf_ints, -((a | b) != 0))
LOOP(equal_bools, 2, wf_ints, -((a != 0) == (b != 0)))
LOOP(where, 3, wf_words, choose(a != 0, b, c))
LOOP(floats_to_integers, 1, wf_floats, wf_truncate_floats(a))
LOOP(floats_to_bools, 1, wf_floats, -(a != 0))
LOOP(integers_to_floats, 1, wf_ints, wf_to_floats(a))
LOOP(nonzero, 1, wf_ints, -(a != 0))
LOOP(bools_to_floats, 1, wf_ints, wf_to_floats(-(a != 0)))

/* ---- Totals ---- */

/* Of one column, which lies along the vectors. Two totals hide the time that a step takes. */
WF_INLINE wf_words total_along(function *f, uint32_t identity, const wf_word *x, int64_t count) {
    const wf_words nothing = splat(identity);
    wf_words total = nothing, other = nothing;
    int64_t at = 0;
    for (; at + 2 * (int64_t)WF_LANES <= count; at += 2 * (int64_t)WF_LANES) {
        total = f(total, load(x + at, WF_LANES), nothing);
        other = f(other, load(x + at + WF_LANES, WF_LANES), nothing);
    }
    for (; at < count; at += WF_LANES) {
        wf_ints is_inside = wf_lane_numbers() < (int32_t)(count - at);
        total = f(total, choose(is_inside, load(x + at, count - at), nothing), nothing);
    }
    total = f(total, other, nothing);
    WF_UNROLL
    for (int half = WF_LANES / 2; half > 0; half /= 2) {
        WF_UNROLL
        for (int lane = 0; lane < WF_LANES; lane++)
            other[lane] = total[lane ^ half];
        total = f(total, other, nothing);
    }
    return total;
}

WF_INLINE void reduce(function *f, uint32_t identity, wf_word *out, const wf_word *x, int64_t rows,
                      int64_t columns) {
    for (int64_t column = 0; column < columns; column += WF_LANES) {
        int64_t lanes = columns - column;
        wf_words total = columns == 1 ? total_along(f, identity, x, rows) : splat(identity);
        for (int64_t row = 0; row < rows && columns > 1; row++)
            total = f(total, load(x + row * columns + column, lanes), total);
        store(out + column, f(load(out + column, lanes), total, total), lanes);
    }
}

WF_INLINE void scan(function *f, uint32_t identity, wf_word *out, const wf_word *x, int64_t rows,
                    int64_t columns) {
    for (int64_t column = 0; column < columns; column += WF_LANES) {
        wf_words total = splat(identity);
        for (int64_t at = column; at < rows * columns; at += columns) {
            total = f(total, load(x + at, columns - column), total);
            store(out + at, total, columns - column);
        }
    }
}

/* Defines `name`_totals, for the loop `name`. */
#define TOTALS(name, identity)                                                                     \
    static void reduce_##name(wf_word *out, const wf_word *x, int64_t rows, int64_t columns) {     \
        reduce(name##_of, identity, out, x, rows, columns);                                        \
    }                                                                                              \
    static void scan_##name(wf_word *out, const wf_word *x, int64_t rows, int64_t columns) {       \
        scan(name##_of, identity, out, x, rows, columns);                                          \
    }                                                                                              \
    static const wf_totals name##_totals = {reduce_##name, scan_##name, identity};

TOTALS(add_floats, 0)
TOTALS(multiply_floats, 0x3f800000) /* 1 */
TOTALS(greatest_floats, 0xff800000) /* -infinity */
TOTALS(least_floats, 0x7f800000)
TOTALS(add_integers, 0)
TOTALS(multiply_integers, 1)
TOTALS(greatest_integers, (uint32_t)INT32_MIN)
TOTALS(least_integers, INT32_MAX)

/* ---- Generated ops ---- */

static void ramp(wf_word *out, uint32_t first, uint32_t step, int64_t count) {
    wf_words values = first + step * (wf_words)wf_lane_numbers();
    for (int64_t at = 0; at < count; at += WF_LANES, values += step * WF_LANES)
        store(out + at, values, count - at);
}

/* The hash of kernels/operand.c. */
WF_INLINE wf_words scramble(wf_words x) {
    wf_words y = (x ^ (x >> 16)) * 0x21f0aaadu;
    wf_words z = (y ^ (y >> 15)) * 0x735a2d97u;
    return z ^ (z >> 15);
}

static void draw(wf_word *indices, const wf_random_key *given, int64_t count) {
    const wf_random_key key = *given;
    for (int64_t at = 0; at < count; at += WF_LANES) {
        wf_words bits = scramble(load(indices + at, count - at) ^ key.words[0]);
        wf_floats value = wf_to_floats((wf_ints)(scramble(bits + key.words[1]) >> 8)) * 0x1p-24f;
        if (key.is_dropout)
            value = wf_select(value < key.rate, wf_splat(0), wf_splat(key.scale));
        store(indices + at, (wf_words)value, count - at);
    }
}

/* Each row is for f32, i32 and bool. */
const wf_loops WF_VARIANT(wf_loops) = {
    .maps =
        {
            [WF_NEG] = {negate_floats, negate_integers},
            [WF_ABS] = {abs_floats, abs_integers},
            [WF_FLOOR] = {floor_floats, copy},
            [WF_ROUND] = {round_floats, copy},
            [WF_SQRT] = {sqrt_floats},
            [WF_RSQRT] = {rsqrt_floats},
            [WF_EXP] = {exp_floats},
            [WF_EXPM1] = {expm1_floats},
            [WF_LOG] = {log_floats},
            [WF_LOG1P] = {log1p_floats},
            [WF_ERF] = {erf_floats},
            [WF_SIN] = {sin_floats},
            [WF_COS] = {cos_floats},
            [WF_TANH] = {tanh_floats},
            [WF_SIGMOID] = {sigmoid},
            [WF_RELU] = {relu_floats, relu_integers},
            [WF_GELU] = {gelu},
            [WF_GELU_SLOPE] = {gelu_slope},
            [WF_GELU_TANH] = {gelu_tanh},
            [WF_GELU_TANH_SLOPE] = {gelu_tanh_slope},
            [WF_HARD_SWISH] = {hard_swish},
            [WF_ADD] = {add_floats, add_integers},
            [WF_SUB] = {subtract_floats, subtract_integers},
            [WF_MUL] = {multiply_floats, multiply_integers},
            [WF_DIV] = {divide_floats, divide_integers},
            [WF_FMOD] = {fmod_floats, fmod_integers},
            [WF_POW] = {pow_floats, pow_integers},
            [WF_ATAN2] = {atan2_floats},
            [WF_MINIMUM] = {least_floats, least_integers},
            [WF_MAXIMUM] = {greatest_floats, greatest_integers},
            [WF_EQUAL] = {equal_floats, equal_integers, equal_bools},
            [WF_LESS] = {less_floats, less_integers},
            [WF_LESS_EQUAL] = {less_equal_floats, less_equal_integers},
            [WF_NOT] = {[WEFT_BOOL] = not_bools},
            [WF_AND] = {NULL, and_integers, and_bools},
            [WF_OR] = {NULL, or_integers, or_bools},
            [WF_XOR] = {NULL, xor_integers},
            [WF_SHIFT_LEFT] = {NULL, shift_left},
            [WF_SHIFT_RIGHT] = {NULL, shift_right},
            [WF_WHERE] = {[WEFT_BOOL] = where},
        },
    .casts =
        {
            [WEFT_F32] = {copy, floats_to_integers, floats_to_bools},
            [WEFT_I32] = {integers_to_floats, copy, nonzero},
            [WEFT_BOOL] = {bools_to_floats, nonzero, copy},
        },
    .totals =
        {
            [WF_COMBINE_SUM] = {&add_floats_totals, &add_integers_totals},
            [WF_COMBINE_MAX] = {&greatest_floats_totals, &greatest_integers_totals},
            [WF_COMBINE_MIN] = {&least_floats_totals, &least_integers_totals},
            [WF_COMBINE_PRODUCT] = {&multiply_floats_totals, &multiply_integers_totals},
        },
    .copy = copy,
    .ramp = ramp,
    .draw = draw,
};
