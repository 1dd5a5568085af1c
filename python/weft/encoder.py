"""Sentence embeddings."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._convert import Arena, Array, StrPath, c_string
from ._native import check, ffi, lib
from ._progress import Transfers
from ._worker import on_device
from .device import Device, OnDevice, warn


class Encoder(OnDevice):
    """A model of Sentence Transformers, from a folder or by its name on the Hugging Face hub."""

    def __init__(
        self, source: StrPath, *, device: Device | None = None, progress: bool | None = None
    ) -> None:
        super().__init__(device)
        with Transfers(progress) as transfers:
            self._load(source, transfers)

    @on_device
    def _load(self, source: StrPath, transfers: Transfers) -> None:
        options = [{"on_download": transfers.on_download()}]
        encoder, tokenizer = ffi.new("weft_encoder **"), ffi.new("weft_tokenizer **")
        device = self.device._pointer
        check(lib.weft_encoder_load(device, c_string(source), options, encoder, tokenizer))

        def free(pointer: Any) -> None:
            lib.weft_encoder_destroy(pointer)
            lib.weft_tokenizer_destroy(tokenizer[0])

        self._tokenizer = tokenizer[0]
        self._own(encoder[0], free, self.device)

    @on_device
    def embed(self, texts: str | Iterable[str]) -> Array:
        """A row for each text, or a vector for a single one."""
        if isinstance(texts, str):
            vector: Array = self.embed([texts])[0]
            return vector
        arena, cut = Arena(), []
        listed = arena.strings(texts)
        config = lib.weft_encoder_get_config(self._pointer)
        rows = np.empty((len(listed), config.width), np.float32)
        options = [
            {"on_truncated": ffi.callback("void (*)(size_t, void *)", lambda i, _: cut.append(i))}
        ]
        results = ffi.from_buffer("float[]", rows), rows.size
        check(
            lib.weft_encoder_embed(
                self._pointer, self._tokenizer, listed, len(listed), options, *results
            )
        )
        if cut:
            warn(f"{len(cut)} texts are longer than {config.context} tokens, and lost their ends")
        return rows
