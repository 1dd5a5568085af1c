/* Filling in a decoder's origin, and asking it. */
#ifndef WF_LM_HF_ORIGIN_H
#define WF_LM_HF_ORIGIN_H

#include "lm/model/origin.h"
#include "lm/model/sources.h"

#define WF_CONFIG_FILE "config.json"
#define WF_GENERATION_FILE "generation_config.json"
#define WF_TOKENIZER_CONFIG_FILE "tokenizer_config.json"
#define WF_SPECIAL_TOKENS_FILE "special_tokens_map.json"
#define WF_TEMPLATE_FILE "chat_template.jinja"

/* Keeps the text of config.json, and notes the types of the weights. */
weft_status wf_origin_start(wf_lm_origin *origin, const char *config, size_t size,
                            wf_weight_files weights);

/* NULL if it has no such file. */
const wf_origin_file *wf_origin_find(const wf_lm_origin *origin, const char *name);

/* The type that a tensor had there; "F32" with no origin. */
const char *wf_origin_dtype(const wf_lm_origin *origin, const char *tensor);

/* Writes model.safetensors with this type or, for NULL, with those. */
weft_status wf_export_weights(weft_lm *lm, const char *dtype, bool merge, weft_writer writer);

#endif
