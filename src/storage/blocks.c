/* In every block type, a value is scale * level - minimum. A code of a few bits picks the level,
 * and a group of 16 or 32 values shares the scale and the minimum. A small block is one group, and
 * has those two as f16. A large block of 256 values has them as small whole numbers for each group,
 * which count in two units that are f16. So a type is a `layout`, and one decoder and one encoder
 * serve them all. */
#include "storage/blocks.h"

#include <limits.h>
#include <math.h>

#include "storage/fit.h"
#include "storage/floats.h"

/* Each type gets its own copy of these functions, in which the layout is folded into constants. */
#define SPECIALIZED static inline __attribute__((always_inline))

enum {
    SMALL = 32,
    LARGE = 256,
    MOST_GROUPS = 16
};

/* Some bits of each number in a list. `span` numbers in a row take the lowest bits of `span` bytes,
 * the next as many take the bits above those, and so on until the bytes are full. */
typedef struct plane {
    int offset, bits, span;
} plane;

/* A list of numbers: their low bits, and perhaps their high bits. */
typedef struct packing {
    plane low, high;
    int flip; /* the top bit, if they are stored in two's complement */
} packing;

typedef struct layout {
    int values, bytes, group;
    int scale_at, minimum_at; /* the offsets of the two f16; 0 for no minimum */
    wf_levels levels;
    packing codes;
    /* Of a large block: each group's scale, and after all of those each group's minimum. */
    wf_levels factor_levels;
    packing factors;
    bool folded_factors; /* see unfold_factors */
} layout;

/* clang-format off */
static const int8_t iq4_table[WF_TABLE_LEVELS] = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

static const layout q8_0 = {SMALL, 34, 32, 0, 0, {-128, 127}, {{2, 8, 32}, .flip = 128}};
static const layout q4_0 = {SMALL, 18, 32, 0, 0, {-8, 7},     {{2, 4, 16}}};
static const layout q4_1 = {SMALL, 20, 32, 0, 2, {0, 15},     {{4, 4, 16}}};
static const layout q5_0 = {SMALL, 22, 32, 0, 0, {-16, 15},   {{6, 4, 16}, {2, 1, 1}}};
static const layout q5_1 = {SMALL, 24, 32, 0, 2, {0, 31},     {{8, 4, 16}, {4, 1, 1}}};
static const layout iq4_nl = {SMALL, 18, 32, 0, 0, {-127, 113, iq4_table}, {{2, 4, 16}}};

static const layout q2_k = {LARGE, 84, 16, 80, 82, {0, 3}, {{16, 2, 32}},
                            {0, 15}, {{0, 4, 16}}};
static const layout q3_k = {LARGE, 110, 16, 108, 0, {-4, 3}, {{32, 2, 32}, {0, 1, 32}},
                            {-32, 31}, {{96, 4, 8}, {104, 2, 4}}};
static const layout q4_k = {LARGE, 144, 32, 0, 2, {0, 15}, {{16, 4, 32}},
                            {0, 63}, {{4}}, .folded_factors = true};
static const layout q5_k = {LARGE, 176, 32, 0, 2, {0, 31}, {{48, 4, 32}, {16, 1, 32}},
                            {0, 63}, {{4}}, .folded_factors = true};
static const layout q6_k = {LARGE, 210, 16, 208, 0, {-32, 31}, {{0, 4, 64}, {128, 2, 32}},
                            {-128, 127}, {{192, 8, 16}, .flip = 128}};
static const layout iq4_xs = {LARGE, 136, 32, 0, 0, {-127, 113, iq4_table}, {{8, 4, 16}},
                              {-32, 31}, {{4, 4, 1}, {2, 2, 1}}};
/* clang-format on */

/* ---- Bits ---- */

/* Adds a plane's bits to `numbers`, from bit `place` up. */
SPECIALIZED void read_plane(const uint8_t *restrict block, plane from, int place,
                            uint8_t *restrict numbers, int count) {
    const uint8_t *bytes = block + from.offset;
    for (int done = 0; from.bits > 0 && done < count; bytes += from.span)
        for (int shift = 0; shift < CHAR_BIT; shift += from.bits, done += from.span)
            for (int i = 0; i < from.span; i++)
                numbers[done + i] ^= (bytes[i] >> shift & ((1 << from.bits) - 1)) << place;
}

SPECIALIZED void write_plane(uint8_t *restrict block, plane to, int place, int flip,
                             const uint8_t *restrict numbers, int count) {
    uint8_t *bytes = block + to.offset;
    for (int done = 0; to.bits > 0 && done < count; bytes += to.span)
        for (int shift = 0; shift < CHAR_BIT; shift += to.bits, done += to.span)
            for (int i = 0; i < to.span; i++)
                bytes[i] |= ((numbers[done + i] ^ flip) >> place & ((1 << to.bits) - 1)) << shift;
}

