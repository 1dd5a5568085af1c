"""Usage: install_with_rattler.py PREFIX SPEC...

Installs conda-forge packages on a machine that has no conda client.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import MatchSpec, PrefixRecord, VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    # install() removes what it is not given, so the packages that are there are asked for too.
    present = [PrefixRecord.from_path(path) for path in Path(prefix).glob("conda-meta/*.json")]
    records = await solve(
        ["conda-forge"],
        # As plain strings they would be parsed strictly, which refuses conda's name=version=build.
        [MatchSpec(spec) for spec in specs + [record.name.normalized for record in present]],
        locked_packages=present,
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, os.path.abspath(prefix), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
