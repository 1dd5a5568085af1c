"""Times `weft train --preset char` from its start to a validation loss, with each optimizer.

The run has the preset's whole schedule, and is stopped at the first validation that is low enough.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OPTIMIZERS = {"AdamW": "adamw", "Muon": "muon"}
VALIDATE_EVERY = 100


def race(command: list[str | Path], goal: float) -> tuple[int, float, float]:
    """The step, its validation loss, and the seconds until then."""
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr or []:
            found = re.search(r"step (\d+)/.*val_loss (\S+)", line)
            if found and float(found[2]) <= goal:
                run.kill()
                return int(found[1]), float(found[2]), time.perf_counter() - start
    sys.exit(f"the run ended with status {run.returncode}, and never reached a loss of {goal}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="such as Tiny Shakespeare")
    parser.add_argument("--weft", type=Path, default=Path("build/weft"))
    parser.add_argument("--preset", default="char")
    parser.add_argument("--loss", type=float, default=1.5)
    options = parser.parse_args()
    print("| Optimizer | Steps | Validation loss | Seconds |\n|---|---|---|---|")
    for name, optimizer in OPTIMIZERS.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [options.weft, "train", options.text, f"--out={folder}", "--overwrite"]
            command += [f"--preset={options.preset}", f"--optimizer={optimizer}"]
            command += [f"--val-every={VALIDATE_EVERY}"]
            # This leaves the compiled pipelines on the disk.
            subprocess.run([*command, "--steps=2"], capture_output=True, check=True)
            step, loss, seconds = race(command, options.loss)
        print(f"| {name} | {step:,} | {loss:.4f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
