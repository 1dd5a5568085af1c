#include "lm/hf/families.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "lm/model/decoder.h"
#include "lm/model/fields.h"

#define LLAMA_NORM_EPSILON 1e-6
#define BLOCKS "blocks."

enum {
    DECIMAL = 10
};

/* Where a config.json keeps the sizes. */
#define SIZE(name) offsetof(weft_lm_config, name)
static const struct size_key {
    size_t offset;
    const char *gpt2, *llama;
    bool required;
} size_keys[] = {
    {SIZE(vocabulary), "vocab_size", "vocab_size", true},
    {SIZE(context), "n_positions", "max_position_embeddings", true},
    {SIZE(layers), "n_layer", "num_hidden_layers", true},
    {SIZE(heads), "n_head", "num_attention_heads", true},
    {SIZE(width), "n_embd", "hidden_size", true},
    {SIZE(mlp_width), "n_inner", "intermediate_size"},
    {SIZE(key_value_heads), NULL, "num_key_value_heads"},
    {SIZE(head_width), NULL, "head_dim"},
};

static const char *const activation_names[] = {
    [WEFT_LM_GELU] = "gelu", [WEFT_LM_GELU_TANH] = "gelu_new", [WEFT_LM_SQUARED_RELU] = "relu2"};

static const struct layer_name {
    const char *weft, *gpt2, *llama[WF_MOST_SOURCES];
} layer_names[] = {
    {"tokens", "wte", {"embed_tokens"}},
    {"positions", "wpe"},
    {"norm", "ln_f", {"norm"}},
    {"head", "lm_head", {"lm_head"}},
    {"attention_norm", "ln_1", {"input_layernorm"}},
    {"attention.qkv", "attn.c_attn", {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}},
    {"attention.query_norm", NULL, {"self_attn.q_norm"}},
    {"attention.key_norm", NULL, {"self_attn.k_norm"}},
    {"attention.out", "attn.c_proj", {"self_attn.o_proj"}},
    {"mlp_norm", "ln_2", {"post_attention_layernorm"}},
    {"mlp.gate", NULL, {"mlp.gate_proj"}},
    {"mlp.up", "mlp.c_fc", {"mlp.up_proj"}},
    {"mlp.down", "mlp.c_proj", {"mlp.down_proj"}},
};

/* ---- Reading config.json ---- */

/* A null counts as left out. */
static const wf_json *setting(const wf_json *json, const char *key) {
    const wf_json *value = key ? wf_json_member(json, key) : NULL;
    return wf_json_is(value, WEFT_JSON_NULL) ? NULL : value;
}

static double number(const wf_json *json, const char *key, double usual) {
    const wf_json *value = setting(json, key);
    return value ? value->number : usual;
}

static weft_status refuse(const char *key) {
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft's decoder cannot follow this \"%s\"", key);
}

static weft_status read_size(const wf_json *json, const char *key, bool required, int64_t *size) {
    const wf_json *value = setting(json, key);
    if ((value || required) && !wf_json_count(value, size))
        return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is missing, or is not a whole number", key);
    return WEFT_OK;
}

static weft_status read_gpt2(const wf_json *json, weft_lm_config *config) {
    config->bias = true;
    config->norm_epsilon = number(json, "layer_norm_epsilon", 0);
    config->untied_head = number(json, "tie_word_embeddings", true) == 0;
    if (number(json, "scale_attn_weights", true) == 0)
        return refuse("scale_attn_weights");
    if (number(json, "scale_attn_by_inverse_layer_idx", false) != 0)
        return refuse("scale_attn_by_inverse_layer_idx");
    const wf_json *activation = setting(json, "activation_function");
    config->activation = WEFT_LM_GELU_TANH;
    if (!activation || wf_json_equals(activation, "gelu_pytorch_tanh"))
        return WEFT_OK;
    for (size_t i = 0; i < WF_COUNT(activation_names); i++) {
        config->activation = (weft_lm_activation)i;
        if (wf_json_equals(activation, activation_names[i]))
            return WEFT_OK;
    }
    return refuse("activation_function");
}

