"""The command `weft`, which the package holds."""

import os
import signal
import sys

from ._native import NATIVE


def main() -> None:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(NATIVE / "bin" / "weft", ["weft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
