"""Running a child, and measuring its CPU time and memory. Tests assert on counts and bytes; times
are only printed."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("WEFT_BUILD", "build")
WEFT = BUILD / "weft"
KIB = 1 << 10
MIB = 1 << 20


@dataclass
class Usage:
    """What a child wrote and used."""

    lines: list[str]
    cpu_seconds: float
    peak_bytes: int
    resident_bytes: list[int]  # as each sampled line arrived

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} s of CPU, a peak of {self.peak_bytes / MIB:.1f} MiB"


def program(name: str) -> Path:
    """The program built from NAME.c in this folder."""
    return BUILD / "tests" / "growth" / f"growth_{name}"


def resident_bytes(process_id: int) -> int:
    """A process's resident memory now, or 0 once it has ended."""
    try:
        pages = Path(f"/proc/{process_id}/statm").read_text().split()[1]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(pages) * os.sysconf("SC_PAGE_SIZE")


def measure(*command: object, sample: Callable[[str], object] | None = None) -> Usage:
    """Runs a command, which must succeed. Its memory is sampled at each line of output, from either
    stream, for which `sample` is true."""
    lines, samples = [], []
    # A child's ru_maxrss starts at its parent's, so a small program stands between them.
    with tempfile.NamedTemporaryFile("r") as report:
        with subprocess.Popen(
            [program("measure"), report.name, *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as child:
            assert child.stdout
            process_id = int(child.stdout.readline())
            for line in child.stdout:
                lines.append(line.rstrip("\n"))
                if sample and sample(line) and (size := resident_bytes(process_id)):
                    samples.append(size)
        assert child.returncode == 0, "\n".join(lines[-20:])
        seconds, peak = report.read().split()
    return Usage(lines, float(seconds), int(peak) * KIB, samples)


def drift(samples: list[int]) -> int:
    """How far the last quarter's highest sample is above the second quarter's; the first is the
    warm-up."""
    quarter = len(samples) // 4
    assert quarter > 0, "too few samples"
    return max(samples[-quarter:]) - max(samples[quarter : 2 * quarter])
