/* The model types of Hugging Face's Transformers that are a Weft decoder: their config.json, and
 * where each of Weft's parameters is among their tensors. */
#ifndef WF_LM_HF_FAMILIES_H
#define WF_LM_HF_FAMILIES_H

#include "formats/json.h"
#include "lm/model/lm.h"
#include "lm/model/sources.h"

weft_status wf_family_read(const wf_json *json, weft_lm_config *config);

/* Fails unless a model type has this decoder. */
weft_status wf_family_check(const weft_lm_config *config);

/* The tensors that make up a parameter, in the order of its rows. Gives their number. */
int wf_family_sources(const weft_lm_config *config, const weft_variable *parameter, wf_arena *arena,
                      wf_source sources[WF_MOST_SOURCES]);

#endif
