"""Training and tuning language models, as `weft train` does."""

from __future__ import annotations

import atexit
import logging
import os
import sys
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ._convert import Arena, StrPath, c_string, settings_of
from ._data import Data, corpus_options, files_of
from ._generated.options import CorpusOptions, LmAdapter, LmConfig, LmRecipe
from ._native import check, ffi, lib, produce, text
from ._progress import Transfers, open_bar
from ._worker import Job, Resource, Worker, on_device
from .device import Device, OnDevice
from .errors import ArgumentError, ExistsError
from .lm import LanguageModel
from .model import Report

# What the trainer chooses by itself, unless one of these settings is given.
_CHOICES = {
    **{name: [name] for name in "replies_only sequence steps warmup_steps validate_every".split()},
    **{name: ["batch", "accumulate"] for name in ("batch", "memory")},
}

# For each folder that this process has locked, the object whose closing unlocks it.
_open_runs: weakref.WeakValueDictionary[str, Resource] = weakref.WeakValueDictionary()

# The library's runs that have trained since they last saved. Their loop may never be left, if
# something keeps its iterator.
_unsaved: dict[Any, Worker] = {}


def _save_rest(run: Any) -> None:
    """For when there may be no caller to raise an error to."""
    if _unsaved.pop(run, None) and lib.weft_run_save(run) != lib.WEFT_OK:
        logging.getLogger("weft").error("a run was not saved: %s", text(lib.weft_last_error()))


def _close(run: Any) -> None:
    _save_rest(run)
    lib.weft_run_close(run)


@atexit.register
def _save_all() -> None:
    for run, worker in list(_unsaved.items()):
        if not worker.is_inherited:
            worker.run(partial(_save_rest, run))


class _Settings:
    """A run's config and recipe: the library's defaults, with the caller's own over them."""

    def __init__(
        self,
        config: Mapping[str, Any],
        recipe: Mapping[str, Any],
        lora: int | LmAdapter | None,
        preset: str | None,
        quantize: str | None,
    ) -> None:
        self.arena = Arena()
        adapter = lora if isinstance(lora, Mapping) else {"rank": lora}
        self._given, self.preset, self.quantize = (config, recipe, adapter), preset, quantize
        self.config, self.recipe = ffi.new("weft_lm_config *"), ffi.new("weft_lm_recipe *")
        self.apply()

    def apply(self) -> None:
        structs = self.config[0], self.recipe[0], self.recipe.adapter
        for struct, settings in zip(structs, self._given, strict=True):
            self.arena.fill(struct, settings)
        if self.preset:  # so that a resumed run refuses another
            self.recipe.preset = self.arena.value(ffi.typeof(self.recipe.preset), self.preset)

    def start(self, device: Any, **start: Any) -> int:
        start["asked"] = self.recipe
        status: int = lib.weft_run_defaults(device, [start], self.config, self.recipe)
        self.apply()
        return status

    def choices(self, tunes: bool, epochs: float | None) -> Any:
        choose = lib.weft_run_choices(tunes)
        for choice, names in _CHOICES.items():
            if any(self._given[1].get(name) is not None for name in names):
                setattr(choose, choice, False)
        choose.epochs = epochs or 0
        return choose


