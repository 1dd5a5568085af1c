"""Usage: generate.py

Writes python/weft/_generated from the public headers: the declarations for cffi, a type for each
enum and each struct of options, and a method for each op and each routine of BLAS.
"""

import re
from os.path import commonprefix
from pathlib import Path

from cffi import FFI
from headers import Function, Headers, Variable, read_headers

ROOT = Path(__file__).resolve().parents[2]
GENERATED = ROOT / "python/weft/_generated"

PLAIN_TYPES = {
    "bool": "bool",
    **dict.fromkeys(["float", "double", "weft_ratio"], "float"),
    **dict.fromkeys(["int", "unsigned", "size_t", "int32_t", "int64_t"], "int"),
    **dict.fromkeys(["uint32_t", "uint64_t"], "int"),
    **dict.fromkeys(["weft_shape", "weft_axes"], "Shape"),
    **dict.fromkeys(["char", "const char *"], "str"),
    "weft_tensor": "Operand",
    "weft_blas_complex": "complex",
    **dict.fromkeys(["weft_vector", "weft_matrix"], "Buffer | View"),
}
LIST_TYPES = {"const char * const *": "str | Sequence[str]", "const int64_t *": "Sequence[int]"}
# The package sets these itself, from arguments of its own.
OWN_FIELDS = {
    "weft_corpus_options": {"validation_fraction", "preferences"},
    "weft_generate_options": {"prompt", "new_text", "precision", "cache_type", "likeliest"},
    "weft_lm_config": {"vocabulary"},
    "weft_lm_recipe": {"preset", "ranks", "adapter"},
}
# Ops that the package has in another form, or has no use for.
OWN_OPS = {"input", "output", "parameter", "state", "called_from", "graph_fail"}
OWN_OPS |= {"custom", "custom_result"}
# These have operands of another type than the handle's elements.
MIXED_ROUTINES = {"dsdot", "sdsdot", "gemm_halves"}
OPTIONAL_TENSORS = {"bias", "weights"}

HEAD = '''"""Written by python/scripts/generate.py from the C headers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

if TYPE_CHECKING:
    from ..blas import Buffer, View
    from ..tensor import Operand, Shape, Tensor
'''


def class_name(c_name: str) -> str:
    return c_name.removeprefix("weft_").title().replace("_", "")


def value_names(constants: list[str]) -> dict[str, str]:
    """WEFT_PAD_EDGE is "edge": the words that all values start with are dropped."""
    shared = commonprefix(constants).rfind("_") + 1
    return {re.sub("_(positions|norm)$", "", name[shared:].lower()): name for name in constants}


def docstring(comment: str, indent: str) -> str:
    return f"{indent}{comment.replace('NULL', 'None')!r}\n" if comment else ""


