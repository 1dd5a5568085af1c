/* Floats of 16 bits. Narrowing rounds to the nearest, and a tie to the even one. */
#ifndef WF_STORAGE_FLOATS_H
#define WF_STORAGE_FLOATS_H

#include <string.h>

#include "storage/types.h"

static inline uint32_t wf_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float wf_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float wf_from_f16(uint16_t half) {
    uint32_t size = half & 0x7fffU, sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t normal = (size << 13) + (size >= 0x7c00 ? 224U << 23 : 112U << 23);
    return wf_bits_float(sign | (size < 0x400 ? wf_float_bits((float)size * 0x1p-24F) : normal));
}

static inline uint16_t wf_to_f16(float value) {
    uint32_t bits = wf_float_bits(value), size = bits & 0x7fffffff;
    uint32_t half = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    if (size < 113U << 23) /* beside 0.5, the last place of an f32 is that of a subnormal */
        half = wf_float_bits(wf_bits_float(size) + 0.5F) - wf_float_bits(0.5F);
    if (size >= 143U << 23)
        half = size > 255U << 23 ? 0x7e00 : 0x7c00;
    return (uint16_t)((bits >> 16 & 0x8000) | half);
}

static inline float wf_from_bf16(uint16_t half) {
    return wf_bits_float((uint32_t)half << 16);
}

static inline uint16_t wf_to_bf16(float value) {
    uint32_t bits = wf_float_bits(value);
    bool is_nan = (bits & 0x7fffffff) > 255U << 23;
    return (uint16_t)(is_nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

wf_block_decoder wf_decode_f32, wf_decode_f16, wf_decode_bf16;
wf_block_encoder wf_encode_f32, wf_encode_f16, wf_encode_bf16;

#endif
