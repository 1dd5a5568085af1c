"""Runs of LoRA and their bases, and what a run chooses by itself."""

import json
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import (
    ROOT,
    assert_one_line,
    contents,
    make_chats,
    read_log,
    save_chats,
    train,
    weft,
)

STORED = ROOT / "tests/command/stored_runs/format-2"
QLORA = ["--quantize=q4_0", "--lora=2", "--lr=1e-2", "--log-every=1"]


@pytest.fixture
def base(tmp_path):
    return shutil.copytree(STORED / "base", tmp_path / "base")


@pytest.fixture
def chats(tmp_path):
    return save_chats(tmp_path / "chats.jsonl", make_chats(20))


def loss_of(model, chats, *flags):
    return json.loads(weft("eval", model, chats, "--chat", "--json", *flags).stdout)["loss"]


def losses(folder):
    return [line["loss"] for line in read_log(folder)]


@pytest.mark.parametrize("kind", ["folder", "gguf"])
def test_a_run_holds_its_adapter_alone_and_resumes_exactly(kind, base, chats, tmp_path):
    if kind == "gguf":
        weft("export", base, "--out", base := tmp_path / "base.gguf")
    flags = ["--from", base, *QLORA, "--steps=6"]
    train(chats, tmp_path / "whole", *flags)
    train(chats, tmp_path / "halved", *flags, "--until=3")
    assert_one_line(train(chats, tmp_path / "halved", "--resume", "--lora=3", status=1), "rank")
    train(chats, tmp_path / "halved", *flags, "--resume")
    assert contents(tmp_path / "halved") == contents(tmp_path / "whole")
    for name in ["model.safetensors", "best.safetensors"]:
        with safe_open(tmp_path / "whole" / name, "np") as file:
            assert all(".lora_" in key for key in list(file.keys()))
            noted = json.loads(file.metadata()["weft.lm.base"])
        assert (noted["name"], noted["quantize"]) == (str(base.resolve()), "q4_0")

    tuned = loss_of(tmp_path / "whole", chats)
    assert tuned < loss_of(base, chats, "--quantize=q4_0") - 0.05
    assert tuned == loss_of(base, chats, "--quantize=q4_0", "--adapter", tmp_path / "whole/adapter")
    for out, more in [("merged.gguf", []), ("merged", ["--dtype=f32"])]:
        weft("export", tmp_path / "whole", "--out", tmp_path / out, *more)
        assert loss_of(tmp_path / out, chats) == pytest.approx(tuned, abs=1e-3)


def test_a_base_that_has_moved_is_asked_for_and_a_changed_one_refused(base, chats, tmp_path):
    run = tmp_path / "run"
    train(chats, run, "--from", base, *QLORA, "--steps=4", "--until=2")
    loss = loss_of(run, chats)
    moved = base.rename(tmp_path / "moved")
    assert_one_line(weft("generate", run, status=1), str(base), "--base")
    assert_one_line(train(chats, run, "--resume", status=1), str(base), "--base")
    assert loss_of(run, chats, "--base", moved) == loss
    train(chats, run, "--resume", "--base", moved, "--until=3")
    weft("generate", run, "--tokens=1")

    weights = load_file(moved / "model.safetensors")
    weights["model.norm.weight"][0] += np.float16(0.01)
    save_file(weights, moved / "model.safetensors")
    before = contents(run)
    assert_one_line(weft("generate", run, status=1), "has other weights")
    assert_one_line(train(chats, run, "--resume", status=1), "has other weights")
    assert contents(run) == before


