"""Language models: loading, generating, chatting, scoring and exporting."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

from ._convert import Arena, StrPath, c_string, enum_value, settings_of
from ._data import Data, corpus_options, files_of
from ._generated.options import CorpusOptions, GenerateOptions, LmDtype, LmWeights, Precision
from ._native import check, ffi, lib, produce
from ._progress import Transfers
from ._worker import Handle, Resource, is_abandoned, on_device, tell
from .device import Device, OnDevice, warn
from .errors import ExistsError, UnsupportedError

Message: TypeAlias = Mapping[str, Any]
Json: TypeAlias = Mapping[str, Any]

# For weft_lm_settle_sampling, these stand for the model's own.
_MODEL_DEFAULTS = {"temperature": -1, "top_k": -1, "top_p": -1, "min_p": -1}


@dataclass(frozen=True)
class Token:
    """A piece of generated text, which prints as that text."""

    id: int
    text: str
    log_probability: float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Score:
    """How well a model predicts a text."""

    targets: int
    """The tokens that were predicted."""
    loss: float
    perplexity: float
    accuracy: float


@ffi.callback("bool (*)(const weft_lm_token *, void *)")  # type: ignore[untyped-decorator]
def _on_token(token: Any, _: Any) -> bool:
    spelling = ffi.unpack(token.text, token.size).decode() if token.size else ""
    tell(Token(token.id, spelling, token.log_probability))
    return not is_abandoned()


def _is_message(item: object) -> bool:
    return (
        isinstance(item, Mapping) and "role" in item and ("content" in item or "tool_calls" in item)
    )


class LanguageModel(OnDevice):
    """A decoder with its tokenizer.

    `source` is the folder of a run, one that Transformers saved, a GGUF file, or "owner/name" on
    the Hugging Face hub. `quantize` converts the weights as they load, to a type such as "q8_0" or
    "q4_k_m". `adapter` names a LoRA adapter to attach. Of a run's `weights`, the default is the
    latest unless validation has become worse, and `base` is where its base model has moved to.
    """

    config: dict[str, Any]
    """The decoder's sizes and settings, such as "context" and "layers"."""
    parameter_count: int

    def __init__(
        self,
        source: StrPath,
        *,
        quantize: str | None = None,
        adapter: StrPath | None = None,
        precision: Precision | None = None,
        weights: LmWeights = "default",
        base: StrPath | None = None,
        device: Device | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(device)
        settings = {"quantize": quantize, "weights": weights, "base": base}
        with Transfers(progress) as transfers:
            self._load(source, settings, adapter, precision, transfers)

    @classmethod
    def _blank(cls, device: Device) -> LanguageModel:
        """One for a run to load, or to lend its decoder to."""
        model = cls.__new__(cls)
        OnDevice.__init__(model, device)
        return model

    @on_device
    def _load(
        self,
        source: StrPath,
        settings: Mapping[str, Any],
        adapter: StrPath | None,
        precision: Precision | None,
        transfers: Transfers,
        check_config: Any = ffi.NULL,
    ) -> None:
        arena = Arena()
        options = arena.struct("weft_lm_load_options", settings)
        options.on_download = arena.keep(transfers.on_download())
        options.check_config = check_config
        lm, tokenizer = ffi.new("weft_lm **"), ffi.new("weft_tokenizer **")
        check(lib.weft_lm_load(self.device._pointer, c_string(source), options, lm, tokenizer))

        def free(pointer: Any) -> None:
            lib.weft_lm_destroy(pointer)
            lib.weft_tokenizer_destroy(tokenizer[0])

        self._adopt(lm[0], tokenizer[0], free, self.device, precision)
        if not tokenizer[0]:
            raise UnsupportedError(f"{os.fspath(source)} has no tokenizer", "unsupported")
        if adapter is not None:
            if own := lib.weft_lm_adapter_attached(lm[0]):
                check(lib.weft_lm_adapter_remove(lm[0], own.name))
            check(lib.weft_lm_adapter_load(lm[0], ffi.NULL, c_string(adapter), options))

    def _adopt(
        self,
        lm: Any,
        tokenizer: Any,
        free: Callable[[Any], None] | None,
        owner: Resource,
        precision: Precision | None = None,
    ) -> None:
        self._own(lm, free, owner)
        self._tokenizer = tokenizer
        self._cache = Handle(None, None)
        self._precision = lib.weft_default_precision(self.device._pointer)
        if precision:
            self._precision = enum_value("weft_precision", precision)
        self.config = settings_of(lib.weft_lm_get_config(lm)[0])
        self.parameter_count = lib.weft_lm_parameter_count(lm)

    @on_device
    def encode(self, text: str) -> list[int]:
        """The ids of a text. The spelling of a special token stays text."""
        spelling = text.encode()
        tokens = ffi.gc(ffi.new("weft_tokens *"), lib.weft_tokens_free)
        check(lib.weft_tokenizer_encode(self._live_tokenizer, spelling, len(spelling), tokens))
        return list(tokens.ids[0 : tokens.count]) if tokens.count else []

    @on_device
    def decode(self, ids: Iterable[int]) -> str:
        """The text of some ids."""
        decoder = produce(lib.weft_detokenizer_create, self._live_tokenizer)
        size, spelling = ffi.new("size_t *"), b""
        try:
            for each in [*map(self._check_id, ids), lib.WEFT_NO_TOKEN]:
                piece = lib.weft_detokenizer_next(decoder, each, size)
                spelling += ffi.unpack(piece, size[0]) if size[0] else b""
        finally:
            lib.weft_detokenizer_destroy(decoder)
        return spelling.decode()

    def _check_id(self, token: int) -> int:
        if not 0 <= token < lib.weft_tokenizer_size(self._tokenizer):
            raise ValueError(f"the tokenizer has no token {token}")
        return token

    @property
    def _live_tokenizer(self) -> Any:
        return self._pointer and self._tokenizer

    def _generating(self, stack: ExitStack, settings: GenerateOptions, schema: Json | None) -> Any:
        """The options of a call, which last until the stack is left."""
        arena = Arena()
        stack.callback(arena.keep, None)
        options = arena.struct("weft_generate_options", _MODEL_DEFAULTS)
        options.seed = secrets.randbits(32)
        arena.fill(options[0], settings)
        for name in _MODEL_DEFAULTS:
            if settings.get(name) is not None and not getattr(options, name) >= 0:
                raise ValueError(f"{name} must be 0 or more")
        if settings.get("tokens") == 0:
            raise ValueError("tokens must be at least 1")
        lib.weft_lm_settle_sampling(options)
        options.on_token, options.precision = _on_token, self._precision
        if schema is not None:
            source = json.dumps(schema).encode()
            host = lib.weft_native_host()
            options.schema = produce(lib.weft_schema_compile, host, source, len(source))
            stack.callback(lib.weft_schema_destroy, options.schema)
        return options

    def generate_stream(
        self, prompt: str = "", *, schema: Json | None = None, **options: Unpack[GenerateOptions]
    ) -> Generator[Token, None, None]:
        """Yields the tokens of `generate` as they are drawn.

        Drawing goes on in the background, and the device's other calls wait for it, until the
        stream ends, is closed or is dropped. Leaving a loop drops it, unless a variable has it.
        """

        def run() -> None:
            with ExitStack() as stack:
                settled = self._generating(stack, options, schema)
                settled.prompt = spelling = ffi.new("char[]", c_string(prompt))
                check(lib.weft_lm_generate(self._pointer, self._tokenizer, settled))
                del spelling

        return self._worker.stream(run)

    def generate(
        self, prompt: str = "", *, schema: Json | None = None, **options: Unpack[GenerateOptions]
    ) -> str:
        """The text that goes on from the prompt, of at most `tokens` tokens (256).

        Sampling has the model's own defaults, and `temperature=0` is greedy. Each call draws anew
        unless it has a `seed`. With a JSON Schema, the text is JSON that follows it.
        """
        return "".join(map(str, self.generate_stream(prompt, schema=schema, **options)))

    def _context(self) -> Any:
        """It keeps the KV cache between replies, so that a chat is not read again."""
        if self._cache.pointer is None:
            options = [{"precision": self._precision}]
            context = produce(lib.weft_lm_context_create, self._pointer, self._tokenizer, options)
            self._cache = Handle(context, lib.weft_lm_context_destroy, self._handle)
        return self._cache.pointer

    def chat_stream(
        self,
        messages: str | Sequence[Message],
        *,
        schema: Json | None = None,
        variables: Json | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Generator[Token, None, None]:
        """Yields the tokens of `chat` as `generate_stream` does."""
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        listed = list(messages)
        if isinstance(messages, Mapping) or not all(map(_is_message, listed)):
            raise TypeError('messages is a text, or a list of {"role": ..., "content": ...}')
        rendered = json.dumps({**(variables or {}), "messages": [dict(each) for each in listed]})

        def run() -> None:
            with ExitStack() as stack:
                settled = self._generating(stack, options, schema)
                source, reply = ffi.new("char[]", rendered.encode()), ffi.new("weft_lm_reply *")
                stack.callback(lib.weft_tokens_free, ffi.addressof(reply, "prompt"))
                chat = [{"variables": source}]
                check(
                    lib.weft_lm_prepare_reply(self._pointer, self._tokenizer, chat, reply, settled)
                )
                if reply.dropped:
                    warn(
                        f"the chat is too long, so its {reply.dropped} oldest messages are left out"
                    )
                sequence = produce(lib.weft_lm_sequence_create, self._context(), ffi.NULL)
                stack.callback(lib.weft_lm_sequence_destroy, sequence)
                check(lib.weft_lm_sequence_start(sequence, settled))
                check(lib.weft_lm_sequence_finish(sequence))

        return self._worker.stream(run)

    def chat(
        self,
        messages: str | Sequence[Message],
        *,
        schema: Json | None = None,
        variables: Json | None = None,
        **options: Unpack[GenerateOptions],
    ) -> str:
        """The assistant's reply to one message, or to a list of `{"role": ..., "content": ...}`.

        `variables` are the chat template's others, such as "tools" and "enable_thinking". The rest
        is as for `generate`.
        """
        tokens = self.chat_stream(messages, schema=schema, variables=variables, **options)
        return "".join(map(str, tokens))

    def evaluate(
        self, data: Data, *, replies_only: bool = False, **reading: Unpack[CorpusOptions]
    ) -> Score:
        """Scores each token of the data once, or with `replies_only` those of the assistant."""
        with files_of(data) as files:
            return self._evaluate(files, replies_only, reading)

    @on_device
    def _evaluate(self, files: list[str], replies_only: bool, reading: CorpusOptions) -> Score:
        arena = Arena()
        options = corpus_options(arena, reading, Transfers(False))
        options.tokenizer, options.device = self._live_tokenizer, self.device._pointer
        corpus = produce(lib.weft_corpus_open, arena.strings(files), len(files), options)
        try:
            data = ffi.addressof(lib.weft_corpus_describe(corpus), "data")
            how = {"replies_only": replies_only, "precision": self._precision}
            how["tokenizer"] = self._tokenizer
            score = produce(lib.weft_lm_evaluate, self._pointer, data, [how])
        finally:
            lib.weft_corpus_close(corpus)
        return Score(**settings_of(score))

    @on_device
    def export(self, folder: StrPath, *, dtype: LmDtype = "origin") -> None:
        """Saves a folder that Transformers loads, with the adapter merged. It replaces no file."""
        options = Arena().struct("weft_lm_export_options", {"dtype": dtype, "merge": True})
        check(lib.weft_lm_export_with(self._pointer, self._tokenizer, c_string(folder), options))

    @on_device
    def export_gguf(
        self, path: StrPath, *, quantize: str | None = None, overwrite: bool = False
    ) -> None:
        """Saves a file that llama.cpp loads, with the adapter merged. `quantize` is a type such as
        "q8_0" or "q4_k_m"."""
        if not overwrite and os.path.isfile(path):
            message = f"{os.fspath(path)} already exists; replace it with overwrite=True"
            raise ExistsError(message, "exists")
        arena = Arena()
        options = arena.struct("weft_gguf_export_options", {"quantize": quantize, "merge": True})
        check(lib.weft_lm_store_gguf(self._pointer, self._tokenizer, options, c_string(path)))

    def __repr__(self) -> str:
        return f"<weft.LanguageModel of {self.parameter_count:,} parameters>"
