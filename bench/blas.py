"""Times Weft's BLAS beside cuBLAS on device buffers.

It needs torch with CUDA, which brings cuBLAS, and a built Weft. Matrices are column-major. Both
sides queue many calls and then wait once, and take turns at each workload.
"""

import argparse
import ctypes
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_bool, c_double, c_int, c_int64, c_void_p
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import torch

ROUNDS = 5
Run = Callable[[], object]

COLUMN_MAJOR, NO_TRANS, LOWER, NON_UNIT, LEFT = 102, 111, 122, 131, 141
CUBLAS_LOWER = CUBLAS_LEFT = CUBLAS_NON_UNIT = CUBLAS_NO_TRANS = 0
CUBLAS_SCALARS_ON_DEVICE = 1
DTYPES = {"s": torch.float32, "d": torch.float64, "c": torch.complex64, "z": torch.complex128}


class Options(ctypes.Structure):
    _fields_ = (("precision", c_int), ("is_complex", c_bool))


class Vector(ctypes.Structure):
    _fields_ = (("buffer", c_void_p), ("offset", c_int64), ("increment", c_int64))


class Matrix(ctypes.Structure):
    _fields_ = (*Vector._fields_[:2], ("leading", c_int64), ("batch_stride", c_int64))


@dataclass
class Operand:
    """The same values for both sides."""

    tensor: torch.Tensor
    buffer: c_void_p

    @property
    def pointer(self) -> c_void_p:
        return c_void_p(self.tensor.data_ptr())

    @property
    def vector(self) -> Vector:
        return Vector(self.buffer)

    @property
    def matrix(self) -> Matrix:
        return Matrix(self.buffer)


class Sides:
    """Weft and cuBLAS. `letter` is the precision of the operands and runs that it makes."""

    def __init__(self, build: Path) -> None:
        self.weft = ctypes.CDLL(str(build / "libweft.so"))
        self.weft.weft_last_error.restype = ctypes.c_char_p
        self.weft.weft_device_describe.restype = ctypes.POINTER(ctypes.c_char_p)
        self.device = c_void_p()
        self.call("device_open", None, byref(self.device))
        self.name = self.weft.weft_device_describe(self.device)[0].decode()
        if not torch.cuda.is_available() or torch.cuda.get_device_name() != self.name:
            sys.exit(f"PyTorch's GPU is not {self.name}")
        self.handles = {letter: c_void_p() for letter in DTYPES}
        for letter, handle in self.handles.items():
            options = Options(letter in "dz", letter in "cz")
            self.call("blas_create", self.device, byref(options), byref(handle))
        self.cublas = ctypes.CDLL(f"libcublas.so.{str(torch.version.cuda).split('.')[0]}")
        self.cublas_handle = c_void_p()
        self.cublas.cublasCreate_v2(byref(self.cublas_handle))
        self.cublas.cublasSetPointerMode_v2(self.cublas_handle, CUBLAS_SCALARS_ON_DEVICE)
        self.letter = "s"
        self.operands: list[Operand] = []

    def call(self, name: str, *arguments: Any) -> None:
        if getattr(self.weft, f"weft_{name}")(*arguments) != 0:
            sys.exit(self.weft.weft_last_error().decode())

    def operand(self, values: torch.Tensor) -> Operand:
        values = values.to("cuda", DTYPES[self.letter])
        host, buffer, size = values.cpu(), c_void_p(), c_int64(values.nbytes)
        self.call("buffer_create", self.device, size, byref(buffer))
        self.call("buffer_write", buffer, c_int64(0), c_void_p(host.data_ptr()), size)
        self.operands.append(Operand(values, buffer))
        return self.operands[-1]

    def random(self, *shape: int) -> Operand:
        return self.operand(torch.rand(shape, device="cuda", dtype=DTYPES[self.letter]) * 2 - 1)

    def scalar(self, value: float) -> c_void_p:
        return self.operand(torch.tensor([value])).pointer

    def drop_operands(self) -> None:
        while self.operands:
            self.weft.weft_buffer_destroy(self.operands.pop().buffer)

    def ours(self, routine: str, *arguments: Any) -> Run:
        wide = {int: c_int64, float: c_double}
        typed = [wide[type(a)](a) if type(a) in wide else a for a in arguments]
        return partial(self.call, f"blas_{routine}", self.handles[self.letter], *typed)

    def theirs(self, routine: str, *arguments: Any) -> Run:
        function = getattr(self.cublas, f"cublas{self.letter.upper()}{routine}_v2")

        def run() -> None:
            if status := function(self.cublas_handle, *arguments):
                sys.exit(f"cuBLAS's {routine} gave status {status}")

        return run


