#include "lm/gguf/architectures.h"

#include <string.h>

#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/selection.h"

#define ROTARY (WF_HAS_ALWAYS | WF_HAS_ROPE)
#define LLAMA (ROTARY | WF_HAS_PAIRED_ROWS | WF_HAS_BIASES | WF_HAS_ROPE_FACTORS)
#define GEMMA (ROTARY | WF_HAS_WINDOW | WF_HAS_LOGIT_CAP)

/* An export takes the first row that can hold its decoder. Mistral and Mixtral are "llama". */
static const wf_architecture architectures[] = {
    {"gpt2", "gpt2", WF_HAS_ALWAYS | WF_HAS_LAYER_NORM},
    {"llama", "llama", LLAMA | WF_HAS_EXPERTS},
    {"qwen2", "qwen2", ROTARY},
    {"qwen3", "qwen3", ROTARY},
    {"qwen3moe", "qwen3_moe", ROTARY | WF_HAS_EXPERTS | WF_HAS_EXPERT_WIDTH},
    {"gemma2", "gemma2", GEMMA | WF_HAS_ATTENTION_CAP | WF_HAS_TIED_HEAD, .window_period = 2,
     .layers_of_27b = 46},
    {"gemma3", "gemma3_text", GEMMA | WF_HAS_WINDOW_BASE, .window_period = 6, .layers_of_27b = 62},
    {"phi3", "phi3", ROTARY | WF_HAS_ROPE_FACTORS | WF_HAS_WINDOW},
    {"smollm3", "smollm3", ROTARY | WF_HAS_PAIRED_ROWS, .rope_period = 4},
    {"olmo2", "olmo2", ROTARY | WF_HAS_OWN_HEAD},
    {"granite", "granite", LLAMA | WF_HAS_SCALES},
};

#define INTEGER(name) offsetof(weft_lm_config, name), WF_FIELD_INTEGER
#define NUMBER(name) offsetof(weft_lm_config, name), WF_FIELD_NUMBER

/* In a file, each follows the name of the architecture and a dot. */
static const wf_gguf_key keys[] = {
    {{"context_length", INTEGER(context), 1}, WF_HAS_ALWAYS},
    {{"embedding_length", INTEGER(width), 1}, WF_HAS_ALWAYS},
    {{"block_count", INTEGER(layers), 1}, WF_HAS_ALWAYS},
    {{"feed_forward_length", INTEGER(mlp_width)}, WF_HAS_ALWAYS},
    {{"attention.head_count", INTEGER(heads), 1}, WF_HAS_ALWAYS},
    {{"attention.layer_norm_epsilon", NUMBER(norm_epsilon), 1}, WF_HAS_LAYER_NORM},
    {{"attention.layer_norm_rms_epsilon", NUMBER(norm_epsilon), 1}, WF_HAS_ROPE},
    {{"attention.head_count_kv", INTEGER(key_value_heads)}, WF_HAS_ROPE},
    {{"attention.key_length", INTEGER(head_width)}, WF_HAS_ROPE},
    {{"attention.value_length", INTEGER(head_width)}, WF_HAS_ROPE},
    {{"rope.dimension_count", INTEGER(rope_width)}, WF_HAS_ROPE},
    {{"rope.freq_base", NUMBER(rope_base)}, WF_HAS_ROPE},
    {{"rope.freq_base_swa", NUMBER(window_rope_base)}, WF_HAS_WINDOW_BASE},
    {{"attention.sliding_window", INTEGER(window)}, WF_HAS_WINDOW},
    {{"expert_count", INTEGER(experts)}, WF_HAS_EXPERTS},
    {{"expert_used_count", INTEGER(active_experts)}, WF_HAS_EXPERTS},
    {{"expert_feed_forward_length", INTEGER(expert_width)}, WF_HAS_EXPERT_WIDTH},
    {{"attn_logit_softcapping", NUMBER(attention_cap)}, WF_HAS_ATTENTION_CAP},
    {{"final_logit_softcapping", NUMBER(logit_cap)}, WF_HAS_LOGIT_CAP},
    {{"attention.scale", NUMBER(attention_scale)}, WF_HAS_SCALES},
    {{"embedding_scale", NUMBER(embedding_scale)}, WF_HAS_SCALES},
    {{"residual_scale", NUMBER(residual_scale)}, WF_HAS_SCALES},
    {{"logit_scale", NUMBER(logit_divisor)}, WF_HAS_SCALES},
};

const wf_architecture *wf_architecture_at(int index) {
    return (size_t)index < WF_COUNT(architectures) ? &architectures[index] : NULL;
}

const wf_gguf_key *wf_gguf_key_at(int index) {
    return (size_t)index < WF_COUNT(keys) ? &keys[index] : NULL;
}

const wf_architecture *wf_likeliest_architecture(const weft_lm_config *config) {
    for (size_t i = 0; i < WF_COUNT(architectures); i++)
        if (strcmp(architectures[i].family, config->family) == 0)
            return &architectures[i];
    return &architectures[wf_is_gpt2(config) ? 0 : 1];
}

