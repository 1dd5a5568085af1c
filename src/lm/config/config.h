/* What a decoder's config means. */
#ifndef WF_LM_CONFIG_CONFIG_H
#define WF_LM_CONFIG_CONFIG_H

#include "weft/lm.h"

/* Fails unless a decoder can be made of it. */
weft_status wf_config_check(const weft_lm_config *config);

/* The config with each zero replaced by what it stands for. One that stands for none stays. */
weft_lm_config wf_config_with_defaults(const weft_lm_config *config);

/* One form for all configs of the same decoder. With `with_biases` it has all of those, which an
 * export fills with zeros. */
weft_lm_config wf_config_canonical(weft_lm_config config, bool with_biases);

/* The rows of "attention.qkv" that give the queries (0), the keys (1) or the values (2). */
int64_t wf_qkv_rows(const weft_lm_config *config, int part);

/* What one layer has. A window of 0 is none. */
int64_t wf_layer_window(const weft_lm_config *config, int layer);
bool wf_layer_has_rope(const weft_lm_config *config, int layer);
bool wf_layer_has_experts(const weft_lm_config *config, int layer);

static inline bool wf_is_gpt2(const weft_lm_config *config) {
    return config->positions == WEFT_LM_LEARNED_POSITIONS;
}

static inline bool wf_is_gated(weft_lm_activation activation) {
    return activation == WEFT_LM_SWIGLU || activation == WEFT_LM_GEGLU;
}

/* Whether the queries, keys and values are one layer to Transformers and to an adapter. */
static inline bool wf_has_fused_qkv(const weft_lm_config *config) {
    return wf_is_gpt2(config) || config->fused_projections;
}

#endif
