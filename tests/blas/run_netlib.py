"""Runs one of Netlib's testers with libweft_cblas.so preloaded.

Those of CBLAS (xscblat2) and of Fortran's BLAS (xblat2s) have every call forced to the device, and
no other BLAS. Those of LAPACK (lapack/xlintsts) have the default routing, over OpenBLAS.

The testers exit with 0 whatever they find, so this reads what they print. By default it gives them
fewer sizes than their own input files do; WEFT_TEST_NETLIB=full gives them those files unchanged,
and makes it an error if the testers are absent.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
LEAST_LEVEL_1_ROUTINES = 10
SHORT_LISTS = {"N": "0 5", "K": "2", "INCX AND INCY": "1 -2"}
REAL_FACTORS = {"ALPHA": "0.0 0.7", "BETA": "0.0 0.9"}
COMPLEX_FACTORS = {"ALPHA": "(0.0,0.0) (0.7,-0.9)", "BETA": "(0.0,0.0) (1.3,-1.1)"}
COUNTS = re.compile(r"libweft_cblas: (\w+): (\d+) on the device, (\d+) on the host")


def with_lists(text, lists):
    for name, values in lists.items():
        lines = f"{len(values.split())} NUMBER OF VALUES\n{values} VALUES OF {name}"
        text = re.sub(rf"(?im)^.*NUMBER OF VALUES OF {name}\n.*$", lines, text)
    return text


def run(tester, given, environment):
    """What it printed, and wrote to its summary."""
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [tester],
            input=given,
            env=os.environ | environment | {"WEFT_BLAS_REPORT": "1"},
            cwd=scratch,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        output = done.stdout + "".join(path.read_text() for path in Path(scratch).glob("*.out"))
    print(output)
    done.check_returncode()
    return output


def check_blas(tester, environment, is_short):
    is_fortran = tester.name.startswith("xblat")
    precision, level = tester.name[6:4:-1] if is_fortran else tester.name[1::6]
    name = f"{precision}blat{level}.in" if is_fortran else f"{precision}in{level}"
    given = "" if level == "1" else tester.with_name(name).read_text()
    lists = SHORT_LISTS | (REAL_FACTORS if precision in "sd" else COMPLEX_FACTORS)
    short = with_lists(given, lists)
    output = run(tester, short if is_short else given, environment | {"WEFT_BLAS": "device"})

    assert not re.search(r"\*\*\*\*|FAIL|did nothing|runs on the host", output)
    counts = COUNTS.findall(output)
    assert counts
    assert all(on_host == "0" for _, _, on_host in counts)
    if level == "1":
        assert output.count("----- PASS -----") >= max(len(counts), LEAST_LEVEL_1_ROUTINES)
        return
    routines = re.findall(r"(?m)^(\w\w+) +T ", given)
    assert len(routines) == len(counts)
    # They are counted, since CBLAS's tester prints the name geru for gerc too.
    assert output.count("PASSED THE TESTS OF ERROR-EXITS") == len(routines)
    for name in routines:
        layouts = re.findall(rf"{name} +PASSED THE (\w+-MAJOR +)?COMPUTATIONAL", output)
        assert len(layouts) == (1 if is_fortran else 2), name
    assert "END OF TESTS" in output


def check_lapack(tester, environment, is_short):
    kind = tester.name.removeprefix("xlintst")
    name = f"{kind[2]}test_rfp.in" if kind.startswith("rf") else f"{kind}test.in"
    given = tester.with_name(name).read_text()
    if is_short:  # LU, Cholesky and QR
        given = re.sub(r"(?m)^[SDCZ](?!GE|PO|QR)[A-Z][A-Z0-9] .*\n|^[SDCZ]EQ\n", "", given)
    output = run(tester, given, environment)
    assert not re.search(r"(?i)\*\*\*|failed|error messages", output)
    assert "passed the threshold" in output
    assert "End of tests" in output
    assert COUNTS.search(output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tester", type=Path, help="such as .deps/netlib/xscblat2")
    parser.add_argument("library", type=Path, help="libweft_cblas.so")
    parser.add_argument("folders", nargs="+", type=Path, help="with libblas.so.3 and libgfortran")
    parser.add_argument("--short", action="store_true", help="whatever WEFT_TEST_NETLIB says")
    options = parser.parse_args()
    full = os.environ.get("WEFT_TEST_NETLIB") == "full"
    tester = options.tester.resolve()
    if not tester.exists():
        print(f"{'Failed' if full else 'Skipped'}: there is no {tester}. It comes from apt.")
        return 1 if full else SKIPPED

    folders = [str(folder.resolve()) for folder in (tester.parent, *options.folders)]
    environment = {
        "LD_PRELOAD": str(options.library.resolve()),
        "LD_LIBRARY_PATH": ":".join([*folders, *os.environ.get("LD_LIBRARY_PATH", "").split()]),
    }
    check = check_lapack if tester.name.startswith("xlintst") else check_blas
    check(tester, environment, options.short or not full)
    return 0


if __name__ == "__main__":
    sys.exit(main())
