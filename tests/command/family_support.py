"""A small random model of each family, and what each must do as Transformers does."""

import copy
import json

import peft
import torch
from support import train, weft
from torch.nn.functional import cross_entropy
from transformers_support import (
    CONFIGS,
    LLAMA,
    assert_agrees,
    load,
    make_model,
    make_tokenizer,
)
from tuning import RECIPE, follow

PROMPT = "warp 布 and a loom"
# Lavapipe compiles a kernel for each shape, so the models share their sizes.
SIZES = LLAMA | {"pad_token_id": None, "eos_token_id": 0}
WINDOW = {"sliding_window": 5}
QWEN_WINDOW = WINDOW | {"use_sliding_window": True}
GEMMA = WINDOW | {"head_dim": 8, "query_pre_attn_scalar": 5}
ALTERNATING = {"head_dim": 8, "layer_types": ["sliding_attention", "full_attention"]}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 40}
LONGROPE = {"type": "longrope", "short_factor": [1.0, 1.3, 1.9], "long_factor": [1.5, 3.0, 7.0]}

# RoPE is given in the older spelling, and Transformers saves it in the newer.
FAMILIES = {
    "gpt2": CONFIGS["gpt2"] | {"eos_token_id": 0, "attn_pdrop": 0.0},
    "llama": SIZES | {"attention_bias": True, "rope_scaling": {"type": "linear", "factor": 3.0}},
    "mistral": SIZES | WINDOW | {"rope_theta": 300.0},
    "ministral": SIZES | WINDOW | ALTERNATING,
    "qwen2": SIZES | QWEN_WINDOW | {"max_window_layers": 1, "rope_scaling": YARN},
    "qwen3": SIZES
    | QWEN_WINDOW
    | ALTERNATING
    | {
        "rope_theta": 20.0,
        "rope_scaling": YARN
        | {"beta_fast": 3.0, "truncate": False, "mscale": 2.0, "mscale_all_dim": 0.5},
    },
    "qwen3_moe": SIZES
    | {
        "num_hidden_layers": 3,
        "num_experts": 6,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 12,
        "norm_topk_prob": True,
        "mlp_only_layers": [0],
        "output_router_logits": True,
        "router_aux_loss_coef": 0.5,
    },
    "gemma2": SIZES | GEMMA | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 4.0},
    "gemma3_text": SIZES
    | GEMMA
    | {
        "sliding_window_pattern": 2,
        "rope_theta": 900.0,
        "rope_local_base_freq": 30.0,
        "rope_scaling": {"rope_type": "linear", "factor": 2.0},
        "tie_word_embeddings": False,
    },
    "phi3": SIZES
    | WINDOW
    | {
        "partial_rotary_factor": 0.75,
        "original_max_position_embeddings": 10,
        "rope_scaling": LONGROPE,
    },
    "smollm3": SIZES | QWEN_WINDOW | {"no_rope_layer_interval": 2, "mlp_bias": True},
    "olmo2": SIZES,
    "granite": SIZES
    | {
        "embedding_multiplier": 3.0,
        "attention_multiplier": 0.2,
        "residual_multiplier": 0.4,
        "logits_scaling": 2.0,
    },
}


class Saved:
    """One model's folder, with the model and the tokenizer that Transformers reads there."""

    def __init__(self, root, kind, **changes):
        self.kind, self.folder = kind, root / kind
        self.tokenizer = make_tokenizer(root)
        torch.manual_seed(0)
        make_model(kind, copy.deepcopy(FAMILIES[kind] | changes)).save_pretrained(self.folder)
        self.tokenizer.save_pretrained(self.folder)
        self.ids = torch.tensor([self.tokenizer.encode(PROMPT)])

    def load(self):
        return load(self.folder)[0]

    def respell(self):
        """Leaves in config.json only what the table gives, so that the rest takes its default."""
        settings = FAMILIES[self.kind] | {"model_type": self.kind}
        (self.folder / "config.json").write_text(json.dumps(settings))


def check_generation(saved, scratch):
    _, error = assert_agrees(saved.folder, saved.load(), saved.tokenizer, PROMPT, 12, scratch, 2e-4)
    print(f"{saved.kind}: the logits differ by {error:.1e}")


@torch.no_grad()
def check_export(saved, scratch):
    weft("export", saved.folder, "--out", scratch / "out")
    model, again = saved.load(), load(scratch / "out")[0]
    assert again.config.architectures == [type(model).__name__]
    for ids in saved.ids[:, :4], saved.ids:
        assert torch.equal(again(ids).logits, model(ids).logits)


def start_run(saved, scratch, *flags):
    """The text is one sequence, so every step takes that. Gives a function that trains on it."""
    (scratch / "text.txt").write_text(PROMPT)
    sizes = [f"--context={saved.ids.shape[1]}", "--batch=2", "--val-fraction=0"]
    common = ["--from", saved.folder, *RECIPE, *sizes, *flags]
    return lambda name, *more: train(scratch / "text.txt", scratch / name, *common, *more)


def follow_run(saved, model, folder):
    targets = torch.cat([saved.ids[0, 1:], torch.tensor([SIZES["eos_token_id"]])])

    def loss_at(_):
        result = model(saved.ids)
        balance = model.config.router_aux_loss_coef * result.aux_loss if "aux_loss" in result else 0
        return cross_entropy(result.logits[0], targets) + balance

    follow(model, loss_at, folder)


@torch.no_grad()
def assert_same_logits(saved, found, expected):
    assert (found(saved.ids).logits - expected(saved.ids).logits).abs().max() < 1e-3


def check_lora(saved, scratch):
    run = start_run(saved, scratch, "--lora=4")
    run("first", "--until=1", "--lr=1e-12")
    model = peft.PeftModel.from_pretrained(
        saved.load(), scratch / "first/adapter", is_trainable=True
    )
    whole = peft.get_peft_model(saved.load(), peft.LoraConfig(r=4, target_modules="all-linear"))
    assert model.get_nb_trainable_parameters() == whole.get_nb_trainable_parameters()
    run("run")
    follow_run(saved, model.eval(), scratch / "run")
    assert_same_logits(
        saved, peft.PeftModel.from_pretrained(saved.load(), scratch / "run/adapter"), model
    )
    model.save_pretrained(scratch / "theirs")
    weft("export", saved.folder, "--adapter", scratch / "theirs", "--out", scratch / "merged")
    assert_same_logits(saved, load(scratch / "merged")[0], model)


def check_full_training(saved, scratch, *flags):
    start_run(saved, scratch, *flags)("run")
    follow_run(saved, saved.load(), scratch / "run")
    weft("export", scratch / "run", "--out", scratch / "tuned")
    assert load(scratch / "tuned")[0].config.model_type == saved.kind
