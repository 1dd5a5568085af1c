/* From a file's keys, and from which tensors it has, to a decoder's config. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/rope.h"
#include "lm/config/selection.h"
#include "lm/config/settings.h"
#include "lm/gguf/architectures.h"
#include "lm/hf/families.h"
#include "storage/types.h"

#define FACTOR_TOLERANCE 1e-5

enum {
    KEY_SIZE = 96,
    YARN_LOW_TURNS = 1,
    YARN_HIGH_TURNS = 32,
    LLAMA3_LOW_TURNS = 1,
    LLAMA3_HIGH_TURNS = 4,
    LLAMA3_CONTEXT = 8192
};

typedef struct reader {
    wf_gguf_files files;
    const wf_architecture *architecture;
    weft_lm_config *config;
    weft_status status; /* the first failure */
} reader;

static bool has(const reader *self, wf_feature feature) {
    return (self->architecture->features & feature) != 0;
}

static bool has_tensor(const reader *self, const char *name) {
    return wf_gguf_find_tensor(self->files, name) != NULL;
}

static const wf_gguf_value *find(const reader *self, const char *name) {
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "%s.%s", self->architecture->name, name);
    return wf_gguf_find(self->files.items[0], key);
}

static void refuse(reader *self, weft_status status, const char *name, const char *reason) {
    if (self->status == WEFT_OK)
        self->status = wf_fail(status, "\"%s.%s\" %s", self->architecture->name, name, reason);
}

/* A key that is missing, or that is 0, gives `usual`. */
static double number(reader *self, const char *name, double usual) {
    double value = wf_gguf_number(find(self, name), 0);
    if (value >= 0 && value <= UINT32_MAX)
        return value > 0 ? value : usual;
    refuse(self, WEFT_ERROR_FORMAT, name, "is not one number from 0 to 2^32");
    return usual;
}

/* ---- The blocks ---- */

static void start_from_family(reader *self) {
    const wf_family *family = wf_family_at(0);
    for (int i = 1; strcmp(family->type, self->architecture->family) != 0; i++)
        family = wf_family_at(i);
    weft_lm_config *config = self->config;
    *config = family->decoder;
    snprintf(config->family, sizeof config->family, "%s", family->type);
    const wf_gguf_key *key;
    for (int i = 0; (key = wf_gguf_key_at(i)); i++) {
        const wf_field *field = &key->field;
        if (!has(self, key->feature))
            continue;
        wf_json value = {WEFT_JSON_NUMBER,
                         .number = number(self, field->name, wf_field_number(field, config))};
        if (!wf_field_read(field, &value, config))
            refuse(self, WEFT_ERROR_FORMAT, field->name, "is not a whole number");
        if (field->least > 0 && value.number == 0)
            refuse(self, WEFT_ERROR_FORMAT, field->name, "is missing");
    }
    if (family->scales_embeddings)
        config->embedding_scale = sqrt((double)config->width);
}

/* These change what llama.cpp computes, in architectures whose decoder here cannot follow them. */
static void refuse_foreign(reader *self) {
    static const struct {
        const char *name;
        wf_feature needs;
    } telling[] = {{"attention.sliding_window", WF_HAS_WINDOW},
                   {"expert_count", WF_HAS_EXPERTS},
                   {"attention.scale", WF_HAS_SCALES},
                   {"expert_weights_scale"},
                   {"rope.scaling.yarn_log_multiplier"},
                   {"rope.scaling.yarn_ext_factor"},
                   {"pooling_type"}};
    for (size_t i = 0; i < WF_COUNT(telling); i++)
        if (wf_gguf_number(find(self, telling[i].name), 0) != 0 && !has(self, telling[i].needs))
            refuse(self, WEFT_ERROR_UNSUPPORTED, telling[i].name, "asks for what Weft lacks");
    if (wf_gguf_number(find(self, "attention.causal"), 1) == 0)
        refuse(self, WEFT_ERROR_UNSUPPORTED, "attention.causal", "is false, so it is no decoder");
    if (has(self, WF_HAS_SCALES) && wf_gguf_number(find(self, "rope.scaling.finetuned"), 1) == 0)
        refuse(self, WEFT_ERROR_UNSUPPORTED, "rope.scaling.finetuned", "turns RoPE off");
}

