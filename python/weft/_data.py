"""Data to train on or to score."""

import json
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from itertools import chain
from typing import Any, TypeAlias

from ._convert import Arena, StrPath, enum_name
from ._native import ffi, lib, text
from ._progress import Transfers
from .device import warn

Data: TypeAlias = StrPath | Iterable[StrPath] | Iterable[Mapping[str, Any]]


def _plain(value: Any) -> Any:
    """With arrays as lists, dates as text, and the NaN of an empty cell as null."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value.isoformat() if isinstance(value, date) else value


def _line(record: Mapping[str, Any]) -> str:
    """A whole cell that JSON cannot hold, such as an image, is null. A part of one is an error."""
    cells = _plain(dict(record)).items()
    kinds = str, int, float, list, dict
    return (
        json.dumps({key: cell if isinstance(cell, kinds) else None for key, cell in cells}) + "\n"
    )


@contextmanager
def files_of(data: Data) -> Iterator[list[str]]:
    """Paths are passed on. Records are written as JSON Lines, and so are read by the same rules."""
    if isinstance(data, Mapping):
        raise TypeError("data is a path, a list of paths or a list of records, and not a dict")
    items: Iterator[Any] = iter([data] if isinstance(data, str | os.PathLike) else data)
    first = next(items, None)
    if first is None:
        raise ValueError("there is no data")
    items = chain([first], items)
    if not isinstance(first, Mapping):
        yield [os.fspath(path) for path in items]
        return
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "records.jsonl")
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(map(_line, items))
        yield [path]


def corpus_options(arena: Arena, settings: Mapping[str, Any], transfers: Transfers) -> Any:
    def on_progress(progress: Any, _: Any) -> None:
        stage = enum_name("weft_corpus_stage", progress.stage)
        unit = "file" if stage == "extracting" else "B"
        transfers.report(stage, progress.done, progress.total, unit)

    def on_left_out(path: Any, reason: Any, _: Any) -> None:
        warn(f"left out: {text(path)} {text(reason)}")

    if settings.get("ocr") is not None:
        settings = {**settings, "ocr": {"download": True, **settings["ocr"]}}
    options = arena.struct("weft_corpus_options", settings)
    options.on_progress = arena.keep(ffi.callback(ffi.typeof(options.on_progress), on_progress))
    options.on_left_out = arena.keep(ffi.callback(ffi.typeof(options.on_left_out), on_left_out))
    options.on_download = arena.keep(transfers.on_download())
    if options.learn:
        options.learn.host = lib.weft_native_host()
    return options
