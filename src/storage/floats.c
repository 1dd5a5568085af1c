#include "storage/floats.h"

void wf_decode_f32(const void *blocks, float *values, int64_t count) {
    memcpy(values, blocks, (size_t)count * sizeof *values);
}

void wf_encode_f32(const float *values, void *blocks, int64_t count) {
    memcpy(blocks, values, (size_t)count * sizeof *values);
}

static uint16_t half_at(const void *halves, int64_t index) {
    uint16_t half;
    memcpy(&half, (const char *)halves + (size_t)index * sizeof half, sizeof half);
    return half;
}

static void set_half(void *halves, int64_t index, uint16_t half) {
    memcpy((char *)halves + (size_t)index * sizeof half, &half, sizeof half);
}

void wf_decode_f16(const void *blocks, float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = wf_from_f16(half_at(blocks, i));
}

void wf_encode_f16(const float *values, void *blocks, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        set_half(blocks, i, wf_to_f16(values[i]));
}

void wf_decode_bf16(const void *blocks, float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = wf_from_bf16(half_at(blocks, i));
}

void wf_encode_bf16(const float *values, void *blocks, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        set_half(blocks, i, wf_to_bf16(values[i]));
}
