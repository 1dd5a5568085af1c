"""A Windows of the tests' own: a Wine prefix, with a display and lavapipe for its Vulkan."""

import contextlib
import os
import subprocess

from as_a_user import TOOLS

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def display():
    """Wine reaches Vulkan only through its driver for X."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, **QUIET | {"stdout": subprocess.PIPE}, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


@contextlib.contextmanager
def boot(folder):
    """Gives the environment in which `wine` uses the prefix in that folder."""
    loader, prefix = folder / "vulkan", folder / "prefix"
    for path in loader, prefix:
        path.mkdir(parents=True, exist_ok=True)
    (loader / "libvulkan.so.1").unlink(missing_ok=True)
    (loader / "libvulkan.so.1").symlink_to(TOOLS / "lib/libvulkan.so.1")
    theirs = "WEFT_", "HF_", "XDG_CACHE_HOME"
    settings = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    settings |= {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    settings |= {"WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=", "no_proxy": "*"}
    settings |= {"LD_LIBRARY_PATH": str(loader), "GALLIVM_PERF": "nopt"}
    with display() as settings["DISPLAY"]:
        # Started by a test, Wine's own processes would hold that test's pipes open.
        subprocess.run(["wineserver", "--persistent"], env=settings, check=True, **QUIET)
        try:
            subprocess.run(["wine", "wineboot"], env=settings, check=True, **QUIET)
            yield settings
        finally:
            subprocess.run(["wineserver", "--kill"], env=settings, check=True)


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")
