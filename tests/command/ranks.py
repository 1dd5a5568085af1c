"""Several ranks on this machine, against one process. `make test-full` and `make test-mpi` run it."""

import functools
import os
import signal
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from support import (
    ROOT,
    TIMEOUT,
    WEFT,
    logged_lines,
    make_chats,
    make_text,
    read_log,
    save_chats,
    train,
    wait_for,
)

MPIRUN = os.environ.get("MPIRUN", ROOT / ".deps/mpi/bin/mpirun")
MODEL = ["--preset=tiny", "--layers=1", "--heads=2", "--width=16", "--context=32"]
RECIPE = ["--steps=20", "--lr=1e-2", "--log-every=1", "--val-every=10"]
# MPICH's launcher and its networks stay on the loopback interface. Open MPI's ranks share memory,
# but its launcher cannot be held to that interface where the machine has another.
LOOPBACK = {"HYDRA_IFACE": "lo", "UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
MPICH = ["-hosts", "127.0.0.1", "-launcher", "fork"]
OPEN_MPI = ["--allow-run-as-root", "--map-by", ":OVERSUBSCRIBE", "--bind-to", "none"]
OPEN_MPI += ["--mca", "pml", "ob1", "--mca", "btl", "self,sm"]


@functools.cache
def launcher_flags():
    version = subprocess.run([MPIRUN, "--version"], capture_output=True, text=True, check=True)
    return OPEN_MPI if "Open MPI" in version.stdout else MPICH


def launch(*arguments):
    return subprocess.Popen(
        [MPIRUN, *launcher_flags(), *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | LOOPBACK,
    )


def ranks(count, data, folder, *flags):
    return ["-n", count, WEFT, "train", data, "--out", folder, *flags]


def finish(job, fails=False):
    try:
        output, _ = job.communicate(timeout=TIMEOUT)
    finally:
        job.terminate()
    assert (job.returncode != 0) == fails, output
    return output


def processes_under(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [found for child in children for found in processes_under(int(child))] or [pid]


def assert_follows(folder, reference):
    found, expected = read_log(folder), read_log(reference)
    assert [line.keys() for line in found] == [line.keys() for line in expected]
    pairs = list(zip(found, expected, strict=True))
    keys = ["step", "loss", "val_loss", "gradient_norm"]
    worst = max(abs(a.get(key, 0) - b.get(key, 0)) for a, b in pairs for key in keys)
    ours, theirs = (load_file(run / "model.safetensors") for run in (folder, reference))
    apart = max(abs(ours[name] - theirs[name]).max() for name in theirs)
    print(f"over {len(pairs)} steps the logs differ by {worst:.1e}, the weights by {apart:.1e}")
    assert worst < 1e-4
    assert apart < 1e-4


def test_two_ranks_follow_one_process_at_twice_the_batch(text, tmp_path):
    train(text, tmp_path / "one", *MODEL, *RECIPE, "--batch=8")
    output = finish(launch(*ranks(2, text, tmp_path / "two", *MODEL, *RECIPE, "--batch=4")))
    assert output.count("Saved step 20") == 1
    assert len(read_log(tmp_path / "two")) == 20
    assert_follows(tmp_path / "two", tmp_path / "one")


def test_ranks_tune_an_adapter_as_accumulation_does(tmp_path):
    """Replies differ in length, and each rank has dropout masks of its own."""
    data = save_chats(tmp_path / "chats.jsonl", make_chats(30))
    train(data, tmp_path / "base", *MODEL, "--batch=4", "--until=0")
    flags = [
        *RECIPE,
        "--from",
        tmp_path / "base",
        "--chat",
        "--lora=4",
        "--dropout=0.1",
        "--batch=4",
    ]
    train(data, tmp_path / "one", *flags, "--accumulate=2")
    finish(launch(*ranks(2, data, tmp_path / "two", *flags)))
    assert_follows(tmp_path / "two", tmp_path / "one")


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_job_which_resumes_on_other_ranks(text, tmp_path, victim):
    flags = [*MODEL, "--steps=1000000", "--log-every=1", "--save-every=3", "--resume"]
    folder = tmp_path / "ranks"
    job = launch(*ranks(2, text, folder, *flags, "--batch=4"))
    try:
        assert wait_for(lambda: logged_lines(folder) >= 5, job)
        workers = processes_under(job.pid)
        assert len(workers) == 2
        os.kill(workers[victim], signal.SIGKILL)
    except BaseException:
        job.terminate()
        raise
    finish(job, fails=True)
    step = logged_lines(folder)
    output = finish(launch(*ranks(3, text, folder, *flags, "--batch=4", f"--until={step + 5}")))
    assert "8 sequences of 32 tokens, on 3 ranks" in output
    assert "Resuming after step" in output
    train(text, folder, "--resume", f"--until={step + 10}")
    train(text, tmp_path / "one", *flags, "--batch=8", f"--until={step + 10}")
    assert_follows(folder, tmp_path / "one")


def test_a_signal_to_one_rank_saves_and_stops_all(text, tmp_path):
    flags = [*MODEL, "--batch=4", "--steps=1000000", "--log-every=1", "--save-every=0"]
    job = launch(*ranks(2, text, tmp_path, *flags))
    try:
        assert wait_for(lambda: logged_lines(tmp_path) >= 2, job)
        os.kill(processes_under(job.pid)[1], signal.SIGTERM)
    except BaseException:
        job.terminate()
        raise
    output = finish(job, fails=True)
    assert f"Saved step {logged_lines(tmp_path)} " in output


def test_a_rank_with_other_data_or_none_ends_the_job(text, tmp_path):
    other = tmp_path / "other.txt"
    other.write_bytes(make_text(seed=1).encode())
    for data, words in [(other, "the ranks differ"), (tmp_path / "missing.txt", "rank 1: cannot")]:
        both = [ranks(1, path, tmp_path / "run", *MODEL, "--batch=4") for path in (text, data)]
        assert words in finish(launch(*both[0], ":", *both[1]), fails=True)
        assert not (tmp_path / "run/model.safetensors").exists()