def test_a_stored_run_of_format_2_goes_on(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    train(STORED / "data.jsonl", run, "--resume", "--base", STORED / "base")
    assert read_log(run)[-1]["val_loss"] == pytest.approx(4.623192, abs=1e-4)


@pytest.mark.parametrize("shape", [[], ["--llama"], ["--llama", "--window=5"]])
def test_packed_and_unpacked_conversations_give_the_same_losses(shape, chats, tmp_path):
    """Each step is a whole epoch."""
    flags = ["--preset=tiny", "--layers=1", "--heads=2", "--width=16", "--context=128", *shape]
    flags += ["--chat", "--steps=3", "--lr=3e-2", "--log-every=1"]
    packed = train(
        chats, tmp_path / "count", *flags, "--pack", "--batch=1", "--steps=1000", "--until=0"
    )
    rows = round(1000 / float(packed.stderr.split("steps, or ")[1].split()[0]))
    assert rows < 18 / 2
    train(chats, tmp_path / "packed", *flags, "--pack", f"--batch={rows}")
    train(chats, tmp_path / "apart", *flags, "--batch=18")
    for ours, theirs in zip(*(read_log(tmp_path / n) for n in ["packed", "apart"]), strict=True):
        for key in {"loss", "gradient_norm", "val_loss"} & theirs.keys():
            assert ours[key] == pytest.approx(theirs[key], abs=1e-5)


def test_the_context_and_the_length_follow_the_data(base, tmp_path):
    reply = {"role": "assistant", "content": "a\\b " * 100}
    chats = save_chats(tmp_path / "long.jsonl", [[chat[0], reply] for chat in make_chats(40)])
    flags = ["--from", base, "--until=0", "--val-fraction=0"]
    said = train(chats, tmp_path / "usual", *flags).stderr
    assert int(said.split("up to ")[1].split()[0]) > 256
    assert "packed" in said and "50 steps" in said and "on replies alone" in said
    said = train(chats, tmp_path / "twice", *flags, "--epochs=2", "--batch=8").stderr
    assert "10 steps, or 2 epochs" in said
    assert "replies" not in train(chats, tmp_path / "plain", *flags, "--no-chat").stderr


def test_a_step_is_cut_to_fit_and_keeps_its_tokens(base, text, tmp_path):
    flags = ["--from", base, "--lora=2", "--steps=2", "--log-every=1", "--val-fraction=0"]
    whole = train(text, tmp_path / "whole", *flags).stderr
    half = int(float(whole.split("Memory: ")[1].split()[0]) / 2)
    cut = train(text, tmp_path / "cut", *flags, f"--memory={half}").stderr
    assert "passes" not in whole
    assert "8 sequences of 256 tokens, in " in cut
    assert losses(tmp_path / "cut") == pytest.approx(losses(tmp_path / "whole"), abs=1e-5)


def test_what_cannot_fit_is_refused_before_its_weights_are_read(base, text, tmp_path):
    config = json.loads((base / "config.json").read_text())
    large = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 2}
    (base / "config.json").write_text(json.dumps(config | large))
    (base / "model.safetensors").unlink()
    refusal = train(text, tmp_path / "run", "--from", base, "--memory=250", status=1)
    assert_one_line(refusal, "would fit in", "LoRA", "quantized to q")


def test_short_conversations_fit_where_the_usual_context_would_not(base, chats, tmp_path):
    flags = [chats, tmp_path / "run", "--from", base, "--lora=2", "--until=0"]
    refusal = train(*flags, "--context=256", "--memory=1", status=1).stderr
    room = f"--memory={int(float(refusal.split('needs ')[1].split()[0]))}"
    assert_one_line(train(*flags, "--context=256", room, status=1), "256 tokens")
    assert "up to 64 tokens" in train(*flags, room).stderr


def test_moments_of_8_bits_follow_those_of_32_and_resume_exactly(text, tmp_path):
    flags = ["--preset=tiny", "--layers=1", "--batch=8", "--steps=40", "--val-fraction=0"]
    train(text, tmp_path / "wide", *flags)
    train(text, tmp_path / "whole", *flags, "--quantize-moments")
    train(text, tmp_path / "halved", *flags, "--quantize-moments", "--until=20")
    train(text, tmp_path / "halved", "--resume")
    assert contents(tmp_path / "halved") == contents(tmp_path / "whole")
    assert losses(tmp_path / "whole") == pytest.approx(losses(tmp_path / "wide"), abs=0.01)
    wide, narrow = ((tmp_path / n / "model.safetensors").stat().st_size for n in ["wide", "whole"])
    assert narrow < 0.6 * wide


@pytest.mark.parametrize(
    "record, words",
    [
        ({"prompt": "a", "chosen": "b"}, '"rejected" answer'),
        ({"chosen": "b", "rejected": "c"}, 'no "prompt"'),
        ({"prompt": "a", "chosen": "b", "rejected": "a\\b " * 400}, "longer than the context"),
    ],
)
def test_a_faulty_pair_is_named(record, words, base, tmp_path):
    (tmp_path / "pairs.jsonl").write_text(json.dumps(record))
    flags = ["--from", base, "--lora=2", "--dpo"]
    assert_one_line(train(tmp_path / "pairs.jsonl", tmp_path / "run", *flags, status=1), words)
