"""Published models against Transformers. They are downloaded, so `make test` leaves this out."""

import os
from pathlib import Path

import pytest
import torch
import transformers
from support import ROOT, weft
from transformers_support import assert_agrees

PROMPT = "The weaver   looked at her loom 🧵 (織機), and said that"


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_logits_and_greedy_tokens(name, tmp_path):
    cache = Path(os.environ.setdefault("WEFT_CACHE", str(ROOT / ".deps/cache")))
    own_cache_alone = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    weft("generate", name, "--tokens=1", env=own_cache_alone)
    folder = cache / "hub" / name
    if not (folder / "model.safetensors").exists():
        folder = folder / "snapshots" / (folder / "refs/main").read_text()
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    _, error = assert_agrees(name, model.eval(), tokenizer, PROMPT, 50, tmp_path, 1e-3)
    print(f"{name}: the logits differ by at most {error:.1e}")
