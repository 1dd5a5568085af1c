"""A run outlives its terminal and its pipes, and a flag's two names are one flag."""

import signal
import subprocess

import pytest
from support import SMALL, TIMEOUT, WEFT, contents, logged_lines, make_text, train, wait_for

ENDLESS = [*SMALL, "--steps=1000000", "--save-every=0", "--log-every=1", "--val-every=1"]


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(make_text(30))
    return tmp_path / "text.txt"


@pytest.fixture
def start(text, tmp_path):
    """Gives a process that has logged a step."""
    started = []

    def run(*launcher):
        words = [*launcher, WEFT, "train", text, "--out", tmp_path / "run", *ENDLESS]
        started.append(subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE))
        assert wait_for(lambda: logged_lines(tmp_path / "run") > 0, started[0])
        return started[0]

    yield run
    started[0].kill()


def test_a_closed_pipe_saves_the_run(start, tmp_path):
    process = start()
    process.stderr.close()
    assert process.wait(TIMEOUT) == 128 + signal.SIGPIPE
    assert (tmp_path / "run/model.safetensors").exists()


def test_a_closed_terminal_saves_the_run(start, tmp_path):
    process = start("env", "--default-signal=HUP")
    process.send_signal(signal.SIGHUP)
    process.communicate(timeout=TIMEOUT)
    assert process.returncode == 128 + signal.SIGHUP
    assert (tmp_path / "run/model.safetensors").exists()


def test_under_nohup_it_goes_on(start):
    process = start("nohup")
    process.send_signal(signal.SIGHUP)
    process.terminate()
    process.communicate(timeout=TIMEOUT)
    assert process.returncode == 128 + signal.SIGTERM


def test_long_and_short_names_give_the_same_run(text, tmp_path):
    short = "--lr=0.02 --warmup=3 --clip=2 --val-fraction=0.2 --val-every=7 --kv-heads=1 --untied"
    long = """--learning-rate=0.02 --warmup-steps=3 --clip-norm=2 --validation-fraction=0.2
        --validate-every=7 --key-value-heads=1 --untied-head"""
    for name, flags in {"short": short, "long": long, "plain": ""}.items():
        train(text, tmp_path / name, *SMALL, "--until=0", *flags.split())
    assert contents(tmp_path / "short") == contents(tmp_path / "long")
    assert contents(tmp_path / "short") != contents(tmp_path / "plain")
