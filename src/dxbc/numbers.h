/* Floats as the bits that registers hold. */
#ifndef WF_DXBC_NUMBERS_H
#define WF_DXBC_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SIGN_BIT 0x80000000U
#define EXPONENT_BITS 0x7f800000U
#define TRUE_BITS 0xffffffffU
#define ONE_BITS 0x3f800000U

static inline float wf_dx_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool wf_dx_is_finite(uint32_t bits) {
    return (bits & EXPONENT_BITS) != EXPONENT_BITS;
}

/* Small integers of either sign are subnormals and NaNs when read as floats. */
static inline bool wf_dx_looks_like_float(uint32_t bits) {
    return wf_dx_is_finite(bits) && (bits & EXPONENT_BITS) != 0;
}

#endif
