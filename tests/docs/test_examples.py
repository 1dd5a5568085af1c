"""Every fenced block of the manual, checked as its language allows with no device.

run_examples.py goes on from here: it runs the commands and the programs, and checks the JavaScript.
"""

import json
import os
import re
from functools import cache

import pytest
from pages import BLOCKS, MANUAL, PAGES, ROOT, blocks_in, execute, name_of, prose_of
from shell import commands_of, is_weft
from tree import (
    is_missing_path,
    make_targets,
    makefiles,
    parse_with_weft,
    source_files,
    source_words,
)

LANGUAGES = {"c", "cpp", "cmake", "html", "js", "ts", "json", "python", "sh", "text", ""}
# Other people's programs. Only their paths into the sources are checked.
OTHERS = """apt-get c++ cat cc cd clang cmake cp ctest curl g++ gcc git ldd ls mkdir mv node npm
    pip pkg-config printf echo python python3 rm tar ulimit xclip zig""".split()
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-missing-field-initializers"]


def each(*languages):
    return pytest.mark.parametrize("block", blocks_in(*languages), ids=str)


def test_each_block_is_in_a_language_that_is_checked():
    assert [str(block) for block in BLOCKS if block.language not in LANGUAGES] == []
    assert [name_of(page) for page in PAGES if re.search("```|~~~", prose_of(page))] == []


def lines_of(text, comment):
    lines = (re.sub(comment, "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


@cache
def lines_in(path, comment):
    return lines_of(path.read_text(), comment)


def is_excerpt(block, files, comment):
    """Whether one of the files has all of the block's lines, in order."""
    wanted = lines_of(block.text, comment)
    texts = (iter(lines_in(path, comment)) for path in files)
    return any(all(line in text for line in wanted) for text in texts)


@each("c", "cpp")
def test_c_compiles_or_is_an_excerpt_of_code_that_is_run(block):
    built = [*MANUAL.glob("examples/*.c"), *ROOT.glob("tests/*/*.c")]
    if is_excerpt(block, built, r"/\*.*?\*/"):
        return
    source = f'#line {block.line} "{name_of(block.page)}"\n{block.text}'
    if not re.search(r"^#include", block.text, re.MULTILINE):
        headers = sorted(set(ROOT.glob("include/weft/*.h")) - {ROOT / "include/weft/sites.h"})
        includes = "".join(f"#include <{path}>\n" for path in ["stdio.h", "stdlib.h", *headers])
        source = f"{includes}{block.given('.h')}void fragment(void) {{\n{source}}}\n"
    dialect = ["-xc", "-std=c11"] if block.language == "c" else ["-xc++", "-std=c++20"]
    compiler = [os.environ.get("CC", "cc"), *dialect, "-fsyntax-only", *WARNINGS]
    execute(*compiler, f"-I{ROOT}/include", "-", input=source)


def test_cmake_is_an_excerpt_of_a_project_that_is_built():
    files = [path for path in source_files() if re.search(r"CMakeLists.txt|\.cmake$", path.name)]
    for block in blocks_in("cmake"):
        assert is_excerpt(block, files, r"#.*|GIT_(REPOSITORY|TAG) [^\s)]+"), str(block)


def check_make(arguments):
    for word in arguments:
        name, equals, _ = word.partition("=")
        if equals:
            assert re.search(rf"\$\([^)]*\b{name}\b|^{name} \?=", makefiles(), re.MULTILINE), word
        elif not word.startswith("-"):
            assert word in make_targets(), f"there is no target {word}"


def check_script(script, arguments):
    """Each flag is one that the script, or a file beside it, declares."""
    text = "".join(path.read_text() for path in script.parent.glob("*" + script.suffix))
    for flag in re.findall(r"(?<!\S)--([\w-]+)", " ".join(arguments)):
        assert re.search(rf"[-\"' ]{flag}\b", text), f"{script.name} has no --{flag}"


@each("sh")
def test_shell_commands_are_real(block, tmp_path):
    execute("bash", "-n", input=block.text)
    for command in commands_of(block.text):
        program, *arguments = command.words
        assert [word for word in command.words if is_missing_path(word)] == []
        assert {name for name in command.variables if "WEFT" in name} <= source_words()
        if is_weft(program):
            parse_with_weft(arguments, tmp_path)
        elif program == "make":
            check_make(arguments)
        elif arguments and re.fullmatch(r"[\w/-]+\.(py|ts|mjs)", arguments[0]):
            check_script(ROOT / arguments[0], arguments[1:])
        else:
            assert program in OTHERS or "/" in program, f"{program} is not a known program"


@each("json")
def test_json_parses(block):
    json.loads(block.text)


def test_each_program_of_examples_is_run_by_a_test():
    listed = "".join(path.read_text() for path in source_files() if path.name == "CMakeLists.txt")
    run = set(re.findall(r"(?:NAME example_|example_prints\()(\w+)", listed))
    assert {path.stem for path in ROOT.glob("examples/*.c")} <= run


@each("text", "")
def test_plain_text_hides_no_command(block):
    """These blocks show output, or the contents of a file."""
    assert not re.search(r"^(\$ |make |(build/)?weft \w+ )", block.text, re.MULTILINE)