SPECIALIZED void unpack(const uint8_t *block, packing from, uint8_t *numbers, int count) {
    memset(numbers, from.flip, (size_t)count);
    read_plane(block, from.low, 0, numbers, count);
    read_plane(block, from.high, from.low.bits, numbers, count);
}

/* The block starts as zeros. */
SPECIALIZED void pack(uint8_t *block, packing to, const uint8_t *numbers, int count) {
    write_plane(block, to.low, 0, to.flip, numbers, count);
    write_plane(block, to.high, to.low.bits, to.flip, numbers, count);
}

/* Eight scales and eight minimums of 6 bits, in 12 bytes. The first four of each have a byte of
 * their own. The others keep their two high bits at the top of those, and their low bits in the
 * last four bytes. */
static void unfold_factors(const uint8_t *bytes, uint8_t *factors) {
    for (int kind = 0; kind < 2; kind++, factors += 8)
        for (int i = 0; i < 4; i++) {
            int own = bytes[4 * kind + i], shared = bytes[8 + i] >> 4 * kind;
            factors[i] = own & 63;
            factors[4 + i] = (uint8_t)(own >> 6 << 4 | (shared & 15));
        }
}

static void fold_factors(uint8_t *bytes, const uint8_t *factors) {
    for (int kind = 0; kind < 2; kind++, factors += 8)
        for (int i = 0; i < 4; i++) {
            bytes[4 * kind + i] = (uint8_t)(factors[i] | factors[4 + i] >> 4 << 6);
            bytes[8 + i] |= (factors[4 + i] & 15) << 4 * kind;
        }
}

static float load_f16(const uint8_t *bytes) {
    return wf_from_f16((uint16_t)(bytes[0] | bytes[1] << CHAR_BIT));
}

/* Gives the value as it was rounded. */
static float store_f16(uint8_t *bytes, float value) {
    uint16_t half = wf_to_f16(value);
    bytes[0] = (uint8_t)half;
    bytes[1] = (uint8_t)(half >> CHAR_BIT);
    return wf_from_f16(half);
}

/* ---- Decoding ---- */

SPECIALIZED void read_fits(const layout *type, const uint8_t *block, wf_fit *fits) {
    wf_fit unit = {load_f16(block + type->scale_at), 0};
    if (type->minimum_at)
        unit.minimum = load_f16(block + type->minimum_at);
    if (type->values == SMALL) { /* which adds what a large block subtracts */
        *fits = (wf_fit){unit.scale, type->minimum_at ? -unit.minimum : 0};
        return;
    }
    int groups = LARGE / type->group;
    uint8_t factors[2 * MOST_GROUPS];
    if (type->folded_factors)
        unfold_factors(block + type->factors.low.offset, factors);
    else
        unpack(block, type->factors, factors, type->minimum_at ? 2 * groups : groups);
    for (int i = 0; i < groups; i++)
        fits[i] = (wf_fit){unit.scale * (float)(factors[i] + type->factor_levels.lowest),
                           type->minimum_at ? unit.minimum * (float)factors[groups + i] : 0};
}

SPECIALIZED void decode(const layout *type, const uint8_t *block, float *values, int64_t count) {
    for (; count > 0; count -= type->values, block += type->bytes) {
        uint8_t codes[LARGE];
        wf_fit fits[MOST_GROUPS];
        unpack(block, type->codes, codes, type->values);
        read_fits(type, block, fits);
        const uint8_t *code = codes;
        for (const wf_fit *fit = fits; code < codes + type->values; fit++) {
            for (int i = 0; i < type->group; i++) {
                int level = type->levels.table ? type->levels.table[code[i]]
                                               : code[i] + type->levels.lowest;
                values[i] = fit->scale * (float)level - fit->minimum;
            }
            code += type->group;
            values += type->group;
        }
    }
}

/* ---- Encoding ---- */

SPECIALIZED wf_fit fit_group(const layout *type, const float *values) {
    if (type->minimum_at)
        return wf_fit_range(values, type->group, type->levels.highest, type->values == LARGE);
    /* With 8 bits a search gains nothing, and others' integer products cannot take -128. */
    if (type->levels.highest == INT8_MAX)
        return (wf_fit){fabsf(wf_peak(values, type->group)) / INT8_MAX, 0};
    return wf_fit_scale(values, type->group, type->levels);
}

/* Stores the unit in which the largest of these numbers is the farthest level, and rounds them. */
static void choose_factors(const float *numbers, int count, wf_levels levels, uint8_t *unit_bytes,
                           uint8_t *factors) {
    float farthest = (float)(levels.lowest < 0 ? levels.lowest : levels.highest);
    wf_fit unit = {store_f16(unit_bytes, wf_peak(numbers, count) / farthest), 0};
    wf_choose_codes(numbers, count, levels, unit, factors);
}

