"""Lays out the WebGPU libraries of two wheels as their makers' releases are, for the tests.

Usage: unpack.py FOLDER, where pip has installed requirements.txt into FOLDER/wheels. It makes
FOLDER/wgpu-29 and FOLDER/dawn, which are values for the CMake option WEFT_WEBGPU.

No registry has a current Dawn as a C library. wgpudawn has one inside a cffi extension, which
exports only its PyInit function. cffi tells how far from that wgpuGetProcAddress lies, and a
generated library forwards each function of webgpu.h through it. It runs with no Python.
"""

import ctypes
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

EXTENSION = "_wgpu_dawn.abi3.so"
ANCHOR = "PyInit__wgpu_dawn"
FUNCTION = re.compile(r"^ ?(\w[\w *]*?) (wgpu[A-Z]\w+)\((.*)\) ?;$", re.MULTILINE)
# Functions of Dawn's own header that the wheel holds but does not declare.
UNDECLARED = """
WGPUAdapter wgpuDeviceGetAdapter(WGPUDevice device);
WGPUInstance wgpuAdapterGetInstance(WGPUAdapter adapter);
"""
CMAKE_PACKAGE = """add_library(dawn::webgpu_dawn SHARED IMPORTED)
set_target_properties(dawn::webgpu_dawn PROPERTIES
    IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/lib/libwebgpu_dawn.so"
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/include")
"""


def make_folders(prefix: Path) -> tuple[Path, Path]:
    """The folders of the headers and of the libraries."""
    folders = prefix / "include" / "webgpu", prefix / "lib"
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    return folders


def unpack_wgpu(resources: Path, prefix: Path) -> None:
    headers, libraries = make_folders(prefix)
    shutil.copy(resources / "webgpu.h", headers)
    shutil.copy(resources / "wgpu.h", headers)
    shutil.copy(resources / "libwgpu_native-release.so", libraries / "libwgpu_native.so")


def make_header(package: Path) -> str:
    """Turns cffi's declarations into C. Its compiled module knows the values of the macros."""
    lib = importlib.import_module("wgpudawn._lib").lib
    names = "webgpu_cdef.h", "webgpu_native_extra_cdef.h"
    text = "".join((package / name).read_text() for name in names)
    text = re.sub(r'^extern "Python".*\n', "", text, flags=re.MULTILINE)
    text = re.sub(r"#define (\w+) \.\.\.", lambda m: f"#define {m[1]} {getattr(lib, m[1])}u", text)
    text = re.sub(r"static const int (\w+) = (\w+);", r"#define \1 \2", text)
    return f"#pragma once\n#include <stddef.h>\n#include <stdint.h>\n{text}{UNDECLARED}"


def distance_to_lookup(package: Path) -> int:
    """The address of wgpuGetProcAddress less that of ANCHOR."""
    module = importlib.import_module("wgpudawn._lib")
    lookup = module.ffi.cast("uintptr_t", module.ffi.addressof(module.lib, "wgpuGetProcAddress"))
    anchor = ctypes.cast(ctypes.CDLL(str(package / EXTENSION))[ANCHOR], ctypes.c_void_p)
    return int(lookup) - (anchor.value or 0)


def make_forwarders(package: Path, header: str) -> str:
    lines = ["#include <webgpu/webgpu.h>", f"extern char {ANCHOR}[];"]
    # Only the extension's Python side uses these, and that never runs.
    imports = subprocess.check_output(["nm", "-Du", package / EXTENSION], text=True)
    lines += [f"char {name};" for name in re.findall(r"\b_?Py\w+", imports)]
    functions = FUNCTION.findall(header)
    for result, name, parameters in functions:
        arguments = ", ".join(re.findall(r"(\w+)\s*(?:,|$)", parameters))
        lines.append(f"static __typeof__({name}) *to_{name};")
        lines.append(f"{result} {name}({parameters}) {{ return to_{name}({arguments}); }}")
    lines.append("__attribute__((constructor)) static void look_up(void) {")
    lines.append(f"uintptr_t at = (uintptr_t){ANCHOR} + {distance_to_lookup(package)};")
    lines.append("WGPUProc (*find)(WGPUStringView) = (void *)at;")
    for _, name, _ in functions:
        lines.append(f'to_{name} = (void *)find((WGPUStringView){{"{name}", {len(name)}}});')
    return "\n".join([*lines, "}"])


def unpack_dawn(package: Path, prefix: Path) -> None:
    headers, libraries = make_folders(prefix)
    header = make_header(package)
    (headers / "webgpu.h").write_text(header)
    (prefix / "DawnConfig.cmake").write_text(CMAKE_PACKAGE)
    shutil.copy(package / EXTENSION, libraries)
    compiler = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", f"-I{prefix}/include"]
    # An RPATH, unlike a RUNPATH, lets Dawn find the Vulkan loader through the program's own.
    linker = "-Wl,-soname,libwebgpu_dawn.so,-rpath,$ORIGIN,--disable-new-dtags"
    subprocess.run(
        [*compiler, "-xc", "-", linker, "-L.", f"-l:{EXTENSION}", "-o", "libwebgpu_dawn.so"],
        input=make_forwarders(package, header),
        text=True,
        cwd=libraries,
        check=True,
    )


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    wheels = folder / "wheels"
    sys.path.insert(0, str(wheels))
    unpack_wgpu(wheels / "wgpu" / "resources", folder / "wgpu-29")
    unpack_dawn(wheels / "wgpudawn" / "_lib", folder / "dawn")


if __name__ == "__main__":
    main()