static void read_tensors(reader *self) {
    weft_lm_config *config = self->config;
    const weft_stored_tensor *tokens = wf_gguf_find_tensor(self->files, "token_embd.weight");
    if (tokens && tokens->shape.rank == 2)
        config->vocabulary = tokens->shape.dims[0];
    else if (self->status == WEFT_OK)
        self->status = wf_fail(WEFT_ERROR_FORMAT, "it has no matrix \"token_embd.weight\"");
    config->untied_head = has_tensor(self, "output.weight") && !has(self, WF_HAS_TIED_HEAD);
    if (has(self, WF_HAS_ROPE))
        config->qkv_bias = has_tensor(self, "blk.0.attn_q.bias");
    if (has(self, WF_HAS_BIASES)) {
        config->out_bias = has_tensor(self, "blk.0.attn_output.bias");
        config->mlp_bias = has_tensor(self, "blk.0.ffn_up.bias");
    }
}

static void list_period(reader *self, int64_t period, char list[WEFT_LM_LIST_SIZE]) {
    const weft_lm_config *config = self->config;
    bool chosen[WF_MOST_LAYERS];
    for (int layer = 0; layer < config->layers; layer++)
        chosen[layer] = period > 0 && (layer + 1) % period == 0;
    if (!wf_list_layers(chosen, config->layers, list, WEFT_LM_LIST_SIZE))
        refuse(self, WEFT_ERROR_LIMIT, "block_count", "makes too long a list of layers");
}

static void read_layers(reader *self) {
    const wf_architecture *architecture = self->architecture;
    weft_lm_config *config = self->config;
    if (has(self, WF_HAS_ATTENTION_CAP)) { /* Gemma 2's first files lack these */
        config->window = (int64_t)number(self, "attention.sliding_window", 4096);
        config->attention_cap = number(self, "attn_logit_softcapping", 50);
        config->logit_cap = number(self, "final_logit_softcapping", 30);
    }
    if (has(self, WF_HAS_WINDOW_BASE))
        config->window_rope_base = number(self, "rope.freq_base_swa", 10000);
    if (config->window > 0 && architecture->window_period > 0) {
        double period =
            number(self, "attention.sliding_window_pattern", architecture->window_period);
        list_period(self, (int64_t)period, config->full_layers);
    }
    list_period(self, architecture->rope_period, config->no_rope_layers);
    if (config->layers == architecture->layers_of_27b)
        config->attention_scale = 1 / sqrt(floor((double)config->width / (double)config->heads));
    config->normalize_routing = config->experts > 0;
    if (config->experts > 0 && !has(self, WF_HAS_EXPERT_WIDTH))
        config->expert_width = config->mlp_width;
}

/* ---- RoPE ---- */

static weft_status find_factors(const reader *self, const char *name, wf_rows *factors) {
    const weft_stored_tensor *tensor = wf_gguf_find_tensor(self->files, name);
    weft_shape shape = WEFT_SHAPE(wf_config_with_defaults(self->config).rope_width / 2);
    *factors = (wf_rows){name, shape.dims[0], 1};
    return tensor ? wf_rows_take(factors, tensor, shape)
                  : wf_fail(WEFT_ERROR_FORMAT, "it has no tensor \"%s\"", name);
}

static double factor_at(const wf_rows *factors, int64_t pair) {
    float value;
    const char *stored = (const char *)factors->data + weft_storage_bytes(factors->type, pair);
    wf_storage_types[factors->type].decode(stored, &value, 1);
    return value;
}

static weft_status read_factors(const reader *self, const char *name, weft_lm_rope_factors *list) {
    wf_rows factors;
    WF_TRY(find_factors(self, name, &factors));
    if (factors.count > WEFT_LM_MOST_ROPE_FACTORS)
        return wf_fail(WEFT_ERROR_LIMIT, "\"%s\" has more than %d factors", name,
                       WEFT_LM_MOST_ROPE_FACTORS);
    for (list->count = 0; list->count < factors.count; list->count++)
        list->values[list->count] = factor_at(&factors, list->count);
    return WEFT_OK;
}

/* The file has the factors that Llama 3's rule gives, and not the rule's settings. Those of the
 * published models are tried first. Any other factors are LongRoPE's, the same at every length. */
