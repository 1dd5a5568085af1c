"""Runs Weft beside its peers on one device, checks all results, and prints the tables.

PyTorch needs torch and, for generate-gpt2, transformers. The WebGPU peers need Node 22.18 or later
and `npm install` in bench/peers. `make bench` sets up all but a PyTorch with CUDA.
"""

import argparse
import importlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import report
from report import Figure, Row

BENCH = Path(__file__).parent
BACKENDS = {"vulkan": "Vulkan", "webgpu": "wgpu"}
CUDA_CASES = """sgemm hgemm hgemm:mixed add train-tiny train-char train-char:mixed train-gpt2
train-gpt2:mixed train-resnet train-resnet:mixed generate-gpt2 generate-gpt2:mixed
generate-gpt2:int8""".split()
COMPILED_CASES = "train-tiny train-char:mixed train-gpt2:mixed train-resnet:mixed".split()
# Each WebGPU peer's name, its package and its cases.
WEBGPU_PEERS = {
    "tfjs": ("TensorFlow.js", "@tensorflow/tfjs-core", ["sgemm", "add"]),
    "jax": ("jax-js", "@jax-js/jax", ["sgemm", "hgemm", "add"]),
    "nanogpt": (
        "@genai-fi/nanogpt",
        "@genai-fi/nanogpt",
        ["train-tiny", "train-char", "train-char:mixed"],
    ),
    "onnxruntime": ("ONNX Runtime Web", "onnxruntime-web", ["ocr-det", "ocr-rec"]),
}
TORCH_PEERS = {"compiled": COMPILED_CASES, "pytorch": CUDA_CASES}
PEER_CASES = TORCH_PEERS | {peer: cases for peer, (_, _, cases) in WEBGPU_PEERS.items()}
CASES = [*CUDA_CASES, "ocr-det", "ocr-rec"]
NODE_CASES = "sgemm train-tiny train-char train-char:mixed train-gpt2 train-gpt2:mixed".split()


