"""GGUF files as llama.cpp's converter makes them of a folder, written with the `gguf` package."""

import json
import math

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from safetensors.numpy import load_file

ARCHITECTURES = {"mistral": "llama", "qwen3_moe": "qwen3moe", "gemma3_text": "gemma3"}
PAIRED = ("llama", "smollm3", "granite")
KEYS = {
    "context_length": "max_position_embeddings n_positions",
    "embedding_length": "hidden_size n_embd",
    "block_count": "num_hidden_layers n_layer",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads n_head",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.key_length": "head_dim",
    "attention.value_length": "head_dim",
    "attention.layer_norm_rms_epsilon": "rms_norm_eps",
    "attention.layer_norm_epsilon": "layer_norm_epsilon",
    "attention.sliding_window": "sliding_window",
    "attention.scale": "attention_multiplier",
    "expert_count": "num_experts num_local_experts",
    "expert_used_count": "num_experts_per_tok",
    "expert_feed_forward_length": "moe_intermediate_size",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
    "embedding_scale": "embedding_multiplier",
    "residual_scale": "residual_multiplier",
    "logit_scale": "logits_scaling",
}


def llama3_factors(rope, width):
    frequencies = rope["rope_theta"] ** -(np.arange(0, width, 2) / width)
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * math.pi)
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((turns - low) / (high - low), 0, 1)
    return 1 / ((1 - kept) / rope["factor"] + kept)


def describe_rope(config, keys, tensors):
    rope = config["rope_parameters"]
    if "full_attention" in rope:
        keys["rope.freq_base_swa"] = float(rope["sliding_attention"]["rope_theta"])
        rope = rope["full_attention"]
    width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    keys["rope.dimension_count"] = int(width * rope.get("partial_rotary_factor", 1))
    keys["rope.freq_base"] = float(rope["rope_theta"])
    original = rope.get("original_max_position_embeddings")
    if original and rope["rope_type"] != "llama3":
        keys["rope.scaling.original_context_length"] = original
    if rope["rope_type"] == "llama3":
        tensors["rope_freqs.weight"] = llama3_factors(rope, width)
    elif rope["rope_type"] == "longrope":
        growth = math.log(config["max_position_embeddings"] / original) / math.log(original)
        keys["rope.scaling.attn_factor"] = math.sqrt(1 + growth)
        for kind in "long", "short":
            tensors[f"rope_factors_{kind}.weight"] = np.array(rope[f"{kind}_factor"])
    elif rope["rope_type"] != "default":
        keys |= {"rope.scaling.type": rope["rope_type"], "rope.scaling.factor": rope["factor"]}


def convert_tensors(folder, config, architecture, layers):
    known = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names, tensors = gguf.get_tensor_name_map(known, layers), {}
    stored = load_file(folder / "model.safetensors")
    for name, values in stored.items():
        if ".experts." in name:
            if ".experts.0." not in name:
                continue
            count = sum(
                key.split(".")[:3] == name.split(".")[:3] for key in stored if "up_p" in key
            )
            each = [stored[name.replace(".experts.0.", f".experts.{i}.")] for i in range(count)]
            name, values = name.replace(".experts.0.", ".experts."), np.stack(each)
        elif architecture == "gpt2" and ".c_" in name:
            values = values.T
        elif architecture.startswith("gemma") and name.endswith("norm.weight"):
            values = values + 1
        elif architecture in PAIRED and name.split(".")[-2] in ("q_proj", "k_proj"):
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            halves = values.reshape(heads, 2, -1, *values.shape[1:])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))] = values
    return tensors


def describe_tokenizer(folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token in special else 1 for token in tokens],
        "tokenizer.ggml.merges": [" ".join(pair) for pair in tokenizer["model"]["merges"]],
        "tokenizer.ggml.eos_token_id": 0,
    }


def convert(folder):
    """The metadata and the tensors, for `write`."""
    config = json.loads((folder / "config.json").read_text())
    architecture = ARCHITECTURES.get(config["model_type"], config["model_type"])
    keys = {key: config[n] for key, names in KEYS.items() for n in names.split() if config.get(n)}
    keys.setdefault("feed_forward_length", 4 * keys["embedding_length"])
    tensors = convert_tensors(folder, config, architecture, keys["block_count"])
    if architecture != "gpt2":
        describe_rope(config, keys, tensors)
    metadata = {f"{architecture}.{key}": value for key, value in keys.items()}
    metadata |= {"general.architecture": architecture} | describe_tokenizer(folder)
    return metadata, {name: np.ascontiguousarray(t, np.float32) for name, t in tensors.items()}


def write(path, metadata, tensors, types=None, **options):
    """`types` gives the type of a matrix by its name; the default is F32."""
    writer = gguf.GGUFWriter(path, metadata["general.architecture"], **options)
    for key, value in metadata.items():
        if key != "general.architecture" and value is not None:
            kind = gguf.GGUFValueType.get_type(value)
            is_count = kind == gguf.GGUFValueType.INT32 and value >= 0
            writer.add_key_value(key, value, gguf.GGUFValueType.UINT32 if is_count else kind)
    for name, values in tensors.items():
        kind = types(name) if types and values.ndim > 1 else Type.F32
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def read(path):
    """The metadata, each tensor's values, and each tensor's type."""
    file = gguf.GGUFReader(path)
    metadata = {key: field.contents() for key, field in file.fields.items() if "GGUF." not in key}
    tensors = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in file.tensors}
    return metadata, tensors, {t.name: t.tensor_type.name for t in file.tensors}
