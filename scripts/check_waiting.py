"""Checks js/Makefile's list of functions that never wait, which Asyncify leaves as they are. One
that did wait would corrupt the engine's stack.

Usage: wasm-opt --print-call-graph MODULE | check_waiting.py PATTERN,PATTERN...
"""

import re
import sys
from collections import defaultdict
from fnmatch import fnmatchcase

# These reach the imports that wait, through a backend's table.
WAITING = [f"wf_backend_{name}" for name in ("open", "create_buffer", "compile", "time", "wait")]
CALL = re.compile(r'"(.+)" -> "(.+?)"')


def main() -> int:
    callers: dict[str, list[str]] = defaultdict(list)
    for caller, callee in CALL.findall(sys.stdin.read()):
        callers[callee].append(caller)
    if missing := [name for name in WAITING if name not in callers]:
        print("The call graph lacks", *missing)
        return 1

    ways = {name: name for name in WAITING}
    pending = list(WAITING)
    for callee in pending:
        for caller in callers[callee]:
            if caller not in ways:
                ways[caller] = f"{caller} > {ways[callee]}"
                pending.append(caller)
    patterns = sys.argv[1].split(",")
    wrong = [name for name in ways if any(fnmatchcase(name, pattern) for pattern in patterns)]
    for name in wrong:
        print(f"NEVER_WAITING lists a function that can wait: {ways[name]}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
