"""Builds of all of Weft for other systems, with the headers of this machine's libraries."""

import re

from as_a_user import ROOT, TOOLS, run

LINKED = re.findall(
    r"weft_link_found\(\w+ (\w\S*)", (ROOT / "cmake/Dependencies.cmake").read_text()
)
SETTINGS = f"-DCMAKE_INCLUDE_PATH={TOOLS}/include", "-DWEFT_WERROR=ON", "-DWEFT_TESTS=OFF"
ICONV = {"iconv", "iconv_open", "iconv_close"}  # as the libiconv of macOS names them
# Those of foreign.cmake that run on every system.
C_TESTS = "accuracy", "cpu_math", "files", "hard_values", "ops"


def settings_for(library):
    """CMake's settings for a build in which one file stands for every library that Weft links."""
    return [*SETTINGS, *(f"-DWEFT_{name}_LIBRARY={library}" for name in LINKED)]


def make_stand_in(folder, compiler, archiver):
    """A library of empty functions with those libraries' names. So any other name that is missing,
    such as one that the system's C library lacks, fails the link."""
    symbols = run("nm", "-D", *(TOOLS / f"lib/lib{name}.so" for name in LINKED))
    names = sorted(set(re.findall(r" T ([a-zA-Z]\w+)", symbols)) | ICONV)
    source, library = "".join(f"void {name}(void) {{}}\n" for name in names), folder / "libempty.a"
    run(compiler, "-w", "-fno-builtin", "-xc", "-c", "-", "-o", folder / "empty.o", input=source)
    run(archiver, "rcs", library, folder / "empty.o")
    return library
