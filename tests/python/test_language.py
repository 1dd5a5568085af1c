"""Runs and language models, beside the command."""

import datetime
import json
import warnings

import numpy as np
import pytest
import support
import weft
from encoder_support import make_encoder, token_vectors
from support import SMALL, make_chats

TINY = {
    "preset": "tiny",
    "batch": 4,
    "config": {"layers": 1, "heads": 2, "width": 16, "context": 8},
}


def checkpoint(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({"lora": 4}, ["--lora=4"]),
        ({"lora": {"rank": 2, "targets": "up"}, "quantize": "q8_0", "epochs": 0.5},
         ["--lora=2", "--lora-targets=up", "--quantize=q8_0", "--epochs=0.5"]),
        ({"steps": 3, "batch": 2, "milestones": "2", "replies_only": False, "sequence": 16},
         ["--steps=3", "--batch=2", "--milestones=2", "--no-chat", "--context=16"]),
    ],
)  # fmt: skip
def test_tuning_gives_the_commands_checkpoint(files, llama, tmp_path, settings, flags):
    support.train(files / "chats.jsonl", tmp_path / "command", "--from", llama, *flags)
    weft.Run(files / "chats.jsonl", tmp_path / "python", base=llama, **settings).train()
    assert checkpoint(tmp_path / "python") == checkpoint(tmp_path / "command")


def test_each_resumes_the_others_run(files, tmp_path):
    text, whole, parts = files / "text.txt", tmp_path / "whole", tmp_path / "parts"
    support.train(text, whole, *SMALL, "--steps=30")
    with weft.Run(text, parts, steps=30, **TINY) as run:
        for report in run:
            if report.step >= 10:
                break
    assert "Resuming after step 10" in support.train(text, parts, "--resume", "--until=20").stderr
    run = weft.Run(text, parts, resume=True)
    assert run.step == 20 and [report.step for report in run][-1] == 30
    assert checkpoint(parts) == checkpoint(whole)


def test_a_resumed_run_refuses_other_settings(files, llama, tmp_path):
    text, new, tuned = files / "text.txt", tmp_path / "new", tmp_path / "tuned"
    weft.Run(text, new, steps=1, **TINY).close()
    with pytest.raises(ValueError, match="preset"):
        weft.Run(text, new, preset="char-mini", resume=True)
    settings = {"base": llama, "lora": 2, "resume": True}
    weft.Run(text, tuned, quantize="q8_0", **settings).close()
    with pytest.raises(ValueError, match="'q8_0', not 'q4_0'"):
        weft.Run(text, tuned, quantize="q4_0", **settings)
    assert weft.Run(text, tuned, quantize="Q8_0", **settings).step == 0


def test_reports_bring_the_samples_that_are_logged(files, tmp_path):
    run = weft.Run(files / "text.txt", tmp_path, steps=7, sample_every=3, sample_prompt="w", **TINY)
    samples = {report.step: report.sample for report in run if report.sample}
    log = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert samples == {line["step"]: line["sample"] for line in log if "sample" in line}
    assert {3, 6} <= set(samples)


def test_records_are_read_as_their_file_is(files, llama, tmp_path):
    unused = {"score": np.nan, "day": datetime.date(2020, 1, 1), "image": b"", "id": np.int64(1)}
    records = ({"messages": np.array(chat), **unused} for chat in make_chats(40))  # as in pandas
    weft.Run(records, tmp_path / "records", base=llama, lora=2, steps=2).train()
    weft.Run([files / "chats.jsonl"], tmp_path / "file", base=llama, lora=2, steps=2).train()
    assert checkpoint(tmp_path / "records") == checkpoint(tmp_path / "file")


def test_no_part_of_a_message_is_dropped(llama, tmp_path):
    with pytest.raises(TypeError, match="bytes"):
        weft.Run([{"messages": [{"role": "user", "content": b"a"}]}], tmp_path, base=llama)