# Each gives the two runs, and the operations or bytes of one.
Workload = tuple[Run, Run, float]


def gemm(s: Sides, n: int, trans_a: int = 0, trans_b: int = 0) -> Workload:
    a, b, c, one, zero = s.random(n, n), s.random(n, n), s.random(n, n), s.scalar(1), s.scalar(0)
    shape = (COLUMN_MAJOR, NO_TRANS + trans_a, NO_TRANS + trans_b, n, n, n)
    operands = (one, a.pointer, n, b.pointer, n, zero, c.pointer, n)
    return (
        s.ours("gemm", *shape, 1.0, a.matrix, b.matrix, 0.0, c.matrix),
        s.theirs("gemm", trans_a, trans_b, n, n, n, *operands),
        (8 if a.tensor.is_complex() else 2) * n**3,
    )


def syrk(s: Sides, n: int) -> Workload:
    a, c, one, zero = s.random(n, n), s.random(n, n), s.scalar(1), s.scalar(0)
    return (
        s.ours("syrk", COLUMN_MAJOR, LOWER, NO_TRANS, n, n, 1.0, a.matrix, 0.0, c.matrix),
        s.theirs("syrk", CUBLAS_LOWER, 0, n, n, one, a.pointer, n, zero, c.pointer, n),
        n**3,
    )


def symm(s: Sides, n: int) -> Workload:
    a, b, c, one, zero = s.random(n, n), s.random(n, n), s.random(n, n), s.scalar(1), s.scalar(0)
    operands = (one, a.pointer, n, b.pointer, n, zero, c.pointer, n)
    return (
        s.ours("symm", COLUMN_MAJOR, LEFT, LOWER, n, n, 1.0, a.matrix, b.matrix, 0.0, c.matrix),
        s.theirs("symm", CUBLAS_LEFT, CUBLAS_LOWER, n, n, *operands),
        2 * n**3,
    )


def triangular(routine: str, s: Sides, n: int) -> Workload:
    """a is near the identity, so b stays finite. cuBLAS's trmm writes to a third matrix."""
    a = s.operand(torch.eye(n, device="cuda") + (torch.rand(n, n, device="cuda") - 0.5) / n)
    b = s.random(n, n)
    result = (s.random(n, n).pointer, n) if routine == "trmm" else ()
    our_shape = (COLUMN_MAJOR, LEFT, LOWER, NO_TRANS, NON_UNIT, n, n)
    their_shape = (CUBLAS_LEFT, CUBLAS_LOWER, CUBLAS_NO_TRANS, CUBLAS_NON_UNIT, n, n)
    return (
        s.ours(routine, *our_shape, 1.0, a.matrix, b.matrix),
        s.theirs(routine, *their_shape, s.scalar(1), a.pointer, n, b.pointer, n, *result),
        n**3,
    )


def axpy(s: Sides, n: int) -> Workload:
    x, y = s.random(n), s.random(n)
    return (
        s.ours("axpy", n, 0.5, x.vector, y.vector),
        s.theirs("axpy", n, s.scalar(0.5), x.pointer, 1, y.pointer, 1),
        3 * x.tensor.nbytes,
    )


def dot(s: Sides, n: int) -> Workload:
    x, y, result = s.random(n), s.random(n), s.random(1)
    return (
        s.ours("dot", n, x.vector, y.vector, result.vector),
        s.theirs("dot", n, x.pointer, 1, y.pointer, 1, result.pointer),
        2 * x.tensor.nbytes,
    )


def changing_dot(s: Sides, n: int) -> Workload:
    """No call has the size of a recent one, so each uploads its uniforms."""
    x, y, result = s.random(n), s.random(n), s.random(1)
    sizes = range(n, n - 4000, -4)
    ours = cycle([s.ours("dot", size, x.vector, y.vector, result.vector) for size in sizes])
    theirs = cycle([s.theirs("dot", i, x.pointer, 1, y.pointer, 1, result.pointer) for i in sizes])
    return lambda: next(ours)(), lambda: next(theirs)(), 2 * x.tensor.nbytes


def nrm2(s: Sides, n: int) -> Workload:
    x, result = s.random(n), s.random(1)
    return (
        s.ours("nrm2", n, x.vector, result.vector),
        s.theirs("nrm2", n, x.pointer, 1, result.pointer),
        x.tensor.nbytes,
    )


