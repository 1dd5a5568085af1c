"""Usage: interface.py BUILD

Reads Weft's public interface from a build and from the headers, as lines of text, and adds the new
ones to the lists.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
CLANG = Path(sys.executable).with_name("clang")
HEADERS = sorted(path.relative_to(INCLUDE) for path in INCLUDE.glob("weft/**/*.h"))
# The start of a flag's line in --help: its spellings, and the name of its value if it takes one.
FLAG = re.compile(r"^ {2,6}(--?[\w-]+(?:, --[\w-]+)*)( [A-Z]+\b)?", re.MULTILINE)
Node = dict[str, Any]


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.check_output(command, input=text, text=True)


def symbols(build: Path) -> Iterator[str]:
    for library in "libweft", "libweft_io", "libweft_cblas":
        for line in output_of("nm", "-D", "--defined-only", build / f"{library}.so").splitlines():
            name = line.split()[-1]
            # Linkers and sanitizers add names of their own.
            if not name.startswith("_"):
                yield f"{library} {name}"


def flags(build: Path) -> Iterator[str]:
    weft = build / "weft"
    for command in re.findall(r"^  ([a-z]+)  ", output_of(weft, "--help"), re.MULTILINE):
        yield command
        for spellings, value in FLAG.findall(output_of(weft, command, "--help")):
            for spelling in spellings.split(", "):
                yield f"{command} {spelling}{' VALUE' if value else ''}"


def children(node: Node, *kinds: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child["kind"] in kinds]


def type_of(node: Node) -> str:
    return re.sub(r"\((unnamed|anonymous)[^)]*\)", "{}", node["type"]["qualType"])


def fields(record: Node, name: str) -> Iterator[str]:
    """Their order and types are the layout, on any platform."""
    index = 0
    for child in children(record, "FieldDecl", "RecordDecl"):
        if child["kind"] == "RecordDecl":
            yield from fields(child, f"{name} {index:02}")
        else:
            yield f"{record['tagUsed']} {name} {index:02} {child.get('name', '')}: {type_of(child)}"
            index += 1


def enumerators(enum: Node) -> Iterator[str]:
    value = -1
    for constant in children(enum, "EnumConstantDecl"):
        given = re.search(r'"value": "(-?\d+)"', json.dumps(constant))
        value = int(given[1]) if given else value + 1
        yield f"enum {constant['name']} = {value}"


def declarations(_: Path) -> Iterator[str]:
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    clang = CLANG, "-xc", "-", f"-I{INCLUDE}", "-DWEFT_NO_CALL_SITES"
    tree = json.loads(output_of(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json", text=source))
    for node in tree["inner"]:
        name = node.get("name", "")
        if node["kind"] == "EnumDecl":
            yield from (line for line in enumerators(node) if re.match("enum (WEFT|Cblas)", line))
        elif not name.lower().startswith(("weft_", "cblas_")):
            continue
        elif node["kind"] == "RecordDecl":
            yield from fields(node, name)
        elif node["kind"] == "FunctionDecl":
            yield f"function {name}: {type_of(node)}"
        else:
            yield f"name {name}: {type_of(node)}"
    for name in re.findall(r"#define (WEFT_\w+)", output_of(*clang, "-E", "-dM", text=source)):
        if not name.endswith(("_H", "_DECLARED")):
            yield f"macro {name}"
    yield from (f"header {header}" for header in HEADERS)


READERS: dict[str, Callable[[Path], Iterator[str]]] = {
    "symbols": symbols,
    "flags": flags,
    "declarations": declarations,
}


def list_path(name: str) -> Path:
    return HERE / "lists" / f"{name}.txt"


def recorded(name: str) -> set[str]:
    return set(list_path(name).read_text().splitlines())


def main() -> None:
    for name, read in READERS.items():
        lines = recorded(name) | set(read(Path(sys.argv[1]).resolve()))
        list_path(name).write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
