"""What the project really has, for the pages' names to be held against."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

from support import ROOT, WEFT, weft

SOURCE_FOLDERS = (
    "bench cli cmake docs examples include/weft js python scripts src tests .ci".split()
)
# Folders that make fills, so a clean clone lacks them.
MADE = re.compile(r"(^|/)(build[^/]*|dist|_?generated|node_modules|__pycache__)(/|$)|\.tgz$")


@cache
def source_files():
    found = [path for path in ROOT.iterdir() if path.is_file()]
    for top in SOURCE_FOLDERS:
        for folder, folders, files in os.walk(ROOT / top):
            folders[:] = [name for name in folders if not MADE.search(name + "/")]
            found += [Path(folder, name) for name in files]
    return found


@cache
def source_words():
    """Every identifier outside the pages."""
    files = [path for path in source_files() if path.suffix != ".md"]
    return {word for path in files for word in re.findall(r"\w+", path.read_text("latin-1"))}


def makefiles():
    included = [path for path in source_files() if path.suffix == ".mk"]
    return "".join(path.read_text() for path in [ROOT / "Makefile", *included])


@cache
def make_targets():
    rules = re.findall(r"^([a-z][\w -]*):(?!=)", makefiles(), re.MULTILINE)
    return {target for rule in rules for target in rule.split()}


def is_missing_path(word):
    """True of a path into the sources, or a pattern of paths, that names nothing."""
    if not re.fullmatch(r"[\w./*-]+", word) or "/" not in word.rstrip("/") or MADE.search(word):
        return False
    ours = word.startswith(tuple(f"{folder}/" for folder in SOURCE_FOLDERS))
    return ours and not any(ROOT.glob(word.rstrip("/")))


def subcommands():
    return re.findall(r"^  (\w+) ", weft("--help").stdout, re.MULTILINE)


def help_of(command):
    return weft("help", command).stdout


def example_of(command):
    return help_of(command).split("\nExample:\n")[1]


def parse_with_weft(arguments, folder):
    """Runs the command with no adapter and no hub. It judges its arguments before it needs
    either, and exit status 2 means that they are wrong."""
    barred = {"WEFT_DEVICE": "no such adapter", "HF_HUB_OFFLINE": "1", "WEFT_CACHE": str(folder)}
    done = subprocess.run(
        [WEFT, *arguments],
        cwd=folder,
        env=os.environ | barred,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode in (0, 1), f"weft {' '.join(arguments)}\n{done.stderr}"
