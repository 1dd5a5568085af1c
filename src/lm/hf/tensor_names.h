/* Where each of the decoder's parameters is among the tensors of Transformers. */
#ifndef WF_LM_HF_TENSOR_NAMES_H
#define WF_LM_HF_TENSOR_NAMES_H

#include "base/arena.h"
#include "lm/model/sources.h"

/* The tensors that make up a parameter, in the order of its rows. Check the arena after it. */
wf_sources wf_sources_of(const weft_lm_config *config, const weft_variable *parameter,
                         wf_arena *arena);

#endif
