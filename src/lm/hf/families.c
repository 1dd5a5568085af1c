/* The table of families. A row's defaults are those of its config class in Transformers. */
#include "lm/hf/families.h"

#include <string.h>

#include "base/size.h"

#define ROTARY .positions = WEFT_LM_ROPE, .norm = WEFT_LM_RMS_NORM
#define LLAMA ROTARY, .activation = WEFT_LM_SWIGLU
#define GEMMA                                                                                      \
    ROTARY, .activation = WEFT_LM_GEGLU, .norm_placement = WEFT_LM_SANDWICH_NORM,                  \
        .norm_offset = true

/* clang-format off */
#define SIZES(vocabulary, context, layers, width, mlp_width)                                       \
    {"vocab_size", vocabulary}, {"max_position_embeddings", context},                              \
    {"num_hidden_layers", layers}, {"hidden_size", width}, {"intermediate_size", mlp_width}
#define HEADS(heads, key_value_heads, width)                                                       \
    {"num_attention_heads", heads}, {"num_key_value_heads", key_value_heads}, {"head_dim", width}
#define NUMBERS(epsilon, theta, tied, end)                                                         \
    {"rms_norm_eps", epsilon}, {"rope_theta", theta}, {"tie_word_embeddings", tied},               \
    {"eos_token_id", end}
#define QWEN_WINDOW                                                                                \
    {"use_sliding_window"}, {"sliding_window", 4096}, {"max_window_layers", 28}, {"layer_types"}
#define GEMMA_KEYS                                                                                 \
    {"hidden_activation"}, {"attention_bias"}, {"query_pre_attn_scalar", 256},                     \
    {"sliding_window", 4096}, {"layer_types"}

/* An export takes the first row that can hold its decoder. */
static const wf_family families[] = {
    {"gpt2", "GPT2LMHeadModel", {.bias = true, .activation = WEFT_LM_GELU_TANH},
     {{"vocab_size", 50257}, {"n_positions", 1024}, {"n_layer", 12}, {"n_embd", 768}, {"n_inner"},
      {"n_head", 12}, {"layer_norm_epsilon", 1e-5}, {"tie_word_embeddings", true},
      {"eos_token_id", 50256}, {"activation_function"}}},

    {"llama", "LlamaForCausalLM", {LLAMA},
     {SIZES(32000, 2048, 32, 4096, 11008), HEADS(32, 0, 0), NUMBERS(1e-6, 1e4, false, 2),
      {"attention_bias"}, {"mlp_bias"}}},

    {"mistral", "MistralForCausalLM", {LLAMA},
     {SIZES(32000, 131072, 32, 4096, 14336), HEADS(32, 8, 0), NUMBERS(1e-6, 1e4, false, 2),
      {"sliding_window", 4096}}},

    {"ministral", "MinistralForCausalLM", {LLAMA},
     {SIZES(32000, 131072, 32, 4096, 14336), HEADS(32, 8, 0), NUMBERS(1e-6, 1e4, false, 2),
      {"sliding_window", 4096}, {"layer_types"}},
     .also_type = "mistral"},

    {"qwen2", "Qwen2ForCausalLM", {LLAMA, .qkv_bias = true},
     {SIZES(151936, 32768, 32, 4096, 22016), HEADS(32, 32, 0), NUMBERS(1e-6, 1e4, false, 0),
      QWEN_WINDOW}},

    {"qwen3", "Qwen3ForCausalLM", {LLAMA, .qk_norm = true},
     {SIZES(151936, 32768, 32, 4096, 22016), HEADS(32, 32, 128), NUMBERS(1e-6, 1e4, false, 0),
      {"attention_bias"}, QWEN_WINDOW}},

    {"qwen3_moe", "Qwen3MoeForCausalLM", {LLAMA, .qk_norm = true},
     {SIZES(151936, 32768, 24, 2048, 6144), HEADS(32, 4, 0), NUMBERS(1e-6, 1e4, false, 0),
      {"attention_bias"}, {"use_sliding_window"}, {"sliding_window", 4096}, {"num_experts", 128},
      {"num_experts_per_tok", 8}, {"moe_intermediate_size", 768}, {"norm_topk_prob"},
      {"decoder_sparse_step", 1}, {"mlp_only_layers"}, {"output_router_logits"},
      {"router_aux_loss_coef", 1e-3}}},

    {"gemma2", "Gemma2ForCausalLM", {GEMMA},
     {SIZES(256000, 8192, 26, 2304, 9216), HEADS(8, 4, 256), NUMBERS(1e-6, 1e4, true, 1),
      GEMMA_KEYS, {"sliding_window_pattern", 2, .fixed = true}, {"attn_logit_softcapping", 50},
      {"final_logit_softcapping", 30}},
     .scales_embeddings = true},

    {"gemma3_text", "Gemma3ForCausalLM", {GEMMA, .qk_norm = true},
     {SIZES(262208, 131072, 26, 2304, 9216), HEADS(8, 4, 256), NUMBERS(1e-6, 1e6, true, 1),
      GEMMA_KEYS, {"sliding_window_pattern", 6}, {"rope_local_base_freq", 1e4},
      {"final_logit_softcapping"}},
     .scales_embeddings = true},

    {"phi3", "Phi3ForCausalLM", {LLAMA, .fused_projections = true},
     {SIZES(32064, 4096, 32, 3072, 8192), HEADS(32, 0, 0), NUMBERS(1e-5, 1e4, false, 32000),
      {"sliding_window"}, {"partial_rotary_factor", 1}, {"original_max_position_embeddings", 4096}},
     .longrope_only = true},

    {"smollm3", "SmolLM3ForCausalLM", {LLAMA},
     {SIZES(128256, 32768, 36, 2048, 11008), HEADS(16, 4, 0), NUMBERS(1e-6, 2e6, true, 128001),
      {"attention_bias"}, {"mlp_bias"}, {"use_sliding_window"}, {"sliding_window"}, {"layer_types"},
      {"no_rope_layers"}, {"no_rope_layer_interval", 4}}},

    {"olmo2", "Olmo2ForCausalLM",
     {LLAMA, .norm_placement = WEFT_LM_POST_NORM, .qk_norm = true, .qk_norm_across_heads = true},
     {SIZES(50304, 2048, 32, 4096, 11008), HEADS(32, 0, 0), NUMBERS(1e-5, 1e4, false, 50279),
      {"attention_bias"}}},

    {"granite", "GraniteForCausalLM", {LLAMA},
     {SIZES(32000, 2048, 32, 4096, 11008), HEADS(32, 0, 0), NUMBERS(1e-6, 1e4, false, 2),
      {"attention_bias"}, {"mlp_bias"}, {"embedding_multiplier", 1}, {"attention_multiplier", 1},
      {"residual_multiplier", 1}, {"logits_scaling", 1}}},
};
/* clang-format on */

