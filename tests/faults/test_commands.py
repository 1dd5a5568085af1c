"""Each command that writes is killed and starved at the stages of its writing. What was there before,
or the finished new result, is always whole, and no command writes over what it reads."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from encoder_support import make_encoder
from support import ROOT, SMALL, TIMEOUT, make_text
from support import contents as all_contents
from toy_models import message, node, port, write_models

BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
SHADER = "cs_5_0\ndcl_thread_group {}, 1, 1\nret\n"
TRAIN = ["train", "../in/text.txt", "--out=.", *SMALL, "--steps=1"]
OCR = ["ocr", "--det=../in/det.onnx", "--rec=../in/rec.onnx", "--min-side=32"]
EMBED = ["embed", "../in/bert", "--out=vectors.jsonl"]
INSPECT = ["generate", "../in/run", "--tokens=1", "--inspect=seen.safetensors"]

# What fills the folder first, if anything, and the command that is then disturbed.
JOBS = {
    "tokenize": (None, ["tokenize", "../in/text.txt", "--out=t.json"]),
    "tokenize --overwrite": (
        ["tokenize", "../in/text.txt", "--out=t.json", "--tokenizer=bpe"],
        ["tokenize", "../in/text.txt", "--out=t.json", "--overwrite"],
    ),
    "dxbc": (["dxbc", "../in/1/s.cso", "-o", "s.wgsl"], ["dxbc", "../in/2/s.cso", "-o", "s.wgsl"]),
    "dxbc of a folder": (
        ["dxbc", "../in/1", "--disassemble", "-o", "."],
        ["dxbc", "../in/2", "--disassemble", "-o", "."],
    ),
    "run": (
        ["run", "../in/3.onnx", "-i", "../in/3.npy", "-o", "."],
        ["run", "../in/2.onnx", "-i", "../in/2.npy", "-o", "."],
    ),
    "ocr": (
        [*OCR, "../in/page.png", "--line", "--draw=boxes.png"],
        [*OCR, "../in/page.png", "--draw=boxes.png", "--overwrite"],
    ),
    "ocr to a file": (
        [*OCR, "../in/page.png", "--out=page.txt"],
        [*OCR, "../in/page.png", "--out=page.txt", "--json", "--overwrite"],
    ),
    "generate": ([*INSPECT, "--prompt=warp"], [*INSPECT, "--prompt=weft", "--overwrite"]),
    "embed": (None, [*EMBED, "--text=warp"]),
    "embed --overwrite": ([*EMBED, "--text=warp"], [*EMBED, "--text=weft", "--overwrite"]),
    "export": (None, ["export", "../in/run", "--out=."]),
    "export to GGUF": (
        ["export", "../in/run", "--out=m.gguf", "--dtype=f16"],
        ["export", "../in/run", "--out=m.gguf", "--overwrite"],
    ),
    "train": (None, [*TRAIN, "--val-fraction=0"]),
    "train --overwrite": (
        [*TRAIN, "--tokenizer=bpe", "--vocabulary=265"],
        [*TRAIN, "--val-fraction=0", "--overwrite"],
    ),
}


def start(arguments, folder, fault=""):
    return subprocess.Popen(
        [BUILD / "tests/faults/faulty_weft", *arguments],
        cwd=folder,
        env=os.environ | {"WEFT_STAGE_FAULT": fault},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(arguments, folder, fault=""):
    process = start(arguments, folder, fault)
    errors = process.communicate(timeout=TIMEOUT)[1]
    return process.returncode, errors


def succeed(arguments, folder):
    status, errors = finish(arguments, folder)
    assert status == 0, errors


def onnx_with_outputs(count):
    nodes = [node("Neg", "x", f"y{index}") for index in range(count)]
    outputs = [port(f"y{index}", [2]) for index in range(count)]
    graph = message((1, nodes), (2, "toy"), (11, port("x", [2])), (12, outputs))
    return message((1, 8), (7, graph), (8, message((2, 17))))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Its folder `in` has the inputs of all jobs."""
    inputs = tmp_path_factory.mktemp("jobs") / "in"
    (inputs / "run").mkdir(parents=True)
    write_models(inputs)
    make_encoder(inputs / "bert", "bert")
    (inputs / "text.txt").write_bytes(make_text(40).encode())
    for n in (1, 2):
        (inputs / str(n)).mkdir()
        assemble = [BUILD / "tests/dxbc/dxbc_assemble", "/dev/stdin", inputs / f"{n}/s.cso"]
        subprocess.run(assemble, input=SHADER.format(n).encode(), check=True)
        (inputs / f"{n + 1}.onnx").write_bytes(onnx_with_outputs(n + 1))
        np.save(inputs / f"{n + 1}.npy", np.float32([n, 5]))
    succeed(["train", "text.txt", "--out=run", *SMALL, "--until=0"], inputs)
    return inputs.parent


