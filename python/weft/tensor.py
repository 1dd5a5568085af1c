"""Tensors. An op computes nothing: it adds a node to the graph that is being traced."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import EllipsisType
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._convert import Arena, Array, convert, enum_name, shape_of, tensor_type, to_array
from ._generated.methods import GraphOps, TensorOps
from ._generated.options import Dtype, Init
from ._native import check, ffi, lib
from ._worker import Resource, on_device

Shape: TypeAlias = int | Sequence[int]
Operand: TypeAlias = "Tensor | ArrayLike"
Index: TypeAlias = "int | slice | EllipsisType | Tensor | list[int] | Array | None"

_TENSOR = ffi.typeof("weft_tensor")


class _Operands(Arena):
    """Also makes tensors, of which numbers and arrays become constants."""

    def __init__(self, graph: Graph, others: Sequence[object] = ()) -> None:
        super().__init__()
        self._graph = graph
        self._has_floats = any(isinstance(x, Tensor) and x.dtype == "f32" for x in others)

    def value(self, c_type: Any, value: Any) -> Any:
        if c_type != _TENSOR:
            return super().value(c_type, value)
        if value is None:
            return ffi.NULL
        if not isinstance(value, Tensor):
            is_whole = isinstance(value, int) and not isinstance(value, bool)
            value = self._graph.constant(float(value) if is_whole and self._has_floats else value)
        if value.graph is not self._graph:
            raise ValueError("a tensor of one traced function cannot be used in another")
        return value._node


class Graph(Resource, GraphOps):
    """The graph of a function that is being traced, as `x.graph` gives it.

    It declares parameters, and has the ops that take no tensor.
    """

    def __init__(self, model: Resource) -> None:
        super().__init__(model._worker)
        self._create(model)

    @on_device
    def _create(self, model: Resource) -> None:
        self._own(lib.weft_graph_create(model._pointer), lib.weft_graph_destroy, model)

    @property
    def _pointer(self) -> Any:
        if self._handle.pointer is None:
            raise ValueError("a tensor can be used only while its function is being traced")
        return self._handle.pointer

    def _tensor(self, node: Any) -> Tensor:
        check(lib.weft_graph_status(self._pointer))
        dtype = enum_name("weft_dtype", lib.weft_dtype_of(node))
        return Tensor(self, node, dtype, shape_of(lib.weft_shape_of(node)))

    @on_device
    def _op(self, name: str, *arguments: Any) -> Tensor:
        """What is C's already is passed as it is, and the graph as its pointer."""
        function, operands = getattr(lib, name), _Operands(self, arguments)
        graph = self._pointer
        values = []
        for c_type, argument in zip(ffi.typeof(function).args, arguments, strict=True):
            if argument is self or isinstance(argument, ffi.CData):
                values.append(graph if argument is self else argument)
            else:
                values.append(operands.value(c_type, argument))
        return self._tensor(function(*values))

    def _call(self, name: str, *arguments: Any) -> Tensor:
        return self._op(name, self, *arguments)

    def _nodes(self, tensors: Sequence[Operand]) -> Any:
        operands = _Operands(self, tensors)
        return ffi.new("weft_tensor[]", [operands.value(_TENSOR, x) for x in tensors])

    def constant(self, values: ArrayLike) -> Tensor:
        """A copy of a number or an array. Floats become f32, and integers i32."""
        array = to_array(values)
        dtype = tensor_type(array)
        return self._call(
            "weft_constant", dtype, array.shape, ffi.from_buffer(convert(array, dtype))
        )

    def parameter(self, name: str, shape: Shape, **init: Unpack[Init]) -> Tensor:
        """A tensor of the model that trainers update. It starts as zeros, or as `kind` and `value`
        say. Declaring a name again, in any function, gives the same parameter."""
        return self._call("weft_parameter", name, shape, init)

    def state(self, name: str, dtype: Dtype, shape: Shape, **init: Unpack[Init]) -> Tensor:
        """A tensor of the model that only `assign` changes."""
        return self._call("weft_state", name, dtype, shape, init)

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Within it, the names of parameters start with this name and a dot."""
        arena = Arena()
        self._worker.run(lambda: lib.weft_scope_begin(self._pointer, arena.string(name), -1))
        try:
            yield
        finally:
            self._worker.run(lambda: lib.weft_scope_end(self._pointer))


def _binary(op: str) -> Callable[[Tensor, Operand], Tensor]:
    return lambda self, other: self.graph._op(self._named(op), self, self._alike(other))


def _reflected(op: str) -> Callable[[Tensor, Operand], Tensor]:
    return lambda self, other: self.graph._op(self._named(op), self._alike(other), self)


class Tensor(TensorOps):
    """A value in a function that is being traced. Each op and layer is a method."""

    __array_ufunc__ = None  # so that `array + tensor` comes here

    def __init__(self, graph: Graph, node: Any, dtype: str, shape: tuple[int, ...]) -> None:
        self.graph, self._node = graph, node
        self.dtype, self.shape = dtype, shape

    def _call(self, name: str, *arguments: Any) -> Tensor:
        return self.graph._op(name, self, *arguments)

    def _named(self, op: str) -> str:
        if op in ("and", "or", "xor", "not"):
            return f"weft_logical_{op}" if self.dtype == "bool" else f"weft_bitwise_{op}"
        return f"weft_{op}"

    def _alike(self, other: Operand) -> Operand:
        """Beside floats, an operator takes an array of integers or bools as floats too."""
        if isinstance(other, Tensor) or self.dtype != "f32":
            return other
        array = to_array(other)
        return array if tensor_type(array) == "f32" else array.astype(float)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Tensor:
        """With its axes in reverse order."""
        return self.permute(range(self.ndim)[::-1])

    def split(self, axis: int, parts: int | Sequence[int]) -> list[Tensor]:
        """Cuts an axis into so many equal parts, or into parts of these sizes."""
        count = len(parts) if isinstance(parts, Sequence) else parts
        sizes = ffi.new("int64_t[]", list(parts)) if isinstance(parts, Sequence) else ffi.NULL
        nodes = ffi.new("weft_tensor[]", count)
        self._call("weft_split", axis, sizes, count, nodes)
        return self.graph._worker.run(lambda: [self.graph._tensor(node) for node in nodes])

    def top_k(self, axis: int, k: int) -> tuple[Tensor, Tensor]:
        """The `k` greatest along an axis, the greatest first, and their places."""
        places = ffi.new("weft_tensor *")
        values = self._call("weft_top_k", axis, k, places)
        return values, self.graph._worker.run(lambda: self.graph._tensor(places[0]))

    def gradients(self, *tensors: Tensor) -> list[Tensor]:
        """Those of this scalar with respect to each of the tensors."""
        graph, results = self.graph, ffi.new("weft_tensor[]", len(tensors))

        def trace() -> list[Tensor]:
            check(lib.weft_graph_status(graph._pointer))
            check(lib.weft_gradients(self._node, graph._nodes(tensors), len(tensors), results))
            return [graph._tensor(node) for node in results]

        return graph._worker.run(trace)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """Integers, slices, None and `...` as in NumPy. An array or a tensor of indices gathers on
        its axis. A tensor's are not checked, and give zeros past either end."""
        keys = [
            to_array(each) if isinstance(each, list | bool) else each
            for each in (key if isinstance(key, tuple) else [key])
        ]
        gathers = sum(isinstance(each, Tensor | np.ndarray) for each in keys)
        spare = self.ndim - sum(each is not None and each is not ... for each in keys)
        if spare < 0:
            raise IndexError(f"too many indices for a tensor of shape {self.shape}")
        if sum(each is ... for each in keys) > 1 or gathers > 1:
            raise IndexError("an index may have only one `...` and one tensor; see gather_nd")
        x, axis = self, 0
        for each in keys:
            if each is ...:
                axis += spare
            else:
                rank, x = x.ndim, x._index(axis, each)
                axis += x.ndim - rank + (each is not None)
        return x

    def _index(self, axis: int, key: int | slice | Tensor | Array | None) -> Tensor:
        if key is None:
            return self.reshape((*self.shape[:axis], 1, *self.shape[axis:]))
        if isinstance(key, np.ndarray):
            size = self.shape[axis]
            if ((key < -size) | (key >= size)).any():
                raise IndexError(f"an index is outside axis {axis}, of size {size}")
            key = self.graph.constant(key)
        if isinstance(key, Tensor):
            if key.dtype != "i32":
                raise IndexError(f"a tensor of indices must be i32, not {key.dtype}; see where")
            return self.gather(axis, (key < 0).where(key + self.shape[axis], key))
        places = range(self.shape[axis])
        if not isinstance(key, slice):
            place = places[operator.index(key)]
            rest = *self.shape[:axis], *self.shape[axis + 1 :]
            return self.slice(axis, place, place + 1, 1).reshape(rest)
        picked = places[key]
        if picked.step > 0:
            return self.slice(axis, picked.start, picked.stop, picked.step)
        last = len(places) - 1
        return self.flip(axis).slice(axis, last - picked.start, last - picked.stop, -picked.step)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a traced tensor has no value yet; use where(), or return it")

    def __repr__(self) -> str:
        return f"<weft.Tensor {self.dtype}{list(self.shape)}>"

    def __neg__(self) -> Tensor:
        return self.neg()

    def __pos__(self) -> Tensor:
        return self

    def __abs__(self) -> Tensor:
        return self.abs()

    def __invert__(self) -> Tensor:
        return self._call(self._named("not"))

    def __truediv__(self, other: Operand) -> Tensor:
        x = self.cast("f32")
        return x.div(other.cast("f32") if isinstance(other, Tensor) else x._alike(other))

    def __rtruediv__(self, other: Operand) -> Tensor:
        return _reflected("div")(self.cast("f32"), other)

    def __pow__(self, other: Operand) -> Tensor:
        if isinstance(other, int | float):
            return self.pow_scalar(other)
        return self.pow(self._alike(other))

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __floordiv__, __rfloordiv__ = _binary("floor_div"), _reflected("floor_div")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("and"), _reflected("and")
    __or__, __ror__ = _binary("or"), _reflected("or")
    __xor__, __rxor__ = _binary("xor"), _reflected("xor")
    __lshift__, __rlshift__ = _binary("shift_left"), _reflected("shift_left")
    __rshift__, __rrshift__ = _binary("shift_right"), _reflected("shift_right")
    __rpow__ = _reflected("pow")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]
    __hash__ = object.__hash__


def _graph_of(operands: Sequence[Operand]) -> Graph:
    for each in operands:
        if isinstance(each, Tensor):
            return each.graph
    raise TypeError("at least one of the operands must be a tensor")


def concat(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """Joins tensors along an axis. They must agree in size on every other."""
    graph = _graph_of(tensors)
    return graph._op("weft_concat", graph._nodes(tensors), len(tensors), axis)


def stack(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    graph = _graph_of(tensors)
    return graph._op("weft_stack", graph._nodes(tensors), len(tensors), axis)


def einsum(equation: str, *tensors: Operand) -> Tensor:
    """NumPy's einsum, such as "bij,bjk->bik"."""
    graph = _graph_of(tensors)
    return graph._op("weft_einsum", equation, graph._nodes(tensors), len(tensors))
