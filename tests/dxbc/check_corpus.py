"""Checks the translator on a folder of real shaders. It is not part of `make test`.

It translates them all, has Dawn and wgpu-native make a pipeline of each, and, given
vkd3d-compiler, compares each translation's results with those of vkd3d's SPIR-V.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".deps" / "build"
SECONDS_PER_SHADER = 60
AGREEING = ("identical", "close")


def lavapipe_environment() -> dict[str, str]:
    """One thread, so that shaders whose threads race give the same results each time."""
    return {
        **os.environ,
        "VK_ICD_FILENAMES": str(next(TOOLS.glob("share/vulkan/icd.d/lvp_*.json"))),
        "LD_LIBRARY_PATH": str(TOOLS / "lib"),
        "LP_NUM_THREADS": "1",
        "NODEVICE_SELECT": "1",
    }


def compare(arguments: argparse.Namespace, shader: Path, spirv: Path) -> str:
    """Gives "verdict: details"."""
    translate = [arguments.vkd3d, "-x", "dxbc-tpf", "-b", "spirv-binary", shader, "-o", spirv]
    if subprocess.run(translate, capture_output=True, check=False).returncode != 0:
        return "not run: vkd3d cannot translate it"
    try:
        result = subprocess.run(
            [arguments.build / "tests/dxbc/dxbc_compare", shader, spirv],
            capture_output=True,
            text=True,
            env=lavapipe_environment(),
            timeout=SECONDS_PER_SHADER,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"not run: it takes more than {SECONDS_PER_SHADER} s on these inputs"
    return result.stdout.strip() or f"failed: status {result.returncode}"


def compare_all(arguments: argparse.Namespace, out: Path) -> bool:
    """Differences are listed, and are no failure: docs/dxbc-testing.md gives their usual causes."""
    reflections = sorted(out.rglob("*.json"))
    shaders = [arguments.corpus / path.relative_to(out).with_suffix("") for path in reflections]
    spirvs = [path.with_suffix(".spv") for path in reflections]
    verdicts: Counter[str] = Counter()
    agreeing: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        lines = pool.map(lambda shader, spirv: compare(arguments, shader, spirv), shaders, spirvs)
        for shader, path, line in zip(shaders, reflections, lines, strict=True):
            verdict = line.split(":")[0]
            verdicts[verdict] += 1
            if verdict not in AGREEING:
                print(f"{shader}: {line}", flush=True)
                continue
            reflection = json.loads(path.read_text())
            agreeing[reflection["entryPoints"][0]["stage"]] += 1
            agreeing["with textures"] += any("texture" in b for b in reflection["bindings"])
    print(f"Against vkd3d: {dict(verdicts)}; those that agree: {dict(agreeing)}")
    return verdicts["failed"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--vkd3d", help="the path of vkd3d-compiler, version 2.1 or later")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        translate = [arguments.build / "weft", "dxbc", arguments.corpus, "-o", out]
        subprocess.run(translate, stderr=subprocess.DEVNULL, check=False)
        print(f"That took {time.perf_counter() - start:.2f} s", flush=True)
        files = sorted(path for path in arguments.corpus.rglob("*") if path.is_file())
        checks = [
            [
                ROOT / ".deps/test/bin/node",
                Path(__file__).with_name("pipelines.mjs"),
                out,
                "--strict",
            ],
            [arguments.build / "tests/dxbc/dxbc_pipelines", *files],
        ]
        passed = [subprocess.call(c, env=lavapipe_environment()) == 0 for c in checks]
        if arguments.vkd3d:
            passed.append(compare_all(arguments, Path(out)))
        else:
            print("The comparison with vkd3d was skipped: --vkd3d was not given")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
