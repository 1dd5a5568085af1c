"""However a run stops, it goes on to the very files of a run that never did."""

import gzip
import random
import shutil
import signal
import time

import pytest
from support import (
    ROOT,
    SMALL,
    assert_one_line,
    contents,
    logged_lines,
    read_log,
    start_training,
    train,
    wait_for,
    weft,
)

STEPS = 120
FLAGS = [*SMALL, f"--steps={STEPS}", "--dropout=0.1", "--seed=3", "--log-every=1"]
FLAGS += ["--val-every=10", "--save-every=3"]


@pytest.fixture(scope="module")
def unbroken(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(text, folder, *FLAGS)
    assert [line["step"] for line in read_log(folder)] == list(range(1, STEPS + 1))
    return contents(folder)


def test_sigkill_at_any_moment_loses_nothing(text, unbroken, tmp_path):
    folder = tmp_path / "run"
    chance = random.Random(0)

    def writing(name):
        return lambda: (folder / f"{name}.weft.tmp").exists() or logged_lines(folder) > 10

    def logged(count):
        return lambda: logged_lines(folder) >= count

    moments = [lambda: True, folder.exists, writing("model.safetensors")]
    moments += [writing("best.safetensors"), *map(logged, [15, 20, 31, 42, 50, 64])]
    kills = 0
    for moment in moments:
        with start_training(text, folder, *FLAGS, "--resume") as process:
            wait_for(moment, process)
            time.sleep(chance.choice([0, 0, 0.001, 0.003]))
            process.kill()
            assert process.wait() in (-signal.SIGKILL, 0), process.stderr.read()
            kills += process.returncode != 0
    assert kills >= len(moments) // 2
    train(text, folder, *FLAGS, "--resume")
    assert read_log(folder)[-1]["step"] == STEPS
    assert contents(folder) == unbroken


def test_what_a_kill_leaves_half_written_is_dropped(text, unbroken, tmp_path):
    train(text, tmp_path, *FLAGS, "--until=31")
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"step": 32, "loss": 9}\n{"step": 3')
    (tmp_path / "model.safetensors.weft.tmp").write_bytes(b"half")
    train(text, tmp_path, "--resume")
    assert contents(tmp_path) == unbroken


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(text, tmp_path, stop):
    endless = [*SMALL, "--steps=1000000000", "--save-every=0", "--val-every=0", "--log-every=1"]
    with start_training(text, tmp_path, *endless) as process:
        try:
            assert wait_for(lambda: logged_lines(tmp_path) >= 3, process)
            process.send_signal(stop)
            output, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 128 + stop
    step = read_log(tmp_path)[-1]["step"]
    assert f"Saved step {step} " in output
    assert f"after step {step}." in train(text, tmp_path, "--resume", "--until=0").stderr


def test_two_runs_cannot_share_a_folder(text, tmp_path):
    with start_training(text, tmp_path, *SMALL, "--steps=1000000000") as process:
        try:
            assert wait_for(lambda: logged_lines(tmp_path) >= 1, process)
            second = train(text, tmp_path, *SMALL, "--overwrite", status=1)
        finally:
            process.kill()
    assert_one_line(second, "another process is training")


def test_a_finished_run_can_be_made_longer(text, halfway):
    train(text, halfway, "--resume")
    finished = contents(halfway)
    train(text, halfway, "--resume")
    assert contents(halfway) == finished
    train(text, halfway, "--resume", "--steps=23")
    last = read_log(halfway)[-1]
    assert last["step"] == 23 and "val_loss" in last


@pytest.mark.parametrize(
    "flag, words",
    [
        ("--seed=9", "has seed 0, not 9"),
        ("--heads=4", "has heads 2, not 4"),
        ("--preset=char", 'has preset "tiny", not "char"'),
        ("--steps=4", "at step 10, past the 4"),
    ],
)
def test_other_settings_are_refused(text, halfway, flag, words):
    before = contents(halfway)
    assert_one_line(train(text, halfway, "--resume", flag, status=1), words)
    assert contents(halfway) == before


@pytest.mark.parametrize("addition", ["warp", "Z"])
def test_another_text_is_refused(text, halfway, tmp_path, addition):
    other = tmp_path / "other.txt"
    other.write_bytes(text.read_bytes() + addition.encode())
    assert_one_line(train(other, halfway, "--resume", status=1), "another text")


@pytest.mark.parametrize("name, last_val_loss", [("format-1", 2.692126)])
def test_runs_stored_by_earlier_releases_go_on(name, last_val_loss, tmp_path):
    folder = shutil.copytree(ROOT / "tests/command/stored_runs" / name, tmp_path / name)
    assert "Weights: step 10," in weft("generate", folder, "--tokens=1").stderr
    train(folder / "text.txt", folder, "--resume")
    assert read_log(folder)[-1]["val_loss"] == pytest.approx(last_val_loss, abs=1e-4)


def test_a_run_of_format_1_reads_its_folder_as_it_did(tmp_path):
    folder = shutil.copytree(ROOT / "tests/command/stored_runs/format-1", tmp_path / "run")
    data = tmp_path / "data"
    data.mkdir()
    shutil.move(folder / "text.txt", data / "text.html")
    (data / "more.txt.gz").write_bytes(gzip.compress(b"the end"))
    train(data, folder, "--resume", "--until=11")
    train(data, folder, "--resume")
    assert read_log(folder)[-1]["val_loss"] == pytest.approx(2.692126, abs=1e-4)


def test_a_run_in_mixed_precision_follows_f32_and_resumes_in_it(text, tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_DEVICE", "wgsl")  # since the CPU backend keeps f32
    whole, halved = tmp_path / "whole", tmp_path / "halved"
    train(text, whole, *FLAGS, "--precision=mixed")
    train(text, halved, *FLAGS, "--precision=mixed", "--until=50")
    train(text, halved, "--resume")
    assert contents(halved) == contents(whole)
    assert b"optimizer.loss_scale" in contents(whole)["model.safetensors"]
    train(text, tmp_path / "f32", *FLAGS)
    losses = [[line["loss"] for line in read_log(run)] for run in (whole, tmp_path / "f32")]
    assert losses[0] != losses[1]
    assert losses[0] == pytest.approx(losses[1], rel=2e-3)
