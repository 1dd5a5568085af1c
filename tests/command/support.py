import json
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEFT = Path(os.environ.get("WEFT", ROOT / "build/weft")).resolve()
os.environ["PATH"] += os.pathsep + str(ROOT / ".deps/pdf/bin")  # Poppler and qpdf
TIMEOUT = 300
# A model that compiles and steps quickly on a CPU.
SMALL = ["--preset=tiny", "--layers=1", "--heads=2", "--width=16", "--context=8", "--batch=4"]


def make_text(lines=300, seed=0):
    words = ["warp", "weft", "loom", "thread", "café", "布", "🧵", '"knot"', "a\\b"]
    chance = random.Random(seed)
    return "".join(" ".join(chance.choices(words, k=5)) + "\n" for _ in range(lines))


def splitmix(state):
    bits = (state + 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def make_chats(count):
    """Conversations of one or two exchanges, whose replies differ in length."""
    chats = []
    for index, line in enumerate(make_text(count).splitlines()):
        first, *rest = line.split(" ")
        turns = [first, " ".join(rest[: 1 + index % 2]), *rest[2:]][: 4 if index % 3 == 0 else 2]
        roles = ["user", "assistant"] * 2
        chats.append([{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)])
    return chats


def save_chats(path, chats):
    path.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    return path


def keep_kernels(arguments):
    """Under CTest, a command that runs kernels leaves them for Dawn to compile."""
    folder = os.environ.get("WEFT_TEST_KERNELS")
    if not folder or not arguments or arguments[0] not in ("train", "eval", "generate", "bench"):
        return arguments
    return (arguments[0], f"--dump-wgsl={tempfile.mkdtemp(dir=folder)}", *arguments[1:])


def weft(*arguments, status=0, **options):
    if status == 0:
        arguments = keep_kernels(arguments)
    done = subprocess.run(
        [WEFT, *map(str, arguments)], capture_output=True, timeout=TIMEOUT, check=False, **options
    )
    done.stdout = done.stdout.decode()
    done.stderr = done.stderr.decode(errors="replace")
    assert done.returncode == status, done.stderr
    return done


def train(text, folder, *flags, **options):
    return weft("train", text, "--out", folder, *flags, **options)


def start_training(text, folder, *flags):
    return subprocess.Popen(
        [WEFT, "train", text, "--out", folder, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(condition, process):
    """True once the condition holds; false if the process ends first."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if process.poll() is not None:
            return False
        assert time.monotonic() < deadline
        time.sleep(0.0002)
    return True


def assert_one_line(done, *words):
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1, done.stderr
    assert done.stderr.startswith("weft")
    for word in words:
        assert word in done.stderr


def needed_mib(refusal):
    return float(re.search(r"the model needs ([\d.]+) MiB", refusal.stderr)[1])


def read_log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def logged_lines(folder):
    log = folder / "log.jsonl"
    return log.read_bytes().count(b"\n") if log.exists() else 0


def contents(folder):
    """Every file, without the one thing that depends on the clock."""
    return {
        str(path.relative_to(folder)): re.sub(
            rb'"tokens_per_second": [^,}]*', b"", path.read_bytes()
        )
        for path in folder.rglob("*")
        if path.is_file()
    }