def is_scratch(name):
    return name.startswith(".weft-") or name.endswith(".weft.tmp")


def contents(folder):
    """The list of results depends on where the shaders are, and on how far a batch came."""
    return {name: data for name, data in all_contents(folder).items() if name != ".weft-results"}


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not is_scratch(name)}


def states_at_each_stage(arguments, folder):
    """Yields while the command waits before a stage, where a kill would leave the folder as it is."""
    with start(arguments, folder, "pause") as process:
        try:
            flags = os.WEXITED | os.WSTOPPED | os.WNOWAIT
            while os.waitid(os.P_PID, process.pid, flags).si_code == os.CLD_STOPPED:
                yield
                process.send_signal(signal.SIGCONT)
            assert process.wait() == 0, process.stderr.read()
        finally:
            process.kill()


class Job:
    def __init__(self, name, root):
        self.name, self.root, self.copies = name, root, 0
        earlier, self.arguments = JOBS[name]
        self.first = root / f"{name} first"
        self.first.mkdir()
        if earlier:
            succeed(earlier, self.first)
        self.old = visible(self.first)
        folder = self.copy(self.first)
        self.stages, self.killed = 0, {}
        for _ in states_at_each_stage(self.arguments, folder):
            self.stages += 1
            state = {n: d for n, d in contents(folder).items() if not n.startswith(".weft-new")}
            key = frozenset((n, d) for n, d in state.items() if not n.endswith(".tmp"))
            if key not in self.killed:
                self.killed[key] = self.copy(folder)
        self.new = visible(folder)
        assert self.new == contents(folder) != self.old

    def copy(self, folder):
        self.copies += 1
        return shutil.copytree(folder, self.root / f"{self.name} {self.copies}")

    def assert_whole(self, folder, killed=False):
        """A run counts as whole if it resumes. After a kill, the next swap puts a set in place."""
        found = visible(folder)
        if found in (self.old, self.new):
            return
        if self.name != "train":  # whose first checkpoint is neither
            assert killed
            assert found.items() <= self.old.items() or found.items() <= self.new.items()
        if self.name.startswith("train"):
            again = [] if self.old else self.arguments[3:]
            succeed([*self.arguments[:3], *again, "--resume"], folder)
        elif self.name == "export":
            status, errors = finish(self.arguments, folder)
            assert status == 1 and "already exists" in errors
        else:  # a run that fails once it has mended the folder
            shutil.copy(self.root / "in/2.npy", folder / "output_9.npy")
            assert "is an input" in finish([*self.arguments[:3], "output_9.npy", "-o."], folder)[1]
            (folder / "output_9.npy").unlink()
        assert contents(folder) in (self.old, self.new) and contents(folder)


@pytest.fixture(scope="module", params=JOBS)
def job(request, root):
    return Job(request.param, root)


def test_a_kill_at_each_stage(job):
    assert job.stages >= 2
    for folder in job.killed.values():
        job.assert_whole(folder, killed=True)


@pytest.mark.parametrize("fault", ["full", "memory", "signal"])
def test_starving(job, fault):
    for stage in range(1, job.stages + 1):
        folder = job.copy(job.first)
        status, errors = finish(job.arguments, folder, f"{fault}:{stage}")
        if fault == "signal":
            assert status in (-signal.SIGTERM, 128 + signal.SIGTERM), errors
        elif status == 0:
            assert visible(folder) == job.new
        else:
            cause = "No space left on device" if fault == "full" else "memory"
            assert status == 1 and cause in errors.splitlines()[-1], errors
            assert not [name for name in contents(folder) if is_scratch(name)]
        job.assert_whole(folder)


def test_a_run_stays_when_its_replacement_diverges(root):
    folder = shutil.copytree(root / "in/run", root / "diverging")
    before = contents(folder)
    flags = ["--steps=9", "--overwrite", "--lr=1e12", "--weight-decay=1e12", "--clip=0"]
    status, errors = finish([*TRAIN, *flags], folder)
    assert status == 1 and "the earlier run is kept" in errors
    assert contents(folder) == before


