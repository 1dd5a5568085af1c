"""Every public function is documented in its header."""

import re

import pytest
from pages import ROOT

HEADERS = sorted((ROOT / "include/weft").rglob("*.h"))
COMMENT = r"/\*.*?\*/"
# weft.h documents these once for all objects.
RELEASES = re.compile(r"_(destroy|close)$")


def undocumented(header):
    """A function needs a comment at the end of its declaration, or above it with only other
    functions between. Prose counts, and a ---- heading ---- does not."""
    header = re.sub(r"/\* ----.*?\*/", "", header, flags=re.DOTALL)
    missing, covered = [], False
    pieces = (
        rf"(?P<comment>^{COMMENT})|^WEFT_API[^;(]*?(?P<name>\w+)\([^;]*;(?P<end> +{COMMENT})?|^"
    )
    for piece in re.finditer(pieces + r"[^\n]*$", header, re.DOTALL | re.MULTILINE):
        if not piece["name"]:
            covered = bool(piece["comment"])
        elif not (covered or piece["end"] or RELEASES.search(piece["name"])):
            missing.append(piece["name"])
    return missing


def test_the_rule():
    header = """\
/* Both. */
WEFT_API int first(void);
WEFT_API int second(int a,
                    int b);

WEFT_API int apart(void);
WEFT_API int trailed(void); /* Itself
                             * alone. */
WEFT_API int next(void);
/* A type. */
typedef int number;
WEFT_API int after_type(void);
/* ---- A heading ---- */
WEFT_API int headed(void);
"""
    assert undocumented(header) == ["apart", "next", "after_type", "headed"]


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.name)
def test_each_function_has_a_comment(header):
    missing = undocumented(header.read_text())
    assert not missing, f"{header.relative_to(ROOT)} has no comment for {' '.join(missing)}"
