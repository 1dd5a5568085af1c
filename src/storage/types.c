#include "storage/types.h"

#include "base/text.h"
#include "storage/affine.h"
#include "storage/blocks.h"
#include "storage/floats.h"

const wf_storage_traits wf_storage_types[WF_STORAGE_COUNT] = {
    [WEFT_STORAGE_PLAIN] = {"f32", 1, 4, wf_decode_f32, wf_encode_f32},
    [WEFT_STORAGE_F16] = {"f16", 1, 2, wf_decode_f16, wf_encode_f16},
    [WEFT_STORAGE_BF16] = {"bf16", 1, 2, wf_decode_bf16, wf_encode_bf16},
    [WEFT_STORAGE_Q8_0] = {"q8_0", 32, 34, wf_decode_q8_0, wf_encode_q8_0},
    [WEFT_STORAGE_Q4_0] = {"q4_0", 32, 18, wf_decode_q4_0, wf_encode_q4_0},
    [WEFT_STORAGE_Q4_1] = {"q4_1", 32, 20, wf_decode_q4_1, wf_encode_q4_1},
    [WEFT_STORAGE_Q5_0] = {"q5_0", 32, 22, wf_decode_q5_0, wf_encode_q5_0},
    [WEFT_STORAGE_Q5_1] = {"q5_1", 32, 24, wf_decode_q5_1, wf_encode_q5_1},
    [WEFT_STORAGE_Q2_K] = {"q2_k", 256, 84, wf_decode_q2_k, wf_encode_q2_k},
    [WEFT_STORAGE_Q3_K] = {"q3_k", 256, 110, wf_decode_q3_k, wf_encode_q3_k},
    [WEFT_STORAGE_Q4_K] = {"q4_k", 256, 144, wf_decode_q4_k, wf_encode_q4_k},
    [WEFT_STORAGE_Q5_K] = {"q5_k", 256, 176, wf_decode_q5_k, wf_encode_q5_k},
    [WEFT_STORAGE_Q6_K] = {"q6_k", 256, 210, wf_decode_q6_k, wf_encode_q6_k},
    [WEFT_STORAGE_IQ4_NL] = {"iq4_nl", 32, 18, wf_decode_iq4_nl, wf_encode_iq4_nl},
    [WEFT_STORAGE_IQ4_XS] = {"iq4_xs", 256, 136, wf_decode_iq4_xs, wf_encode_iq4_xs},
    [WEFT_STORAGE_MXFP4] = {"mxfp4", 32, 17, wf_decode_mxfp4, wf_encode_mxfp4},
    [WEFT_STORAGE_INT4] = {"int4", 32, 20, wf_decode_int4, wf_encode_int4},
    [WEFT_STORAGE_INT4_ZP] = {"int4_zp", 32, 22, wf_decode_int4_zp, wf_encode_int4_zp},
    [WEFT_STORAGE_INT8_ZP] = {"int8_zp", 32, 38, wf_decode_int8_zp, wf_encode_int8_zp},
};

const char *weft_storage_name(weft_storage_type type) {
    return (unsigned)type < WF_STORAGE_COUNT ? wf_storage_types[type].name : "an unknown type";
}

bool wf_storage_named(const char *name, weft_storage_type *type) {
    for (int i = 0; i < WF_STORAGE_COUNT; i++) {
        *type = (weft_storage_type)i;
        if (wf_ascii_same(name, wf_storage_types[i].name))
            return true;
    }
    return false;
}

int64_t weft_storage_bytes(weft_storage_type type, int64_t count) {
    if ((unsigned)type >= WF_STORAGE_COUNT || count < 0 || count > INT64_MAX / 4)
        return -1;
    const wf_storage_traits *traits = &wf_storage_types[type];
    return count % traits->block_values == 0 ? count / traits->block_values * traits->block_bytes
                                             : -1;
}
