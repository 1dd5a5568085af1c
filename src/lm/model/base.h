/* A decoder's base: the published weights that a checkpoint of LoRA refers to. */
#ifndef WF_LM_MODEL_BASE_H
#define WF_LM_MODEL_BASE_H

#include "weft/lm.h"

/* Notes that the weights are now those of files with this hash. `quantize` may be NULL. */
void wf_set_base(weft_lm *lm, uint64_t hash, const char *quantize);

/* Tells whether a checkpoint has a base, and fails if the decoder is not that. A decoder that has
 * not been named takes the checkpoint's name. */
weft_status wf_match_base(weft_lm *lm, const weft_host *host, const weft_safetensors *file,
                          bool *has_base);

#endif
