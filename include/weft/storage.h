/* Storage types: how a variable of f32 values lies in memory. Kernels decode them as they read. */
#ifndef WEFT_STORAGE_H
#define WEFT_STORAGE_H

#include <stddef.h>
#include <stdint.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

/* Those from Q8_0 to MXFP4 are the block types of GGUF, with its layouts. A block is 32 neighbours
 * along the last axis, or 256 for the K types and IQ4_XS. */
typedef enum weft_storage_type {
    WEFT_STORAGE_PLAIN, /* f32, and the only one for other element types */
    WEFT_STORAGE_F16,
    WEFT_STORAGE_BF16,
    WEFT_STORAGE_Q8_0,
    WEFT_STORAGE_Q4_0,
    WEFT_STORAGE_Q4_1,
    WEFT_STORAGE_Q5_0,
    WEFT_STORAGE_Q5_1,
    WEFT_STORAGE_Q2_K,
    WEFT_STORAGE_Q3_K,
    WEFT_STORAGE_Q4_K,
    WEFT_STORAGE_Q5_K,
    WEFT_STORAGE_Q6_K,
    WEFT_STORAGE_IQ4_NL,
    WEFT_STORAGE_IQ4_XS,
    WEFT_STORAGE_MXFP4,
    /* These hold ONNX's quantized weights exactly. They are Q4_0 and Q8_0 with an f32 scale, which
     * for the last two is followed by a zero point: a whole number, as f16. */
    WEFT_STORAGE_INT4,
    WEFT_STORAGE_INT4_ZP,
    WEFT_STORAGE_INT8_ZP
} weft_storage_type;

/* "f32", "f16", "q4_k" and so on. */
WEFT_API const char *weft_storage_name(weft_storage_type type);

/* The bytes of `count` values, or -1 if those are not whole blocks. */
WEFT_API int64_t weft_storage_bytes(weft_storage_type type, int64_t count);

WEFT_END_DECLS

#endif
