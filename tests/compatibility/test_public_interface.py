"""The exported symbols, the command's flags and the headers' declarations, against their lists."""

import re

import pytest
from interface import READERS, output_of, recorded, symbols
from support import WEFT

BUILD = WEFT.parent
# Those of Fortran, of 64-bit integers and of NumPy's wheels, which their own headers declare.
OTHER_BLAS_NAME = re.compile(r"[sdczi][a-z0-9]+_(64_)?|cblas_\w+64_|scipy_\w+")


@pytest.mark.parametrize("name", READERS)
def test_the_interface_is_the_recorded_one(name):
    present = set(READERS[name](BUILD))
    if gone := sorted(recorded(name) - present):
        pytest.fail("Users rely on these, which are gone or changed:\n" + "\n".join(gone))
    if new := sorted(present - recorded(name)):
        advice = "These are new. To keep them for good, run `make record-interface`:\n"
        pytest.fail(advice + "\n".join(new))


def test_the_libraries_export_what_the_headers_declare_and_no_more():
    exported = {line.split()[1] for line in symbols(BUILD)}
    lines = (line.split() for line in READERS["declarations"](BUILD))
    declared = {words[1].rstrip(":") for words in lines if words[0] == "function"}
    assert {name for name in exported if not OTHER_BLAS_NAME.fullmatch(name)} == declared


def test_the_libraries_never_change_the_environment():
    libraries = [BUILD / f"{name}.so" for name in ("libweft", "libweft_io", "libweft_cblas")]
    names = output_of("nm", "-D", "--undefined-only", "-j", *libraries).split()
    called = {name.partition("@")[0] for name in names}
    assert "getenv" in called
    assert not called & {"setenv", "unsetenv", "putenv", "clearenv"}


def test_the_static_libraries_leave_other_names_to_their_users():
    archives = [BUILD / f"{name}.a" for name in ("libweft", "libweft_io", "libweft_cblas")]
    names = output_of("nm", "--extern-only", "--defined-only", "-j", *archives).split()
    assert "weft_add" in names
    ours = ("weft_", "wf_", "cblas_", "_")
    names = [name for name in names if not OTHER_BLAS_NAME.fullmatch(name)]
    assert [name for name in names if not name.startswith(ours) and name[-1] != ":"] == []
