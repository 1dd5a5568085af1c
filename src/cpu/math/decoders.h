/* The commonest storage types, decoded into registers 32 values at a time. The codecs in storage/
 * are the plain reference. */
#ifndef WF_CPU_MATH_DECODERS_H
#define WF_CPU_MATH_DECODERS_H

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#include "cpu/math/vector.h"
#include "weft/storage.h"

enum {
    WF_GROUP = 32,
    WF_GROUP_VECTORS = WF_GROUP / WF_LANES
};

/* X(storage type, groups in a block, bytes of a block). A block of floats is one group. */
#define WF_EACH_VECTOR_DECODER(X)                                                                  \
    X(WEFT_STORAGE_PLAIN, 1, 128)                                                                  \
    X(WEFT_STORAGE_F16, 1, 64)                                                                     \
    X(WEFT_STORAGE_BF16, 1, 64)                                                                    \
    X(WEFT_STORAGE_Q8_0, 1, 34)                                                                    \
    X(WEFT_STORAGE_Q4_0, 1, 18)                                                                    \
    X(WEFT_STORAGE_INT4, 1, 20)                                                                    \
    X(WEFT_STORAGE_Q5_0, 1, 22)                                                                    \
    X(WEFT_STORAGE_Q4_K, 8, 144)                                                                   \
    X(WEFT_STORAGE_Q6_K, 8, 210)

/* ---- Widening. GCC makes several instructions of what x86 does in one. ---- */

#if WF_LANES == 16
#define WIDEN(kind, from) _mm512_cvt##kind##_epi32(_mm_loadu_si128((const void *)(from)))
#elif WF_LANES == 8
#define WIDEN(kind, from) _mm256_cvt##kind##_epi32(_mm_loadl_epi64((const void *)(from)))
#else
#define WIDEN(kind, from) ((wf_ints){(from)[0], (from)[1], (from)[2], (from)[3]})
#endif

WF_INLINE wf_ints widen_bytes(const uint8_t *from) {
    return (wf_ints)WIDEN(epu8, from);
}

WF_INLINE wf_floats signed_bytes(const void *from) {
    return wf_to_floats((wf_ints)WIDEN(epi8, (const int8_t *)from));
}

WF_INLINE wf_words widen_pairs(const uint8_t *from) {
#if WF_LANES == 16
    return (wf_words)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
#elif WF_LANES == 8
    return (wf_words)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
#else
    uint16_t __attribute__((vector_size(2 * WF_LANES))) pairs;
    memcpy(&pairs, from, sizeof pairs);
    return __builtin_convertvector(pairs, wf_words);
#endif
}

#ifdef __aarch64__
WF_INLINE wf_floats from_f16_bits(wf_words half) {
    return (wf_floats)vcvt_f32_f16((float16x4_t)vmovn_u32((uint32x4_t)half));
}
#elif WF_LANES == 4
WF_INLINE wf_floats from_f16_bits(wf_words half) {
    wf_ints size = (wf_ints)(half & 0x7fff);
    wf_ints bias = ((size >= 0x7c00) & (255 - 31)) | ((size < 0x7c00) & (127 - 15));
    wf_floats value = wf_select(size < 0x400, wf_to_floats(size) * 0x1p-24f,
                                (wf_floats)((size << 13) + (bias << 23)));
    return (wf_floats)((wf_words)value | (half & 0x8000) << 16);
}
#endif

WF_INLINE wf_floats load_f16s(const uint8_t *from) {
#if WF_LANES == 16
    return (wf_floats)_mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
#elif WF_LANES == 8
    return (wf_floats)_mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
#else
    return from_f16_bits(widen_pairs(from));
#endif
}

WF_INLINE wf_floats splat_f16(const uint8_t *from) {
    uint16_t half;
    memcpy(&half, from, sizeof half);
#if WF_LANES == 16
    return (wf_floats)_mm512_cvtph_ps(_mm256_set1_epi16((short)half));
#elif WF_LANES == 8
    return (wf_floats)_mm256_cvtph_ps(_mm_set1_epi16((short)half));
#else
    return from_f16_bits((wf_words){half, half, half, half});
#endif
}

/* ---- Codes ---- */

/* (The low four bits of each code + lowest) * scale - minimum. With 16 lanes, a vector holds all
 * that a code can mean, and one instruction looks it up. */
WF_INLINE wf_floats from_nibbles(wf_ints codes, int lowest, wf_floats scale, float minimum) {
#if WF_LANES == 16
    wf_floats meanings = wf_to_floats(wf_lane_numbers() + lowest) * scale - minimum;
    return (wf_floats)_mm512_permutexvar_ps((__m512i)codes, (__m512)meanings);
#else
    return wf_to_floats((codes & 15) + lowest) * scale - minimum;
#endif
}

/* Adds `more` to each lane whose bit is set, counting from bit `first` of the bytes. */
WF_INLINE wf_floats add_where(const uint8_t *bits, int first, wf_floats x, wf_floats more) {
#if WF_LANES == 16
    __mmask16 mask;
    memcpy(&mask, bits + first / 8, sizeof mask);
    return (wf_floats)_mm512_mask_add_ps((__m512)x, mask, (__m512)x, (__m512)more);
#else
    uint32_t all;
    memcpy(&all, bits, sizeof all);
    wf_words own = 1u << (wf_words)(wf_lane_numbers() + first);
    return x + (wf_floats)(((all & own) == own) & (wf_ints)more);
#endif
}

