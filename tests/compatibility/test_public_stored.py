"""Files that release 0.1 wrote, and the figures that it got from them. Never rewrite one.

tests/command/stored_runs has three more runs, which the tests beside it resume.
"""

import json
import shutil

import pytest
from support import ROOT, read_log, train, weft

STORED = ROOT / "tests/compatibility/stored"
TEXT = ROOT / "tests/command/stored_runs/format-1/text.txt"


def loss_of(*flags):
    return json.loads(weft("eval", STORED / "llama", TEXT, "--json", *flags).stdout)["loss"]


def test_the_best_weights_of_a_run():
    assert loss_of("--weights=best") == pytest.approx(1.050167, abs=1e-4)


def test_an_adapter():
    assert loss_of("--adapter", STORED / "adapter") == pytest.approx(0.992435, abs=1e-4)


def test_a_run_in_mixed_precision_with_every_setting_of_llama(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_DEVICE", "wgsl")  # since the CPU backend keeps f32
    folder = shutil.copytree(STORED / "llama", tmp_path / "run")
    train(TEXT, folder, "--resume")
    log = read_log(folder)
    assert [line["step"] for line in log] == [1, 20, 40, 60]
    # Devices round 16 bits differently. At step 40 it was 1.24.
    assert log[-1]["val_loss"] == pytest.approx(1.0714, abs=1e-2)


def test_the_origin_of_a_run(tmp_path):
    """This format came after 0.1."""
    folder = shutil.copytree(STORED / "llama", tmp_path / "run")
    shutil.copy(STORED / "origin.safetensors", folder)
    weft("export", folder, "--out", tmp_path / "out")
    assert (tmp_path / "out/LICENSE").read_text() == "Free to use.\n"
    assert b'"BF16"' in (tmp_path / "out/model.safetensors").read_bytes()
    assert weft("generate", folder, "-n9").stdout == weft("generate", folder, "-n9", "-t0").stdout


def test_the_cache_of_tokens(tmp_path):
    shutil.copytree(STORED / "weft-tokens", tmp_path / "weft-tokens")
    tokenize = "tokenize", TEXT, "--tokenizer=bpe", "--vocabulary=262", "--ids"
    cached = weft(*tokenize, "--cache", tmp_path)
    assert "found in" in cached.stderr
    assert cached.stdout == weft(*tokenize).stdout


def test_the_cache_of_tunings(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path))
    tune = "tune", "sgemm", "--size=8", "--seconds=0.01"
    weft(*tune)
    [path] = (tmp_path / "tunings").iterdir()
    # A file serves one device, so the stored one takes the name of this one.
    stored = json.loads((STORED / "tunings-1.json").read_text())
    path.write_text(json.dumps(stored | {"device": json.loads(path.read_text())["device"]}))
    weft(*tune)
    assert stored["tunings"][0] in json.loads(path.read_text())["tunings"]
