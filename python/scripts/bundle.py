"""Turns an installed Weft into the native part of a wheel."""

import platform
import re
import shutil
from pathlib import Path

# A process has one unwinder, which every Linux provides.
SYSTEMS = {"libgcc_s.so.1"}
# It also has one Vulkan loader, so ours keeps the name by which drivers and others know it.
SHARED = {"libvulkan.so.1"}
RENAMING_NOTICE = """
This wheel has only those that Weft's command reaches. In their names, and wherever one of them
names another, `wf_` takes the place of `lib`.
"""


def private_name(name: str) -> str:
    """As long as the name, so that it can take its place in a binary."""
    return name if name in SHARED or name.startswith("libweft") else "wf_" + name[3:]


def bundle(prefix: Path, native: Path) -> str:
    """Copies the command and each library that it reaches, by linking or with dlopen, into
    the folder `native`. It gives the wheel's platform tag.

    The dynamic linker takes any loaded library of the name that it wants. So that Weft never gets
    another package's OpenSSL or libtiff, nor that package Weft's, ours are renamed.
    """
    shutil.copytree(prefix / "share/licenses/weft", native / "licenses")
    libraries = {
        path.name.encode(): path
        for path in prefix.glob("lib/**/lib*.so*")
        if path.name not in SYSTEMS
    }
    pattern = re.compile(rb"lib[\w.+-]+?\.so[\d.]*(?=\0)")
    wanted, newest_glibc = [prefix / "bin/weft"], 0

    def rename(found: re.Match[bytes]) -> bytes:
        path = libraries.get(found[0])
        if not path:
            return found[0]
        if path not in wanted:
            wanted.append(path)
        return private_name(path.name).encode()

    for path in wanted:  # which grows
        contents = pattern.sub(rename, path.read_bytes())
        versions = re.findall(rb"\0GLIBC_2\.(\d+)", contents)
        newest_glibc = max([newest_glibc, *map(int, versions)])
        name = private_name(path.name) if path.name.startswith("lib") else path.name
        copy = native / path.relative_to(prefix).with_name(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(contents)
        copy.chmod(0o755)
    for path in prefix.glob("lib/weft/*"):
        if ".so" not in path.name:
            copy_any = shutil.copytree if path.is_dir() else shutil.copy
            copy_any(path, native / "lib/weft" / path.name)
    with (native / "licenses/README.md").open("a", encoding="utf-8") as notice:
        notice.write(RENAMING_NOTICE)
    return f"manylinux_2_{newest_glibc}_{platform.machine()}"
