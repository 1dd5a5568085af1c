/* The host's codecs of GGUF's block types. */
#ifndef WF_STORAGE_BLOCKS_H
#define WF_STORAGE_BLOCKS_H

#include "storage/types.h"

wf_block_decoder wf_decode_q8_0, wf_decode_q4_0, wf_decode_q4_1, wf_decode_q5_0, wf_decode_q5_1,
    wf_decode_q2_k, wf_decode_q3_k, wf_decode_q4_k, wf_decode_q5_k, wf_decode_q6_k,
    wf_decode_iq4_nl, wf_decode_iq4_xs, wf_decode_mxfp4;
wf_block_encoder wf_encode_q8_0, wf_encode_q4_0, wf_encode_q4_1, wf_encode_q5_0, wf_encode_q5_1,
    wf_encode_q2_k, wf_encode_q3_k, wf_encode_q4_k, wf_encode_q5_k, wf_encode_q6_k,
    wf_encode_iq4_nl, wf_encode_iq4_xs, wf_encode_mxfp4;

#endif
