"""Loads the C libraries, and calls them. A call releases the GIL."""

import os
from pathlib import Path
from typing import Any

from ._generated import declarations
from .errors import BY_STATUS, WeftError

NATIVE = Path(__file__).parent / "_generated" / "native"
ffi = declarations.ffi
# libweft's names are found through libweft_io, which links it. Neither is ever unloaded, since a
# device's thread may still be inside when Python exits.
lib = ffi.dlopen(
    str(min(NATIVE.glob("lib/libweft_io.*"))), os.RTLD_NOW | os.RTLD_LOCAL | os.RTLD_NODELETE
)


def text(pointer: Any) -> str:
    """A C string, or "" for NULL."""
    return ffi.string(pointer).decode(errors="replace") if pointer else ""


def check(status: int) -> None:
    """Raises this thread's latest failure, unless `status` is success."""
    if status != lib.WEFT_OK:
        message = text(lib.weft_last_error())
        name = ffi.typeof("weft_status").elements[status].removeprefix("WEFT_ERROR_").lower()
        raise BY_STATUS.get(name, WeftError)(message, name)


def produce(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last parameter receives its result, and gives that."""
    result = ffi.new(ffi.typeof(function).args[-1])
    check(function(*arguments, result))
    return result[0]
