/* From a decoder's config to a file's keys. An architecture writes what it has keys for, and it can
 * hold the decoder if that reads back as the same. */
#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/rope.h"
#include "lm/config/settings.h"
#include "lm/gguf/architectures.h"
#include "lm/hf/families.h"

typedef struct builder {
    const wf_architecture *architecture;
    weft_lm_config config; /* with its defaults */
    weft_gguf *file;
} builder;

static const char *key_of(const builder *self, const char *name) {
    return wf_format(&self->file->arena, "%s.%s", self->architecture->name, name);
}

static void put(const builder *self, const char *name, wf_gguf_kind kind, double value) {
    wf_gguf_add_number(self->file, key_of(self, name), kind, value);
}

/* With no list, they are those of the config's ramp. */
static void put_factors(const builder *self, const char *name, const weft_lm_rope_factors *list) {
    int64_t pairs = self->config.rope_width / 2;
    float *factors = WF_NEW(&self->file->arena, float, pairs);
    for (int64_t i = 0; factors && i < pairs; i++)
        factors[i] = (float)(list ? list->values[i] : wf_rope_slowing(&self->config, i));
    wf_gguf_add_tensor(self->file, (weft_stored_tensor){name, "F32", WEFT_SHAPE(pairs), factors,
                                                        (size_t)pairs * sizeof *factors});
}

static void put_scaling(const builder *self) {
    static const char *const names[] = WF_ROPE_SCALING_NAMES;
    const weft_lm_config *config = &self->config;
    weft_lm_rope_scaling scaling = config->rope_scaling;
    double own_gain = scaling == WEFT_LM_SCALING_YARN ? wf_rope_usual_gain(config) : 1;
    if (config->rope_gain != own_gain)
        put(self, "rope.scaling.attn_factor", WF_GGUF_F32, config->rope_gain / own_gain);
    if (scaling == WEFT_LM_SCALING_LLAMA3) {
        if (config->rope_factor > 0)
            put_factors(self, WF_ROPE_FACTORS, NULL);
        return;
    }
    wf_gguf_add_text(self->file, key_of(self, "rope.scaling.type"), names[scaling]);
    if (scaling != WEFT_LM_SCALING_LINEAR)
        put(self, "rope.scaling.original_context_length", WF_GGUF_U32,
            (double)config->rope_context);
    if (scaling == WEFT_LM_SCALING_LONGROPE) {
        put_factors(self, WF_ROPE_LONG_FACTORS, &config->rope_long_factors);
        put_factors(self, WF_ROPE_SHORT_FACTORS, &config->rope_short_factors);
    } else {
        put(self, "rope.scaling.factor", WF_GGUF_F32, config->rope_factor);
    }
}

/* The first layer with no window ends the period; with none, it is longer than the decoder. */
static int window_period(const weft_lm_config *config) {
    int layer = 0;
    while (layer < config->layers && wf_layer_window(config, layer) > 0)
        layer++;
    return layer + 1;
}

void wf_gguf_write_config(const wf_architecture *architecture, const weft_lm_config *exported,
                          weft_gguf *file) {
    builder self = {architecture, wf_config_with_defaults(exported), file};
    weft_lm_config *config = &self.config;
    if (config->experts > 0 && !(architecture->features & WF_HAS_EXPERT_WIDTH))
        config->mlp_width = config->expert_width;
    wf_gguf_add_text(file, WF_ARCHITECTURE_KEY, architecture->name);
    put(&self, "vocab_size", WF_GGUF_U32, (double)config->vocabulary);
    const wf_gguf_key *key;
    for (int i = 0; (key = wf_gguf_key_at(i)); i++) {
        double value = wf_field_number(&key->field, config);
        if (architecture->features & key->feature && value != 0)
            put(&self, key->field.name,
                key->field.kind == WF_FIELD_INTEGER ? WF_GGUF_U32 : WF_GGUF_F32, value);
    }
    if (config->window > 0 && architecture->window_period > 0)
        put(&self, "attention.sliding_window_pattern", WF_GGUF_U32, window_period(config));
    if (architecture->features & WF_HAS_ROPE)
        put_scaling(&self);
}

/* ---- Choosing the architecture ---- */

