"""Checks that no source files call each other in a circle. Usage: check_circles.py BUILD_FOLDER"""

import json
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# An op's row names its gradient, which is built of other ops.
ALLOWED = {"wf_ops"}
ROOT = Path(__file__).resolve().parent.parent


def built_sources(build: Path) -> dict[str, str]:
    """The source of each object file of the libraries and the command."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        source = Path(entry["file"]).resolve()
        if any(source.is_relative_to(ROOT / folder) for folder in ("src", "cli")):
            sources[entry["output"]] = source.relative_to(ROOT).as_posix()
    return sources


def main() -> int:
    build = Path(sys.argv[1])
    sources = built_sources(build)
    # The tests compile some sources again, and only the full tier builds those.
    objects = [name for name in sources if (build / name).exists()]
    command = ["nm", "--extern-only", "--print-file-name", "--portability", *objects]
    listing = subprocess.run(command, cwd=build, check=True, stdout=subprocess.PIPE, text=True)
    homes: dict[str, str] = {}
    uses: list[tuple[str, str]] = []
    for line in listing.stdout.splitlines():
        name, description = line.split(": ")
        symbol, kind = description.split()[:2]
        if kind == "U":
            uses.append((sources[name], symbol))
        elif symbol not in ALLOWED:
            homes[symbol] = sources[name]

    order: TopologicalSorter[str] = TopologicalSorter()
    for source, symbol in uses:
        if symbol in homes:
            order.add(source, homes[symbol])
    try:
        order.prepare()
    except CycleError as error:
        print("These files call each other in a circle:", *reversed(error.args[1]), sep="\n  ")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
