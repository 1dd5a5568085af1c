"""Python's values as C's, by the types that the headers declare."""

import difflib
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._generated.options import ENUMS, SETTINGS
from ._native import check, ffi, lib, text

Array: TypeAlias = NDArray[Any]
StrPath: TypeAlias = str | os.PathLike[str]

# By the names that safetensors gives them.
STORED_TYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"F{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_STORED_NAMES = {dtype: name for name, dtype in STORED_TYPES.items()}


def _name(c_type: Any) -> str:
    return str(c_type.cname).removeprefix("struct ").removeprefix("enum ")


def c_string(value: StrPath) -> bytes:
    """Text as UTF-8, in which a file's name keeps the bytes that it has."""
    spelling = os.fspath(value)
    if not isinstance(spelling, str):
        raise TypeError(f"expected text or a path, not {type(spelling).__name__}")
    if "\0" in spelling:
        raise ValueError(f"{spelling[:40]!r} has a NUL character")
    return spelling.encode(errors="surrogateescape")


def enum_name(enum: str, value: int) -> str:
    return next(name for name, constant in ENUMS[enum].items() if getattr(lib, constant) == value)


def enum_value(enum: str, name: str) -> int:
    constant = ENUMS[enum].get(str(name).replace("-", "_"))
    if not constant:
        raise ValueError(f"{name!r} is none of {', '.join(map(repr, ENUMS[enum]))}")
    return int(getattr(lib, constant))


def shape_of(shape: Any) -> tuple[int, ...]:
    return tuple(shape.dims[0 : shape.rank])


def by_value(name: str, **fields: Any) -> Any:
    """A struct to pass by value. Given a dict for one, cffi would not zero its other fields."""
    return ffi.new(f"{name} *", fields)[0]


def to_shape(sizes: int | Iterable[int]) -> Any:
    dims = [operator.index(size) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]
    if len(dims) > lib.WEFT_MAX_RANK:
        raise ValueError(f"a tensor has at most {lib.WEFT_MAX_RANK} axes, not {len(dims)}")
    return by_value("weft_shape", rank=len(dims), dims=dims)


def refuse_unknown(names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(known)}"
            raise TypeError(f"there is no option {name!r}; {hint}")


class Arena:
    """Makes C's values, and keeps all that they point to for as long as it lives."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def keep(self, value: Any) -> Any:
        self._kept.append(value)
        return value

    def string(self, value: StrPath | None) -> Any:
        return ffi.NULL if value is None else self.keep(ffi.new("char[]", c_string(value)))

    def strings(self, values: Iterable[StrPath]) -> Any:
        return self.keep(ffi.new("char *[]", [self.string(value) for value in values]))

    def struct(self, name: str, settings: Mapping[str, Any]) -> Any:
        """A pointer to a new struct. What the settings leave out is zero, and so the default."""
        pointer = self.keep(ffi.new(f"{name} *"))
        self.fill(pointer[0], settings)
        return pointer

    def fill(self, struct: Any, settings: Mapping[str, Any], name: str = "") -> None:
        """Sets the fields whose values are not None."""
        if not isinstance(settings, Mapping):
            raise TypeError(f"expected a dict of options, not {settings!r}")
        name = name or _name(ffi.typeof(struct))
        refuse_unknown(settings, SETTINGS[name])
        if name == "weft_init" and settings.get("value") and not settings.get("kind"):
            raise ValueError('a value needs its kind, such as kind="constant"')
        fields = dict(ffi.typeof(struct).fields)
        for key, value in settings.items():
            try:
                if value is not None:
                    self._set(struct, name, key, fields[key].type, value)
            except (TypeError, ValueError, OverflowError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"{key}: {error}") from None

    def _set(self, struct: Any, name: str, key: str, c_type: Any, value: Any) -> None:
        count = key.removesuffix("s") + "_count"
        if c_type.kind == "pointer" and hasattr(struct, count):
            values = [value] if isinstance(value, str) else list(value)
            items = [self.value(c_type.item, each) for each in values]
            setattr(struct, key, self.keep(ffi.new(f"{c_type.item.cname}[]", items)))
            setattr(struct, count, len(items))
        elif c_type.kind == "struct" and _name(c_type) != "weft_shape":
            inner = _name(c_type) if _name(c_type) in SETTINGS else f"{name}_{key}"
            self.fill(getattr(struct, key), value, inner)
        else:
            setattr(struct, key, self.value(c_type, value))

    def value(self, c_type: Any, value: Any) -> Any:
        """What cffi takes for a parameter or a field of this type."""
        if c_type.kind == "enum":
            return enum_value(_name(c_type), value)
        if _name(c_type) == "weft_shape":
            return to_shape(value)
        if c_type.kind == "array":
            spelling = c_string(value)
            if len(spelling) >= c_type.length:
                raise ValueError(f"it may have at most {c_type.length - 1} bytes")
            return spelling
        if _name(c_type) == "char *":
            return self.string(value)
        if c_type.kind == "pointer":
            return ffi.NULL if value is None else self.struct(_name(c_type.item), value)
        return bool(value) if isinstance(value, np.bool_) else value

    def stored(self, name: str | None, array: Array) -> dict[str, Any]:
        """A weft_stored_tensor that borrows the array's memory."""
        return {
            "name": self.string(name),
            "dtype": self.string(_STORED_NAMES[array.dtype]),
            "shape": to_shape(array.shape),
            "data": self.keep(ffi.from_buffer(array)),
            "size": array.nbytes,
        }


def settings_of(struct: Any) -> dict[str, Any]:
    """The plain fields of a struct, as `Arena.fill` takes them."""
    settings: dict[str, Any] = {}
    for key, field in ffi.typeof(struct).fields:
        value = getattr(struct, key)
        if field.type.kind == "enum":
            settings[key] = enum_name(_name(field.type), value)
        elif field.type.kind == "primitive":
            settings[key] = value
        elif field.type.kind == "array" and field.type.item.cname == "char":
            settings[key] = text(value)
        elif _name(field.type) in SETTINGS:
            settings[key] = settings_of(value)
    return settings


def to_array(value: ArrayLike) -> Array:
    """Dense and row-major, with no copy if it is so already. It takes DLPack too."""
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    array = np.from_dlpack(value) if is_foreign else np.asarray(value)  # type: ignore[arg-type]
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _STORED_NAMES:
        raise TypeError(f"expected an array of real numbers or bools, not of {array.dtype}")
    return np.asarray(array, dtype, order="C")


def numpy_type(dtype: str) -> np.dtype[Any]:
    """That of "f32", "i32" or "bool"."""
    return STORED_TYPES[dtype.upper()]


def tensor_type(array: Array) -> str:
    """Which of "f32", "i32" and "bool" stands for the array's type."""
    return {"f": "f32", "b": "bool"}.get(array.dtype.kind, "i32")


def convert(array: Array, dtype: str) -> Array:
    """The array as "f32", "i32" or "bool". A value that does not fit is an error."""
    if array.dtype == numpy_type(dtype):
        return array
    arena, result = Arena(), np.empty(array.shape, numpy_type(dtype))
    stored = ffi.new("weft_stored_tensor *", arena.stored("the array", array))
    check(lib.weft_stored_convert(stored, dtype.upper().encode(), *memory_of(result)))
    return result


def memory_of(array: Array) -> tuple[Any, int]:
    """The arguments `data` and `size`."""
    return ffi.from_buffer(array), array.nbytes