/* A `least` of 1 marks those that cannot be null, since the field's zero stands for another value.
 */
#define FIELD(name) offsetof(weft_lm_config, name)
static const wf_field plain_keys[] = {
    {"vocab_size", FIELD(vocabulary), WF_FIELD_INTEGER, 1},
    {"max_position_embeddings", FIELD(context), WF_FIELD_INTEGER, 1},
    {"n_positions", FIELD(context), WF_FIELD_INTEGER, 1},
    {"num_hidden_layers", FIELD(layers), WF_FIELD_INTEGER, 1},
    {"n_layer", FIELD(layers), WF_FIELD_INTEGER, 1},
    {"hidden_size", FIELD(width), WF_FIELD_INTEGER, 1},
    {"n_embd", FIELD(width), WF_FIELD_INTEGER, 1},
    {"intermediate_size", FIELD(mlp_width), WF_FIELD_INTEGER, 1},
    {"n_inner", FIELD(mlp_width), WF_FIELD_INTEGER},
    {"num_attention_heads", FIELD(heads), WF_FIELD_INTEGER, 1},
    {"n_head", FIELD(heads), WF_FIELD_INTEGER, 1},
    {"num_key_value_heads", FIELD(key_value_heads), WF_FIELD_INTEGER},
    {"head_dim", FIELD(head_width), WF_FIELD_INTEGER},
    {"sliding_window", FIELD(window), WF_FIELD_INTEGER},
    {"rms_norm_eps", FIELD(norm_epsilon), WF_FIELD_NUMBER, 1},
    {"layer_norm_epsilon", FIELD(norm_epsilon), WF_FIELD_NUMBER, 1},
    {"attention_bias", FIELD(out_bias), WF_FIELD_BOOL},
    {"mlp_bias", FIELD(mlp_bias), WF_FIELD_BOOL},
    {"attn_logit_softcapping", FIELD(attention_cap), WF_FIELD_NUMBER},
    {"final_logit_softcapping", FIELD(logit_cap), WF_FIELD_NUMBER},
    {"embedding_multiplier", FIELD(embedding_scale), WF_FIELD_NUMBER, 1},
    {"attention_multiplier", FIELD(attention_scale), WF_FIELD_NUMBER, 1},
    {"residual_multiplier", FIELD(residual_scale), WF_FIELD_NUMBER, 1},
    {"logits_scaling", FIELD(logit_divisor), WF_FIELD_NUMBER, 1},
    {"rope_local_base_freq", FIELD(window_rope_base), WF_FIELD_NUMBER, 1},
    {"num_experts", FIELD(experts), WF_FIELD_INTEGER},
    {"num_experts_per_tok", FIELD(active_experts), WF_FIELD_INTEGER},
    {"moe_intermediate_size", FIELD(expert_width), WF_FIELD_INTEGER},
    {"norm_topk_prob", FIELD(normalize_routing), WF_FIELD_BOOL},
    {"router_aux_loss_coef", FIELD(balance_loss), WF_FIELD_NUMBER},
};

static const wf_activation_name activation_names[] = {
    {"gelu", WEFT_LM_GELU},
    {"gelu_new", WEFT_LM_GELU_TANH},
    {"gelu_pytorch_tanh", WEFT_LM_GELU_TANH},
    {"relu2", WEFT_LM_SQUARED_RELU},
    {"silu", WEFT_LM_SWIGLU},
    {"swish", WEFT_LM_SWIGLU},
    {"gelu_pytorch_tanh", WEFT_LM_GEGLU},
    {"gelu_new", WEFT_LM_GEGLU},
};

#define ROW_AT(table, index) ((size_t)(index) < WF_COUNT(table) ? &(table)[index] : NULL)

const wf_family *wf_family_at(int index) {
    return ROW_AT(families, index);
}

const wf_field *wf_plain_key_at(int index) {
    return ROW_AT(plain_keys, index);
}

const wf_activation_name *wf_activation_name_at(int index) {
    return ROW_AT(activation_names, index);
}

const wf_key *wf_family_key(const wf_family *family, const char *name) {
    for (const wf_key *key = family->keys; key < family->keys + WF_MOST_KEYS && key->name; key++)
        if (strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

const char *wf_activation_key(const wf_family *family) {
    if (wf_family_key(family, "activation_function"))
        return "activation_function";
    return wf_family_key(family, "hidden_activation") ? "hidden_activation" : "hidden_act";
}
