"""BLAS, levels 1 to 3, on buffers that stay on the device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._convert import Arena, Array, by_value, enum_name, memory_of, to_array
from ._generated.methods import Routines
from ._native import check, ffi, lib, produce
from ._worker import Resource, on_device
from .device import Device, OnDevice
from .errors import ArgumentError

_PRECISIONS = {np.dtype(np.float32): "single", np.dtype(np.float64): "double"}


class Buffer(Resource):
    """A row-major array on the device, as `Blas.array` gives it."""

    def __init__(self, blas: Blas, values: Array) -> None:
        super().__init__(blas._worker)
        self.dtype, self.shape, self._blas = values.dtype, values.shape, blas
        self._create(values)

    @on_device
    def _create(self, values: Array) -> None:
        device = self._blas._pointer and self._blas.device._pointer
        buffer = produce(lib.weft_buffer_create, device, max(values.nbytes, values.itemsize))
        self._own(buffer, lib.weft_buffer_destroy, self._blas)
        check(lib.weft_buffer_write(buffer, 0, *memory_of(values)))

    @on_device
    def numpy(self) -> Array:
        """Waits for the device, and gives a copy."""
        values = np.empty(self.shape, self.dtype)
        check(lib.weft_buffer_read(self._pointer, 0, *memory_of(values)))
        check(lib.weft_blas_wait(self._blas._pointer))
        return values

    def view(self, offset: int = 0, stride: int = 0) -> View:
        """An operand that starts at an element. `stride` is a vector's increment or a matrix's
        leading dimension, and by default leaves no gaps."""
        return View(self, offset, stride)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a buffer on the device cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<weft.Buffer {self.dtype}{list(self.shape)}>"


@dataclass(frozen=True)
class View:
    """A part of a buffer, as `Buffer.view` gives it."""

    buffer: Buffer
    offset: int = 0
    stride: int = 0
    batch_stride: int = 0
    """Between the matrices of `gemm_batched`; 0 repeats one."""


class Blas(OnDevice, Routines):
    """The routines of CBLAS, in a real or complex type. They queue their work, and change buffers
    in place. An array and its increment or leading dimension are one argument."""

    def __init__(self, dtype: DTypeLike = np.float32, *, device: Device | None = None) -> None:
        self.dtype = np.dtype(dtype)
        self._real = np.zeros((), self.dtype).real.dtype
        if self._real not in _PRECISIONS:
            raise ValueError(
                f"BLAS takes float32, float64 or their complex types, not {self.dtype}"
            )
        super().__init__(device)
        self._create()

    @on_device
    def _create(self) -> None:
        numbers = {"precision": _PRECISIONS[self._real], "is_complex": self.dtype != self._real}
        options = Arena().struct("weft_blas_options", numbers)
        blas = produce(lib.weft_blas_create, self.device._pointer, options)
        self._own(blas, lib.weft_blas_destroy, self.device)
        self.precision = enum_name("weft_blas_precision", lib.weft_blas_get_precision(blas))
        """It is "double_double", of 48 bits, where the device has no float64."""

    def array(self, values: ArrayLike) -> Buffer:
        """Copies an array to the device, in this handle's type."""
        is_complex = self.dtype != self._real and np.iscomplexobj(values)
        return Buffer(self, np.asarray(values if is_complex else to_array(values), self.dtype, "C"))

    def matmul(self, a: ArrayLike, b: ArrayLike) -> Array:
        """The product of two matrices on the host."""
        with self.array(a) as left, self.array(b) as right:
            if len(left.shape) != 2 or len(right.shape) != 2 or left.shape[1] != right.shape[0]:
                raise ArgumentError(f"{left.shape} and {right.shape} do not multiply", "shape")
            (m, k), n = left.shape, right.shape[1]
            with self.array(np.zeros((m, n), self.dtype)) as product:
                self.gemm("row_major", "no_trans", "no_trans", m, n, k, 1, left, right, 0, product)
                return product.numpy()

    def _operand(self, c_type: Any, operand: Any) -> Any:
        if c_type == ffi.typeof("weft_ratio"):
            return by_value("weft_ratio", value=operand)
        if c_type == ffi.typeof("weft_blas_complex"):
            return by_value("weft_blas_complex", real=operand.real, imaginary=operand.imag)
        view = operand.view() if isinstance(operand, Buffer) else operand
        if not isinstance(view, View) or view.buffer._blas is not self:
            raise TypeError("an operand must be a buffer from this handle's array(), or its view")
        fields = [view.buffer._pointer, view.offset, view.stride, view.batch_stride]
        return fields[: len(c_type.fields)]

    @on_device
    def _call(self, name: str, *arguments: Any) -> Any:
        function, arena = getattr(lib, name), Arena()
        c_types = ffi.typeof(function).args[1:]
        if len(arguments) < len(c_types):
            of_sum = self.dtype if "dot" in name else self._real
            zero = np.zeros((), np.uint32 if "amax" in name else of_sum)
            with Buffer(self, zero) as result:
                self._call(name, *arguments, result)
                return result.numpy().item()
        values = [
            (self._operand if c_type.kind == "struct" else arena.value)(c_type, argument)
            for c_type, argument in zip(c_types, arguments, strict=True)
        ]
        return check(function(self._pointer, *values))