static weft_status read_llama(const wf_json *json, weft_lm_config *config) {
    config->positions = WEFT_LM_ROPE;
    config->norm = WEFT_LM_RMS_NORM;
    config->activation = WEFT_LM_SWIGLU;
    config->norm_epsilon = number(json, "rms_norm_eps", LLAMA_NORM_EPSILON);
    config->untied_head = number(json, "tie_word_embeddings", false) == 0;
    config->bias = number(json, "attention_bias", false) != 0;
    if (config->bias != (number(json, "mlp_bias", false) != 0))
        return refuse("attention_bias");
    if (setting(json, "hidden_act") && !wf_json_equals(setting(json, "hidden_act"), "silu"))
        return refuse("hidden_act");
    if (number(json, "use_sliding_window", false) != 0)
        return refuse("use_sliding_window");
    const char *rope_key = setting(json, "rope_scaling") ? "rope_scaling" : "rope_parameters";
    const wf_json *rope = setting(json, rope_key);
    config->rope_base = number(rope, "rope_theta", number(json, "rope_theta", 0));
    if (!rope || wf_json_equals(setting(rope, "rope_type"), "default"))
        return WEFT_OK;
    if (!wf_json_equals(setting(rope, "rope_type"), "llama3"))
        return refuse(rope_key);
    config->rope_factor = number(rope, "factor", 0);
    config->rope_low_turns = number(rope, "low_freq_factor", 0);
    config->rope_high_turns = number(rope, "high_freq_factor", 0);
    return read_size(rope, "original_max_position_embeddings", true, &config->rope_context);
}

weft_status wf_family_read(const wf_json *json, weft_lm_config *config) {
    const wf_json *type = setting(json, "model_type");
    bool gpt2 = wf_json_equals(type, "gpt2"), mistral = wf_json_equals(type, "mistral");
    config->qk_norm = wf_json_equals(type, "qwen3");
    if (!gpt2 && !mistral && !config->qk_norm && !wf_json_equals(type, "llama"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the model_type \"%s\" is none of gpt2, llama, mistral and qwen3",
                       wf_json_is(type, WEFT_JSON_STRING) ? type->string : "");
    for (const struct size_key *key = size_keys; key < size_keys + WF_COUNT(size_keys); key++)
        WF_TRY(read_size(json, gpt2 ? key->gpt2 : key->llama, key->required,
                         (int64_t *)((char *)config + key->offset)));
    if (mistral)
        WF_TRY(read_size(json, "sliding_window", false, &config->window));
    const wf_json *ends = setting(json, "eos_token_id");
    if (ends && !wf_read_end_tokens(ends, &config->end_tokens))
        return refuse("eos_token_id");
    return gpt2 ? read_gpt2(json, config) : read_llama(json, config);
}

/* ---- Writing it ---- */

weft_status wf_family_check(const weft_lm_config *config) {
    weft_lm_config whole = wf_config_with_defaults(config);
    bool rms = whole.norm == WEFT_LM_RMS_NORM, swiglu = whole.activation == WEFT_LM_SWIGLU;
    bool plain_heads =
        whole.key_value_heads == whole.heads && whole.heads * whole.head_width == whole.width;
    int extras = (whole.window > 0) + whole.qk_norm;
    if (wf_is_gpt2(config) && (rms || swiglu || !plain_heads || extras > 0))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "with learned positions a decoder exports as GPT-2, which has no RMSNorm, "
                       "SwiGLU, grouped heads, QK-norm or window");
    if (!wf_is_gpt2(config) && (!rms || !swiglu || extras + whole.bias > 1))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "with RoPE a decoder exports as Llama, which needs RMSNorm, SwiGLU, and at "
                       "most one of biases, QK-norm and a window");
    return WEFT_OK;
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void write_rope_scaling(const weft_lm_config *config, wf_text *text) {
    wf_text_printf(text, "  \"rope_scaling\": {\"rope_type\": \"llama3\", \"factor\": ");
    wf_text_json_number(text, config->rope_factor);
    wf_text_printf(text, ", \"low_freq_factor\": ");
    wf_text_json_number(text, config->rope_low_turns);
    wf_text_printf(text, ", \"high_freq_factor\": ");
    wf_text_json_number(text, config->rope_high_turns);
    wf_text_printf(text, ", \"original_max_position_embeddings\": %" PRId64 "},\n",
                   config->rope_context);
}

