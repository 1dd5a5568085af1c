#include "storage/affine.h"

#include <math.h>

#include "storage/fit.h"
#include "storage/floats.h"

enum {
    HALF = WF_AFFINE_VALUES / 2,
    GREATEST_OF_4_BITS = 15
};

static bool has_bytes(weft_storage_type type) {
    return type == WEFT_STORAGE_Q8_0 || type == WEFT_STORAGE_INT8_ZP;
}

static bool has_zero(weft_storage_type type) {
    return type == WEFT_STORAGE_INT4_ZP || type == WEFT_STORAGE_INT8_ZP;
}

static bool has_short_scale(weft_storage_type type) {
    return type == WEFT_STORAGE_Q4_0 || type == WEFT_STORAGE_Q8_0;
}

/* A block is its scale, any zero point, and its levels. */
static size_t levels_at(weft_storage_type type) {
    return (has_short_scale(type) ? sizeof(uint16_t) : sizeof(float)) +
           (has_zero(type) ? sizeof(uint16_t) : 0);
}

static size_t block_bytes(weft_storage_type type) {
    return levels_at(type) + (has_bytes(type) ? WF_AFFINE_VALUES : HALF);
}

void wf_write_affine_block(weft_storage_type type, const wf_affine_block *block, uint8_t *bytes) {
    if (has_short_scale(type))
        memcpy(bytes, &(uint16_t){wf_to_f16(block->scale)}, sizeof(uint16_t));
    else
        memcpy(bytes, &block->scale, sizeof(float));
    if (has_zero(type))
        memcpy(bytes + sizeof(float), &(uint16_t){wf_to_f16((float)block->zero)}, sizeof(uint16_t));
    bytes += levels_at(type);
    if (has_bytes(type))
        memcpy(bytes, block->levels, WF_AFFINE_VALUES);
    else
        for (int i = 0; i < HALF; i++)
            bytes[i] = (uint8_t)(block->levels[i] | block->levels[HALF + i] << 4);
}

static void decode(weft_storage_type type, const uint8_t *bytes, float *values, int64_t count) {
    for (; count > 0; count -= WF_AFFINE_VALUES, values += WF_AFFINE_VALUES) {
        float scale;
        uint16_t half;
        memcpy(&scale, bytes, sizeof scale);
        memcpy(&half, bytes + sizeof scale, sizeof half);
        const float zero = has_zero(type) ? wf_from_f16(half) : WF_MIDDLE_OF_4_BITS;
        const uint8_t *levels = bytes + levels_at(type);
        if (has_bytes(type))
            for (int i = 0; i < WF_AFFINE_VALUES; i++)
                values[i] = ((float)(int8_t)levels[i] - zero) * scale;
        else
            for (int i = 0; i < HALF; i++) {
                values[i] = ((float)(levels[i] & GREATEST_OF_4_BITS) - zero) * scale;
                values[HALF + i] = ((float)(levels[i] >> 4) - zero) * scale;
            }
        bytes += block_bytes(type);
    }
}

/* The nearest level, and the least for NaN. */
static int level_of(float steps, float least, float greatest) {
    return (int)fminf(fmaxf(rintf(steps), least), greatest);
}

static void encode(weft_storage_type type, const float *values, uint8_t *bytes, int64_t count) {
    const float least = has_bytes(type) ? INT8_MIN : 0;
    const float greatest = has_bytes(type) ? INT8_MAX : GREATEST_OF_4_BITS;
    for (; count > 0; count -= WF_AFFINE_VALUES, values += WF_AFFINE_VALUES) {
        wf_affine_block block = {wf_peak(values, WF_AFFINE_VALUES) / -WF_MIDDLE_OF_4_BITS,
                                 WF_MIDDLE_OF_4_BITS};
        if (has_zero(type)) {
            float low = 0, high = 0;
            for (int i = 0; i < WF_AFFINE_VALUES; i++) {
                low = fminf(low, values[i]);
                high = fmaxf(high, values[i]);
            }
            block.scale = (high - low) / (greatest - least);
            block.zero = level_of(least - low / block.scale, least, greatest);
        }
        for (int i = 0; i < WF_AFFINE_VALUES; i++)
            block.levels[i] =
                (int8_t)level_of(values[i] / block.scale + (float)block.zero, least, greatest);
        wf_write_affine_block(type, &block, bytes);
        bytes += block_bytes(type);
    }
}

#define CODEC(name, type)                                                                          \
    void wf_decode_##name(const void *blocks, float *values, int64_t count) {                      \
        decode(type, blocks, values, count);                                                       \
    }                                                                                              \
    void wf_encode_##name(const float *values, void *blocks, int64_t count) {                      \
        encode(type, values, blocks, count);                                                       \
    }

CODEC(int4, WEFT_STORAGE_INT4)
CODEC(int4_zp, WEFT_STORAGE_INT4_ZP)
CODEC(int8_zp, WEFT_STORAGE_INT8_ZP)
