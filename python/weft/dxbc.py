"""Translating Direct3D shader bytecode to WGSL. It needs no device."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from ._convert import Arena, StrPath
from ._generated.options import DxbcOptions
from ._native import lib, produce, text


@dataclass(frozen=True)
class Shader:
    wgsl: str
    reflection: dict[str, Any]
    """Its entry points, bindings, features and limits, as `weft dxbc` writes them."""


def _bytecode(shader: StrPath | bytes) -> tuple[bytes, int]:
    contents = shader if isinstance(shader, bytes) else Path(shader).read_bytes()
    return contents, len(contents)


def translate_dxbc(
    shader: StrPath | bytes, pixel: StrPath | bytes | None = None, **options: Unpack[DxbcOptions]
) -> Shader:
    """Translates a vertex, pixel or compute shader, or a vertex and pixel pair as one module."""
    arena = Arena()
    how = arena.struct("weft_dxbc_options", options)
    if pixel is None:
        module = produce(lib.weft_dxbc_translate, *_bytecode(shader), how)
    else:
        module = produce(lib.weft_dxbc_translate_pair, *_bytecode(shader), *_bytecode(pixel), how)
    try:
        return Shader(
            text(lib.weft_dxbc_wgsl(module)), json.loads(text(lib.weft_dxbc_json(module)))
        )
    finally:
        lib.weft_dxbc_destroy(module)


def disassemble_dxbc(shader: StrPath | bytes) -> str:
    """Lists a shader of any stage in fxc's notation."""
    listing = produce(lib.weft_dxbc_disassemble, *_bytecode(shader))
    try:
        return text(listing)
    finally:
        lib.weft_dxbc_free_listing(listing)
