"""Each public header compiles alone, and twice over, as C and as C++."""

import subprocess

import pytest
from interface import CLANG, HEADERS, INCLUDE

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wundef", "-Werror", "-fsyntax-only"]


@pytest.mark.parametrize(
    "compiler, language, standard",
    [("cc", "c", "c11"), (CLANG, "c", "c11"), (CLANG, "c++", "c++11"), (CLANG, "c++", "c++20")],
    ids=["cc", "clang", "c++11", "c++20"],
)
def test_each_header_compiles_alone(compiler, language, standard, tmp_path):
    sources = [tmp_path / str(header).replace("/", "_") for header in HEADERS]
    for source, header in zip(sources, HEADERS, strict=True):
        source.write_text(f"#include <{header}>\n" * 2 + "extern int not_empty;\n")
    command = [compiler, f"-x{language}", f"-std={standard}", *STRICT, f"-I{INCLUDE}", *sources]
    subprocess.run(command, check=True)