def output_of(*command: str | Path) -> str:
    """A command that fails has said why."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed")
    return done.stdout


def shared_flags(options: argparse.Namespace) -> list[str]:
    return [f"--size={options.size}", f"--seconds={options.seconds}"]


def model_flags(options: argparse.Namespace) -> list[str]:
    return [f"--{name}={path}" for name in ("det", "rec") if (path := getattr(options, name))]


def run_native(backend: str, case: str, options: argparse.Namespace) -> tuple[Figure, str]:
    """Also gives the name of the device."""
    workload, _, precision = case.partition(":")
    flags = [*shared_flags(options), *model_flags(options), f"--backend={backend}", "--json"]
    flags += ["--unchecked"] if backend == "webgpu" else []
    flags += [f"--precision={precision}"] if precision else []
    found = json.loads(output_of(options.weft, "bench", workload, *flags))
    return Figure(name=BACKENDS[backend], ms=found["ms"], mib=found["peak_mib"]), found["device"]


def run_under_node(case: str, options: argparse.Namespace) -> Figure:
    workload, _, precision = case.partition(":")
    flags = [*shared_flags(options), "--unchecked", *([f"--{precision}"] if precision else [])]
    lines = output_of("node", BENCH / "node.ts", workload, *flags)
    return Figure(name="Node with Dawn", ms=float(re.findall(r"(\S+) ms", lines)[-1]), mib=None)


def run_pytorch(peer: str, case: str, adapter: Any, options: argparse.Namespace) -> Figure:
    workloads = importlib.import_module("torch_workloads")
    device = workloads.find_device(adapter["name"], adapter["kind"] == "cpu")
    workload, _, precision = case.partition(":")
    is_compiled = peer == "compiled"
    setting = workloads.Setting(device, options.size, bool(precision) or is_compiled, is_compiled)
    ms, mib = workloads.measure(workload, setting, options.seconds)
    version = workloads.torch.__version__.partition("+")[0]
    name = f"{'torch.compile' if is_compiled else 'PyTorch'} {version}"
    name += ", bf16" if setting.low_precision else ""
    is_cublas = workload.endswith("gemm") and device.type == "cuda"
    return Figure(name="cuBLAS" if is_cublas else name, ms=ms, mib=mib)


def run_webgpu_peer(peer: str, case: str, adapter: Any, options: argparse.Namespace) -> Figure:
    name, package, _ = WEBGPU_PEERS[peer]
    version = json.loads((BENCH / "peers/package.json").read_text())["dependencies"][package]
    flags = [*shared_flags(options), *model_flags(options)]
    found = json.loads(output_of("node", BENCH / "peers/run.ts", peer, case, *flags))
    # Under Node, Dawn gives the name in small letters, with hyphens.
    if re.findall(r"\w+", found["device"]) != re.findall(r"\w+", adapter["name"].lower()):
        raise RuntimeError(f"it ran on {found['device']}, and Weft on {adapter['name']}")
    return Figure(name=f"{name} {version}", ms=found["ms"], mib=None)


def run_weft(case: str, options: argparse.Namespace) -> tuple[list[Figure], str]:
    """A figure for each host, and the name of the device."""
    results = [run_native(backend, case, options) for backend in options.backends]
    figures, devices = zip(*results, strict=True)
    if len(set(devices)) > 1:
        raise RuntimeError(f"Weft's backends chose different devices: {', '.join(devices)}")
    under_node = [run_under_node(case, options)] if options.node and case in NODE_CASES else []
    return [*figures, *under_node], devices[0]


def measure(options: argparse.Namespace, failures: list[str]) -> Iterator[Row]:
    """A side that fails, or is wrong, loses only its own rows."""
    adapters = {a["name"]: a for a in json.loads(output_of(options.weft, "devices", "--json"))}
    for case in options.cases:
        peers = [peer for peer in options.peers if case in PEER_CASES[peer]]
        if not peers:
            continue
        try:
            ours, device = run_weft(case, options)
        except RuntimeError as error:
            failures.append(f"{case}, Weft: {error}")
            continue
        for peer in peers:
            run = run_pytorch if peer in TORCH_PEERS else run_webgpu_peer
            try:
                theirs = run(peer, case, adapters[device], options)
            except RuntimeError as error:
                failures.append(f"{case}, {peer}: {error}")
            else:
                yield Row(case=case, library=peer, device=device, peer=theirs, weft=ours)


def as_json(row: Row) -> str:
    ours, theirs = row["weft"][0], row["peer"]
    fields = {
        "name": row["case"],
        "device": row["device"],
        "peer": row["library"],
        "torch": importlib.import_module("torch").__version__,
        "weft_ms": ours["ms"],
        "torch_ms": theirs["ms"],
        "ratio": theirs["ms"] / ours["ms"],
        "weft_mib": ours["mib"],
        "torch_mib": theirs["mib"],
    }
    return json.dumps(fields)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help=f"of {', '.join(CASES)}; all by default")
    add("--peers", default="pytorch", help=f"all, or some of {','.join(PEER_CASES)}; %(default)s")
    add("--weft", type=Path, default=BENCH.parent / "build/weft", help="a build of the command")
    add("--backends", default="vulkan", help=f"some of {','.join(BACKENDS)}; %(default)s")
    add("--node", action="store_true", help="also run Weft under Node, after `make js`")
    add("--size", type=int, default=4096, help="the side of the matrices")
    add("--seconds", type=float, default=2, help="to time each side for")
    add("--det", type=Path, help="the ONNX model of ocr-det")
    add("--rec", type=Path, help="the ONNX model of ocr-rec")
    add("--json", action="store_true", help="print one object for each row beside PyTorch")
    add("--out", type=Path, help="a JSON file for the results")
    add(
        "--merge", type=Path, nargs="+", help="run nothing, and take the latest rows of these files"
    )
    add("--publish", type=Path, metavar="PAGE", help="write the tables and a chart into this page")
    options = parser.parse_args()
    options.weft = options.weft.resolve()
    options.backends = options.backends.split(",")
    if unknown := {*options.backends} - {*BACKENDS}:
        parser.error(f"there is no backend {', '.join(sorted(unknown))}")
    options.peers = [*PEER_CASES] if options.peers == "all" else options.peers.split(",")
    options.cases = options.cases or CASES
    if unknown := {*options.cases} - {*CASES} | {*options.peers} - {*PEER_CASES}:
        parser.error(f"there is no case or peer {', '.join(sorted(unknown))}")
    for model in "det", "rec":
        is_needed = f"ocr-{model}" in options.cases and "onnxruntime" in options.peers
        if is_needed and not options.merge and not getattr(options, model):
            parser.error(f"ocr-{model} beside onnxruntime needs --{model}")
    return options


def main() -> None:
    options = parse_options()
    stored = (row for path in options.merge or [] for row in json.loads(path.read_text()))
    latest: dict[tuple[int, str], Row] = {}
    rows: list[Row] = []
    failures: list[str] = []
    for row in stored if options.merge else measure(options, failures):
        latest[CASES.index(row["case"]), row["library"]] = row
        rows = [latest[key] for key in sorted(latest)]
        if options.out and not options.merge:  # so that an interruption loses no row before it
            report.store(rows, options.out)
    if not rows:
        sys.exit("\n".join(failures) or "none of those peers runs any of those cases")
    if options.out:
        report.store(rows, options.out)
    if options.json:
        print("\n".join(as_json(row) for row in rows if row["library"] in TORCH_PEERS))
    else:
        print(report.tables(rows))
    if options.publish:
        report.publish(rows, options.publish)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