weft_status wf_architecture_of(const weft_gguf *file, const wf_architecture **architecture) {
    wf_gguf_string name = wf_gguf_text(wf_gguf_find(file, WF_ARCHITECTURE_KEY));
    for (int i = 0; (*architecture = wf_architecture_at(i)); i++)
        if (wf_gguf_string_is(name, (*architecture)->name))
            return WEFT_OK;
    wf_text known = {0};
    for (size_t i = 0; i < WF_COUNT(architectures); i++)
        wf_text_printf(&known, "%s%s", i > 0 ? ", " : "", architectures[i].name);
    wf_set_error("the architecture \"%.*s\" is none of %s", WF_GGUF_SHOWN(name),
                 wf_text_string(&known));
    wf_text_free(&known);
    return WEFT_ERROR_UNSUPPORTED;
}

/* ---- Tensors ---- */

static const struct {
    const char *weft, *theirs;
} layer_names[] = {
    {"tokens", "token_embd"},
    {"positions", "position_embd"},
    {"norm", "output_norm"},
    {"head", "output"},
    {"attention_norm", "attn_norm"},
    {"attention.qkv", "attn_qkv"},
    {"attention.query", "attn_q"},
    {"attention.key", "attn_k"},
    {"attention.value", "attn_v"},
    {"attention.query_norm", "attn_q_norm"},
    {"attention.key_norm", "attn_k_norm"},
    {"attention.out", "attn_output"},
    {"attention_post_norm", "post_attention_norm"},
    {"mlp_norm", "ffn_norm"},
    {"mlp.gate", "ffn_gate"},
    {"mlp.up", "ffn_up"},
    {"mlp.gate_up", "ffn_up"},
    {"mlp.down", "ffn_down"},
    {"mlp.router", "ffn_gate_inp"},
    {"mlp.experts.gate", "ffn_gate_exps"},
    {"mlp.experts.up", "ffn_up_exps"},
    {"mlp.experts.down", "ffn_down_exps"},
    {"mlp_post_norm", "post_ffw_norm"},
};

static wf_gguf_part part_of(const wf_architecture *architecture, const weft_lm_config *config,
                            wf_parameter_name name, weft_shape shape, wf_arena *arena) {
    size_t row = 0;
    while (!wf_entry_is(name.layer, layer_names[row].weft))
        row++;
    const char *weft = layer_names[row].weft, *theirs = layer_names[row].theirs;
    wf_gguf_part part = {wf_format(arena, "%s.%s", theirs, name.kind),
                         wf_format(arena, "%s.%s", weft, name.kind), shape};
    if (name.block >= 0) {
        part.name = wf_format(arena, "blk.%d.%s", name.block, part.name);
        part.own_name = wf_format(arena, "blocks.%d.%s", name.block, part.own_name);
    }
    part.rows = wf_rows_shaped(part.name, shape);
    weft_lm_config whole = wf_config_with_defaults(config);
    bool turns = strcmp(weft, "attention.query") == 0 || strcmp(weft, "attention.key") == 0;
    if (turns && architecture->features & WF_HAS_PAIRED_ROWS)
        part.rows.pairing = (wf_pairing){whole.head_width, whole.rope_width};
    if (config->norm_offset && strstr(weft, "norm")) /* the file has the 1 added already */
        part.rows.shift = -1;
    return part;
}

int wf_gguf_parts_of(const wf_architecture *architecture, const weft_lm_config *config,
                     const weft_variable *parameter, wf_arena *arena,
                     wf_gguf_part parts[WF_MOST_GGUF_PARTS]) {
    static const char *const thirds[] = {"attention.query", "attention.key", "attention.value"};
    wf_parameter_name name = wf_split_parameter_name(parameter->name);
    weft_shape shape = parameter->shape;
    if (!wf_entry_is(name.layer, "attention.qkv") || wf_has_fused_qkv(config)) {
        parts[0] = part_of(architecture, config, name, shape, arena);
        return 1;
    }
    for (int i = 0; i < WF_MOST_GGUF_PARTS; i++) {
        name.layer = (wf_entry){thirds[i], strlen(thirds[i])};
        shape.dims[0] = wf_qkv_rows(config, i);
        parts[i] = part_of(architecture, config, name, shape, arena);
    }
    return WF_MOST_GGUF_PARTS;
}

wf_rows wf_rows_reversed(wf_rows rows) {
    rows.pairing.to_neighbours = true;
    rows.shift = -rows.shift;
    return rows;
}

const weft_stored_tensor *wf_gguf_find_tensor(wf_gguf_files files, const char *name) {
    const weft_stored_tensor *tensor = NULL;
    for (int i = 0; i < files.count && !tensor; i++)
        tensor = wf_gguf_tensor(files.items[i], name);
    return tensor;
}
