"""Holds the command against a model of Transformers."""

import json

import tokenizers
import torch
import transformers
from safetensors.torch import load_file
from support import make_text, weft

torch.set_num_threads(1)  # lavapipe needs the cores

COMMON = {"vocab_size": 270, "initializer_range": 0.3, "bos_token_id": 0, "eos_token_id": 2}
LLAMA = COMMON | {
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 48,
}
# Of the four pairs of a head, one stays, one is blended and two are slowed.
SCALED_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 0.5,
    "high_freq_factor": 3.0,
    "original_max_position_embeddings": 24,
}
CONFIGS = {
    "gpt2": COMMON | {"n_embd": 18, "n_layer": 2, "n_head": 3, "n_positions": 48},
    "llama": LLAMA | {"rope_parameters": SCALED_ROPE},
    "mistral": LLAMA | {"sliding_window": 5},
    "qwen3": LLAMA | {"head_dim": 8, "tie_word_embeddings": True},
}
STORED_AS = {"llama": torch.bfloat16, "mistral": torch.float16}


def load(folder):
    model, info = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not any(info.values()), info
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder)


def make_tokenizer(root):
    learned = tokenizers.ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    learned.train_from_iterator([make_text()], COMMON["vocab_size"], special_tokens=special)
    learned.save(str(root / "tokenizer.json"))
    return transformers.PreTrainedTokenizerFast(tokenizer_file=str(root / "tokenizer.json"))


def make_model(kind, settings):
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for vector in (p for p in model.parameters() if p.dim() == 1):
        vector.data += 0.2 * torch.randn_like(vector)
    return model


def make_models(root):
    """Saves a small random model of each kind, in a folder of that name."""
    tokenizer = make_tokenizer(root)
    torch.manual_seed(0)
    for kind, settings in CONFIGS.items():
        model = make_model(kind, settings)
        model.to(STORED_AS.get(kind, torch.float32))
        model.save_pretrained(root / kind, max_shard_size="30KB" if kind == "llama" else "1GB")
        tokenizer.save_pretrained(root / kind)
    return root


def generate(model, prompt, *flags, **options):
    done = weft("generate", model, "--json", f"--prompt={prompt}", *flags, **options)
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def ids_of(tokens):
    return [token["id"] for token in tokens]


@torch.no_grad()
def assert_agrees(name, model, tokenizer, prompt, count, scratch, tolerance):
    """Gives the greedy tokens, and the greatest error of the prompt's logits."""
    path = scratch / "inspection.safetensors"
    flags = ["--temperature=0", f"--tokens={count}", "--ignore-end", f"--inspect={path}"]
    flags.append("--overwrite")
    tokens = generate(name, prompt, *flags)
    ours = load_file(path)
    ids = torch.tensor([tokenizer.encode(prompt)])
    assert ours["tokens"].tolist() == ids[0].tolist()
    theirs = model(ids, output_hidden_states=True, output_attentions=True)
    error = (ours["logits"] - theirs.logits[0]).abs().max().item()
    assert error < tolerance
    hidden = torch.cat(theirs.hidden_states)
    assert ((ours["hidden"] - hidden).abs() <= tolerance * hidden.abs().amax(-1, True)).all()
    assert (ours["attention"] - torch.cat(theirs.attentions)).abs().max() < tolerance

    # Attention is causal, so one run over the whole text gives each greedy choice.
    added = torch.tensor([ids_of(tokens)])
    assert len(tokens) == count
    best = model(torch.cat([ids, added], 1)).logits[0, -count - 1 : -1].log_softmax(-1).max(-1)
    assert ids_of(tokens) == best.indices.tolist()
    found = torch.tensor([token["log_probability"] for token in tokens])
    assert (found - best.values).abs().max() < tolerance
    assert "".join(token["text"] for token in tokens) == tokenizer.decode(added[0])
    return tokens, error
