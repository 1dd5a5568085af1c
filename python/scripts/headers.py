"""Reads the declarations of Weft's public headers, with their comments."""

import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pycparser import c_ast, c_generator, c_parser

# The first needs WebGPU's header, the second is another library's, and the third has only macros.
LEFT_OUT = {"interop.h", "cblas.h", "sites.h"}
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


@dataclass(frozen=True)
class Variable:
    """A field or a parameter. Its type is spelt as in C, such as "const char *"."""

    name: str
    type: str
    comment: str = ""


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: list[Variable]
    comment: str


@dataclass
class Headers:
    source: str  # with no directive and no comment
    enums: dict[str, list[str]] = field(default_factory=dict)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)


def preprocess(include: Path) -> str:
    """All headers as one text. The system's are left empty, since cffi knows their types."""
    ours = sorted(path for path in include.glob("weft/*.h") if path.name not in LEFT_OUT)
    with tempfile.TemporaryDirectory() as empty:
        for path in include.rglob("*.h"):
            for name in re.findall(r"#include <([\w.]+)>", path.read_text("utf-8")):
                Path(empty, name).touch()
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = ["-E", "-C", "-P", "-undef", "-nostdinc", f"-I{empty}", f"-I{include}"]
        text = "".join(f'#include "weft/{path.name}"\n' for path in ours)
        return subprocess.check_output([*compiler, *flags, "-"], input=text, encoding="utf-8")


class Comments:
    def __init__(self, text: str) -> None:
        self.starting: dict[int, str] = {}  # after code, by their first line
        self.ending: dict[int, str] = {}  # on lines of their own, by their last
        for found in COMMENT.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            words = " ".join(re.sub(r"(?m)^\s*\*", "", found[0][2:-2]).split())
            if text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip():
                self.starting[line] = words
            elif not words.startswith("----"):
                self.ending[line + found[0].count("\n")] = words

    def of(self, line: int) -> str:
        return self.starting.get(line) or self.ending.get(line - 1, "")


def spell(node: Any) -> str:
    return " ".join(c_generator.CGenerator()._generate_type(node, emit_declname=False).split())


def add_struct(headers: Headers, comments: Comments, name: str, node: Any) -> None:
    """A struct with no name of its own is named after its field."""
    fields = []
    for member in node.decls:
        type_name = spell(member.type)
        inner = getattr(member.type, "type", None)
        if isinstance(inner, c_ast.Struct) and inner.decls:
            type_name = f"{name}_{member.name}"
            add_struct(headers, comments, type_name, inner)
        fields.append(Variable(member.name, type_name, comments.of(member.coord.line)))
    headers.structs[name] = fields


def read_headers(include: Path) -> Headers:
    text = preprocess(include)
    comments = Comments(text)
    headers = Headers(COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text))
    standard = sorted({"bool", *re.findall(r"\b(?:size|u?int\w+)_t\b", headers.source)})
    prelude = "".join(f"typedef int {name}; " for name in standard)
    for node in c_parser.CParser().parse(prelude + headers.source).ext:
        declared = getattr(node.type, "type", None)
        if isinstance(node.type, c_ast.FuncDecl):
            listed = node.type.args.params
            parameters = [Variable(each.name, spell(each.type)) for each in listed if each.name]
            comment = comments.of(node.coord.line)
            headers.functions.append(Function(node.name, spell(declared), parameters, comment))
        elif isinstance(declared, c_ast.Enum) and declared.values:
            headers.enums[node.name] = [each.name for each in declared.values.enumerators]
        elif isinstance(declared, c_ast.Struct) and declared.decls:
            add_struct(headers, comments, node.name, declared)
    return headers
