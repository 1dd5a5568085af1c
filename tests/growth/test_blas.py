"""Many BLAS calls of changing sizes leave memory flat."""

import sys

import growth

ROUNDS = 5000

# Matrices with gaps, so that each goes through a mirror.
CBLAS_CALLS = """
import ctypes, os, random, sys
os.environ["WEFT_BLAS"] = "device"
cblas, one = ctypes.CDLL(sys.argv[1]), ctypes.c_float(1)
SIDE, ROW_MAJOR, NO_TRANS = 24, 101, 111
a, c = (ctypes.c_float * SIDE**2)(*[1] * SIDE**2), (ctypes.c_float * SIDE**2)()
random.seed(1)
total = 0
for call in range(1, int(sys.argv[2]) + 1):
    m, n, k = (random.randint(1, SIDE) for _ in range(3))
    cblas.cblas_sgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, m, n, k, one, a, SIDE, a, SIDE, one, c, SIDE)
    total += k
    assert c[0] == total
    if call % 100 == 0:
        print("called", flush=True)
"""


def test_calls_on_device_buffers():
    usage = growth.measure(growth.program("blas"), ROUNDS, sample=lambda line: "usage" in line)
    on_device = [line for line in usage.lines if line.startswith("usage")]
    drift = growth.drift(usage.resident_bytes)
    print(f"\n{4 * ROUNDS} calls: {usage}, a drift of {drift} bytes; {on_device[-1]}")
    assert len(set(on_device[len(on_device) // 4 :])) == 1
    assert drift < growth.MIB


def test_cblas_calls():
    library = growth.BUILD / "libweft_cblas.so"
    usage = growth.measure(
        sys.executable, "-c", CBLAS_CALLS, library, ROUNDS, sample=lambda line: "called" in line
    )
    drift = growth.drift(usage.resident_bytes)
    print(f"\n{ROUNDS} CBLAS calls: {usage}, a drift of {drift} bytes")
    assert drift < growth.MIB