# An input, the name that an output of the command has, and the command.
OVER_INPUTS = [
    ("text.txt", "out", ["tokenize", "text.txt", "--out=out", "--overwrite"]),
    (
        "run/tokenizer.json",
        "out",
        ["tokenize", "text.txt", "--tokenizer=run/tokenizer.json", "--out=out", "--overwrite"],
    ),
    ("1/s.cso", "out", ["dxbc", "1/s.cso", "-o", "out"]),
    ("1/s.cso", "s.cso.wgsl", ["dxbc", "1", "-o", "."]),
    ("2.npy", "output_1.npy", ["run", "2.onnx", "-i", "2.npy", "-o", "."]),
    ("rec.onnx", "out", ["ocr", "page.png", "--line", "--rec=rec.onnx", "--draw=out"]),
    ("page.png", "out", [*OCR, "page.png", "--out=out", "--overwrite"]),
    ("run/model.safetensors", "m.gguf", ["export", "run", "--out=m.gguf", "--overwrite"]),
    ("run/model.safetensors", "out", ["generate", "run", "--prompt=a", "--inspect=out"]),
    ("text.txt", "log.jsonl", ["train", "text.txt", *SMALL, "--out=.", "--overwrite"]),
    (
        "run/model.safetensors",
        "model.safetensors",
        ["train", "text.txt", "--from=run", "--out=.", "--overwrite"],
    ),
]


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("source, output, arguments", OVER_INPUTS)
def test_no_output_replaces_an_input(source, output, arguments, link, root, tmp_path):
    folder = shutil.copytree(root / "in", tmp_path / "in")
    link(folder / source, folder / output)
    before = contents(folder)
    status, errors = finish(arguments, folder)
    assert status == 1 and f"{output}: it is an input, as {source}" in errors, errors
    assert contents(folder) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["tokenize", "../in/text.txt", "--out=mine"],
        ["dxbc", "../in/1/s.cso", "--out=mine"],
        [*OCR, "../in/page.png", "--draw=mine"],
        ["generate", "../in/run", "--tokens=1", "--prompt=a", "--inspect=mine"],
    ],
)
def test_a_named_file_is_not_replaced_unasked(arguments, root):
    folder = root / f"unasked {arguments[0]}"
    folder.mkdir()
    (folder / "mine").write_text("mine")
    status, errors = finish(arguments, folder)
    assert status == 1 and "mine already exists; replace it with --overwrite" in errors
    assert contents(folder) == {"mine": b"mine"}


def test_a_dump_has_the_kernels_of_one_run_and_the_users_files(root, tmp_path):
    def dump(outputs, folder):
        model = [root / f"in/{outputs}.onnx", "-i", root / f"in/{outputs}.npy"]
        succeed(["run", *model, "-o.", "--backend=vulkan", f"--dump-wgsl={folder}"], tmp_path)
        return contents(tmp_path / folder)

    succeed(["generate", root / "in/run", "-n1", "--backend=vulkan", "--dump-wgsl=a"], tmp_path)
    mine = dict.fromkeys(["999-mine.wgsl", max(contents(tmp_path / "a"))], b"mine")
    assert len(contents(tmp_path / "a")) > 4
    for name, data in mine.items():
        (tmp_path / "a" / name).write_bytes(data)
    assert dump(2, "a") == dump(2, "b") | mine


def test_an_output_keeps_its_permissions_and_its_neighbours(root, tmp_path):
    for name in ["out", "out.tmp"]:
        (tmp_path / name).write_text("mine")
    (tmp_path / "out").chmod(0o600)
    succeed(["dxbc", root / "in/1/s.cso", "-o", "out", "--overwrite"], tmp_path)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "out.tmp").read_text() == "mine"


def test_links_with_the_names_of_scratch_files_lead_nowhere(root, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a").write_text("mine")
    (tmp_path / "out.weft.tmp").symlink_to("mine/a")
    succeed(["dxbc", root / "in/1/s.cso", "-o", "out"], tmp_path)
    (tmp_path / ".weft-new").symlink_to("mine")
    assert "is a link" in finish(["export", root / "in/run", "--out=."], tmp_path)[1]
    assert contents(tmp_path / "mine") == {"a": b"mine"}


def test_an_inspection_spares_the_weights_that_it_does_not_use(root):
    folder = shutil.copytree(root / "in/run", root / "inspected")
    (folder / "best.safetensors").write_text("best")
    status, errors = finish(["generate", ".", "-p", "a", "--inspect=best.safetensors"], folder)
    assert status == 1 and "it is an input" in errors


def test_a_pipe_is_written_to_and_not_replaced(root, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    succeed(["dxbc", root / "in/1/s.cso", "-o", "pipe"], tmp_path)
    assert b"@workgroup_size" in os.read(reader, 1 << 16)
    os.close(reader)
