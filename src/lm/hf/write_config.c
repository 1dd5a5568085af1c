/* From a decoder's config to a config.json. A family writes what it has keys for, and it can hold
 * the decoder if that reads back as the same. The spellings are those that Transformers 4 and 5 and
 * llama.cpp's converter all read. */
#include <math.h>
#include <string.h>

#include "lm/config/rope.h"
#include "lm/config/settings.h"
#include "lm/hf/families.h"
#include "lm/model/lm.h"

#define LEAST_WITH_EXPONENT 1e15 /* as wf_text_json_number writes it */

typedef struct builder {
    const wf_family *family;
    const weft_lm_config *config; /* with its defaults */
    wf_arena *arena;
    WF_LIST(wf_json) members;
} builder;

/* ---- Values ---- */

static const wf_json none = {WEFT_JSON_NULL};

static wf_json number(double value) {
    return (wf_json){WEFT_JSON_NUMBER, .number = value};
}

/* Transformers refuses 30 for 30.0, so such a number keeps what follows its digits as its string.
 */
static wf_json real(double value) {
    bool looks_whole = value == floor(value) && value < LEAST_WITH_EXPONENT;
    return (wf_json){WEFT_JSON_NUMBER, .number = value, .string = looks_whole ? ".0" : NULL};
}

static wf_json truth(bool value) {
    return (wf_json){WEFT_JSON_BOOL, .number = value};
}

static wf_json string(const char *value) {
    return (wf_json){WEFT_JSON_STRING, .string = value, .size = strlen(value)};
}

static void put(builder *self, const char *key, wf_json value) {
    value.key = key;
    (void)WF_PUSH(self->arena, &self->members, value); /* the arena notes a failure */
}

static void put_if_followed(builder *self, const char *key, wf_json value) {
    if (wf_family_key(self->family, key))
        put(self, key, value);
}

/* A builder for an object or a list inside another. */
static builder inner(const builder *self) {
    return (builder){self->family, self->config, self->arena};
}

static wf_json finish(const builder *self, weft_json_kind kind) {
    return (wf_json){kind, .size = (size_t)self->members.count, .items = self->members.items};
}

static void print(const wf_json *value, bool outermost, wf_text *text) {
    bool is_object = value->kind == WEFT_JSON_OBJECT;
    if (value->kind == WEFT_JSON_NUMBER) {
        wf_text_json_number(text, value->number);
        wf_text_printf(text, "%s", value->string ? value->string : "");
    } else if (value->kind == WEFT_JSON_STRING) {
        wf_text_json_string(text, value->string, value->size);
    } else if (value->kind == WEFT_JSON_BOOL) {
        wf_text_printf(text, "%s", value->number != 0 ? "true" : "false");
    } else if (value->kind == WEFT_JSON_NULL) {
        wf_text_printf(text, "null");
    } else {
        wf_text_printf(text, "%s%s", is_object ? "{" : "[", outermost ? "\n  " : "");
        for (size_t i = 0; i < value->size; i++) {
            if (i > 0)
                wf_text_printf(text, outermost ? ",\n  " : ", ");
            if (is_object)
                wf_text_printf(text, "\"%s\": ", value->items[i].key);
            print(&value->items[i], false, text);
        }
        wf_text_printf(text, "%s%s", outermost ? "\n" : "", is_object ? "}" : "]");
    }
}

/* ---- Keys ---- */

static void put_plain(builder *self) {
    const wf_field *key;
    for (int i = 0; (key = wf_plain_key_at(i)); i++) {
        double value = wf_field_number(key, self->config);
        /* Transformers takes no null for the coefficient. */
        bool is_none = value == 0 && key->offset != offsetof(weft_lm_config, balance_loss);
        if (key->kind == WF_FIELD_BOOL)
            put_if_followed(self, key->name, truth(value != 0));
        else if (is_none)
            put_if_followed(self, key->name, none);
        else
            put_if_followed(self, key->name, (key->kind == WF_FIELD_NUMBER ? real : number)(value));
    }
}

static void put_activation(builder *self) {
    const wf_activation_name *known = wf_activation_name_at(0);
    for (int i = 1; known->activation != self->config->activation; i++)
        known = wf_activation_name_at(i);
    put(self, wf_activation_key(self->family), string(known->name));
}

static wf_json factors(const builder *self, const weft_lm_rope_factors *values) {
    builder list = inner(self);
    for (int i = 0; i < values->count; i++)
        put(&list, NULL, real(values->values[i]));
    return finish(&list, WEFT_JSON_ARRAY);
}

static wf_json rope_scaling(const builder *self) {
    static const char *const names[] = WF_ROPE_SCALING_NAMES;
    const weft_lm_config *config = self->config;
    weft_lm_rope_scaling scaling = config->rope_scaling;
    bool is_long = scaling == WEFT_LM_SCALING_LONGROPE, is_yarn = scaling == WEFT_LM_SCALING_YARN;
    builder rope = inner(self);
    /* Before version 5, Phi-3 takes only "type" and the two lists. */
    put(&rope, self->family->longrope_only ? "type" : "rope_type", string(names[scaling]));
    if (!is_long || config->rope_factor != (double)config->context / (double)config->rope_context)
        put(&rope, "factor", real(config->rope_factor));
    if (scaling != WEFT_LM_SCALING_LINEAR && !self->family->longrope_only)
        put(&rope, "original_max_position_embeddings", number((double)config->rope_context));
    if (is_long) {
        put(&rope, "short_factor", factors(self, &config->rope_short_factors));
        put(&rope, "long_factor", factors(self, &config->rope_long_factors));
    } else if (scaling != WEFT_LM_SCALING_LINEAR) {
        put(&rope, is_yarn ? "beta_slow" : "low_freq_factor", real(config->rope_low_turns));
        put(&rope, is_yarn ? "beta_fast" : "high_freq_factor", real(config->rope_high_turns));
    }
    if (config->rope_exact_ramp)
        put(&rope, "truncate", truth(false));
    if (config->rope_gain != wf_rope_usual_gain(config))
        put(&rope, "attention_factor", real(config->rope_gain));
    return finish(&rope, WEFT_JSON_OBJECT);
}