static weft_status read_fixed_factors(const reader *self) {
    weft_lm_config *config = self->config, guess = wf_config_with_defaults(config);
    wf_rows factors;
    WF_TRY(find_factors(self, WF_ROPE_FACTORS, &factors));
    guess.rope_factor = factors.count > 0 ? factor_at(&factors, factors.count - 1) : 0;
    guess.rope_low_turns = LLAMA3_LOW_TURNS;
    guess.rope_high_turns = LLAMA3_HIGH_TURNS;
    guess.rope_context = LLAMA3_CONTEXT;
    bool fits = guess.rope_factor > 0;
    for (int64_t pair = 0; fits && pair < factors.count; pair++)
        fits =
            fabs(factor_at(&factors, pair) / wf_rope_slowing(&guess, pair) - 1) < FACTOR_TOLERANCE;
    if (fits) {
        *config = guess;
        return WEFT_OK;
    }
    config->rope_scaling = WEFT_LM_SCALING_LONGROPE;
    config->rope_context = config->context;
    config->rope_factor = 1;
    WF_TRY(read_factors(self, WF_ROPE_FACTORS, &config->rope_short_factors));
    config->rope_long_factors = config->rope_short_factors;
    return WEFT_OK;
}

static weft_status read_scaling(reader *self) {
    weft_lm_config *config = self->config;
    wf_gguf_string type = wf_gguf_text(find(self, "rope.scaling.type"));
    double factor = number(self, "rope.scaling.factor", number(self, "rope.scale_linear", 1));
    double original = number(self, "rope.scaling.original_context_length", (double)config->context);
    bool is_yarn = wf_gguf_string_is(type, "yarn"), is_none = wf_gguf_string_is(type, "none");
    if (type.size > 0 && !is_yarn && !is_none && !wf_gguf_string_is(type, "linear") &&
        !wf_gguf_string_is(type, "longrope"))
        refuse(self, WEFT_ERROR_UNSUPPORTED, "rope.scaling.type", "is of an unknown kind");
    bool scales = factor != 1 && !is_none;
    bool has_fixed = has_tensor(self, WF_ROPE_FACTORS);
    bool has_long = has_tensor(self, WF_ROPE_LONG_FACTORS);
    if (scales + has_fixed + has_long > 1 ||
        ((has_fixed || has_long) && !has(self, WF_HAS_ROPE_FACTORS)))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "it scales RoPE in a way that Weft cannot follow");
    if (has_fixed)
        return read_fixed_factors(self);
    if (has_long) {
        config->rope_scaling = WEFT_LM_SCALING_LONGROPE;
        config->rope_context = (int64_t)original;
        config->rope_factor = (double)config->context / original;
        WF_TRY(read_factors(self, WF_ROPE_SHORT_FACTORS, &config->rope_short_factors));
        return read_factors(self, WF_ROPE_LONG_FACTORS, &config->rope_long_factors);
    }
    if (scales) {
        config->rope_scaling = is_yarn ? WEFT_LM_SCALING_YARN : WEFT_LM_SCALING_LINEAR;
        config->rope_factor = factor;
    }
    if (scales && is_yarn) {
        config->rope_context = (int64_t)original;
        config->rope_low_turns = number(self, "rope.scaling.yarn_beta_slow", YARN_LOW_TURNS);
        config->rope_high_turns = number(self, "rope.scaling.yarn_beta_fast", YARN_HIGH_TURNS);
    }
    return WEFT_OK;
}

/* YaRN's own gain comes on top of the file's. One that Transformers' config gave is in its place.
 */
static void read_gain(reader *self) {
    weft_lm_config *config = self->config;
    config->rope_gain = number(self, "rope.scaling.attn_factor", 1);
    if (config->rope_scaling == WEFT_LM_SCALING_YARN)
        config->rope_gain = number(self, "rope.scaling.yarn_attn_factor",
                                   config->rope_gain * wf_rope_usual_gain(config));
}

weft_status wf_gguf_read_config(wf_gguf_files files, const wf_architecture *architecture,
                                weft_lm_config *config) {
    reader self = {files, architecture, config};
    start_from_family(&self);
    refuse_foreign(&self);
    read_tensors(&self);
    WF_TRY(self.status);
    WF_TRY(wf_record_check(&wf_config_record, config));
    read_layers(&self);
    if (has(&self, WF_HAS_ROPE)) {
        WF_TRY(read_scaling(&self));
        read_gain(&self);
    }
    WF_TRY(self.status);
    return wf_config_check(config);
}