def test_nothing_is_replaced_unasked(files, llama, tmp_path):
    text, out, gguf = files / "chats.jsonl", tmp_path / "run", tmp_path / "a.gguf"
    first = weft.Run(text, out, base=llama, steps=1)
    first.train().export_gguf(gguf)
    before = checkpoint(out), gguf.read_bytes()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        weft.Run(text, out, base=llama)
    with pytest.raises(FileExistsError, match="holds the base"):
        weft.Run(text, out, base=out, overwrite=True)
    with pytest.raises(FileExistsError):
        first.model.export_gguf(gguf, quantize="q8_0")
    with weft.Run(text, out, base=llama, overwrite=True) as untrained:
        untrained.save()  # as Ctrl-C does
    assert (checkpoint(out), gguf.read_bytes()) == before
    second = weft.Run(text, out, base=llama, steps=2, overwrite=True)
    second.train().export_gguf(gguf, overwrite=True)
    assert checkpoint(out) != before[0] and gguf.read_bytes() != before[1]


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"lora": 8}, ValueError, "LoRA adapts trained weights"),
        ({"lora": True}, ValueError, "rank, such as 8"),
        ({"quantize": "q8_0", "resume": True}, ValueError, "no run to resume"),
        ({"preset": "huge"}, ValueError, "huge"),
        ({"learning_rte": 1}, TypeError, "did you mean 'learning_rate'"),
        ({"steps": 2.5}, TypeError, "steps"),
        ({"only": "x" * 256}, ValueError, "at most 255"),
        ({"steps": 1, "epochs": 1}, ValueError, "one of steps and epochs"),
        ({"base": "/no/such/model"}, weft.WeftError, "/no/such/model"),
    ],
)
def test_wrong_settings_leave_no_folder(files, tmp_path, settings, kind, words):
    with pytest.raises(kind, match=words):
        weft.Run(files / "text.txt", tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.fixture(scope="module")
def model(llama):
    return weft.LanguageModel(llama)


def test_generating_and_scoring_are_the_commands(model, llama, files):
    for settings in {"temperature": 0}, {"seed": 5, "top_k": 20}, {"beams": 2}:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        printed = support.weft("generate", llama, "-p", "warp", "--tokens=12", "--json", *flags)
        wanted = [json.loads(line) for line in printed.stdout.split("\n")[:-1]]
        tokens = list(model.generate_stream("warp", tokens=12, **settings))
        assert [(t.id, t.text) for t in tokens] == [(t["id"], t["text"]) for t in wanted]
    assert len({model.generate(tokens=30, ignore_end=True) for _ in range(2)}) == 2
    printed = support.weft("eval", llama, files / "text.txt", "--json").stdout
    assert model.evaluate(files / "text.txt").loss == pytest.approx(json.loads(printed)["loss"])
    assert model.decode(model.encode("wärp <|im_end|>")) == "wärp <|im_end|>"


def test_a_chat_is_the_commands_and_sees_new_weights(files, llama, tmp_path):
    run = weft.Run(files / "chats.jsonl", tmp_path, base=llama, steps=40, learning_rate=0.02)
    question = "warp " * 20
    before = list(run.model.chat_stream(question, tokens=8, temperature=0))
    after = list(run.train().chat_stream(question, tokens=8, temperature=0))
    latest = weft.LanguageModel(tmp_path, weights="latest")
    assert before != after == list(latest.chat_stream(question, tokens=8, temperature=0))
    flags = "--tokens=8", "--temperature=0", "--weights=latest"
    printed = support.weft("chat", tmp_path, *flags, input=question.encode()).stdout
    assert printed == "".join(map(str, after)) + "\n"


def test_a_long_chat_warns_at_the_caller_and_a_long_message_is_refused(model):
    turn = [{"role": role, "content": "weft " * 8} for role in ("user", "assistant")]
    with pytest.warns(UserWarning, match="oldest messages") as caught:
        model.chat(turn * 4 + turn[:1], tokens=2)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="context holds 256"):
        model.chat("weft " * 60)
    with warnings.catch_warnings(action="error"):
        assert json.loads(model.chat(turn[:1], schema={"enum": ["a", 2]})) in ("a", 2)


@pytest.mark.parametrize("settings", [{"temperature": -1}, {"tokens": 0}, {"stops": [""]}])
def test_wrong_sampling_is_refused(model, settings):
    with pytest.raises(ValueError, match="temperature|tokens|stop"):
        model.generate(**settings)


@pytest.mark.parametrize("messages", [{"role": "user", "content": "a"}, ["a"], [{"role": "user"}]])
def test_what_is_no_list_of_messages_is_refused(model, messages):
    with pytest.raises(TypeError, match="or a list of"):
        model.chat(messages)


def test_embeddings_are_those_of_transformers(tmp_path):
    texts = ["warp and weft", "loom"]
    encoder = weft.Encoder(make_encoder(tmp_path, "bert"))
    wanted = [vectors.mean(0) for vectors in token_vectors(tmp_path, texts, 64)]
    np.testing.assert_allclose(encoder.embed(texts), np.stack(wanted), atol=1e-5)
    assert encoder.embed("loom").shape == wanted[1].shape and len(encoder.embed([])) == 0


def test_progress_is_drawn_when_asked_and_not_into_a_pipe(files, tmp_path, capsys):
    weft.Run(files / "text.txt", tmp_path / "quiet", steps=5, **TINY).train()
    assert capsys.readouterr() == ("", "")
    weft.Run(files / "text.txt", tmp_path / "shown", steps=5, progress=True, **TINY).train()
    drawn = capsys.readouterr().err
    assert "5/5" in drawn and "val_loss=" in drawn