SPECIALIZED void write_fits(const layout *type, uint8_t *block, const wf_fit *fits) {
    if (type->values == SMALL) {
        store_f16(block + type->scale_at, fits->scale);
        if (type->minimum_at)
            store_f16(block + type->minimum_at, -fits->minimum);
        return;
    }
    int groups = LARGE / type->group;
    float scales[MOST_GROUPS], minimums[MOST_GROUPS];
    for (int i = 0; i < groups; i++) {
        scales[i] = fits[i].scale;
        minimums[i] = fits[i].minimum;
    }
    uint8_t factors[2 * MOST_GROUPS];
    choose_factors(scales, groups, type->factor_levels, block + type->scale_at, factors);
    if (type->minimum_at)
        choose_factors(minimums, groups, type->factor_levels, block + type->minimum_at,
                       factors + groups);
    if (type->folded_factors)
        fold_factors(block + type->factors.low.offset, factors);
    else
        pack(block, type->factors, factors, type->minimum_at ? 2 * groups : groups);
}

SPECIALIZED void encode(const layout *type, const float *values, uint8_t *block, int64_t count) {
    const int groups = type->values / type->group;
    for (; count > 0; count -= type->values, values += type->values, block += type->bytes) {
        wf_fit fits[MOST_GROUPS];
        for (int i = 0, first = 0; i < groups; i++, first += type->group)
            fits[i] = fit_group(type, values + first);
        memset(block, 0, (size_t)type->bytes);
        write_fits(type, block, fits);
        read_fits(type, block, fits); /* the codes are chosen for the fits as they were rounded */
        uint8_t codes[LARGE];
        for (int i = 0, first = 0; i < groups; i++, first += type->group)
            wf_choose_codes(values + first, type->group, type->levels, fits[i], codes + first);
        pack(block, type->codes, codes, type->values);
    }
}

#define DEFINE_CODEC(type)                                                                         \
    void wf_decode_##type(const void *blocks, float *values, int64_t count) {                      \
        decode(&(type), blocks, values, count);                                                    \
    }                                                                                              \
    void wf_encode_##type(const float *values, void *blocks, int64_t count) {                      \
        encode(&(type), values, blocks, count);                                                    \
    }

DEFINE_CODEC(q8_0)
DEFINE_CODEC(q4_0)
DEFINE_CODEC(q4_1)
DEFINE_CODEC(q5_0)
DEFINE_CODEC(q5_1)
DEFINE_CODEC(q2_k)
DEFINE_CODEC(q3_k)
DEFINE_CODEC(q4_k)
DEFINE_CODEC(q5_k)
DEFINE_CODEC(q6_k)
DEFINE_CODEC(iq4_nl)
DEFINE_CODEC(iq4_xs)

/* ---- MXFP4, whose scale is a power of two and whose codes are floats of 4 bits ---- */

enum {
    MXFP4_BYTES = 17,
    MXFP4_SIGN = 8,
    MXFP4_BIAS = 128 /* one more than the format's, since the levels here are doubled */
};

static const int8_t mxfp4_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
static const packing mxfp4_codes = {{1, 4, 16}};

static float mxfp4_scale(int exponent) {
    return ldexpf(1, exponent - MXFP4_BIAS);
}

void wf_decode_mxfp4(const void *blocks, float *values, int64_t count) {
    for (const uint8_t *block = blocks; count > 0; count -= SMALL, block += MXFP4_BYTES) {
        uint8_t codes[SMALL];
        unpack(block, mxfp4_codes, codes, SMALL);
        float scale = mxfp4_scale(block[0]);
        for (int i = 0; i < SMALL; i++)
            *values++ = scale * (float)mxfp4_levels[codes[i]];
    }
}

/* Gives the squared error. */
static float round_to_mxfp4(const float *values, int exponent, uint8_t *codes) {
    float scale = mxfp4_scale(exponent), error = 0;
    for (int i = 0; i < SMALL; i++) {
        float size = fabsf(values[i]);
        int code = 0;
        for (int k = 1; k < MXFP4_SIGN; k++)
            code += 2 * size > scale * (float)(mxfp4_levels[k - 1] + mxfp4_levels[k]);
        float miss = size - scale * (float)mxfp4_levels[code];
        error += miss * miss;
        codes[i] = (uint8_t)(values[i] < 0 ? code + MXFP4_SIGN : code);
    }
    return error;
}

/* The peak falls between 8 and 16 times the scale, and is cut at 12, unless twice the scale does
 * better. */
void wf_encode_mxfp4(const float *values, void *blocks, int64_t count) {
    for (uint8_t *block = blocks; count > 0;
         count -= SMALL, values += SMALL, block += MXFP4_BYTES) {
        int peak_exponent = (int)(wf_float_bits(fabsf(wf_peak(values, SMALL))) >> 23);
        int exponent = peak_exponent > 2 ? peak_exponent - 2 : 0;
        uint8_t codes[2][SMALL];
        bool doubled = round_to_mxfp4(values, exponent + 1, codes[1]) <
                       round_to_mxfp4(values, exponent, codes[0]);
        memset(block, 0, MXFP4_BYTES);
        block[0] = (uint8_t)(exponent + doubled);
        pack(block, mxfp4_codes, codes[doubled], SMALL);
    }
}
