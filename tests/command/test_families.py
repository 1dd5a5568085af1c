"""The three families that use most of the decoder. families.py has them all."""

import json

import pytest
import torch
from family_support import PROMPT, Saved, check_export, check_full_training, check_generation
from safetensors.torch import load_file, save_file
from transformers_support import generate, ids_of


@pytest.mark.parametrize("kind", ["gemma2", "phi3", "qwen3_moe"])
def test_a_family_agrees_and_survives_export(kind, tmp_path):
    saved = Saved(tmp_path, kind)
    check_export(saved, tmp_path)
    saved.respell()
    check_generation(saved, tmp_path)


def test_routed_experts_train_as_in_pytorch(tmp_path):
    check_full_training(Saved(tmp_path, "qwen3_moe"), tmp_path, "--recompute")


@pytest.mark.parametrize("left_out", [None, "model.embed_tokens.weight"])
def test_a_config_that_says_tied_takes_the_head_that_is_stored(left_out, tmp_path):
    saved = Saved(tmp_path, "mistral")
    config, weights = saved.folder / "config.json", saved.folder / "model.safetensors"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"tie_word_embeddings": True}))
    kept = {name: tensor.clone() for name, tensor in load_file(weights).items() if name != left_out}
    save_file(kept, weights, {"format": "pt"})
    found = ids_of(generate(saved.folder, PROMPT, "-t0", "-n5", "--ignore-end"))
    whole = torch.cat([saved.ids, torch.tensor([found])], 1)
    assert saved.load()(whole).logits[0, -6:-1].argmax(-1).tolist() == found
