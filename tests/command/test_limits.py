"""Input past a limit of models, tokenizers or data is refused, under caps on memory and time.
tests/growth/test_lm.py has the limits that take long to reach."""

import json
import os

import pytest
from caps import MIB, memory_cap
from support import WEFT, assert_one_line, needed_mib, train, weft

BYTE_LEVEL = {"type": "ByteLevel", "use_regex": False}


def assert_refused(*arguments, words):
    assert_one_line(weft(*arguments, status=1, **memory_cap(WEFT, 256)), words)


def tokenizer(added=(), patterns=()):
    splits = [{"type": "Split", "behavior": "Isolated", "pattern": {"Regex": p}} for p in patterns]
    return {
        "added_tokens": [{"id": 2 + i, "content": content} for i, content in enumerate(added)],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*splits, BYTE_LEVEL]},
        "model": {"vocab": {"a": 0, "b": 1}},
    }


def tokenize_arguments(folder, description, text):
    (folder / "tokenizer.json").write_text(json.dumps(description))
    (folder / "text.txt").write_text(text)
    return "tokenize", folder / "text.txt", "--tokenizer", folder / "tokenizer.json"


TOKENIZERS = {
    "stages": (lambda: tokenizer(patterns="a" * 9), "more than 8 pre-tokenizers"),
    "exponential work": (
        lambda: tokenizer(patterns=["(a{1,9}){1,9}(bb|aab$)c?\\d|\\d"]),
        "match limit",
    ),
    "work at each place": (lambda: tokenizer(patterns=["(?:a|a){1,16}b|a"]), "match limit"),
}


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_a_tokenizer(kind, tmp_path):
    make, words = TOKENIZERS[kind]
    assert_refused(*tokenize_arguments(tmp_path, make(), "a" * 100_000 + "b1"), words=words)


@pytest.mark.parametrize("engine", ["", "(*NO_JIT)"])
def test_a_pattern_may_go_back_over_a_long_run(engine, tmp_path):
    """As Llama 3's does over spaces, to find a line break."""
    text = (" " * 100_000 + "b") * 4
    description = tokenizer(patterns=[engine + r"\s*[\r\n]+|\s+(?!\S)|\s+"])
    description["model"]["vocab"]["Ġ"] = 2
    arguments = tokenize_arguments(tmp_path, description, text)
    assert weft(*arguments, "--text", **memory_cap(WEFT, 256)).stdout == text


def test_an_added_token_may_be_long(tmp_path):
    arguments = tokenize_arguments(tmp_path, tokenizer(["ab" * 5000]), "ab" * 5001)
    assert weft(*arguments, **memory_cap(WEFT, 256)).stdout.startswith("3 tokens")


def test_many_added_tokens_do_not_slow_encoding(tmp_path):
    added = [f"a{number}" for number in range(50_000)]
    arguments = tokenize_arguments(tmp_path, tokenizer(added), "ab" * 500_000 + "a49999")
    assert weft(*arguments, **memory_cap(WEFT, 256)).stdout.startswith("1000001 tokens")


@pytest.mark.parametrize(
    ("name", "mib"), [("config.json", 16), ("weft-run.json", 16), ("tokenizer.json", 256)]
)
def test_the_size_of_a_file_of_settings(name, mib, text, halfway):
    (halfway / name).touch()
    os.truncate(halfway / name, mib * MIB + 1)
    arguments = ["generate"] if name == "config.json" else ["train", text, "--resume", "--out"]
    assert_refused(*arguments, halfway, words=f"{name} is larger than the limit of {mib * MIB}")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"layers": 1025}, "layers must be from 1 to 1024"),
        ({"vocabulary": 2**24 + 1}, "vocabulary must be from 1 to 16777216"),
        ({"context": 2**24 + 1}, "context must be from 1 to 16777216"),
        ({"width": 2**20 + 2}, "width must be from 1 to 1048576"),
        ({"mlp_width": 2**20 + 1}, "mlp_width must be from 0 to 1048576"),
        ({"heads": 1025, "head_width": 1024}, "pass the limit of 1048576 together"),
    ],
)
def test_a_size_of_the_decoder(change, words, halfway):
    path = halfway / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert_refused("generate", halfway, words=words)


def test_a_config_alone_takes_no_memory(original, tmp_path):
    weft("export", original, "--out", tmp_path / "model")
    path = tmp_path / "model/config.json"
    config = json.loads(path.read_text()) | {"vocab_size": 2**24}
    path.write_text(json.dumps(config), "utf-8-sig")
    assert_refused("generate", path.parent, words="the config makes it [16777216, 16]")


def test_weights_past_the_budget_are_refused_with_their_whole_size(text, tmp_path):
    run, folder, gguf = (tmp_path / name for name in ("run", "folder", "model.gguf"))
    sizes = "--preset=tiny", "--width=256", "--layers=2", "--batch=1", "--steps=1"
    train(text, run, *sizes, "--tokenizer=bpe", "--vocab=270")
    weft("export", run, "--out", folder)
    weft("export", run, "--out", gguf, "--quantize=q8_0")
    weights = folder / "model.safetensors"
    for model, file in (run, weights), (folder, weights), (gguf, gguf):
        refusal = weft("generate", model, "--memory=1", status=1)
        assert_one_line(refusal, "budget is 1.0 MiB and 0.0 MiB are in use")
        assert needed_mib(refusal) == pytest.approx(file.stat().st_size / 2**20, abs=0.1)


DATA = {
    "cells.csv": ("text,more\n" + "," * 2**20 + "x", "line 2: the row passes the limit of 1048576"),
    "header.csv": ("text" + ",x" * 1_100_000, "line 1: the row passes the limit of 1048576"),
    "values.jsonl": (
        '{"text": "a", "n": [' + "0," * 17_000_000 + "0]}",
        "limit of 16777216 values",
    ),
    "deep.jsonl": (
        '"a"\n' + "[" * 100_000,
        "line 2: the JSON is nested deeper than the limit of 2048",
    ),
}


@pytest.mark.parametrize("name", DATA)
def test_data(name, tmp_path):
    contents, words = DATA[name]
    (tmp_path / name).write_text(contents)
    assert_refused("tokenize", tmp_path / name, words=words)


def test_the_depth_of_settings(text, tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_text('{"a":' * 2049)
    assert_refused("tokenize", text, "--tokenizer", path, words="deeper than the limit of 2048")
