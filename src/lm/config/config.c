#include "lm/config/config.h"

#include <inttypes.h>
#include <math.h>

#include "lm/config/rope.h"
#include "lm/config/selection.h"
#include "lm/config/settings.h"

#define DEFAULT_NORM_EPSILON 1e-5
#define DEFAULT_ROPE_BASE 10000

enum {
    MLP_GROWTH = 4
};

#define DEFAULT(field, value) ((field) = (field) != 0 ? (field) : (value))

weft_lm_config wf_config_with_defaults(const weft_lm_config *config) {
    weft_lm_config whole = *config;
    DEFAULT(whole.key_value_heads, whole.heads);
    DEFAULT(whole.head_width, whole.width / whole.heads);
    DEFAULT(whole.mlp_width, MLP_GROWTH * whole.width);
    DEFAULT(whole.norm_epsilon, DEFAULT_NORM_EPSILON);
    DEFAULT(whole.qkv_bias, whole.bias);
    DEFAULT(whole.out_bias, whole.bias);
    DEFAULT(whole.mlp_bias, whole.bias);
    DEFAULT(whole.embedding_scale, 1);
    DEFAULT(whole.residual_scale, 1);
    DEFAULT(whole.attention_scale, 1 / sqrt((double)whole.head_width));
    DEFAULT(whole.logit_divisor, 1);
    DEFAULT(whole.rope_base, DEFAULT_ROPE_BASE);
    DEFAULT(whole.rope_width, whole.head_width);
    DEFAULT(whole.rope_gain, wf_rope_usual_gain(&whole));
    return whole;
}

static void respell(char list[WEFT_LM_LIST_SIZE], int64_t layers, bool matters) {
    bool chosen[WF_MOST_LAYERS];
    for (int layer = 0; layer < layers; layer++)
        chosen[layer] = matters && wf_lists_layer(list, layer);
    wf_list_layers(chosen, layers, list, WEFT_LM_LIST_SIZE);
}

weft_lm_config wf_config_canonical(weft_lm_config config, bool with_biases) {
    config.bias |= with_biases;
    config.separate_qkv = false;
    if (wf_is_gpt2(&config)) {
        config.rope_base = config.rope_factor = config.rope_low_turns = config.rope_high_turns = 0;
        config.rope_context = 0;
    }
    config = wf_config_with_defaults(&config);
    config.bias &= config.norm == WEFT_LM_LAYER_NORM;
    if (config.rope_factor == 0)
        config.rope_low_turns = config.rope_high_turns = 0;
    respell(config.full_layers, config.layers, config.window > 0);
    respell(config.no_rope_layers, config.layers, !wf_is_gpt2(&config));
    respell(config.dense_layers, config.layers, config.experts > 0);
    return config;
}

int64_t wf_qkv_rows(const weft_lm_config *config, int part) {
    weft_lm_config whole = wf_config_with_defaults(config);
    return (part == 0 ? whole.heads : whole.key_value_heads) * whole.head_width;
}

int64_t wf_layer_window(const weft_lm_config *config, int layer) {
    return wf_lists_layer(config->full_layers, layer) ? 0 : config->window;
}

bool wf_layer_has_rope(const weft_lm_config *config, int layer) {
    return config->positions == WEFT_LM_ROPE && !wf_lists_layer(config->no_rope_layers, layer);
}

bool wf_layer_has_experts(const weft_lm_config *config, int layer) {
    return config->experts > 0 && !wf_lists_layer(config->dense_layers, layer);
}

/* ---- Checks ---- */

static weft_status check_heads(const weft_lm_config *config) {
    if (config->head_width == 0 && config->width % config->heads != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a width of %" PRId64 " cannot be shared among %" PRId64 " heads",
                       config->width, config->heads);
    weft_lm_config whole = wf_config_with_defaults(config);
    if (whole.heads * whole.head_width > WF_MOST_WIDTH)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%" PRId64 " heads of width %" PRId64 " pass the limit of %d together",
                       whole.heads, whole.head_width, WF_MOST_WIDTH);
    if (whole.heads % whole.key_value_heads != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%" PRId64 " heads cannot be shared among %" PRId64 " key and value heads",
                       whole.heads, whole.key_value_heads);
    return WEFT_OK;
}

static weft_status check_blocks(const weft_lm_config *config) {
    bool has_experts =
        config->experts > 0 || config->active_experts > 0 || config->expert_width > 0;
    if (has_experts && (config->active_experts < 1 || config->active_experts > config->experts ||
                        config->expert_width < 1))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "experts need an expert_width, and active_experts from 1 to their number");
    if (config->norm_offset && config->norm != WEFT_LM_RMS_NORM)
        return wf_fail(WEFT_ERROR_ARGUMENT, "norm_offset needs RMSNorm");
    if (config->qk_norm_across_heads && !config->qk_norm)
        return wf_fail(WEFT_ERROR_ARGUMENT, "qk_norm_across_heads needs qk_norm");
    if (config->fused_projections && !wf_is_gated(config->activation))
        return wf_fail(WEFT_ERROR_ARGUMENT, "fused_projections needs SwiGLU or GeGLU");
    if (config->separate_qkv && wf_has_fused_qkv(config))
        return wf_fail(WEFT_ERROR_ARGUMENT, "separate_qkv needs RoPE, and no fused_projections");
    WF_TRY(wf_check_layers("full_layers", config->full_layers, config->layers));
    WF_TRY(wf_check_layers("no_rope_layers", config->no_rope_layers, config->layers));
    return wf_check_layers("dense_layers", config->dense_layers, config->layers);
}

weft_status wf_config_check(const weft_lm_config *config) {
    WF_TRY(wf_record_check(&wf_config_record, config));
    WF_TRY(check_heads(config));
    WF_TRY(check_blocks(config));
    weft_lm_config whole = wf_config_with_defaults(config);
    return wf_rope_check(&whole);
}
