"""The manual's pages, and the fenced blocks in them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from support import ROOT

MANUAL = Path(os.environ.get("WEFT_TEST_MANUAL", ROOT))  # or that of a release
GIVEN = MANUAL / "tests/docs/given"
PAGES = sorted([*MANUAL.glob("*.md"), *MANUAL.glob("docs/*.md"), MANUAL / "js/README.md"])
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(MANUAL))


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # of the text's first
    language: str
    text: str

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"

    def given(self, suffix):
        """Declarations of what the page's fragments use and do not declare."""
        path = GIVEN / (self.page.stem + suffix)
        return path.read_text() if path.exists() else ""


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, fence.start(2)) + 1, fence[1], dedent(fence[2]))
        for fence in FENCE.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def blocks_in(*languages):
    return [block for block in BLOCKS if block.language in languages]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def sections_of(page):
    """The prose under each heading, by the anchor that GitHub gives it."""
    _, *parts = re.split(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in parts[::2]]
    return dict(zip(anchors, parts[1::2], strict=True))


def execute(*words, **options):
    """Gives standard output, and fails with all that was printed."""
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{' '.join(map(str, words))}\n{done.stdout}{done.stderr}"
    return done.stdout
