"""Runs the manual's commands on stand-ins, and checks its JavaScript. `make test-full` calls it."""

import json
import os
import re
import shlex

import pytest
from pages import PAGES, ROOT, blocks_in, execute, name_of
from shell import commands_of, is_weft
from stand_ins import StandIns, write_file
from support import WEFT
from tree import example_of, subcommands

NODE = ROOT / ".deps/web/bin/node"
# These time workloads at their full size, or never end, so test_examples.py's parse is all that
# they get.
ONLY_PARSED = ("bench", "tune", "serve")


def commands_in(page):
    blocks = [block for block in blocks_in("sh") if block.page == page]
    return [command.words for block in blocks for command in commands_of(block.text)]


def calls_in(page):
    return [
        words[1:]
        for words in commands_in(page)
        if is_weft(words[0]) and words[1] not in ONLY_PARSED
    ]


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    return StandIns(tmp_path_factory.mktemp("stand-ins"))


def run_weft(arguments, stand_ins, folder):
    stand_ins.provide(arguments, folder)
    (folder / "typed").write_text("Hello\n")
    typed = stand_ins.ocr / "page.png" if arguments[0] == "ocr" else folder / "typed"
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "WEFT_CACHE": str(folder / "cache")}
    with typed.open("rb") as stdin:
        words = [WEFT, *arguments, *stand_ins.flags_for(arguments)]
        execute(*words, cwd=folder, env=environment, stdin=stdin)


@pytest.mark.parametrize("page", list(filter(calls_in, PAGES)), ids=name_of)
def test_a_pages_commands_succeed_in_order(page, stand_ins, tmp_path):
    for arguments in calls_in(page):
        run_weft(arguments, stand_ins, tmp_path)


@pytest.mark.parametrize("command", [name for name in subcommands() if name not in ONLY_PARSED])
def test_the_example_of_help_succeeds(command, stand_ins, tmp_path):
    run_weft(shlex.split(example_of(command))[1:], stand_ins, tmp_path)


def test_the_example_of_overrides_is_read(stand_ins, tmp_path):
    [block] = [block for block in blocks_in("", "text") if block.page.stem == "dxbc-bindings"]
    (tmp_path / "overrides.txt").write_text(block.text)
    run_weft(["dxbc", "shader.cso", "--overrides", "overrides.txt"], stand_ins, tmp_path)


@pytest.mark.parametrize(
    "words", [words for page in PAGES for words in commands_in(page) if "-Lbuild" in words]
)
def test_a_program_links_with_the_build_and_runs(words, tmp_path):
    """tests/install does the same with the installed libraries."""
    (tmp_path / "build").mkdir()
    for library in WEFT.parent.glob("libweft*"):
        (tmp_path / "build" / library.name).symlink_to(library)
    for name in ("include", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    for word in words:
        write_file(tmp_path / word)
    execute(*[word.replace("$PWD", str(tmp_path)) for word in words], cwd=tmp_path)
    execute(tmp_path / (words[words.index("-o") + 1] if "-o" in words else "a.out"), cwd=tmp_path)


@pytest.fixture
def project(tmp_path):
    """A folder in which the package is installed."""
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/weft-gpu").symlink_to(ROOT / "js")
    (tmp_path / "package.json").write_text('{"type": "module"}')
    return tmp_path


def is_for_a_page(block):
    """js/test/walkthrough.test.mjs runs these in Chromium."""
    return "document." in block.text


def test_javascript_has_the_packages_types(project):
    listing = 'console.log(Object.keys(await import("weft-gpu")).join())'
    exports = execute(NODE, "--input-type=module", "-e", listing, cwd=project)
    for block in blocks_in("js", "ts"):
        source = block.text
        if not source.startswith("import "):
            source = (
                f'import {{ {exports} }} from "weft-gpu";\n{block.given(".d.ts")}{{\n{source}}}'
            )
        suffix = ".js" if is_for_a_page(block) else ".ts"
        (project / re.sub(r"\W", "-", str(block))).with_suffix(suffix).write_text(source)
    options = {"target": "es2022", "module": "nodenext", "lib": ["esnext", "dom"], "types": []}
    options |= {"strict": True, "noImplicitAny": False, "skipLibCheck": True, "noEmit": True}
    options |= {"checkJs": True}
    (project / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
    execute(NODE, ROOT / "js/node_modules/typescript/bin/tsc", cwd=project)


@pytest.mark.parametrize(
    "block",
    [b for b in blocks_in("js") if b.text.startswith("import ") and not is_for_a_page(b)],
    ids=str,
)
def test_a_whole_script_runs_under_node(block, project):
    (project / "main.js").write_text(block.text)
    environment = os.environ | {"LD_LIBRARY_PATH": str(ROOT / ".deps/build/lib")}
    assert execute(NODE, "main.js", cwd=project, env=environment)
