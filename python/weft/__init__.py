"""Train, fine-tune and run open models on any GPU, with no CUDA.

LanguageModel chats, generates and exports, and a Run trains or tunes one. A Model is a network of
your own, made of Tensors. There are also InferenceSession for ONNX, Encoder, Ocr, Blas and
translate_dxbc. `weft.options` has the type of each set of options.
"""

from ._generated import options
from ._native import lib as _lib
from ._native import text as _text
from .blas import Blas, Buffer, View
from .device import Device, DeviceInfo, default_device, devices
from .dxbc import Shader, disassemble_dxbc, translate_dxbc
from .encoder import Encoder
from .errors import (
    ArgumentError,
    DeviceError,
    ExistsError,
    FileError,
    OutOfMemoryError,
    UnsupportedError,
    WeftError,
)
from .lm import LanguageModel, Score, Token
from .model import Function, Model, Report, Trainer
from .ocr import Line, Ocr, Page
from .onnx import InferenceSession, NodeArg
from .run import Run
from .tensor import Graph, Tensor, concat, einsum, stack

__version__ = _text(_lib.weft_version())

__all__ = [
    "ArgumentError",
    "Blas",
    "Buffer",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Encoder",
    "ExistsError",
    "FileError",
    "Function",
    "Graph",
    "InferenceSession",
    "LanguageModel",
    "Line",
    "Model",
    "NodeArg",
    "Ocr",
    "OutOfMemoryError",
    "Page",
    "Report",
    "Run",
    "Score",
    "Shader",
    "Tensor",
    "Token",
    "Trainer",
    "UnsupportedError",
    "View",
    "WeftError",
    "concat",
    "default_device",
    "devices",
    "disassemble_dxbc",
    "einsum",
    "options",
    "stack",
    "translate_dxbc",
]
