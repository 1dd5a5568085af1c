/* The block types in which a value is scale * (level - zero point), as in ONNX. */
#ifndef WF_STORAGE_AFFINE_H
#define WF_STORAGE_AFFINE_H

#include "storage/types.h"

enum {
    WF_AFFINE_VALUES = 32, /* in a block */
    WF_MIDDLE_OF_4_BITS = 8
};

/* Levels of 4 bits are from 0 to 15, and those of 8 bits are signed. */
typedef struct wf_affine_block {
    float scale;
    int zero;
    int8_t levels[WF_AFFINE_VALUES];
} wf_affine_block;

/* Also for Q4_0 and Q8_0, if the scale is an f16 and the zero point is that of the type. */
void wf_write_affine_block(weft_storage_type type, const wf_affine_block *block, uint8_t *bytes);

wf_block_decoder wf_decode_int4, wf_decode_int4_zp, wf_decode_int8_zp;
wf_block_encoder wf_encode_int4, wf_encode_int4_zp, wf_encode_int8_zp;

#endif
