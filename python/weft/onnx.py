"""ONNX models, with the interface of ONNX Runtime's InferenceSession."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._convert import (
    STORED_TYPES,
    Arena,
    Array,
    StrPath,
    by_value,
    c_string,
    memory_of,
    shape_of,
    to_array,
)
from ._generated.options import OnnxSessionOptions
from ._native import check, ffi, lib, produce, text
from ._worker import Resource, on_device
from .device import Device, OnDevice
from .errors import ArgumentError, UnsupportedError

_ONNX_TYPES = {"F32": "float", "F64": "double", "BF16": "bfloat16"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as the file declares it."""

    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | str | None]
    """An open size is its name, or None."""


def _describe(port: Any) -> NodeArg:
    dtype = text(port.dtype)
    name = _ONNX_TYPES.get(dtype) or str(STORED_TYPES.get(dtype, dtype.lower()))
    sizes = [port.shape.dims[axis] for axis in range(port.shape.rank)]
    shape = [n if n >= 0 else text(port.size_names[i]) or None for i, n in enumerate(sizes)]
    return NodeArg(text(port.name), f"tensor({name})", shape)


def _copy(stored: Any) -> Array:
    """NumPy has no bfloat16, so that becomes float32."""
    dtype = text(stored.dtype)
    dtype = dtype if dtype in STORED_TYPES else "F32"
    array = np.empty(shape_of(stored.shape), STORED_TYPES[dtype])
    if dtype != text(stored.dtype):
        check(lib.weft_stored_convert(stored, dtype.encode(), *memory_of(array)))
    elif array.size:
        ffi.memmove(array, stored.data, array.nbytes)
    return array


class InferenceSession(OnDevice):
    """Runs an ONNX model, given as a path or as its bytes. New shapes of inputs compile anew."""

    metadata: dict[str, str]

    def __init__(
        self,
        model: StrPath | bytes,
        *,
        device: Device | None = None,
        **options: Unpack[OnnxSessionOptions],
    ) -> None:
        super().__init__(device)
        self._open(model, options)

    @on_device
    def _open(self, model: StrPath | bytes, settings: OnnxSessionOptions) -> None:
        arena, file, device = Arena(), Resource(self._worker), self.device._pointer
        options = arena.struct("weft_onnx_session_options", settings)
        if isinstance(model, bytes):
            contents = by_value(
                "weft_bytes", data=arena.keep(ffi.from_buffer(model)), size=len(model)
            )
            onnx = produce(lib.weft_onnx_open, contents, ffi.NULL)
        else:
            onnx = produce(lib.weft_onnx_load, c_string(model))
        file._own(onnx, lambda pointer: lib.weft_onnx_close(arena.keep(pointer)), self.device)
        self._file = file
        info = lib.weft_onnx_describe(onnx)
        if info.unsupported:
            raise UnsupportedError(text(info.unsupported), "unsupported")
        self._inputs = [_describe(info.inputs[i]) for i in range(info.input_count)]
        self._outputs = [_describe(info.outputs[i]) for i in range(info.output_count)]
        optional = info.optional_inputs
        self._optional = [_describe(optional[i]) for i in range(info.optional_input_count)]
        notes = [info.metadata[i] for i in range(info.metadata_count)]
        self.metadata = {text(note.key): text(note.value) for note in notes}
        session = produce(lib.weft_onnx_session_create, onnx, device, options)
        self._own(session, lib.weft_onnx_session_destroy, file)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a weight as their value, unless a run is given another."""
        return list(self._optional)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    @on_device
    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike]
    ) -> list[Array]:
        """Gives the outputs of these names, or with None all of them."""
        names = [output.name for output in self._outputs]
        for name in output_names or ():
            if name not in names:
                raise ArgumentError(f"the model has no output {name!r}, but {names}")
        arena = Arena()
        inputs = [arena.stored(name, to_array(values)) for name, values in input_feed.items()]
        outputs = produce(lib.weft_onnx_session_run, self._pointer, inputs, len(inputs))
        return [_copy(outputs + names.index(name)) for name in output_names or names]

    def close(self) -> None:
        """Frees it now, and closes its file."""
        self._file.close()
