/* The table of storage types, and conversion on the host. Their WGSL is in kernels/blocks/. */
#ifndef WF_STORAGE_TYPES_H
#define WF_STORAGE_TYPES_H

#include <stdbool.h>

#include "weft/storage.h"

enum {
    WF_STORAGE_COUNT = WEFT_STORAGE_INT8_ZP + 1
};

/* `count` is of values, in whole blocks. The blocks need no alignment. */
typedef void wf_block_decoder(const void *blocks, float *values, int64_t count);
typedef void wf_block_encoder(const float *values, void *blocks, int64_t count);

typedef struct wf_storage_traits {
    const char *name;
    int block_values, block_bytes;
    wf_block_decoder *decode;
    wf_block_encoder *encode;
} wf_storage_traits;

extern const wf_storage_traits wf_storage_types[WF_STORAGE_COUNT];

/* By its name in any letter case; false if there is no such one. */
bool wf_storage_named(const char *name, weft_storage_type *type);

static inline bool wf_is_quantized(weft_storage_type type) {
    return type > WEFT_STORAGE_BF16;
}

#endif
