"""NumPy with libweft_cblas.so preloaded. conda's and pip's have other BLAS, under other names."""

import os
import re
import subprocess
import sys
from pathlib import Path

LIBRARY = Path(os.environ["WEFT_BUILD"]) / "libweft_cblas.so"
SOLVE = """
import multiprocessing
import numpy as np

def solve(n):
    a = np.random.default_rng(n).random((n, n)) - 0.5
    x = np.arange(n, dtype=float)
    assert np.allclose(np.linalg.solve(a, (a * x).sum(axis=1)), x, atol=1e-7)
    assert np.allclose(a[:5] @ a[:, :5], (a[:5, :, None] * a[:, :5]).sum(axis=1))
    assert np.vdot(x * 1j, x + 0j) == -1j * (x * x).sum()
    return n
"""


def calls_of(script, side):
    """For each routine, by its plain name, its calls on the device and on the host."""
    settings = {"LD_PRELOAD": str(LIBRARY), "WEFT_BLAS": side, "WEFT_BLAS_REPORT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SOLVE + script],
        env=os.environ | settings | {"WEFT_DEVICE": "wgsl"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    line = r"libweft_cblas: (?:scipy_)?(\w+?)(?:64_)?: (\d+) on the device, (\d+) on the host"
    return {name: (int(ours), int(host)) for name, ours, host in re.findall(line, done.stderr)}


def test_a_large_solve_reaches_the_device():
    calls = calls_of("solve(400)", "device")
    assert calls["dgemm_"] == calls["cblas_dgemm"] == (1, 0)
    assert calls["dtrsm_"] == (3, 0)


def test_small_calls_stay_on_the_host():
    calls = calls_of("solve(100)", "auto")
    assert calls["cblas_dgemm"] == (0, 1)
    assert all(on_device == 0 for on_device, _ in calls.values())


def test_workers_compute_after_their_parent_has_used_the_device():
    script = """
solve(10)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(solve, [400, 20]) == [400, 20]
solve(10)
"""
    assert calls_of(script, "device")["cblas_dgemm"] == (2, 0)
