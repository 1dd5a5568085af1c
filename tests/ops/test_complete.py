"""Keeps the table of cases and docs/ops.md complete against the headers."""

import functools
import re
from pathlib import Path

import torch

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "include/weft"
PAGE = (ROOT / "docs/ops.md").read_text(encoding="utf-8")
TABLES = "\n".join(line for line in PAGE.splitlines() if line.startswith("|"))


def text_of(paths):
    return "".join(path.read_text(encoding="utf-8") for path in paths)


OP_HEADERS = text_of([*INCLUDE.glob("ops/*.h"), *INCLUDE.glob("image.h")])
OPS = set(re.findall(r"WEFT_API weft_tensor\s+(weft_\w+)\(", OP_HEADERS))


def names_in(text):
    return set(re.findall(r"\bweft_\w+", text))


def test_the_headers_are_read():
    assert {"weft_add", "weft_inverse_real_fft"} <= OPS


def test_every_op_has_a_case():
    cases = text_of(Path(__file__).parent.glob("cases_*.c"))
    # A macro such as UNARY(neg, ...) puts the prefix before its first argument.
    pasted = {"weft_" + name for name in re.findall(r"^    [A-Z_]+\((\w+),", cases, re.MULTILINE)}
    assert OPS - names_in(cases) - pasted == set()


def test_every_op_has_a_row_on_the_page():
    assert OPS - names_in(TABLES) == set()


def test_every_layer_and_loss_has_a_row_on_the_page():
    layers = re.findall(r"WEFT_API weft_tensor\s+(weft_\w+)\(", text_of([INCLUDE / "nn.h"]))
    assert set(layers) - names_in(TABLES) == set()


def test_the_page_names_only_what_weft_has():
    assert names_in(PAGE) - names_in(text_of(INCLUDE.rglob("*.h"))) == set()


def test_the_page_names_only_what_pytorch_has():
    for module, path in re.findall(r"`(torch|F)\.([\w.]+)", PAGE):
        start = torch if module == "torch" else torch.nn.functional
        assert functools.reduce(getattr, path.split("."), start) is not None
