"""Runs programs as someone would who has none of this checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / os.environ.get("WEFT_BUILD", "build")
TOOLS = (ROOT / ".deps/build").resolve()
CMAKE = TOOLS / "bin/cmake"
SYSTEM = "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"
TRAINED = "step 500: loss 0.00"


def run(*command, status=0, env=None, **options):
    """Gives all that the command printed. What `make` left in the environment does not reach it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    environment = {name: value for name, value in (kept | (env or {})).items() if value is not None}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(list(map(str, command)), env=environment, check=False, **options)
    assert done.returncode == status, done.stdout[-4000:]
    return done.stdout


def run_within(folders, *command, **variables):
    """Runs a program whose every library must come from the folders or the system. If WEFT_DEVICE
    names lavapipe, that must be the folders' own."""
    output = run(*command, env={"LD_DEBUG": "libs", "LD_LIBRARY_PATH": None} | variables)
    loaded = re.findall(r"calling init: (.*)", output)
    ours = tuple(f"{folder}/" for folder in folders)
    assert [path for path in loaded if not path.startswith(ours + SYSTEM)] == []
    has_lavapipe = any(path.startswith(ours) and "libvulkan_lvp" in path for path in loaded)
    assert has_lavapipe == (variables.get("WEFT_DEVICE") == "lavapipe")
    return output


def configure(source, build, *settings, **options):
    """CMake would look for libraries beside itself, where a user's has none."""
    tools = "-GNinja", f"-DCMAKE_MAKE_PROGRAM={TOOLS}/bin/ninja"
    apart = f"-DCMAKE_IGNORE_PREFIX_PATH={TOOLS}"
    return run(CMAKE, "-S", source, "-B", build, *tools, apart, *settings, **options)


def build_project(source, build, *settings, **options):
    configure(source, build, *settings, **options)
    return run(CMAKE, "--build", build, "--verbose", **options)


def copy_project(name, folder):
    """One of the projects beside this file, with its programs."""
    project = shutil.copytree(HERE / name, folder / name)
    for source in ROOT / "examples/fit_curve.c", ROOT / "examples/frame_loop.c":
        shutil.copy(source, project)
    shutil.copy(HERE / "every_library.cpp", project)
    return project


def needed_by(binary):
    return re.findall(r"NEEDED +(\S+)", run("objdump", "-p", binary))