static void put_rope(builder *self) {
    const weft_lm_config *config = self->config;
    put(self, "rope_theta", real(config->rope_base));
    double share = (double)config->rope_width / (double)config->head_width;
    if ((int64_t)(share * (double)config->head_width) < config->rope_width)
        share = nextafter(share, 1);
    put_if_followed(self, "partial_rotary_factor", real(share));
    int64_t original = config->rope_context > 0 ? config->rope_context : config->context;
    put_if_followed(self, "original_max_position_embeddings", number((double)original));
    if (config->rope_factor > 0 || config->rope_context > 0)
        put(self, "rope_scaling", rope_scaling(self));
}

static void put_layers(builder *self) {
    const weft_lm_config *config = self->config;
    builder types = inner(self), turned = inner(self), dense = inner(self);
    for (int layer = 0; layer < config->layers; layer++) {
        bool slides = wf_layer_window(config, layer) > 0;
        put(&types, NULL, string(slides ? "sliding_attention" : "full_attention"));
        put(&turned, NULL, number(wf_layer_has_rope(config, layer)));
        if (!wf_layer_has_experts(config, layer))
            put(&dense, NULL, number(layer));
    }
    put_if_followed(self, "use_sliding_window", truth(config->window > 0));
    put_if_followed(self, "layer_types", finish(&types, WEFT_JSON_ARRAY));
    put_if_followed(self, "no_rope_layers", finish(&turned, WEFT_JSON_ARRAY));
    put_if_followed(self, "mlp_only_layers", finish(&dense, WEFT_JSON_ARRAY));
}

/* The classes' defaults for these ids may lie outside the vocabulary. */
static void put_tokens(builder *self) {
    const weft_lm_end_tokens *ends = &self->config->end_tokens;
    builder list = inner(self);
    for (int i = 0; i < ends->count; i++)
        put(&list, NULL, number(ends->ids[i]));
    wf_json single = ends->count == 1 ? number(ends->ids[0]) : none;
    put(self, "bos_token_id", none);
    put(self, "pad_token_id", none);
    put(self, "eos_token_id", ends->count > 1 ? finish(&list, WEFT_JSON_ARRAY) : single);
}

static wf_json describe(const wf_family *family, const weft_lm_config *config, wf_arena *arena) {
    builder self = {family, config, arena};
    builder architectures = inner(&self);
    put(&architectures, NULL, string(family->architecture));
    put(&self, "architectures", finish(&architectures, WEFT_JSON_ARRAY));
    put(&self, "model_type", string(family->type));
    put_plain(&self);
    put_activation(&self);
    double scalar = round(1 / (config->attention_scale * config->attention_scale));
    put_if_followed(&self, "query_pre_attn_scalar", number(scalar));
    put_if_followed(&self, "output_router_logits", truth(config->balance_loss > 0));
    if (family->decoder.positions == WEFT_LM_ROPE)
        put_rope(&self);
    put_layers(&self);
    put(&self, "tie_word_embeddings", truth(!config->untied_head));
    put_tokens(&self);
    return finish(&self, WEFT_JSON_OBJECT);
}

/* ---- Choosing the family ---- */

static weft_status try_family(const wf_family *family, const weft_lm_config *config,
                              wf_arena *arena, wf_json *json, weft_lm_config *exported) {
    weft_lm_config wanted = wf_config_canonical(*config, family->decoder.bias);
    *json = describe(family, &wanted, arena);
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(wf_family_read(json, exported));
    weft_lm_config found = wf_config_canonical(*exported, family->decoder.bias);
    return wf_record_compare_as(&wf_config_record, "that", &found, &wanted);
}

/* The family that the config names, or else the first with its positions. */
static const wf_family *likeliest_family(const weft_lm_config *config) {
    const wf_family *family, *first = NULL;
    for (int i = 0; (family = wf_family_at(i)); i++) {
        if (strcmp(family->type, config->family) == 0)
            return family;
        if (!first && family->decoder.positions == config->positions)
            first = family;
    }
    return first;
}

static weft_status choose_family(const weft_lm_config *config, wf_arena *arena, wf_json *json,
                                 weft_lm_config *exported) {
    const wf_family *likeliest = likeliest_family(config), *family = likeliest;
    if (!likeliest)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "no model type of Transformers has such positions");
    for (int i = 0; family; family = wf_family_at(i++)) {
        weft_status status = try_family(family, config, arena, json, exported);
        if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
            return status;
    }
    try_family(likeliest, config, arena, json, exported); /* for its reason */
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "no model type of Transformers has this decoder; the nearest is %s, but %s",
                   likeliest->type, weft_last_error());
}

weft_status wf_family_exported(const weft_lm_config *config, weft_lm_config *exported) {
    wf_arena arena = {0};
    wf_json json;
    weft_status status = choose_family(config, &arena, &json, exported);
    wf_arena_free(&arena);
    return status;
}

weft_status weft_lm_export_config(const weft_lm *lm, weft_writer writer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(writer.write);
    wf_arena arena = {0};
    wf_json json;
    wf_text text = {0};
    weft_status status = choose_family(&lm->config, &arena, &json, &(weft_lm_config){0});
    if (status == WEFT_OK) {
        print(&json, true, &text);
        wf_text_printf(&text, "\n");
        status = wf_json_deliver(&text, writer);
    }
    wf_arena_free(&arena);
    return status;
}
