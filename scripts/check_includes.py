"""Checks that each folder includes only itself and the folders listed before it."""

import re
import sys
from pathlib import Path

# A folder that is not listed is part of the one around it.
ORDER = """
    base storage dxbc wgsl device graph kernels cpu compile runtime
    formats tokenizer nn train blas onnx ocr
    lm/config lm/model lm/hf lm/gguf lm/schema lm/generate lm/train lm/embed
    io/os blas/cblas io/host io/hub io/image io/pdf io/document io/load io/data io/checkpoints io/serve
""".split()
# Folders that only these others may include. The engine does not need the translator.
USERS = {"dxbc": {"dxbc"}, "wgsl": {"wgsl", "device"}}
INCLUDE = re.compile(r'#include "(\w+/[\w/]*)\w+\.\w+"')


def layer_of(path: str) -> str:
    """The listed folder that holds a path under src/, or else the path's first part."""
    return next((name for name in ORDER if path.startswith(name + "/")), path.split("/")[0])


def may_include(path: Path, layer: str) -> bool:
    if layer == "weft":
        return True
    if path.parts[0] == "include":
        return False
    if path.parts[0] == "cli":
        return layer in ("base", "io/os") or Path("cli", layer).is_dir()
    own = layer_of(path.relative_to("src").as_posix())
    return layer in ORDER[: ORDER.index(own) + 1] and own in USERS.get(layer, {own})


def main() -> int:
    faults = 0
    for root in ("include", "src", "cli"):
        for path in sorted(Path(root).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if match and not may_include(path, layer_of(match[1])):
                    print(f"{path}:{number}: may not include from {match[1]}")
                    faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
