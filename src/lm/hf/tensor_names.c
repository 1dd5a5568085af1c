#include "lm/hf/tensor_names.h"

#include <string.h>

#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/selection.h"

enum {
    QKV = 3
};

static bool is_fused(const weft_lm_config *config) {
    return config->fused_projections;
}

static bool is_sandwich(const weft_lm_config *config) {
    return config->norm_placement == WEFT_LM_SANDWICH_NORM;
}

/* The first row that applies is taken. */
static const struct layer_name {
    const char *weft, *theirs[QKV];
    bool (*applies)(const weft_lm_config *config); /* NULL for always */
} layer_names[] = {
    {"tokens", {"wte"}, wf_is_gpt2},
    {"positions", {"wpe"}, wf_is_gpt2},
    {"norm", {"ln_f"}, wf_is_gpt2},
    {"attention_norm", {"ln_1"}, wf_is_gpt2},
    {"attention.qkv", {"attn.c_attn"}, wf_is_gpt2},
    {"attention.out", {"attn.c_proj"}, wf_is_gpt2},
    {"mlp_norm", {"ln_2"}, wf_is_gpt2},
    {"mlp.up", {"mlp.c_fc"}, wf_is_gpt2},
    {"mlp.down", {"mlp.c_proj"}, wf_is_gpt2},
    {"attention.qkv", {"self_attn.qkv_proj"}, is_fused},
    {"mlp_norm", {"pre_feedforward_layernorm"}, is_sandwich},

    {"tokens", {"embed_tokens"}},
    {"norm", {"norm"}},
    {"head", {"lm_head"}},
    {"attention_norm", {"input_layernorm"}},
    {"attention.qkv", {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}},
    {"attention.query", {"self_attn.q_proj"}},
    {"attention.key", {"self_attn.k_proj"}},
    {"attention.value", {"self_attn.v_proj"}},
    {"attention.query_norm", {"self_attn.q_norm"}},
    {"attention.key_norm", {"self_attn.k_norm"}},
    {"attention.out", {"self_attn.o_proj"}},
    {"attention_post_norm", {"post_attention_layernorm"}},
    {"mlp_norm", {"post_attention_layernorm"}},
    {"mlp.gate", {"mlp.gate_proj"}},
    {"mlp.up", {"mlp.up_proj"}},
    {"mlp.gate_up", {"mlp.gate_up_proj"}},
    {"mlp.down", {"mlp.down_proj"}},
    {"mlp.router", {"mlp.gate"}},
    {"mlp.experts.gate", {"gate_proj"}}, /* these three under "mlp.experts.N" */
    {"mlp.experts.up", {"up_proj"}},
    {"mlp.experts.down", {"down_proj"}},
    {"mlp_post_norm", {"post_feedforward_layernorm"}},
};

static const struct layer_name *find_layer(const weft_lm_config *config, wf_entry name) {
    for (const struct layer_name *row = layer_names; row < layer_names + WF_COUNT(layer_names);
         row++)
        if (wf_entry_is(name, row->weft) && (!row->applies || row->applies(config)))
            return row;
    return NULL;
}

wf_sources wf_sources_of(const weft_lm_config *config, const weft_variable *parameter,
                         wf_arena *arena) {
    bool gpt2 = wf_is_gpt2(config);
    wf_parameter_name name = wf_split_parameter_name(parameter->name);
    bool in_block = name.block >= 0;
    const char *block =
        in_block ? wf_format(arena, "%s.%d.", gpt2 ? "h" : "layers", name.block) : "";
    const struct layer_name *layer = find_layer(config, name.layer);
    if (!layer)
        return (wf_sources){0};
    const weft_shape *shape = &parameter->shape;
    bool of_experts = shape->rank == 3, of_qkv = !of_experts && layer->theirs[1] != NULL;
    int count = of_experts ? (int)shape->dims[0] : (of_qkv ? QKV : 1);
    const char *body = strcmp(layer->weft, "head") == 0 ? "" : (gpt2 ? "transformer." : "model.");
    wf_source *sources = WF_NEW(arena, wf_source, count);
    for (int i = 0; i < count && sources; i++) {
        wf_source *source = &sources[i];
        const char *expert = of_experts ? wf_format(arena, "mlp.experts.%d.", i) : "";
        source->short_name =
            wf_format(arena, "%s%s%s.%s", block, expert, layer->theirs[of_qkv ? i : 0], name.kind);
        source->name = wf_format(arena, "%s%s", body, source->short_name);
        source->shape = of_experts ? WEFT_SHAPE(shape->dims[1], shape->dims[2]) : *shape;
        if (of_qkv)
            source->shape.dims[0] = wf_qkv_rows(config, i);
        source->transposed = gpt2 && in_block && shape->rank == 2;
        if (source->transposed)
            source->shape = WEFT_SHAPE(shape->dims[1], shape->dims[0]);
    }
    return (wf_sources){sources, sources ? count : 0};
}