def gemv(s: Sides, n: int, trans: int) -> Workload:
    a, x, y, one, zero = s.random(n, n), s.random(n), s.random(n), s.scalar(1), s.scalar(0)
    shape = (COLUMN_MAJOR, NO_TRANS + trans, n, n)
    return (
        s.ours("gemv", *shape, 1.0, a.matrix, x.vector, 0.0, y.vector),
        s.theirs("gemv", trans, n, n, one, a.pointer, n, x.pointer, 1, zero, y.pointer, 1),
        a.tensor.nbytes,
    )


LONG = 64 * 2**20
# The first letter of a name is the precision.
WORKLOADS: dict[str, tuple[Callable[[Sides], Workload], str]] = {
    "sgemm NN 4096": (lambda s: gemm(s, 4096), "TFLOPS"),
    "sgemm NT 4096": (lambda s: gemm(s, 4096, 0, 1), "TFLOPS"),
    "sgemm TN 4096": (lambda s: gemm(s, 4096, 1, 0), "TFLOPS"),
    "sgemm TT 4096": (lambda s: gemm(s, 4096, 1, 1), "TFLOPS"),
    "sgemm NN 1024": (lambda s: gemm(s, 1024), "TFLOPS"),
    "sgemm NN 4097": (lambda s: gemm(s, 4097), "TFLOPS"),
    "ssyrk 4096": (lambda s: syrk(s, 4096), "TFLOPS"),
    "ssymm 4096": (lambda s: symm(s, 4096), "TFLOPS"),
    "strmm 4096": (lambda s: triangular("trmm", s, 4096), "TFLOPS"),
    "strsm 4096": (lambda s: triangular("trsm", s, 4096), "TFLOPS"),
    "saxpy 64M": (lambda s: axpy(s, LONG), "TB/s"),
    "sdot 64M": (lambda s: dot(s, LONG), "TB/s"),
    "sdot 64M, new sizes": (lambda s: changing_dot(s, LONG), "TB/s"),
    "snrm2 64M": (lambda s: nrm2(s, LONG), "TB/s"),
    "sgemv N 16384": (lambda s: gemv(s, 16384, 0), "TB/s"),
    "sgemv T 16384": (lambda s: gemv(s, 16384, 1), "TB/s"),
    "dgemm NN 4096": (lambda s: gemm(s, 4096), "TFLOPS"),
    "cgemm NN 4096": (lambda s: gemm(s, 4096), "TFLOPS"),
    "zgemm NN 4096": (lambda s: gemm(s, 4096), "TFLOPS"),
    "saxpy 16": (lambda s: axpy(s, 16), ""),
    "sgemm NN 16": (lambda s: gemm(s, 16), ""),
}


def seconds_of(run: Run, wait: Run, budget: float) -> float:
    """The median over rounds of a run's time."""

    def timed(runs: int) -> float:
        started = time.perf_counter()
        for _ in range(runs):
            run()
        wait()
        return (time.perf_counter() - started) / runs

    timed(1)
    runs = math.ceil(budget / ROUNDS / timed(2))
    return statistics.median(timed(runs) for _ in range(ROUNDS))


def device_rows(sides: Sides, names: list[str], budget: float) -> Iterator[str]:
    yield "| Routine | Weft, ms | cuBLAS, ms | Ratio | Weft's rate |\n|---|---|---|---|---|"
    for name in names:
        make, unit = WORKLOADS[name]
        sides.letter = name[0]
        our_run, their_run, work = make(sides)
        ours = seconds_of(our_run, partial(sides.call, "device_wait", sides.device), budget)
        theirs = seconds_of(their_run, torch.cuda.synchronize, budget)
        sides.drop_operands()
        rate = f"{work / ours / 1e12:.3g} {unit}" if unit else ""
        yield f"| {name} | {ours * 1e3:.4f} | {theirs * 1e3:.4f} | {theirs / ours:.2f} | {rate} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="of the workloads to run, such as sgemm")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--seconds", type=float, default=0.5, help="to time each side for")
    options = parser.parse_args()
    build = options.build.resolve()
    names = [name for name in WORKLOADS if name.startswith(tuple(options.prefixes) or "")]
    if not names:
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")
    sides = Sides(build)
    print(f"{sides.name}, CUDA {torch.version.cuda}. A ratio above 1: Weft is faster.\n")
    for row in device_rows(sides, names, options.seconds):
        print(row, flush=True)


if __name__ == "__main__":
    main()
