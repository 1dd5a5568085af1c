"""What Hatchling runs before it packs a wheel: it builds Weft, and derives the low layer.

$WEFT_BUILD names a folder in which CMake has built Weft already, and $CMAKE names that CMake.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parent))

from bundle import bundle
from generate import GENERATED, ROOT, generate

TOOLS = ["cmake==4.5.2", "ninja==1.13.2", "py-rattler==0.30.0"]


def cmake(*arguments: str | Path) -> None:
    program = os.environ.get("CMAKE", "cmake")
    subprocess.run([program, *arguments], check=True, env=os.environ | {"DESTDIR": ""})


def compile_weft(build: Path) -> Path:
    """The libraries that it links come from conda-forge, even where the system has some."""
    libraries = build / "dependencies"
    subprocess.run(
        ["sh", ROOT / "scripts/setup.sh", libraries, ROOT / "environment.yml"],
        check=True,
        env=os.environ | {"PYTHON": sys.executable},
    )
    # As `make` builds it, but for the debugger's tables, which would be stripped.
    flags = "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DNDEBUG"
    settings = ["-DCMAKE_BUILD_TYPE=RelWithDebInfo", flags, "-DWEFT_TESTS=OFF"]
    cmake("-S", ROOT, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={libraries}", *settings)
    cmake("--build", build, "--target", "weft_products")
    return build


class Hook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if "WEFT_BUILD" in os.environ else TOOLS

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if platform.system() != "Linux":
            raise SystemExit(
                f"The Python package builds only on Linux, not on {platform.system()}."
            )
        shutil.rmtree(GENERATED / "native", ignore_errors=True)
        generate()
        with tempfile.TemporaryDirectory() as scratch:
            build = os.environ.get("WEFT_BUILD") or compile_weft(Path(scratch, "build"))
            prefix = Path(scratch, "prefix")
            for part in "--strip", "--component=runtime", "--component=licences":
                cmake("--install", build, "--prefix", prefix, *part.split("="))
            tag = bundle(prefix, GENERATED / "native")
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