/* The tensors whose presence the reader goes by. */
static void put_telling_tensors(const weft_lm_config *config, weft_gguf *file) {
    const struct {
        const char *name;
        bool present;
    } tensors[] = {{"token_embd.weight", true},
                   {"output.weight", config->untied_head},
                   {"blk.0.attn_q.bias", config->qkv_bias && !config->fused_projections},
                   {"blk.0.attn_output.bias", config->out_bias},
                   {"blk.0.ffn_up.bias", config->mlp_bias}};
    for (size_t i = 0; i < WF_COUNT(tensors); i++)
        if (tensors[i].present)
            wf_gguf_add_tensor(file, (weft_stored_tensor){tensors[i].name, "F32",
                                                          WEFT_SHAPE(config->vocabulary, 1)});
}

/* One form for all configs that a file cannot tell apart. It has its numbers in f32, and it has a
 * scaling's factors for each pair whole, so their settings do not matter. */
static weft_lm_config as_in_a_file(const weft_lm_config *given, bool with_biases) {
    weft_lm_config config = wf_config_canonical(*given, with_biases);
    if (config.rope_scaling == WEFT_LM_SCALING_LLAMA3 ||
        config.rope_scaling == WEFT_LM_SCALING_LONGROPE) {
        config.rope_scaling = WEFT_LM_SCALING_LLAMA3;
        config.rope_factor = config.rope_low_turns = config.rope_high_turns = 0;
        config.rope_context = config.rope_short_factors.count = config.rope_long_factors.count = 0;
    }
    if (config.experts > 0 && config.dense_layers[0] == '\0')
        config.mlp_width = 0;
    config.balance_loss = config.rope_gain = 0;
    for (size_t i = 0; i < wf_config_record.field_count; i++) {
        const wf_field *field = &wf_config_record.fields[i];
        wf_json narrow = {WEFT_JSON_NUMBER, .number = (float)wf_field_number(field, &config)};
        if (field->kind == WF_FIELD_NUMBER)
            wf_field_read(field, &narrow, &config);
    }
    return config;
}

static weft_status try_architecture(const wf_architecture *architecture,
                                    const weft_lm_config *config, weft_lm_config *exported) {
    bool with_biases = architecture->features & WF_HAS_LAYER_NORM;
    *exported = wf_config_canonical(*config, with_biases);
    /* Within a context of its own length, a window hides nothing. */
    if (exported->window > 0 && !(architecture->features & WF_HAS_WINDOW)) {
        if (!wf_is_gpt2(exported))
            exported->context = wf_min(exported->context, exported->window);
        if (exported->window >= exported->context) {
            exported->window = 0;
            exported->full_layers[0] = '\0';
        }
    }
    /* The two differ by less than 0.0005, and llama.cpp rounds its GELU to f16. */
    if (exported->activation == WEFT_LM_GELU)
        exported->activation = WEFT_LM_GELU_TANH;
    weft_gguf file = {0};
    weft_lm_config found;
    wf_gguf_write_config(architecture, exported, &file);
    put_telling_tensors(exported, &file);
    weft_status status = file.arena.failed
                             ? wf_fail_memory()
                             : wf_gguf_read_config((wf_gguf_files){&(const weft_gguf *){&file}, 1},
                                                   architecture, &found);
    wf_arena_free(&file.arena);
    WF_TRY(status);
    weft_lm_config wanted = as_in_a_file(exported, with_biases);
    found = as_in_a_file(&found, with_biases);
    return wf_record_compare_as(&wf_config_record, "that", &found, &wanted);
}

weft_status wf_gguf_choose_architecture(const weft_lm_config *config,
                                        const wf_architecture **architecture,
                                        weft_lm_config *exported) {
    const wf_architecture *likeliest = *architecture = wf_likeliest_architecture(config);
    int next = 0;
    do {
        weft_status status = try_architecture(*architecture, config, exported);
        if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
            return status;
    } while ((*architecture = wf_architecture_at(next++)));
    try_architecture(likeliest, config, exported); /* for its reason */
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "no architecture of llama.cpp has this decoder; the nearest is %s, but %s",
                   likeliest->name, weft_last_error());
}
