"""A session of libweft in this process, for tests that run a model many times."""

import ctypes as c

import numpy as np
from onnx_support import BUILD

TYPES = {"F32": np.float32, "I32": np.int32, "I64": np.int64, "BOOL": np.bool_}
NAMES = {np.dtype(kind): name for name, kind in TYPES.items()}
library = c.CDLL(BUILD / "libweft_io.so")
library.weft_last_error.restype = c.c_char_p


class Stored(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("dtype", c.c_char_p),
        ("rank", c.c_int),
        ("dims", c.c_int64 * 8),
        ("data", c.c_void_p),
        ("size", c.c_size_t),
    )

    @classmethod
    def of(cls, name, array):
        dtype = NAMES[array.dtype].encode()
        return cls(name.encode(), dtype, array.ndim, array.shape, array.ctypes.data, array.nbytes)

    def array(self):
        values = np.frombuffer(c.string_at(self.data, self.size), TYPES[self.dtype.decode()])
        return values.reshape(self.dims[: self.rank])


class Info(c.Structure):
    _fields_ = (
        ("inputs", c.c_void_p),
        ("input_count", c.c_int),
        ("outputs", c.c_void_p),
        ("output_count", c.c_int),
    )


class Options(c.Structure):
    _fields_ = (("most_plans", c.c_int), ("seed", c.c_uint64), ("defaults", c.c_uint64 * 8))


class Usage(c.Structure):
    _fields_ = (*((name, c.c_uint64) for name in ("bytes", "peak", "budget")), ("count", c.c_int))


library.weft_onnx_describe.restype = c.POINTER(Info)
library.weft_onnx_session_program.restype = c.c_void_p
library.weft_device_get_usage.restype = Usage


def check(status):
    assert status == 0, library.weft_last_error().decode()


def create(function, *arguments):
    made = c.c_void_p()
    check(function(*arguments, c.byref(made)))
    return made


class Session:
    """`run` takes and gives what ONNX Runtime's does."""

    def __init__(self, path):
        self.device = create(library.weft_device_open, None)
        self.onnx = create(library.weft_onnx_load, bytes(path))
        options = c.byref(Options(seed=1))
        self.handle = create(library.weft_onnx_session_create, self.onnx, self.device, options)

    def run(self, _names, inputs):
        arrays = {name: np.array(array, order="C") for name, array in inputs.items()}
        stored = (Stored * len(arrays))(*(Stored.of(*pair) for pair in arrays.items()))
        outputs = c.POINTER(Stored)()
        check(library.weft_onnx_session_run(self.handle, stored, len(stored), c.byref(outputs)))
        count = library.weft_onnx_describe(self.onnx).contents.output_count
        return [output.array() for output in outputs[:count]]

    def program(self):
        return library.weft_onnx_session_program(self.handle)

    def peak_bytes(self):
        return library.weft_device_get_usage(self.device).peak

    def close(self):
        library.weft_onnx_session_destroy(self.handle)
        library.weft_onnx_close(self.onnx)
        library.weft_device_close(self.device)
