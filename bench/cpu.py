"""Runs Weft's CPU backend beside PyTorch, OpenBLAS, llama.cpp and ONNX Runtime, and prints a table.

Both sides of a row have all the cores. They take turns, and each side's best turn counts, since
whatever else a machine does can only slow a turn down. A wrong result ends the run. The peers and
the models are those that `make test-published` sets up.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch_workloads
from report import digits

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".deps/published/bin"
CORES = len(os.sched_getaffinity(0))
SGEMM_SIZE = 1024
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DECODED_TOKENS = 128
COUNT_PROMPT, COUNT_SEQUEL = "1, 2, 3, 4, 5, 6,", " 7, 8, 9, 10, 11, 12"


class Row(NamedTuple):
    """Each side gives the milliseconds of one run."""

    workload: str
    peer: str
    ours: Callable[[], float]
    theirs: Callable[[], float]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def time_bench(options: argparse.Namespace, *arguments: str) -> float:
    command = [options.build / "weft", "bench", "--json", f"--seconds={options.seconds}"]
    return float(json.loads(output_of(*command, *arguments))["ms"])


def run_peer(options: argparse.Namespace, name: str) -> Any:
    flags = [f"--{flag}={getattr(options, flag)}" for flag in ("build", "minilm", "seconds")]
    return json.loads(output_of(PEERS / "python", ROOT / "bench/cpu_peers.py", name, *flags))


def time_peer(options: argparse.Namespace, name: str) -> float:
    return float(run_peer(options, name))


def training_rows(options: argparse.Namespace) -> Iterator[Row]:
    torch.set_num_threads(CORES)
    setting = torch_workloads.Setting(torch.device("cpu"), size=0, low_precision=False)

    def time_torch(name: str) -> float:
        return torch_workloads.measure(name, setting, options.seconds)[0]

    peer = f"PyTorch {torch.__version__.partition('+')[0]}"
    for name in "train-tiny", "train-char-small":
        yield Row(f"`{name}`", peer, partial(time_bench, options, name), partial(time_torch, name))


def decoding_rows(options: argparse.Namespace) -> Iterator[Row]:
    """Both sides read the same file, which llama.cpp quantizes."""
    weft = options.build / "weft"

    def time_weft(model: Path) -> float:
        return time_bench(options, "decode-0", f"--model={model}", "--seconds=0.1") / DECODED_TOKENS

    def time_llama(model: Path) -> float:
        flags = f"-t {CORES} -ngl 0 -p 0 -n {DECODED_TOKENS} -r 1 -o jsonl".split()
        found = json.loads(output_of(options.llama / "llama-bench", "-m", model, *flags))
        return 1e3 / float(found["avg_ts"])

    with tempfile.TemporaryDirectory() as folder:
        whole, model = Path(folder, "whole.gguf"), Path(folder, "model.gguf")
        output_of(weft, "export", LANGUAGE_MODEL, f"--out={whole}")
        for kind in "F32", "Q8_0", "Q4_K_M":
            output_of(PEERS / "llama-quantize", whole, model, kind)
            text = output_of(weft, "generate", model, f"--prompt={COUNT_PROMPT}", "-t0", "-n24")
            if not text.startswith(COUNT_PROMPT + COUNT_SEQUEL):
                sys.exit(f"in {kind}, Weft counts {text!r}")
            sides = partial(time_weft, model), partial(time_llama, model)
            yield Row(f"A token of SmolLM2-135M in {kind}", "llama.cpp", *sides)


def sgemm_rows(options: argparse.Namespace) -> Iterator[Row]:
    ours = partial(time_bench, options, "sgemm", f"--size={SGEMM_SIZE}")
    peer = run_peer(options, "names")["sgemm"]
    yield Row(f"`sgemm` of {SGEMM_SIZE}", peer, ours, partial(time_peer, options, "sgemm"))


def onnx_rows(options: argparse.Namespace) -> Iterator[Row]:
    peers = run_peer(options, "names")
    for name, workload in ("minilm", "all-MiniLM-L6-v2, 128 tokens"), ("ocr", "An OCR page"):
        sides = partial(time_peer, options, f"weft-{name}"), partial(time_peer, options, name)
        yield Row(workload, peers[name], *sides)


GROUPS = {"train": training_rows, "decode": decoding_rows, "sgemm": sgemm_rows, "onnx": onnx_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--llama", type=Path, default=PEERS, help="the folder of llama-bench")
    parser.add_argument("--minilm", type=Path, default=ROOT / ".deps/onnx-models/minilm.onnx")
    parser.add_argument("--seconds", type=float, default=1, help="to time each turn for")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    os.environ |= {"WEFT_BACKEND": "cpu", "WEFT_THREADS": str(CORES)}

    print("| Workload | Peer | Peer, ms | Weft, ms | Ratio |\n|---|---|---|---|---|", flush=True)
    for row in (row for group in options.groups for row in GROUPS[group](options)):
        turns = [(row.theirs(), row.ours()) for _ in range(options.turns)]
        theirs, ours = map(min, zip(*turns, strict=True))
        ratio = f"**{theirs / ours:.2f}**" if theirs < ours else digits(theirs / ours)
        cells = row.workload, row.peer, digits(theirs), digits(ours), ratio
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