static void write_llama(const weft_lm_config *config, wf_text *text) {
    if (config->rope_factor > 0)
        write_rope_scaling(config, text);
    const char *type = config->qk_norm ? "qwen3" : "llama";
    if (config->window > 0) {
        type = "mistral";
        wf_text_printf(text, "  \"sliding_window\": %" PRId64 ",\n", config->window);
    }
    wf_text_printf(text,
                   "  \"model_type\": \"%s\",\n  \"hidden_act\": \"silu\",\n"
                   "  \"attention_bias\": %s,\n  \"mlp_bias\": %s,\n  \"rope_theta\": ",
                   type, truth(config->bias), truth(config->bias));
    wf_text_json_number(text, config->rope_base);
    wf_text_printf(text, ",\n  \"rms_norm_eps\": ");
}

weft_status weft_lm_export_config(const weft_lm *lm, weft_writer writer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(writer.write);
    WF_TRY(wf_family_check(&lm->config));
    weft_lm_config config = wf_config_with_defaults(&lm->config);
    wf_text text = {0};
    wf_text_printf(&text, "{\n");
    for (const struct size_key *key = size_keys; key < size_keys + WF_COUNT(size_keys); key++) {
        const char *name = wf_is_gpt2(&config) ? key->gpt2 : key->llama;
        if (name)
            wf_text_printf(&text, "  \"%s\": %" PRId64 ",\n", name,
                           *(const int64_t *)((const char *)&config + key->offset));
    }
    if (wf_is_gpt2(&config))
        wf_text_printf(&text,
                       "  \"model_type\": \"gpt2\",\n  \"activation_function\": \"%s\",\n"
                       "  \"layer_norm_epsilon\": ",
                       activation_names[config.activation]);
    else
        write_llama(&config, &text);
    wf_text_json_number(&text, config.norm_epsilon);
    const weft_lm_end_tokens *ends = &config.end_tokens;
    wf_text_printf(&text,
                   ",\n  \"tie_word_embeddings\": %s,\n  \"bos_token_id\": null,\n"
                   "  \"eos_token_id\": %s",
                   truth(!config.untied_head), ends->count == 0 ? "null" : "");
    bool is_list = ends->count > 1;
    for (int i = 0; i < ends->count; i++)
        wf_text_printf(&text, "%s%" PRId32, i > 0 ? ", " : (is_list ? "[" : ""), ends->ids[i]);
    wf_text_printf(&text, "%s\n}\n", is_list ? "]" : "");
    return wf_json_deliver(&text, writer);
}

/* ---- The tensors' names ---- */

/* `name` is one of the table's, followed by ".weight" or ".bias". */
static const struct layer_name *find_layer(const char *name) {
    size_t length = (size_t)(strrchr(name, '.') - name);
    for (const struct layer_name *row = layer_names; row < layer_names + WF_COUNT(layer_names);
         row++)
        if (strlen(row->weft) == length && memcmp(row->weft, name, length) == 0)
            return row;
    return NULL;
}

int wf_family_sources(const weft_lm_config *config, const weft_variable *parameter, wf_arena *arena,
                      wf_source sources[WF_MOST_SOURCES]) {
    weft_lm_config whole = wf_config_with_defaults(config);
    bool gpt2 = wf_is_gpt2(config);
    const char *name = parameter->name, *block = "";
    bool in_block = strncmp(name, BLOCKS, strlen(BLOCKS)) == 0;
    if (in_block) {
        char *end;
        long index = strtol(name + strlen(BLOCKS), &end, DECIMAL);
        block = wf_format(arena, "%s.%ld.", gpt2 ? "h" : "layers", index);
        name = end + 1;
    }
    const struct layer_name *layer = strchr(name, '.') ? find_layer(name) : NULL;
    if (!layer)
        return 0;
    const char *body = gpt2 ? "transformer." : "model.";
    int count = !gpt2 && layer->llama[1] ? WF_MOST_SOURCES : 1;
    for (int i = 0; i < count; i++) {
        wf_source *source = &sources[i];
        source->short_name = wf_format(arena, "%s%s%s", block, gpt2 ? layer->gpt2 : layer->llama[i],
                                       strrchr(name, '.'));
        source->name = wf_format(arena, "%s%s", strcmp(layer->weft, "head") == 0 ? "" : body,
                                 source->short_name);
        source->shape = parameter->shape;
        if (count > 1)
            source->shape.dims[0] =
                (i == 0 ? whole.heads : whole.key_value_heads) * whole.head_width;
        source->transposed = gpt2 && in_block && parameter->shape.rank == 2;
        if (source->transposed)
            source->shape = WEFT_SHAPE(parameter->shape.dims[1], parameter->shape.dims[0]);
    }
    return count;
}
