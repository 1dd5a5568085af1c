"""What a run tells and keeps: its log, chart, samples, notes and memory."""

import json
import math
import os
import re
import time
from xml.etree import ElementTree

import pytest
from support import SMALL, assert_one_line, contents, make_text, read_log, train, weft

SVG = "{http://www.w3.org/2000/svg}"


def test_the_log_and_the_chart_have_each_measure(original):
    log = read_log(original)
    for line in log:
        assert line["perplexity"] == pytest.approx(math.exp(line["loss"]))
        assert line["tokens_per_second"] > 0
    assert log[-1]["val_perplexity"] == pytest.approx(math.exp(log[-1]["val_loss"]))
    assert 0 <= log[-1]["accuracy"] <= 1 and 0 < log[-1]["val_accuracy"] < 1
    curves = ElementTree.parse(original / "loss.svg").findall(f"{SVG}polyline")
    for curve, key in zip(curves, ["loss", "val_loss"], strict=True):
        heights = [-int(point.split(",")[1]) for point in curve.get("points").split()]
        losses = [line[key] for line in log if key in line]
        assert [h for _, h in sorted(zip(losses, heights, strict=True))] == sorted(heights)


def test_eval_scores_the_held_out_text_as_validation_does(text, original, tmp_path):
    whole = text.read_bytes().decode()
    held = whole[int(len(whole) * 0.9) :]
    (tmp_path / "held.txt").write_bytes(held.encode())
    flags = [tmp_path / "held.txt", "--weights=latest", "--batch=4"]
    score, last = (
        json.loads(weft("eval", original, *flags, "--json").stdout),
        read_log(original)[-1],
    )
    assert score == {"tokens": len(held) - 1} | {
        key: last[f"val_{key}"] for key in ["loss", "perplexity", "accuracy"]
    }
    assert f"Perplexity {score['perplexity']:.3f}" in weft("eval", original, *flags).stdout
    assert_one_line(weft("eval", original, text, "--context=9", status=1), "context of 8")


def test_validation_reads_an_even_sample_of_a_long_text(text, original, tmp_path):
    """With a context of 8, a sample of 16 tokens is the first row and the middle one."""
    whole = text.read_bytes().decode()
    held = whole[int(len(whole) * 0.9) :]
    train(text, tmp_path, *SMALL, "--steps=2", "--val-tokens=16")
    losses = []
    for start in [0, math.ceil((len(held) - 1) / 8) // 2 * 8]:
        (tmp_path / "row.txt").write_bytes(held[start : start + 9].encode())
        losses.append(
            json.loads(weft("eval", tmp_path, tmp_path / "row.txt", "--json").stdout)["loss"]
        )
    assert read_log(tmp_path)[-1]["val_loss"] == pytest.approx(sum(losses) / 2, abs=1e-5)
    assert re.search(rb"validation_tokens\W+262144", (original / "model.safetensors").read_bytes())


def test_a_step_may_have_as_many_passes_as_the_limit(text):
    assert "Memory" in weft("train", text, *SMALL, "--accumulate=32768", "--estimate").stdout
    assert_one_line(weft("train", text, "--accumulate=32769", "--estimate", status=2), "32768")


def test_a_run_remembers_how_it_reads_and_samples(tmp_path):
    table = tmp_path / "rows.dat"
    rows = [line.replace('"', "") for line in make_text(40).splitlines()]
    lines = "".join(f"{n}!{row}\n" for n, row in enumerate(["words", *rows]))
    table.write_bytes(lines.encode("gb18030"))
    flags = [*SMALL, "--steps=4", "--format=csv", "--separator=!", "--column=words"]
    flags += ["--sample-every=2", "--sample-prompt=warp", "--encoding=GB18030"]
    shown = train(table, tmp_path / "whole", *flags).stderr
    samples = [line["sample"] for line in read_log(tmp_path / "whole") if "sample" in line]
    assert len(set(samples)) == 2 and all(sample in shown for sample in samples)
    train(table, tmp_path / "halved", *flags, "--until=2")
    train(table, tmp_path / "halved", "--resume")
    assert contents(tmp_path / "halved") == contents(tmp_path / "whole")
    refused = train(table, tmp_path / "other", *flags, "--sample-prompt=Z", status=1)
    assert_one_line(refused, "prompt of samples")


def test_accumulation_follows_the_whole_batch(text, halfway, tmp_path):
    flags = [*SMALL, "--steps=20", "--val-every=5"]
    train(text, tmp_path / "parts", *flags, "--batch=2", "--accumulate=2", "--until=15")
    train(text, tmp_path / "parts", "--resume", "--batch=4", "--accumulate=1")
    train(text, halfway, "--resume")
    for found, expected in zip(read_log(tmp_path / "parts"), read_log(halfway), strict=True):
        for key in ["loss", "gradient_norm"]:
            assert found[key] == pytest.approx(expected[key], abs=1e-5)
    assert_one_line(train(text, halfway, "--resume", "--batch=2", status=1), "has batch 4")


def test_resuming_a_finished_run_advises_more_steps(text, halfway):
    advice = "raise --steps above 20"
    assert advice not in train(text, halfway, "--resume").stdout
    assert advice in train(text, halfway, "--resume").stdout
    assert "Saved step 21 of 21" in train(text, halfway, "--resume", "--steps=21").stdout


def test_the_estimate_is_what_the_run_takes(text, tmp_path):
    flags = ["--preset=tiny", "--layers=1", "--width=16", "--heads=2", "--batch=4"]
    assert weft("train", text, *flags, "--estimate").stdout in (
        train(text, tmp_path, *flags, "--until=0").stderr
    )
    huge = weft("train", text, "--preset=char", "--estimate", "--memory=1").stdout
    assert float(re.match(r"Memory: ([\d.]+) MiB", huge)[1]) > 1000


@pytest.mark.parametrize(
    "flags, status, words",
    [
        (["--lora=4"], 2, "--from"),
        (["--from=a/b"], 2, "its own shape"),
        (["--only=blocks.7"], 1, '"blocks.7" names no parameter'),
        (["--only", "x" * 300], 2, "at most 255 bytes"),
        (["--chat"], 1, "no tokens for conversations"),
        (["--chat", "--tokenizer=bpe"], 1, "no conversation with a reply"),
    ],
)
def test_tuning_that_cannot_work_leaves_no_folder(text, tmp_path, flags, status, words):
    assert_one_line(train(text, tmp_path / "run", *SMALL, *flags, status=status), words)
    assert not (tmp_path / "run").exists()


def test_the_cache_drops_what_has_long_been_unused(text, tmp_path):
    cache = tmp_path / "weft-tokens"

    def leave_idle(path, days, size=None):
        if size is not None:
            with path.open("wb") as file:
                file.truncate(size)
        os.utime(path, (time.time() - days * 86400,) * 2)
        return path

    weft("tokenize", text, "--cache", tmp_path)
    kept = [leave_idle(path, 40) for path in cache.iterdir()]
    weft("tokenize", text, "--cache", tmp_path)
    kept += [leave_idle(cache / f"{1:016x}.tokens", 20, 8), leave_idle(cache / "mine.json", 90, 8)]
    old = leave_idle(cache / f"{2:016x}.tokens", 40, 8)
    large = leave_idle(cache / f"{3:016x}.tokens", 2, 11 << 30)  # sparse
    weft("tokenize", __file__, "--cache", tmp_path)
    assert all(path.exists() for path in kept)
    assert not old.exists() and not large.exists()
