"""Checks that each folder includes only itself and the folders listed before it."""

import re
import sys
from pathlib import Path

ORDER = "base dxbc device graph kernels compile run formats nn train blas onnx ocr lm io".split()
# The translator needs no GPU, and the engine does not need the translator.
APART = "dxbc"
INCLUDE = re.compile(r'#include "(\w+)/')


def allowed_from(path: Path) -> set[str]:
    """The folders that a file may include."""
    if path.parts[0] == "include":
        return {"weft"}
    if path.parts[0] == "cli":
        return {"weft", "base", "io"}
    folder = path.parts[1]
    return {"weft", folder, *ORDER[: ORDER.index(folder)]} - ({APART} - {folder})


def main() -> int:
    faults = 0
    for root in ("include", "src", "cli"):
        for path in sorted(Path(root).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if match and match[1] not in allowed_from(path):
                    print(f"{path}:{number}: may not include from {match[1]}/")
                    faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