class Writer:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers

    def struct_of(self, c_type: str) -> str | None:
        """The struct that a type is, or points to and does not change."""
        name = re.sub(r"^const (?:struct )?(\w+) \*$", r"\1", c_type)
        return name if name in self.headers.structs and name not in PLAIN_TYPES else None

    def annotation(self, c_type: str) -> str | None:
        """None for a type that no plain Python value stands for."""
        if c_type in PLAIN_TYPES:
            return PLAIN_TYPES[c_type]
        if re.fullmatch(r"char ?\[\w+\]", c_type):
            return "str"
        if c_type in self.headers.enums:
            return class_name(c_type)
        struct = self.struct_of(c_type)
        return class_name(struct) if struct and self.settings_of(struct) else None

    def settings_of(self, struct: str) -> list[Variable]:
        """The fields that a user may set, with Python's types. None of them is a list's length."""
        fields = self.headers.structs[struct]
        names = {each.name for each in fields}
        settings = []
        for each in fields:
            is_list = each.name.removesuffix("s") + "_count" in names
            is_length = each.name.endswith("count") or each.name == "size"
            annotation = LIST_TYPES.get(each.type) if is_list else self.annotation(each.type)
            if annotation and not is_length and each.name not in OWN_FIELDS.get(struct, ()):
                settings.append(Variable(each.name, annotation, each.comment))
        return settings

    def types(self) -> str:
        text = HEAD + "\n"
        values = {name: value_names(each) for name, each in self.headers.enums.items()}
        for name, named in values.items():
            text += f"{class_name(name)} = Literal{list(named)}\n"
        text += f"ENUMS: dict[str, dict[str, str]] = {values}\n"
        structs = [name for name in self.headers.structs if self.annotation(name)]
        structs = [name for name in structs if name not in PLAIN_TYPES]
        for name in structs:
            text += f"\n\nclass {class_name(name)}(TypedDict, total=False):\n"
            for each in self.settings_of(name):
                text += f"    {each.name}: {each.type}\n{docstring(each.comment, '    ')}"
        settings = {name: [each.name for each in self.settings_of(name)] for name in structs}
        return f"{text}\n\nSETTINGS: dict[str, list[str]] = {settings}\n"

    def signature(self, parameters: list[Variable]) -> list[str] | None:
        """Flags and axes may be left out, and the first struct is the keyword arguments."""
        plain, structs = [], []
        for each in parameters:
            annotation = self.annotation(each.type)
            if not annotation:
                return None
            if self.struct_of(each.type):
                structs.append(Variable(each.name, annotation))
            elif each.type == "weft_tensor" and each.name in OPTIONAL_TENSORS:
                plain.append(f"{each.name}: {annotation} | None")
            else:
                plain.append(f"{each.name}: {annotation}")
        defaults = {"bool": "False", "axes: Shape": "()", "Operand | None": "None"}
        for index in reversed(range(len(plain))):
            found = [value for end, value in defaults.items() if plain[index].endswith(end)]
            if not found:
                break
            plain[index] += f" = {found[0]}"
        options = [each for each in structs if each.name == "options"]
        named = [
            f"{each.name}: {each.type} | None = None" for each in structs if each not in options
        ]
        return ["self", *plain, *named, *(f"**options: Unpack[{each.type}]" for each in options)]

    def method(self, function: Function, name: str, given: list[Variable], result: str) -> str:
        signature = self.signature(given)
        if signature is None:
            return ""
        arguments = ", ".join([repr(function.name), *(each.name for each in given)])
        body = f"self._call({arguments})"
        if result != "None":
            body = f"result: {result} = {body}\n        return result"
        comment = docstring(function.comment, " " * 8)
        return f"\n    def {name}({', '.join(signature)}) -> {result}:\n{comment}        {body}\n"

    def op(self, function: Function) -> str:
        name = function.name.removeprefix("weft_")
        is_op = function.result == "weft_tensor" and name not in OWN_OPS
        return self.method(function, name, function.parameters[1:], "Tensor") if is_op else ""

    def routine(self, function: Function) -> str:
        """One that ends with `result` gives a number. One with complex factors stands for its
        namesake, since it takes real ones too."""
        name, given = function.name.removeprefix("weft_blas_"), function.parameters[1:]
        has_twin = any(each.name == f"weft_blas_complex_{name}" for each in self.headers.functions)
        if not given or function.result != "weft_status" or name in MIXED_ROUTINES or has_twin:
            return ""
        name = name.removeprefix("complex_")
        if given[-1].name == "result":
            result = {"iamax": "int", "dotu": "complex", "dotc": "complex"}.get(name, "float")
            return self.method(function, name, given[:-1], result)
        return self.method(function, name, given, "None")

    def methods(self) -> str:
        classes = {
            "weft_tensor": ("TensorOps", self.op),
            "weft_graph *": ("GraphOps", self.op),
            "weft_blas *": ("Routines", self.routine),
        }
        text = HEAD + "    from .options import *\n"
        for receiver, (name, write) in classes.items():
            text += f"\n\nclass {name}:\n    def _call(self, name: str, *arguments: Any) -> Any:\n"
            text += "        raise NotImplementedError\n"
            for function in self.headers.functions:
                if function.parameters and function.parameters[0].type == receiver:
                    text += write(function)
        return text


def generate() -> None:
    headers = read_headers(ROOT / "include")
    GENERATED.mkdir(exist_ok=True)
    declarations = FFI()
    declarations.cdef(headers.source)
    declarations.set_source("declarations", None)
    declarations.compile(str(GENERATED))
    writer = Writer(headers)
    files = {
        "__init__.py": "",
        "declarations.pyi": "from typing import Any\n\nffi: Any\n",
        "options.py": writer.types(),
        "methods.py": writer.methods(),
    }
    for name, text in files.items():
        (GENERATED / name).write_text(text, "utf-8")


if __name__ == "__main__":
    generate()
