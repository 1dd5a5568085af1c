"""Runs language models on Weft and on llama.cpp's Vulkan backend, and prints the tables.

The models have Llama's shapes and random weights. llama-bench and llama-batched-bench must be in
the folder --llama. Device memory is what nvidia-smi counts while each program runs.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import random_gguf

LONG = 4096
BATCHES = [1, 2, 4, 8, 16, 32]
WORKLOADS = ["decode-0", f"decode-{LONG}", f"prompt-{LONG}"]
Figures = dict[str, float]


class Run(NamedTuple):
    lines: list[Any]  # those of its output that are JSON
    mib: float


def run(*command: str | Path) -> Run:
    """Also gives the most device memory that was in use, beyond what was before."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    before = float(subprocess.check_output(query))
    with subprocess.Popen([*query, "--loop-ms=20"], stdout=subprocess.PIPE, text=True) as watcher:
        samples: list[str] = []
        reader = threading.Thread(target=samples.extend, args=[watcher.stdout])
        reader.start()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        watcher.terminate()
        reader.join()
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    lines = re.findall(r"\{.*\}", done.stdout + done.stderr)
    peak = max(float(sample) for sample in samples if sample.strip())
    return Run([json.loads(line) for line in lines], peak - before)


def run_weft(model: Path, names: list[str], options: argparse.Namespace) -> tuple[Figures, float]:
    found = run(options.weft, "bench", f"--model={model}", "--json", "--seconds=0.5", *names)
    return {name: line["rate"] for name, line in zip(names, found.lines, strict=True)}, found.mib


def run_llama(model: Path, options: argparse.Namespace) -> tuple[Figures, float]:
    """Each figure is the best of three, since the first may include compiling."""
    command = [options.llama / "llama-bench", "-m", model, *"-fa 1 -n 128 -r 3 -o jsonl".split()]
    fresh, deep = run(*command, "-p", str(LONG)), run(*command, "-p", "0", "-d", str(LONG))
    prompt, decode, later = (max(line["samples_ts"]) for line in fresh.lines + deep.lines)
    return dict(zip(WORKLOADS, [decode, later, prompt], strict=True)), max(fresh.mib, deep.mib)


def run_llama_batches(model: Path, options: argparse.Namespace) -> Figures:
    """Each batch runs twice, since the first time compiles its shaders."""
    batches = ",".join(str(batch) for batch in BATCHES for _ in range(2))
    flags = f"-fa on -c 8192 -npp 128 -ntg 128 -npl {batches} --output-format jsonl"
    found = run(options.llama / "llama-batched-bench", "-m", model, *flags.split())
    return {f"parallel-{line['pl']}": line["speed_tg"] for line in found.lines if "pl" in line}


def resident_beside(model: Path, process: int) -> int:
    """The KiB that a process has in the host's memory, but for its pages of this file."""
    text = Path(f"/proc/{process}/smaps").read_text()
    mappings = re.findall(r"^[0-9a-f]+-[0-9a-f]+ (.*)\n(?:.*\n)*?Rss: *(\d+)", text, re.MULTILINE)
    return sum(int(size) for name, size in mappings if not name.endswith(model.name))


def time_first_token(model: Path, options: argparse.Namespace) -> tuple[float, float]:
    """The seconds of a process that writes one token, and its most MiB beside the mapped model."""
    command = [options.weft, "generate", model, "--prompt=Hello there", "--tokens=1"]
    subprocess.run(command, capture_output=True, check=True)
    start = time.monotonic()
    subprocess.run(command, capture_output=True, check=True)
    seconds, peak = time.monotonic() - start, 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, resident_beside(model, child.pid))
            time.sleep(0.01)
    if child.returncode != 0:
        sys.exit("weft generate failed")
    return seconds, peak / 1024


def cell(own: float, peer: float) -> str:
    return f"{own:,.0f} / {peer:,.0f} ({own / peer:.2f})"


def compare_model(model: Path, name: str, options: argparse.Namespace) -> None:
    (peer, peer_mib), (own, own_mib) = (
        run_llama(model, options),
        run_weft(model, WORKLOADS, options),
    )
    cells = [cell(own[workload], peer[workload]) for workload in WORKLOADS]
    print(f"| {name} | {' | '.join(cells)} | {cell(own_mib, peer_mib)} |", flush=True)


def compare_batches(model: Path, name: str, options: argparse.Namespace) -> None:
    peer = run_llama_batches(model, options)
    own, _ = run_weft(model, list(peer), options)
    print(f"\n| Sequences, {name} | {' | '.join(map(str, BATCHES))} |")
    print("|---" * (len(BATCHES) + 1) + "|")
    print(f"| Tokens a second | {' | '.join(cell(own[each], peer[each]) for each in peer)} |")
    seconds, mib = time_first_token(model, options)
    print(
        f"\nWeft's first token takes {seconds:.1f} s from the start, and {mib:,.0f} MiB of the host."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=Path("build/weft"))
    parser.add_argument("--llama", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True, help="a folder with room for 35 GB")
    parser.add_argument("--shapes", nargs="+", choices=random_gguf.SHAPES, default=["1B", "8B"])
    parser.add_argument("--types", nargs="+", choices=random_gguf.TYPES, default=random_gguf.TYPES)
    options = parser.parse_args()
    print(
        "| Weft / llama.cpp | Tokens a second | After 4,096 tokens | Prompt of 4,096 | Device MiB |"
    )
    print("|---" * 5 + "|")
    for shape, kind in itertools.product(options.shapes, options.types):
        model = random_gguf.model_in(options.models, shape, kind)
        compare_model(model, f"{shape} {kind}", options)
    compare_batches(model, f"{shape} {kind}", options)


if __name__ == "__main__":
    main()
