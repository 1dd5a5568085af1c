"""Models for the server's tests, made without PyTorch. As a program it saves some into a folder."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

END = "<|im_end|>"
SPECIALS = ["<|im_start|>", END, "<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"]
WIDTH = 64
MARKUP = '<img src="x" onerror="document.title=1"><b>bold</b> &amp;'

# After a cue, an actor says the tokens that follow it here, and then ends its reply.
SCRIPTS = {
    "<greet>": ["Hello", ", wor", "ld. Bye", "! "],
    "<markup>": [MARKUP[:9], MARKUP[9:]],
    "<endless>": ["on ", "and ", "on "],
    "<mention>": ["Use <tool", "s> or <tool_call>s", " <to"],
    "<two calls>": [
        "I will look.\n<tool_",
        'call>\n{"name": "wea',
        'ther", "arguments": {"city": "Åre", "days": 2}}',
        "\n</tool_call>\n",
        "<tool_call>",
        '\n{"name": "weather", "arguments": {"city": "{\\"}", ',
        '"days": 3}}',
        "\n</tool_call>",
    ],
    "<list>": [
        "[TOOL_CALLS]",
        ' [{"name": "weather", "arguments": {"city": "Åre", "days": 2}}, ',
        '{"name": "weather", "arguments": {"city": "{\\"}", "days": 3}}]',
    ],
    "<bare>": [
        "<|python_tag|>",
        '{"name": "weather", ',
        '"parameters": {"city": "Åre", "days": 2}}',
    ],
    "<not a call>": ['{"name":', ' "Ada"}'],
}

# What tells the server how a family calls tools.
SIGNS = {
    "hermes": "<tool_call>",
    "mistral": "[TOOL_CALLS]",
    "llama": '{"name": function name, "parameters": dictionary}',
    "none": "",
}
TEMPLATE = """\
{%- if tools %}SIGN{{ tools | tojson }}{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}:{{ message.content }}
{%- if 'tool_calls' in message %}{{ message.tool_calls[0].function.arguments.city }}{% endif -%}
<|im_end|>{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant:
{%- if messages[-1].content.startswith('<') %}{{ messages[-1].content }}{% endif %}{% endif %}"""


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIALS)
    return tokenizer


def save(folder, config, weights, tokenizer=None, name="model", config_name="config"):
    folder.mkdir(parents=True)
    (folder / f"{config_name}.json").write_text(json.dumps(config))
    tensors = {key: value.astype(np.float32) for key, value in weights.items()}
    save_file(tensors, folder / f"{name}.safetensors")
    if tokenizer:
        tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_llama(folder, tokenizer, embedding, head, scale, form, context):
    rng = np.random.default_rng(0)
    layers = [f"self_attn.{letter}" for letter in "qkvo"] + ["mlp.gate", "mlp.up", "mlp.down"]
    norms = ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"]
    weights = {"model.embed_tokens.weight": embedding, "lm_head.weight": head}
    weights |= {f"model.{name}.weight": np.ones(WIDTH) for name in norms}
    for name in layers:
        weights[f"model.layers.0.{name}_proj.weight"] = rng.normal(0, scale, (WIDTH, WIDTH))
    config = {"model_type": "llama", "vocab_size": len(head), "max_position_embeddings": context}
    config |= {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2}
    config |= {"num_hidden_layers": 1, "eos_token_id": tokenizer.token_to_id(END)}
    save(folder, config, weights, tokenizer)
    (folder / "chat_template.jinja").write_text(TEMPLATE.replace("SIGN", SIGNS[form]))
    return folder


def save_babbler(folder, form="hermes"):
    """Its weights are random, so what it says depends on all of its prompt."""
    tokenizer = byte_tokenizer()
    embedding, head = np.random.default_rng(1).normal(0, 0.3, (2, 256 + len(SPECIALS), WIDTH))
    head[256:] = 0  # it seldom ends by itself
    return save_llama(folder, tokenizer, embedding, head, 0.25, form, 2048)


def save_actor(folder, form="hermes"):
    """Each token of a script has a feature of its own, which the head turns into the next one."""
    tokenizer = byte_tokenizer()
    lines = [[cue, *script, END] for cue, script in SCRIPTS.items()]
    pairs = dict(reversed([pair for line in lines for pair in itertools.pairwise(line)]))
    tokenizer.add_tokens([token for line in lines for token in line if token not in SPECIALS])
    embedding, head = np.zeros((2, tokenizer.get_vocab_size(), WIDTH))
    for feature, (token, following) in enumerate(pairs.items()):
        embedding[tokenizer.token_to_id(token), feature] = 1
        head[tokenizer.token_to_id(following), feature] = 5
    return save_llama(folder, tokenizer, embedding, head, 0, form, 1 << 18)


def save_adapter(folder, seed):
    rng = np.random.default_rng(seed)
    name = "base_model.model.model.layers.0.mlp.down_proj"
    weights = {f"{name}.lora_A.weight": rng.normal(0, 0.5, (2, WIDTH))}
    weights[f"{name}.lora_B.weight"] = rng.normal(0, 0.5, (WIDTH, 2))
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": ["down_proj"]}
    return save(folder, config, weights, name="adapter_model", config_name="adapter_config")


def save_encoder(folder):
    rng = np.random.default_rng(2)
    tokenizer = byte_tokenizer()
    tokenizer.post_processor = processors.BertProcessing((END, 257), (SPECIALS[0], 256))
    rows = {"word": 256 + len(SPECIALS), "position": 32, "token_type": 2}
    shapes = {f"embeddings.{kind}_embeddings.weight": (n, WIDTH) for kind, n in rows.items()}
    block = "encoder.layer.0."
    layers = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for name in [*layers, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{block}{name}.weight": (WIDTH, WIDTH), f"{block}{name}.bias": (WIDTH,)}
    for name in ["embeddings.", f"{block}attention.output.", f"{block}output."]:
        shapes |= {f"{name}LayerNorm.weight": (WIDTH,), f"{name}LayerNorm.bias": (WIDTH,)}
    config = {"model_type": "bert", "vocab_size": rows["word"], "max_position_embeddings": 32}
    config |= {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2}
    config |= {"num_hidden_layers": 1, "type_vocab_size": 2}
    weights = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    return save(folder, config, weights, tokenizer)


if __name__ == "__main__":
    save_actor(Path(sys.argv[1], "actor"))
    save_encoder(Path(sys.argv[1], "encoder"))
