"""Models of your own: their parameters, compiled functions and trainers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from ._convert import (
    Arena,
    Array,
    StrPath,
    c_string,
    convert,
    enum_name,
    memory_of,
    numpy_type,
    shape_of,
    tensor_type,
    to_array,
)
from ._generated.options import CompileOptions, ParameterRule, TrainOptions
from ._native import check, ffi, lib, produce, text
from ._progress import open_bar
from ._worker import Resource, on_device
from .device import Device, OnDevice
from .errors import ArgumentError
from .tensor import Graph, Tensor

Result = TypeVar("Result")
Signature = tuple[tuple[str, tuple[int, ...]], ...]  # each input's type and shape

_MOST_PROGRAMS = 8


@dataclass(frozen=True)
class Report:
    """The latest update of a trainer or a run."""

    step: int
    loss: float
    gradient_norm: float
    """Before clipping."""
    learning_rate: float
    validation_loss: float | None = None
    """If a run has validated after this step."""
    sample: str | None = None
    """The model's text, if a run with `sample_every` has drawn one after this step."""


def _signature(arrays: Sequence[Array]) -> Signature:
    return tuple((tensor_type(array), array.shape) for array in arrays)


def _inputs(graph: Graph, signature: Signature) -> list[Tensor]:
    return [graph._call("weft_input", f"input {i}", *each) for i, each in enumerate(signature)]


def _set_inputs(program: Any, arrays: Sequence[Array]) -> None:
    for index, array in enumerate(arrays):
        values = convert(array, tensor_type(array))
        check(lib.weft_program_set(program, b"input %d" % index, *memory_of(values)))


def _load(path: StrPath, use: Callable[[Any], int]) -> None:
    file = produce(lib.weft_safetensors_load, c_string(path))
    try:
        check(use(file))
    finally:
        lib.weft_safetensors_close(file)


