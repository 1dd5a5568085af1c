"""Runs one of Netlib's CBLAS testers with libweft_cblas.so preloaded and no other BLAS.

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
LEVEL_1_ROUTINES = 10
SHORT_LISTS = {"N": "0 5", "K": "2", "INCX AND INCY": "1 -2", "ALPHA": "0.0 0.7", "BETA": "0.0 0.9"}


def shortened(text):
    for name, values in SHORT_LISTS.items():
        lines = f"{len(values.split())} NUMBER OF VALUES\n{values} VALUES OF {name}"
        text = re.sub(rf"^.*NUMBER OF VALUES OF {name}\n.*$", lines, text, flags=re.MULTILINE)
    return text


def missing_from(output, given):
    """What a good run prints, and this one did not."""
    if not given:
        return [] if output.count("----- PASS -----") == LEVEL_1_ROUTINES else ["a PASS for each"]
    parts = ["TESTS OF ERROR-EXITS", "COLUMN-MAJOR COMPUTATIONAL", "ROW-MAJOR COMPUTATIONAL"]
    routines = re.findall(r"^(cblas_\w+) +T", given, flags=re.MULTILINE)
    assert routines
    wanted = [f"{routine} PASSED THE {part}" for routine in routines for part in parts]
    return [line for line in [*wanted, "END OF TESTS"] if line not in " ".join(output.split())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tester", type=Path, help="such as .deps/netlib/xscblat2")
    parser.add_argument("library", type=Path, help="libweft_cblas.so")
    parser.add_argument("folders", nargs="+", type=Path, help="with libblas.so.3 and libgfortran")
    options = parser.parse_args()
    full = os.environ.get("WEFT_TEST_NETLIB") == "full"
    tester = options.tester.resolve()
    if not tester.exists():
        print(f"{'Failed' if full else 'Skipped'}: there is no {tester}. It comes from apt.")
        return 1 if full else SKIPPED

    precision, level = tester.name[1], tester.name[-1]
    given = "" if level == "1" else tester.with_name(f"{precision}in{level}").read_text()
    folders = [str(folder.resolve()) for folder in options.folders]
    environment = os.environ | {
        "LD_PRELOAD": str(options.library.resolve()),
        "LD_LIBRARY_PATH": ":".join([*folders, *os.environ.get("LD_LIBRARY_PATH", "").split()]),
    }
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [tester],
            input=given if full else shortened(given),
            env=environment,
            cwd=scratch,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    print(done.stdout)
    missing = missing_from(done.stdout, given)
    for line in missing:
        print(f"Missing: {line}")
    complained = re.search(r"\*\*\*\*|FAIL|did nothing|runs on the host", done.stdout)
    return 1 if done.returncode != 0 or missing or complained else 0


if __name__ == "__main__":
    sys.exit(main())
