"""Small random models, made by Transformers, through import, generation and export."""

import json
import shutil

import pytest
import torch
from support import SMALL, assert_one_line, train, weft
from transformers_support import COMMON, CONFIGS, assert_agrees, generate, ids_of, load, make_models

PROMPT = "warp 布 and a loom 🧵"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return make_models(tmp_path_factory.mktemp("models"))


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_model_agrees_and_survives_export(models, kind, tmp_path):
    model, tokenizer = load(models / kind)
    assert_agrees(models / kind, model, tokenizer, PROMPT, 20, tmp_path, 1e-4)
    weft("export", models / kind, "--out", tmp_path / "out")
    again, _ = load(tmp_path / "out")
    ids = torch.arange(20)[None]
    assert torch.equal(again(ids).logits, model(ids).logits)
    assert_one_line(weft("export", models / kind, "-o", tmp_path / "out", status=1), "exists")


@pytest.mark.parametrize("flags", [[], ["--llama", "--kv-heads=1", "--window=3", "--untied"]])
def test_a_trained_run_exports(text, tmp_path, flags):
    train(text, tmp_path / "run", *SMALL, *flags, "--steps=20")
    weft("export", tmp_path / "run", "--out", tmp_path / "out")
    assert_agrees(tmp_path / "run", *load(tmp_path / "out"), "warp", 4, tmp_path, 1e-4)


def test_the_cache_changes_no_token_even_past_the_context(models):
    flags = [2 * PROMPT, "--tokens=30", "--top-k=20", "--top-p=0.9", "--seed=3", "--ignore-end"]
    cached = generate(models / "mistral", *flags)
    assert len(cached) == 30
    assert ids_of(cached) == ids_of(generate(models / "mistral", *flags, "--no-cache"))


def test_beam_search_finds_the_text_of_transformers(models):
    model, tokenizer = load(models / "mistral")
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    expected = model.generate(ids, num_beams=3, max_new_tokens=10, early_stopping=True)
    found = generate(models / "mistral", PROMPT, "--beams=3", "--tokens=10")
    assert ids_of(found) == expected[0, ids.shape[1] :].tolist()


def changed(models, tmp_path, **settings):
    folder = shutil.copytree(models / "llama", tmp_path / "changed")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    return folder


def test_a_text_ends_at_a_stop_string_or_the_end_token(models, tmp_path):
    flags = [PROMPT, "--tokens=20", "--temperature=0"]
    tokens = generate(models / "llama", *flags)
    whole, ids = "".join(token["text"] for token in tokens), ids_of(tokens)
    stop = whole[8:12]
    stopped = generate(models / "llama", *flags, f"--stop={stop}", "--stop=never said")
    assert "".join(token["text"] for token in stopped) == whole[: whole.index(stop)]
    folder = changed(models, tmp_path, eos_token_id=[2, ids[5]])
    (folder / "generation_config.json").unlink()
    ended = generate(folder, *flags)
    assert ids_of(ended) == ids[: ids.index(ids[5]) + 1]


def test_chat_replies_in_the_form_of_the_tokenizer(models):
    model, tokenizer = load(models / "llama")
    ids = tokenizer.encode("<|im_start|>user\nloom<|im_end|>\n<|im_start|>assistant\n")
    reply = model.generate(torch.tensor([ids]), max_new_tokens=8, do_sample=False)[0, len(ids) :]
    done = weft("chat", models / "llama", "-t0", "-n8", input=b"loom\r\n\n")
    assert done.stdout == tokenizer.decode(reply[reply != COMMON["eos_token_id"]]) + "\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "bert"}, '"bert"'),
        ({"rope_scaling": {"rope_type": "dynamic"}}, "rope_type"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"intermediate_size": 44}, "up_proj.weight"),
        ({"num_hidden_layers": 3}, "model.layers.2."),
    ],
)
def test_a_config_that_does_not_fit_is_refused(models, tmp_path, settings, words):
    assert_one_line(weft("generate", changed(models, tmp_path, **settings), status=1), words)
