"""Runs `weft bench` and the same workloads in eager PyTorch, in f32, and prints the ratios.

It needs torch, a built weft and, for generate-gpt2, transformers. PyTorch uses the GPU that Weft
chose, found by its name, or the CPU if Weft is on the CPU.
"""

import argparse
import importlib
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch_gpt import Config, Gpt, make_optimizer, train_step
from torch_resnet import CLASSES, ResNet18

ROUNDS = 5
MIB = 2**20
Run = Callable[[], object]


def binary_op(op: Callable[..., torch.Tensor], device: torch.device, size: int) -> Run:
    a, b, result = (torch.rand(size, size, device=device) * 2 - 1 for _ in range(3))
    return lambda: op(a, b, out=result)


def training(config: Config, batch: int, device: torch.device, _size: int) -> Run:
    """A step uploads its batch, as Weft's does, and reads nothing back."""
    model = Gpt(config).to(device)
    optimizer = make_optimizer(model)
    pair = torch.randint(config.vocabulary, (2, batch, config.context))
    if device.type == "cuda":
        pair = pair.pin_memory()
    return lambda: train_step(model, optimizer, *pair.to(device, non_blocking=True))


def generation(device: torch.device, _size: int) -> Run:
    """256 greedy tokens after 32, by Transformers' `generate` with its cache."""
    transformers = importlib.import_module("transformers")
    config = transformers.GPT2Config(eos_token_id=None)
    model = transformers.GPT2LMHeadModel(config).to(device).eval()
    prompt = torch.arange(32, device=device)[None]
    return lambda: model.generate(prompt, max_new_tokens=256, do_sample=False).cpu()


def resnet_training(device: torch.device, _size: int) -> Run:
    """The batch stays on the device, as Weft's does."""
    model = ResNet18().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0, fused=device.type == "cuda")
    images = torch.rand(64, 3, 224, 224, device=device) * 2 - 1
    labels = torch.randint(CLASSES, (64,), device=device)

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        torch.autograd.backward(torch.nn.functional.cross_entropy(model(images), labels))
        optimizer.step()

    return step


WORKLOADS: dict[str, Callable[[torch.device, int], Run]] = {
    "sgemm": partial(binary_op, torch.matmul),
    "add": partial(binary_op, torch.add),
    "train-tiny": partial(training, Config(12, context=8, layers=3, heads=4, width=64), 128),
    "train-char": partial(training, Config(65, context=256, layers=6, heads=6, width=384), 64),
    "train-gpt2": partial(training, Config(50257, context=1024, layers=12, heads=12, width=768), 8),
    "generate-gpt2": generation,
    "train-resnet": resnet_training,
}


def time_runs(run: Run, device: torch.device, budget: float) -> float:
    """The seconds of one run, by the method of `weft bench`."""

    def time_round(runs: int) -> float:
        started = time.perf_counter()
        for _ in range(runs):
            run()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter() - started

    time_round(1)
    runs = 1
    while (seconds := time_round(runs)) < budget / ROUNDS / 2:
        runs *= 2
    if seconds > budget:
        return seconds / runs
    runs = math.ceil(budget / ROUNDS / seconds * runs)
    return statistics.median(time_round(runs) for _ in range(ROUNDS)) / runs


def ask_weft(weft: Path, *arguments: str) -> Any:
    done = subprocess.run([weft, *arguments, "--json"], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def same_device(weft: Path, name: str) -> torch.device:
    if any(a["name"] == name and a["kind"] == "cpu" for a in ask_weft(weft, "devices")):
        return torch.device("cpu")
    for index in range(torch.cuda.device_count()):
        if torch.cuda.get_device_name(index) == name:
            return torch.device("cuda", index)
    sys.exit(f"PyTorch has no device named {name}")


def compare(name: str, options: argparse.Namespace) -> dict[str, Any]:
    flags = [f"--size={options.size}", f"--seconds={options.seconds}"]
    ours = ask_weft(options.weft, "bench", name, *flags)
    device = same_device(options.weft, ours["device"])
    on_gpu = device.type == "cuda"
    run = WORKLOADS[name](device, options.size)
    if on_gpu:
        torch.cuda.reset_peak_memory_stats(device)
    torch_ms = 1e3 * time_runs(run, device, options.seconds)
    return {
        "name": name,
        "device": ours["device"],
        "torch": torch.__version__,
        "weft_ms": ours["ms"],
        "torch_ms": torch_ms,
        "ratio": torch_ms / ours["ms"],
        "weft_mib": ours["peak_mib"],
        "torch_mib": torch.cuda.max_memory_allocated(device) / MIB if on_gpu else None,
    }


def print_table(rows: list[dict[str, Any]]) -> None:
    print(f"{rows[0]['device']}, PyTorch {rows[0]['torch']}. A ratio above 1: Weft is faster.\n")
    print("| Workload | Weft, ms | PyTorch, ms | Ratio | Weft, MiB | PyTorch, MiB |")
    print("|---|---|---|---|---|---|")
    for row in rows:
        torch_mib = "" if row["torch_mib"] is None else f"{row['torch_mib']:.0f}"
        print(
            f"| `{row['name']}` | {row['weft_ms']:.3f} | {row['torch_ms']:.3f} "
            f"| {row['ratio']:.2f} | {row['weft_mib']:.0f} | {torch_mib} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--weft", type=Path, default=Path(__file__).parent.parent / "build/weft")
    parser.add_argument("--size", type=int, default=4096, help="the side of the matrices")
    parser.add_argument("--seconds", type=float, default=2, help="to time each side for")
    parser.add_argument("--json", action="store_true", help="print one object a workload")
    options = parser.parse_args()
    options.weft = options.weft.resolve()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    torch.set_float32_matmul_precision("highest")  # no TF32
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True  # cuDNN tries its algorithms, and keeps the fastest
    rows = [compare(name, options) for name in options.names or WORKLOADS]
    if options.json:
        print("\n".join(map(json.dumps, rows)))
    else:
        print_table(rows)


if __name__ == "__main__":
    main()