class Model(OnDevice, Mapping[str, Array]):
    """Holds the parameters that traced functions declare, and gives them by name as arrays.

    The seed decides their first values, and those of random ops.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, *, seed: int = 0, device: Device | None = None) -> None:
        super().__init__(device)
        self._create(seed)

    @on_device
    def _create(self, seed: int) -> None:
        model = produce(lib.weft_model_create, self.device._pointer, [{"seed": seed}])
        self._own(model, lib.weft_model_destroy, self.device)

    @overload
    def compile(
        self,
        function: Callable[..., Tensor],
        *examples: ArrayLike,
        **options: Unpack[CompileOptions],
    ) -> Function[Array]: ...
    @overload
    def compile(
        self,
        function: Callable[..., Sequence[Tensor]],
        *examples: ArrayLike,
        **options: Unpack[CompileOptions],
    ) -> Function[tuple[Array, ...]]: ...
    @overload
    def compile(
        self,
        function: Callable[..., Mapping[str, Tensor]],
        *examples: ArrayLike,
        **options: Unpack[CompileOptions],
    ) -> Function[dict[str, Array]]: ...
    def compile(
        self, function: Callable[..., Any], *examples: ArrayLike, **options: Unpack[CompileOptions]
    ) -> Function[Any]:
        """Turns a function of tensors into one of arrays. It also serves as a decorator.

        The function returns a tensor, or a tuple or dict of them. It is traced when it is first
        called with inputs of some shapes, or now if there are examples of those.
        """
        compiled = Function[Any](self, function, options)
        if examples:
            compiled._program(_signature([to_array(each) for each in examples]))
        return compiled

    def trainer(
        self,
        loss: Callable[..., Tensor],
        *examples: ArrayLike,
        adjust: Callable[[str], ParameterRule | None] | None = None,
        **options: Unpack[TrainOptions],
    ) -> Trainer:
        """Compiles the training step for a scalar loss, on batches shaped like the examples.

        `adjust` gets each parameter's name, and may give it a rule such as `{"frozen": True}`.
        """
        return Trainer(self, loss, _signature([to_array(x) for x in examples]), adjust, options)

    def _variable(self, name: str) -> tuple[str, tuple[int, ...]]:
        variable = lib.weft_model_find(self._pointer, c_string(name))
        if not variable:
            raise KeyError(name)
        return enum_name("weft_dtype", variable.dtype), shape_of(variable.shape)

    @on_device
    def _names(self) -> list[str]:
        count = lib.weft_model_variable_count(self._pointer)
        variables = [lib.weft_model_variable(self._pointer, index) for index in range(count)]
        saved = lib.WEFT_ROLE_PARAMETER, lib.WEFT_ROLE_STATE
        return [text(each.name) for each in variables if each.role in saved]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    @on_device
    def __getitem__(self, name: str) -> Array:
        """A copy of a parameter or a state."""
        dtype, shape = self._variable(name)
        values = np.empty(shape, numpy_type(dtype))
        check(lib.weft_model_read(self._pointer, c_string(name), *memory_of(values)))
        return values

    @on_device
    def __setitem__(self, name: str, values: ArrayLike) -> None:
        dtype, shape = self._variable(name)
        array = convert(to_array(values), dtype)
        if array.shape != shape:
            raise ArgumentError(f"{name} has the shape {shape}, not {array.shape}", "shape")
        check(lib.weft_model_write(self._pointer, c_string(name), *memory_of(array)))

    @on_device
    def save(self, path: StrPath) -> None:
        """Writes a safetensors file, which PyTorch loads as a state_dict."""
        check(lib.weft_checkpoint_store(self._pointer, ffi.NULL, c_string(path)))

    @on_device
    def load(
        self, path: StrPath, *, allow_missing: bool = False, allow_extra: bool = False
    ) -> None:
        """Sets the parameters that have been declared from a safetensors file, such as PyTorch's
        state_dict. If anything does not fit, nothing is changed."""
        options = [{"allow_missing": allow_missing, "allow_extra": allow_extra}]
        _load(path, lambda file: lib.weft_state_dict_load(self._pointer, file, options))

    def __repr__(self) -> str:
        return f"<weft.Model on {self.device.info.name!r}>"


class _Program(Resource):
    """A function, compiled for one signature."""

    def __init__(self, model: Model, graph: Graph, result: Any, options: CompileOptions) -> None:
        super().__init__(model._worker)
        self._keys = list(result) if isinstance(result, Mapping) else None
        self._is_single = isinstance(result, Tensor)
        listed = result.values() if isinstance(result, Mapping) else result
        self._outputs = list(listed) if isinstance(listed, Iterable) else [result]
        if not all(isinstance(each, Tensor) for each in self._outputs):
            raise TypeError(f"the function must return tensors, not {result!r}")
        for index, tensor in enumerate(self._outputs):
            graph._op("weft_output", tensor, f"output {index}")
        self._create(model, graph, options)

    @on_device
    def _create(self, model: Model, graph: Graph, settings: CompileOptions) -> None:
        options = Arena().struct("weft_compile_options", settings)
        program = produce(lib.weft_program_create, graph._pointer, options)
        self._own(program, lib.weft_program_destroy, model)

    @on_device
    def run(self, arrays: Sequence[Array]) -> Any:
        _set_inputs(self._pointer, arrays)
        check(lib.weft_program_run(self._pointer))
        results = [np.empty(each.shape, numpy_type(each.dtype)) for each in self._outputs]
        for index, result in enumerate(results):
            check(lib.weft_program_read(self._pointer, b"output %d" % index, *memory_of(result)))
        if self._keys is not None:
            return dict(zip(self._keys, results, strict=True))
        return results[0] if self._is_single else tuple(results)


class Function(Generic[Result]):
    """What `Model.compile` gives. It keeps the programs of the latest eight sets of shapes."""

    def __init__(self, model: Model, function: Callable[..., Any], options: CompileOptions) -> None:
        def trace(signature: Signature) -> _Program:
            with Graph(model) as graph:
                return _Program(model, graph, function(*_inputs(graph, signature)), options)

        self._program = functools.lru_cache(_MOST_PROGRAMS)(trace)
        self.__doc__ = function.__doc__

    def __call__(self, *inputs: ArrayLike) -> Result:
        """Takes arrays of NumPy, or any on the host that have DLPack, and gives NumPy's. Floats
        become f32, and integers i32."""
        arrays = [to_array(each) for each in inputs]
        result: Result = self._program(_signature(arrays)).run(arrays)
        return result


class Trainer(Resource):
    """What `Model.trainer` gives."""

    def __init__(
        self,
        model: Model,
        loss: Callable[..., Tensor],
        signature: Signature,
        adjust: Callable[[str], ParameterRule | None] | None,
        options: TrainOptions,
    ) -> None:
        super().__init__(model._worker)
        self.model, self._signature = model, signature
        with Graph(model) as graph:
            result = loss(*_inputs(graph, signature))
            if not isinstance(result, Tensor):
                raise TypeError(f"the loss must be a tensor, not {result!r}")
            rules = {name: adjust(name) or {} for name in model} if adjust else {}
            self._create(graph, result, rules, options)

    @on_device
    def _create(
        self, graph: Graph, loss: Tensor, rules: Mapping[str, ParameterRule], settings: TrainOptions
    ) -> None:
        arena = Arena()
        for rule in rules.values():
            arena.struct("weft_parameter_rule", rule)  # a callback could not raise its mistakes
        options = arena.struct("weft_train_options", settings)
        options.adjust = arena.keep(
            ffi.callback(
                ffi.typeof(options.adjust),
                lambda variable, rule, _: arena.fill(rule[0], rules.get(text(variable.name), {})),
            )
        )
        check(lib.weft_graph_status(graph._pointer))
        trainer = produce(lib.weft_trainer_create, graph._nodes([loss])[0], options)
        self._own(trainer, lib.weft_trainer_destroy, self.model)

    def _set(self, batch: Sequence[ArrayLike]) -> None:
        arrays = [to_array(each) for each in batch]
        if _signature(arrays) != self._signature:
            message = f"the trainer takes batches of {self._signature}, not {_signature(arrays)}"
            raise ArgumentError(message, "shape")
        _set_inputs(lib.weft_trainer_program(self._pointer), arrays)

    @on_device
    def step(self, *batch: ArrayLike) -> None:
        """Queues an update on one batch, and does not wait for the device."""
        self._set(batch)
        check(lib.weft_trainer_step(self._pointer))

    @on_device
    def accumulate(self, *batch: ArrayLike) -> None:
        """Adds a batch's gradients to those that `update` applies."""
        self._set(batch)
        check(lib.weft_trainer_accumulate(self._pointer))

    @on_device
    def update(self) -> None:
        """Applies the mean of the accumulated gradients."""
        check(lib.weft_trainer_update(self._pointer))

    @on_device
    def report(self) -> Report:
        """Waits for the device, and describes the latest update."""
        report = produce(lib.weft_trainer_report, self._pointer)
        return Report(report.step, report.loss, report.gradient_norm, report.learning_rate)

    def train(
        self,
        batches: Iterable[Sequence[ArrayLike]],
        *,
        report_every: int = 10,
        progress: bool | None = None,
    ) -> Iterator[Report]:
        """Takes a step on each tuple of inputs, such as a DataLoader gives, as it is iterated.

        It yields a report every few steps and at the end, and only then waits for the device.
        """
        if report_every < 1:
            raise ValueError("report_every must be at least 1")
        total = len(batches) if isinstance(batches, Sized) else None
        with open_bar(progress, total=total, unit="step") as bar:
            remaining = iter(batches)
            while True:
                steps = 0
                for batch in itertools.islice(remaining, report_every):
                    if not isinstance(batch, tuple | list):
                        raise TypeError("each batch must be a tuple of inputs, such as (x, y)")
                    self.step(*batch)
                    steps += 1
                if steps == 0:
                    return
                report = self.report()
                bar.set_postfix(loss=f"{report.loss:.4f}", refresh=False)
                bar.update(steps)
                yield report

    @on_device
    def set_learning_rate(self, rate: float) -> None:
        """From the next update on. A schedule goes on from this rate as its peak."""
        check(lib.weft_trainer_set_learning_rate(self._pointer, rate))

    @on_device
    def save(self, path: StrPath) -> None:
        """Writes a checkpoint of the model and the optimizer, from which `load` goes on exactly."""
        options = [{"trainer": self._pointer}]
        check(lib.weft_checkpoint_store(self.model._pointer, options, c_string(path)))

    @on_device
    def load(self, path: StrPath) -> None:
        """Goes on from a checkpoint. The model must have the seed that it had then."""
        _load(path, lambda file: lib.weft_checkpoint_load(self.model._pointer, self._pointer, file))