/* ---- Blocks ---- */

/* What the groups of a block of 256 share. */
typedef struct wf_opened_block {
    float factors[16];  /* Q4_K: 8 scales and 8 minimums; Q6_K: a scale for every 16 values */
    int8_t levels[256]; /* Q4_K: of the factors; Q6_K: of the values */
} wf_opened_block;

/* A load widens or spreads a value for free. Left alone, compilers shuffle registers instead. */
WF_INLINE void keep_in_memory(wf_opened_block *opened) {
    __asm__("" : "+m"(*opened));
}

WF_INLINE void open_q4_k(const uint8_t *block, wf_opened_block *opened) {
    /* The first four scales and minimums are the low 6 bits of a byte each. The others have their
     * two high bits above those, and their low bits in the last four bytes. */
    uint32_t folded[3];
    memcpy(folded, block + 4, sizeof folded);
    uint32_t __attribute__((vector_size(16))) factors = {
        folded[0] & 0x3f3f3f3f, (folded[2] & 0x0f0f0f0f) | (folded[0] >> 2 & 0x30303030),
        folded[1] & 0x3f3f3f3f, (folded[2] >> 4 & 0x0f0f0f0f) | (folded[1] >> 2 & 0x30303030)};
    memcpy(opened->levels, &factors, sizeof factors);
    keep_in_memory(opened);
    WF_UNROLL for (int i = 0; i < 16; i += WF_LANES) {
        wf_floats unit = splat_f16(block + (i < 8 ? 0 : 2));
        if (WF_LANES == 16)
            unit = wf_select(wf_lane_numbers() < 8, unit, splat_f16(block + 2));
        wf_store_floats(opened->factors + i, unit * signed_bytes(opened->levels + i));
    }
}

WF_INLINE void open_q6_k(const uint8_t *block, wf_opened_block *opened) {
    enum {
        BYTES = WF_LANES == 4 ? 16 : 32
    };
    typedef uint32_t words __attribute__((vector_size(BYTES)));
    typedef int8_t bytes __attribute__((vector_size(BYTES)));
    WF_UNROLL for (int64_t i = 0; i < 256; i += BYTES) {
        words low, high;
        memcpy(&low, block + i / 128 * 64 + i % 64, BYTES);
        memcpy(&high, block + 128 + i / 128 * 32 + i % 32, BYTES);
        low = low >> (i / 64 % 2 * 4) & 0x0f0f0f0f;
        high = high >> (i / 32 % 4 * 2) << 4 & 0x30303030;
        bytes levels = (bytes)(low | high) - 32;
        memcpy(opened->levels + i, &levels, BYTES);
    }
    WF_UNROLL for (int i = 0; i < 16; i += WF_LANES) {
        wf_store_floats(opened->factors + i,
                        splat_f16(block + 208) * signed_bytes(block + 192 + i));
    }
}

WF_INLINE void wf_open_stored_block(weft_storage_type type, const uint8_t *block,
                                    wf_opened_block *opened) {
    if (type == WEFT_STORAGE_Q4_K)
        open_q4_k(block, opened);
    else if (type == WEFT_STORAGE_Q6_K)
        open_q6_k(block, opened);
    else
        return;
    keep_in_memory(opened);
}

/* The vector of values that starts at value `i` of a block. */
WF_INLINE wf_floats wf_decode_vector(weft_storage_type type, const uint8_t *block,
                                     const wf_opened_block *opened, int64_t i) {
    switch (type) {
    case WEFT_STORAGE_F16:
        return load_f16s(block + 2 * i);
    case WEFT_STORAGE_BF16:
        return (wf_floats)(widen_pairs(block + 2 * i) << 16);
    case WEFT_STORAGE_Q8_0:
        return signed_bytes(block + 2 + i) * splat_f16(block);
    case WEFT_STORAGE_Q4_0:
        return from_nibbles(widen_bytes(block + 2 + i % 16) >> (i / 16 * 4), -8, splat_f16(block),
                            0);
    case WEFT_STORAGE_INT4: {
        float scale;
        memcpy(&scale, block, sizeof scale);
        return from_nibbles(widen_bytes(block + 4 + i % 16) >> (i / 16 * 4), -8, wf_splat(scale),
                            0);
    }
    case WEFT_STORAGE_Q5_0: {
        wf_floats scale = splat_f16(block);
        wf_floats low =
            from_nibbles(widen_bytes(block + 6 + i % 16) >> (i / 16 * 4), -16, scale, 0);
        return add_where(block + 2, (int)i, low, 16 * scale);
    }
    case WEFT_STORAGE_Q4_K:
        return from_nibbles(widen_bytes(block + 16 + i / 64 * 32 + i % 32) >> (i / 32 % 2 * 4), 0,
                            wf_splat(opened->factors[i / 32]), opened->factors[8 + i / 32]);
    case WEFT_STORAGE_Q6_K:
        return signed_bytes(opened->levels + i) * opened->factors[i / 16];
    default:
        return wf_load_floats(block + 4 * i);
    }
}

#endif
