"""A small random model of each family, with only such settings as llama.cpp follows."""

import copy

import torch
from transformers_support import CONFIGS, LLAMA, SCALED_ROPE, make_model, make_tokenizer

SIZES = LLAMA | {"pad_token_id": None, "eos_token_id": 0, "intermediate_size": 64}
GEMMA = SIZES | {"head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 5}
LLAMA3 = {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 8192}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 40}
LONGROPE = {"type": "longrope", "short_factor": [1.0, 1.3, 1.9], "long_factor": [1.5, 3.0, 7.0]}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
SCALES = {"embedding_multiplier": 3.0, "attention_multiplier": 0.2, "residual_multiplier": 0.4}

# What follows a "-" only tells two models of one family apart.
FAMILIES = {
    "gpt2": CONFIGS["gpt2"] | {"n_embd": 32, "n_head": 4, "eos_token_id": 0},
    "llama": SIZES | {"rope_parameters": SCALED_ROPE | LLAMA3 | {"rope_theta": 5e5}},
    "llama-biased": SIZES
    | {"rope_parameters": SCALED_ROPE, "attention_bias": True, "mlp_bias": True},
    "mistral": SIZES | {"sliding_window": None, "rope_theta": 300.0},
    "qwen2": SIZES | {"rope_scaling": YARN},
    "qwen3": SIZES | {"head_dim": 16, "tie_word_embeddings": True},
    "qwen3_moe": SIZES | EXPERTS | {"norm_topk_prob": True},
    "gemma2": GEMMA | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 4.0},
    "gemma3_text": GEMMA
    | {
        "num_hidden_layers": 6,
        "rope_theta": 900.0,
        "rope_local_base_freq": 30.0,
        "rope_scaling": {"rope_type": "linear", "factor": 2.0},
    },
    "phi3": SIZES
    | {
        "partial_rotary_factor": 0.75,
        "original_max_position_embeddings": 10,
        "rope_scaling": LONGROPE,
    },
    "smollm3": SIZES | {"num_hidden_layers": 4},
    "olmo2": SIZES,
    "granite": SIZES | SCALES | {"logits_scaling": 2.0},
}


def save_family(root, name, **changes):
    tokenizer = make_tokenizer(root)
    torch.manual_seed(0)
    model = make_model(name.split("-")[0], copy.deepcopy(FAMILIES[name] | changes)).eval()
    model.save_pretrained(root / name)
    tokenizer.save_pretrained(root / name)
    return root / name, model
