"""Writes include/weft/sites.h from the headers' ops; with --check, tells if it is out of date."""

import re
import sys
from pathlib import Path

FOLDER = Path("include/weft")
OP = re.compile(r"WEFT_API weft_tensor\s+(weft_\w+)\(")
HEAD = """\
/* Makes each op note its caller's file and line; see weft_called_from. A header includes this
 * after its declarations, so there is no include guard. Written by scripts/write_sites.py. */
#ifndef WEFT_NO_CALL_SITES
/* clang-format off */

#define WEFT_HERE(call) weft_called_from(call, __FILE__, __LINE__)
"""
TAIL = """
/* clang-format on */
#endif
"""


def section(header: Path) -> str:
    """The macros of one header's ops."""
    ops = [op for op in OP.findall(header.read_text(encoding="utf-8")) if op != "weft_called_from"]
    macros = "".join(f"#define {op}(...) WEFT_HERE({op}(__VA_ARGS__))\n" for op in ops)
    return f"\n#ifdef WEFT_{header.stem.upper()}_DECLARED\n{macros}#endif\n" if ops else ""


def main() -> int:
    text = HEAD + "".join(map(section, sorted(FOLDER.rglob("*.h")))) + TAIL
    target = FOLDER / "sites.h"
    if "--check" not in sys.argv:
        target.write_text(text, encoding="utf-8")
    elif target.read_text(encoding="utf-8") != text:
        print(f"{target} is out of date; run {sys.argv[0]}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