class Run(OnDevice):
    """Training that keeps its checkpoint, log and chart in the folder `out`. Iterate it to train.

    `data` is a file, a folder or a data set on the hub, a list of them, or records such as
    `{"text": ...}` and `{"messages": [...]}`; `reading` says how to read them.

    With a `base`, as LanguageModel takes it, the run tunes that model: all of it, or an adapter of
    the rank `lora`. `quantize` then keeps the base in fewer bits. With no base it trains a new
    model, of a `preset` changed by `config`.

    The other arguments are the recipe's, such as `steps`, `batch` and `learning_rate`. What they
    leave open is chosen as `weft train` chooses it, and that command can resume the run.
    """

    model: LanguageModel
    """With the latest weights. It lasts until the run is closed."""
    recipe: dict[str, Any]
    """With all that the run has chosen."""
    step: int
    """The steps that have been taken."""

    def __init__(
        self,
        data: Data,
        out: StrPath,
        *,
        base: StrPath | None = None,
        lora: int | LmAdapter | None = None,
        quantize: str | None = None,
        preset: str | None = None,
        config: LmConfig | None = None,
        epochs: float | None = None,
        reading: CorpusOptions | None = None,
        sample_prompt: str | None = None,
        resume: bool = False,
        overwrite: bool = False,
        device: Device | None = None,
        progress: bool | None = None,
        **recipe: Unpack[LmRecipe],
    ) -> None:
        new_shape = preset or config or {"learn", "tokenizer_file"} & set(reading or {})
        for is_wrong, message in [
            (not os.fspath(out), "out names no folder"),
            (resume and overwrite, "choose one of resume and overwrite"),
            (epochs is not None and recipe.get("steps"), "choose one of steps and epochs"),
            (epochs is not None and not epochs > 0, "epochs must be above 0"),
            (base and new_shape, "a base has its own shape and tokenizer"),
            (quantize and not (base or resume), "quantize goes with a base"),
            (isinstance(lora, bool) or lora == 0, "lora is an adapter's rank, such as 8"),
        ]:
            if is_wrong:
                raise ValueError(message)
        super().__init__(device)
        self.out, self._progress = os.path.abspath(out), progress
        self._base = os.path.realpath(base) if base and os.path.exists(base) else base
        self._replaces, self._sample_prompt = overwrite, sample_prompt
        self._keep_base(self._base)
        settings = _Settings(config or {}, recipe, lora, preset, quantize)
        mode = "resume" if resume else "overwrite" if overwrite else "new"
        # A notebook's cell that runs again takes over from its earlier self.
        earlier = _open_runs.get(os.path.realpath(out))
        if earlier and mode != "new":
            earlier.close()
        with files_of(data) as files, Transfers(progress) as transfers:
            tuned = self._settle(settings, resume, transfers)
            self._open(files, settings, mode, reading or {}, epochs, tuned, transfers)

    def _keep_base(self, base: StrPath | None) -> None:
        if not (self._replaces and base and os.path.exists(base)):
            return
        if Path(base).resolve().is_relative_to(Path(self.out).resolve()):
            raise ExistsError(f"{self.out} holds the base; give another folder", "exists")

    @on_device
    def _settle(
        self, settings: _Settings, resume: bool, transfers: Transfers
    ) -> LanguageModel | None:
        """Gives the model that a new run tunes, if any."""
        device, arena, quantize = self.device._pointer, settings.arena, settings.quantize
        if resume and produce(
            lib.weft_run_settings, c_string(self.out), settings.config, settings.recipe
        ):
            settings.apply()
            return None
        if not self._base:
            if quantize:
                raise ValueError("there is no run to resume, and quantize goes with a base")
            check(settings.start(device, preset=arena.string(settings.preset)))
            return None

        def check_memory(config: Any, _: Any) -> int:
            return settings.start(device, tuned=config) or int(
                lib.weft_lm_check_memory(device, config, arena.string(quantize), settings.recipe)
            )

        before_download = ffi.NULL
        if settings.choices(True, None).memory:
            before_download = ffi.callback(
                "weft_status (*)(weft_lm_config *, void *)", check_memory
            )
        model = LanguageModel._blank(self.device)
        model._load(self._base, {"quantize": quantize}, None, None, transfers, before_download)
        tuned, attached = lib.weft_lm_get_config, lib.weft_lm_adapter_attached
        check(
            settings.start(device, tuned=tuned(model._pointer), attached=attached(model._pointer))
        )
        return model

    @on_device
    def _open(
        self,
        files: list[str],
        settings: _Settings,
        mode: str,
        reading: CorpusOptions,
        epochs: float | None,
        tuned: LanguageModel | None,
        transfers: Transfers,
    ) -> None:
        arena = settings.arena
        options = arena.struct("weft_run_options", {"folder": self.out, "mode": mode})
        options.files, options.file_count = arena.strings(files), len(files)
        options.config, options.recipe = settings.config, settings.recipe
        options.corpus = corpus_options(arena, reading, transfers)[0]
        options.choose = settings.choices(bool(self._base), epochs)
        options.on_download = arena.keep(transfers.on_download())
        options.sample_prompt = arena.string(self._sample_prompt)
        self._samples = samples = list[str]()
        options.on_sample = self._on_sample = ffi.callback(
            ffi.typeof(options.on_sample), lambda step, sample, _: samples.append(text(sample))
        )
        base = self._base
        if tuned:
            options.lm, options.corpus.tokenizer = tuned._pointer, tuned._tokenizer
            named = lib.weft_lm_get_base(tuned._pointer)
            base = text(named.name) if named else base
            self._keep_base(base)
        options.base_model = arena.string(base)
        try:
            run = produce(lib.weft_run_open, self.device._pointer, options)
        except ExistsError as error:
            advice = "; go on with resume=True, or replace it with overwrite=True"
            raise ExistsError(f"{error}{advice if mode == 'new' else ''}", "exists") from None
        opened = Resource(self._worker)  # which both this and its model keep alive
        opened._own(run, _close, tuned or self.device)
        self._own(run, None, opened)
        self._root = _open_runs[os.path.realpath(self.out)] = tuned or opened
        if settings.quantize and not tuned:
            self._check_quantize(settings.quantize)
        self.model = LanguageModel._blank(self.device)
        tokenizer = lib.weft_corpus_describe(lib.weft_run_corpus(run)).tokenizer
        self.model._adopt(lib.weft_run_lm(run), tokenizer, None, opened)
        trainer = lib.weft_run_trainer(run)
        self.recipe = settings_of(lib.weft_lm_trainer_recipe(trainer)[0])
        self.step = lib.weft_lm_trainer_progress(trainer).step

    def _check_quantize(self, asked: str) -> None:
        base = lib.weft_lm_get_base(lib.weft_run_lm(self._pointer))
        if base and (stored := text(base.quantize)).lower() != asked.lower():
            self.close()
            raise ArgumentError(f"the checkpoint has quantize {stored!r}, not {asked!r}")

    @on_device
    def _advance(self) -> Report:
        self.model._cache.close()  # it holds what the old weights computed
        _unsaved.pop(self._pointer, None)  # a failure leaves nothing that is fit to save
        report = produce(lib.weft_run_advance, self._pointer, self.recipe["steps"])
        _unsaved[self._pointer] = self._worker
        progress = lib.weft_lm_trainer_progress(lib.weft_run_trainer(self._pointer))
        self.step = progress.step
        validation = progress.validation_loss if progress.validated_step == self.step else None
        figures = report.loss, report.gradient_norm, report.learning_rate, validation
        return Report(self.step, *figures, self._samples.pop() if self._samples else None)

    def __iter__(self) -> Iterator[Report]:
        """Trains, and yields a report about twice a second and after each validation and sample.

        Leaving the loop, by Ctrl-C too, saves a checkpoint. Another loop goes on from there. An
        iterator that is kept in a variable saves when the run is closed, or at exit.
        """
        steps, shown = self.recipe["steps"], {}
        try:
            with open_bar(self._progress, initial=self.step, total=steps, unit="step") as bar:
                while self.step < steps:
                    report = self._advance()
                    shown["loss"] = f"{report.loss:.4f}"
                    if report.validation_loss is not None:
                        shown["val_loss"] = f"{report.validation_loss:.4f}"
                    bar.set_postfix(shown, refresh=False)
                    bar.update(report.step - bar.n)
                    yield report
        except KeyboardInterrupt:
            self.save()
            raise
        except GeneratorExit:
            if self._worker.is_current:  # the garbage collector has broken into another call
                self._worker.post(Job(self.save))
            elif self._handle.pointer is not None and not sys.is_finalizing():
                self.save()
            raise
        self.save()

    def train(self) -> LanguageModel:
        """Trains to the last step, and gives the model."""
        for _ in self:
            pass
        return self.model

    @on_device
    def save(self) -> None:
        """Saves a checkpoint, unless this step has one. Untrained weights replace no run."""
        if self.step > 0 or not self._replaces:
            check(lib.weft_run_save(self._pointer))
            _unsaved.pop(self._pointer, None)

    def close(self) -> None:
        """Saves the latest steps, frees the run and its model, and unlocks the folder."""
        if self._handle.pointer in _unsaved and not self._worker.is_inherited:
            self.save()
        self._root.close()

    def __repr__(self) -> str:
        return f"<weft.Run {self.out!r} at step {self.step} of {self.recipe['steps']}>"
