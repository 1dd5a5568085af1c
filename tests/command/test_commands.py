import json
import math
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import ROOT, SMALL, WEFT, contents, make_text, read_log, train, weft


def test_devices_lists_the_same_adapters_in_both_forms():
    adapters = json.loads(weft("devices", "--json").stdout)
    plain = weft("devices").stdout
    assert adapters[0]["unusable"] is None
    assert adapters[0]["limits"]["max_storage_buffers"] >= 8
    assert all(adapter["name"] in plain for adapter in adapters)


def test_a_model_learns_a_sentence_and_says_it_again(tmp_path):
    sentence = "布 is woven 🧵\n"
    (tmp_path / "text.txt").write_bytes(sentence.encode() * 50)
    train(tmp_path / "text.txt", tmp_path / "run", *SMALL, "--steps=200", "--lr=0.01")
    log = read_log(tmp_path / "run")
    assert log[0]["loss"] == pytest.approx(math.log(len(set(sentence))), abs=0.2)
    assert log[-1]["step"] == 200 and log[-1]["val_loss"] < 0.2
    flags = [f"--tokens={2 * len(sentence)}", "--top-k=1"]
    assert weft("generate", tmp_path / "run", *flags).stdout == 2 * sentence + "\n"


def test_a_seed_decides_the_text(original):
    first, again, other = (
        weft("generate", original, "--prompt=warp", "--tokens=40", f"--seed={seed}").stdout
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.startswith("warp") and len(first) == len("warp") + 40 + len("\n")


def test_an_overfitted_run_generates_from_its_best_weights(tmp_path):
    (tmp_path / "text.txt").write_text("ab" * 450 + "a" * 100)
    run = tmp_path / "run"
    train(tmp_path / "text.txt", run, *SMALL, "--steps=60", "--val-every=5", "--lr=0.01")
    best = min((line["val_loss"], line["step"]) for line in read_log(run) if "val_loss" in line)[1]
    assert best < 60
    assert f"Weights: step {best}," in weft("generate", run, "-n1").stderr
    assert "Weights: step 60," in weft("generate", run, "-n1", "--weights=latest").stderr


def test_with_no_preset_one_is_chosen_and_named(text, tmp_path):
    assert "chosen to finish in minutes" in train(text, tmp_path, "--until=0").stderr


def test_files_as_people_save_them_give_the_same_run(original, tmp_path):
    first, second, third = make_text().split("\n", 2)
    parts = [first, "\ufeff" + second + "\r", "\ufeff" + third.replace("\n", "\r\n")]
    paths = [tmp_path / f"part {index}.txt" for index in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        path.write_bytes(part.encode())
    flags = [*SMALL, "--steps=20", "--until=10", "--val-every=5"]
    weft("train", *paths, "--out", tmp_path / "run", *flags)
    assert contents(tmp_path / "run") == contents(original)


def test_profiling_and_dumping_change_no_result(text, halfway, tmp_path):
    plain = shutil.copytree(halfway, tmp_path / "plain")
    train(text, plain, "--resume")
    environment = {**os.environ, "WEFT_BASELINE": "1"}
    refused = train(text, halfway, "--resume", "--profile", status=1, env=environment)
    assert "needs timestamps" in refused.stderr
    done = train(text, halfway, "--resume", "--profile", "--dump-wgsl", tmp_path / "wgsl")
    assert "matmul" in done.stderr and "all kernels" in done.stderr
    kernels = {path: path.read_bytes() for path in (tmp_path / "wgsl").glob("*.wgsl")}
    assert kernels and all(b"@compute" in source for source in kernels.values())
    assert contents(halfway) == contents(plain)


def test_bench_reports_each_workload():
    names = ["sgemm", "add", "train-tiny"]
    output = weft("bench", *names, "--size=257", "--seconds=0.05", "--json").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert [row["name"] for row in rows] == names
    assert rows[0]["rate"] == pytest.approx(2 * 257**3 / rows[0]["ms"] / 1e9, rel=1e-4)
    assert rows[1]["peak_mib"] >= 3 * 4 * 257**2 / 2**20
    assert set(names) < set(weft("bench", "--list").stdout.split())


def test_bench_times_a_language_model(tmp_path):
    (tmp_path / "text.txt").write_text(make_text())
    train(tmp_path / "text.txt", tmp_path / "run", *SMALL, "--context=260", "--steps=1")
    tokens = {"prompt-150": 150, "decode-70": 128, "parallel-3": 3 * 128}
    bench = ["bench", "--model", tmp_path / "run", "--seconds=0.01"]
    rows = [json.loads(line) for line in weft(*bench, *tokens, "--json").stdout.splitlines()]
    work = {row["name"]: row["rate"] * row["ms"] / 1e3 for row in rows}
    assert work == pytest.approx(tokens, rel=1e-4)
    assert "context of 260" in weft(*bench, "decode-133", status=1).stderr
    assert "parallel-N" in weft(*bench, "sgemm", status=2).stderr


def test_the_comparison_with_pytorch_merges_runs_into_a_page(tmp_path):
    script = [sys.executable, ROOT / "bench/compare.py"]
    quick = [f"--weft={WEFT}", "--json", "--size=64", "--seconds=0.05"]
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    output = subprocess.check_output([*script, "add", "train-tiny", *quick, f"--out={first}"])
    printed = [json.loads(line) for line in output.splitlines()]
    assert [row["name"] for row in printed] == ["add", "train-tiny"]
    assert all(row["ratio"] == pytest.approx(row["torch_ms"] / row["weft_ms"]) for row in printed)
    [_, training] = rows = json.loads(first.read_text())
    assert [row["case"] for row in rows] == ["add", "train-tiny"]

    host = training["weft"][0] | {"ms": 4 * training["peer"]["ms"]}
    second.write_text(json.dumps([training | {"weft": [host]}]))
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- compare.py -->\nold\n<!-- compare.py -->\nAfter\n")
    subprocess.check_call([*script, "--merge", first, second, f"--publish={page}"])
    text = page.read_text()
    assert text.startswith("Before\n") and text.endswith("After\n") and "old" not in text
    assert text.count("`train-tiny`") == text.count("`add`") == 1 and "(**0.25**)" in text
    assert "0.25" in "".join(ElementTree.parse(tmp_path / "page.svg").getroot().itertext())
