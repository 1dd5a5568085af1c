/* From a config.json to a decoder's config. Of the keys that are known here, a family follows those
 * that its row lists. */
#include <math.h>
#include <stdio.h>

#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/selection.h"
#include "lm/config/settings.h"
#include "lm/hf/reader.h"

/* Each asks for another result when it is set, so it is refused unless the family follows it. */
static const char *const telling_keys[] = {"quantization_config",
                                           "add_cross_attention",
                                           "use_bidirectional_attention",
                                           "scale_attn_by_inverse_layer_idx",
                                           "rope_interleaved",
                                           "alibi",
                                           "clip_qkv",
                                           "attention_chunk_size",
                                           "use_qk_norm",
                                           "qk_layernorm",
                                           "attn_logit_softcapping",
                                           "final_logit_softcapping",
                                           "embedding_multiplier",
                                           "attention_multiplier",
                                           "residual_multiplier",
                                           "logits_scaling",
                                           "no_rope_layers",
                                           "num_experts"};

/* And each of these when it is false. */
static const char *const assumed_keys[] = {"scale_attn_weights", "is_causal"};

static void refuse_foreign(wf_reader *reader) {
    for (size_t i = 0; i < WF_COUNT(telling_keys); i++)
        if (wf_is_truthy(wf_setting(reader->json, telling_keys[i])) &&
            !wf_family_key(reader->family, telling_keys[i]))
            wf_refuse_key(reader, telling_keys[i]);
    for (size_t i = 0; i < WF_COUNT(assumed_keys); i++) {
        const wf_json *value = wf_setting(reader->json, assumed_keys[i]);
        if (value && !wf_is_truthy(value))
            wf_refuse_key(reader, assumed_keys[i]);
    }
}

static bool flag(const wf_reader *reader, const char *key) {
    const wf_json *value = wf_followed(reader, key);
    return value ? wf_is_truthy(value) : wf_usual(reader, key) != 0;
}

static int64_t whole(wf_reader *reader, const char *key) {
    return wf_whole(reader, wf_followed(reader, key), (int64_t)wf_usual(reader, key));
}

/* Whether the layer is the last of a period that the key gives. */
static bool ends_period(wf_reader *reader, const char *key, int layer) {
    int64_t period = whole(reader, key);
    if (period == 0)
        wf_refuse_value(reader, key, "a number above 0");
    return period > 0 && (layer + 1) % period == 0;
}

/* A null stands for none, and not for the default. */
static void read_plain(wf_reader *reader, const wf_field *key, weft_lm_config *config) {
    const wf_json usual = {key->kind == WF_FIELD_BOOL ? WEFT_JSON_BOOL : WEFT_JSON_NUMBER,
                           .number = wf_usual(reader, key->name)};
    const wf_json *value = wf_json_member(reader->json, key->name);
    bool read =
        wf_json_is(value, WEFT_JSON_NULL) || wf_field_read(key, value ? value : &usual, config);
    if (!read && key->kind == WF_FIELD_BOOL)
        wf_refuse_value(reader, key->name, "true or false");
    else if (!read)
        wf_refuse_value(reader, key->name,
                        key->kind == WF_FIELD_INTEGER ? "a whole number" : "a number");
    else if (key->least > 0 && !(wf_field_number(key, config) > 0))
        wf_refuse_value(reader, key->name, "a number above 0");
}

static void read_blocks(wf_reader *reader, weft_lm_config *config) {
    wf_read_activation(reader, wf_activation_key(reader->family), &config->activation);
    config->untied_head = !flag(reader, "tie_word_embeddings");
    config->qkv_bias |= config->out_bias;
    if (config->out_bias && config->mlp_bias) {
        config->bias = true;
        config->qkv_bias = config->out_bias = config->mlp_bias = false;
    }
    if (reader->family->scales_embeddings)
        config->embedding_scale = sqrt((double)config->width);
    const char *key = "query_pre_attn_scalar";
    if (wf_family_key(reader->family, key))
        config->attention_scale =
            1 / sqrt(wf_positive(reader, wf_followed(reader, key), wf_usual(reader, key)));
}

static void read_end_tokens(wf_reader *reader, weft_lm_config *config) {
    const wf_json *ends = wf_json_member(reader->json, "eos_token_id");
    int32_t usual = (int32_t)wf_usual(reader, "eos_token_id");
    if (!ends && usual > 0 && usual < config->vocabulary)
        config->end_tokens = (weft_lm_end_tokens){{usual}, 1};
    if (ends && ends->kind != WEFT_JSON_NULL && !wf_read_end_tokens(ends, &config->end_tokens))
        wf_refuse_key(reader, ends->key);
}

/* ---- What differs from layer to layer ---- */

typedef bool layer_test(wf_reader *reader, const weft_lm_config *config, int layer);

static void list_layers(wf_reader *reader, const weft_lm_config *config, layer_test *test,
                        char list[WEFT_LM_LIST_SIZE]) {
    bool chosen[WF_MOST_LAYERS];
    for (int layer = 0; layer < config->layers; layer++)
        chosen[layer] = test(reader, config, layer);
    if (!wf_list_layers(chosen, config->layers, list, WEFT_LM_LIST_SIZE) &&
        reader->status == WEFT_OK)
        reader->status =
            wf_fail(WEFT_ERROR_LIMIT, "the layers of one type do not fit a list of %d bytes",
                    WEFT_LM_LIST_SIZE - 1);
}

