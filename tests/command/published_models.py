"""Published models against Transformers. They are downloaded, so `make test` leaves this out."""

import json
import os
from pathlib import Path

import pytest
import torch
import transformers
from encoder_support import token_vectors
from support import ROOT, weft
from transformers_support import assert_agrees

PROMPT = "The weaver   looked at her loom 🧵 (織機), and said that"


def cached_folder(cache, name):
    folder = cache / "hub" / name
    if not (folder / "model.safetensors").exists():
        folder = folder / "snapshots" / (folder / "refs/main").read_text()
    return folder


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_logits_and_greedy_tokens(name, tmp_path):
    cache = Path(os.environ.setdefault("WEFT_CACHE", str(ROOT / ".deps/cache")))
    own_cache_alone = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    weft("generate", name, "--tokens=1", env=own_cache_alone)
    folder = cached_folder(cache, name)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    _, error = assert_agrees(name, model.eval(), tokenizer, PROMPT, 50, tmp_path, 1e-3)
    print(f"{name}: the logits differ by at most {error:.1e}")


def test_a_chat_has_the_replies_of_transformers():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    os.environ.setdefault("WEFT_CACHE", str(ROOT / ".deps/cache"))
    questions = ["Who are you?", "What is a loom?", "Say that in French."]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    messages = []
    for question in questions:
        messages.append({"role": "user", "content": question})
        ids = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        reply = model.generate(**ids, max_new_tokens=40, do_sample=False)[
            0, ids["input_ids"].numel() :
        ]
        text = tokenizer.decode(reply, skip_special_tokens=True)
        messages.append({"role": "assistant", "content": text})
    done = weft("chat", name, "-t0", "-n40", input="\n".join(questions).encode())
    print(done.stdout)
    assert done.stdout == "".join(message["content"] + "\n" for message in messages[1::2])


def test_sentence_embeddings(tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    cache = Path(os.environ.setdefault("WEFT_CACHE", str(ROOT / ".deps/cache")))
    texts = [PROMPT, "Café", 30 * PROMPT]
    own_cache_alone = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    done = weft("embed", name, *(f"--text={text}" for text in texts), env=own_cache_alone)
    found = torch.tensor([json.loads(line)["embedding"] for line in done.stdout.splitlines()])
    means = [x.mean(0) for x in token_vectors(cached_folder(cache, name), texts, 256)]
    error = (found - torch.nn.functional.normalize(torch.stack(means))).abs().max().item()
    print(f"{name}: the embeddings differ by at most {error:.1e}")
    assert error < 1e-5
