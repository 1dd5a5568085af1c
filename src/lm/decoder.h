/* The decoder's graph, written against the public API alone. */
#ifndef WF_LM_DECODER_H
#define WF_LM_DECODER_H

#include "weft/lm.h"

/* i32 tokens [batch, positions] to the last norm's output, [batch, positions, width]. */
weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens, double dropout);

/* [..., width] to logits [..., vocabulary]. */
weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden);

#endif