/* A layer's entry in a list that has one for each; NULL if the file has no such list. */
static const wf_json *entry_of(wf_reader *reader, const char *key, int layer) {
    const wf_json *list = wf_setting(reader->json, key);
    if (wf_json_is(list, WEFT_JSON_ARRAY) && (size_t)layer < list->size)
        return &list->items[layer];
    if (list)
        wf_refuse_value(reader, key, "a list with an entry for each layer");
    return NULL;
}

static bool has_no_rope(wf_reader *reader, const weft_lm_config *config WF_MAYBE_UNUSED,
                        int layer) {
    const wf_json *has_rope = entry_of(reader, "no_rope_layers", layer);
    return has_rope ? !wf_is_truthy(has_rope)
                    : ends_period(reader, "no_rope_layer_interval", layer);
}

/* With no "layer_types" to say so. */
static bool is_usually_full(wf_reader *reader, const weft_lm_config *config, int layer) {
    if (wf_family_key(reader->family, "sliding_window_pattern"))
        return ends_period(reader, "sliding_window_pattern", layer);
    if (wf_family_key(reader->family, "no_rope_layers"))
        return wf_layer_has_rope(config, layer);
    return layer < whole(reader, "max_window_layers");
}

/* A family that does not follow "layer_types" must agree with them. */
static bool is_full(wf_reader *reader, const weft_lm_config *config, int layer) {
    bool usual = config->window == 0 || is_usually_full(reader, config, layer);
    const wf_json *type = entry_of(reader, "layer_types", layer);
    if (!type)
        return usual;
    bool full = wf_json_equals(type, "full_attention");
    bool slides = wf_json_equals(type, "sliding_attention") && config->window > 0;
    if (!(full || slides) || (full != usual && !wf_family_key(reader->family, "layer_types")))
        wf_refuse_key(reader, "layer_types");
    return full;
}

static void read_windows(wf_reader *reader, weft_lm_config *config) {
    const wf_json *window = wf_setting(reader->json, "sliding_window");
    const wf_json *used = wf_setting(reader->json, "use_sliding_window");
    if (wf_family_key(reader->family, "use_sliding_window") && !wf_is_truthy(used))
        config->window = 0;
    /* In a family with no window, Transformers would cut its KV cache to one, but not its mask. */
    bool stray = window && !wf_family_key(reader->family, "sliding_window") &&
                 (!used || wf_is_truthy(used)) && window->number < (double)config->context;
    if (stray || (config->window == 0 && wf_family_key(reader->family, "sliding_window_pattern")))
        wf_refuse_key(reader, "sliding_window");
    list_layers(reader, config, is_full, config->full_layers);
    if (config->window == 0)
        config->full_layers[0] = '\0';
}

static bool is_dense(wf_reader *reader, const weft_lm_config *config WF_MAYBE_UNUSED, int layer) {
    const wf_json *listed = wf_followed(reader, "mlp_only_layers");
    if (listed && listed->kind != WEFT_JSON_ARRAY)
        wf_refuse_value(reader, listed->key, "a list");
    for (size_t i = 0; listed && listed->kind == WEFT_JSON_ARRAY && i < listed->size; i++)
        if (listed->items[i].kind == WEFT_JSON_NUMBER && listed->items[i].number == layer)
            return true;
    return !ends_period(reader, "decoder_sparse_step", layer);
}

static void read_experts(wf_reader *reader, weft_lm_config *config) {
    config->experts =
        wf_whole(reader, wf_setting(reader->json, "num_local_experts"), config->experts);
    if (!flag(reader, "output_router_logits"))
        config->balance_loss = 0;
    if (config->experts > 0)
        list_layers(reader, config, is_dense, config->dense_layers);
    else
        config->active_experts = config->expert_width = 0;
}

/* ---- The whole ---- */

static weft_status find_family(const wf_json *json, const wf_family **family) {
    const wf_json *type = wf_setting(json, "model_type");
    for (int i = 0; wf_json_member(json, "layer_types") && (*family = wf_family_at(i)); i++)
        if ((*family)->also_type && wf_json_equals(type, (*family)->also_type))
            return WEFT_OK;
    for (int i = 0; (*family = wf_family_at(i)); i++)
        if (wf_json_equals(type, (*family)->type))
            return WEFT_OK;
    wf_text known = {0};
    for (int i = 0; wf_family_at(i); i++)
        wf_text_printf(&known, "%s%s", i > 0 ? ", " : "", wf_family_at(i)->type);
    wf_set_error("the model_type \"%s\" is none of %s",
                 wf_json_is(type, WEFT_JSON_STRING) ? type->string : "", wf_text_string(&known));
    wf_text_free(&known);
    return WEFT_ERROR_UNSUPPORTED;
}

weft_status wf_family_read(const wf_json *json, weft_lm_config *config) {
    wf_reader reader = {json};
    WF_TRY(find_family(json, &reader.family));
    const wf_family *family = reader.family;
    *config = family->decoder;
    snprintf(config->family, sizeof config->family, "%s", family->type);
    refuse_foreign(&reader);
    const wf_field *key;
    for (int i = 0; (key = wf_plain_key_at(i)); i++)
        if (wf_family_key(family, key->name))
            read_plain(&reader, key, config);
    WF_TRY(reader.status);
    WF_TRY(wf_record_check(&wf_config_record, config));
    read_blocks(&reader, config);
    read_end_tokens(&reader, config);
    if (config->positions == WEFT_LM_ROPE)
        wf_read_rope(&reader, config);
    if (wf_family_key(family, "no_rope_layers"))
        list_layers(&reader, config, has_no_rope, config->no_rope_layers);
    if (reader.status == WEFT_OK)
        read_windows(&reader, config);
    if (wf_family_key(family, "num_experts"))
        read_experts(&reader, config);
    WF_TRY(reader.status);
    return wf_config_check(config);
}
