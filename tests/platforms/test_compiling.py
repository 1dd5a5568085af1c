"""All of Weft compiles for Windows and links for macOS. Zig has those systems' headers."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

from as_a_user import CMAKE, ROOT, configure, run
from cross import make_stand_in, settings_for

CLANG, ZIG = ROOT / ".deps/test/bin/clang", ROOT / ".deps/web/bin/zig"
WINDOWS_HEADERS = ROOT / ".deps/web/lib/zig/libc/include/any-windows-any"
# Zig's linker lacks the one option that this leaves out.
SCRIPT = """#!/bin/sh
for word; do
    shift
    case $word in -Wl,-exported_symbols_list,*) ;; *) set -- "$@" "$word" ;; esac
done
exec {} "$@"
"""


def test_all_compiles_for_windows(tmp_path):
    """It makes no code, which would take three times as long. `make test-platforms` links it."""
    flags = f"--target=x86_64-windows-gnu -D_UCRT -nostdlibinc -idirafter '{WINDOWS_HEADERS}'"
    settings = ["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=x86_64"]
    settings += [f"-DCMAKE_C_COMPILER={CLANG}", f"-DCMAKE_C_FLAGS={flags}", "-DWEFT_WEBGPU=OFF"]
    settings += ["-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", "-DCMAKE_RC_COMPILER=true"]
    configure(ROOT, tmp_path, *settings, *settings_for(tmp_path / "none.a"))
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    files = {entry["file"].removeprefix(f"{ROOT}/") for entry in entries}
    assert {"cli/main.c", "src/io/os/windows/calls.c", "src/blas/cblas/find.c"} <= files

    def check(entry):
        run(*shlex.split(entry["command"]), "-fsyntax-only", "-Qunused-arguments", cwd=tmp_path)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, entries))


def test_windows_has_each_call_that_unix_has():
    """A function that one platform's folder lacks would show only when Weft is linked."""

    def functions(platform):
        files = (ROOT / "src/io/os" / platform).glob("*.c")
        definition = re.compile(r"^(?!static)\w[\w *]*\b(wf_\w+)\(", re.MULTILINE)
        return {name for file in files for name in definition.findall(file.read_text())}

    assert "wf_os_open" in functions("unix") and functions("unix") - functions("windows") == set()


def zig_for_macos(folder):
    """Leaves the scripts cc, ar and ranlib in the folder, and gives CMake's settings for them."""
    compiler = "cc", "-target", "aarch64-macos", "-g0", "-fno-sanitize=all", "-Qunused-arguments"
    for tool in compiler, ["ar"], ["ranlib"]:
        command = shlex.join(["env", f"ZIG_GLOBAL_CACHE_DIR={folder}/cache", str(ZIG), *tool])
        (folder / tool[0]).write_text(SCRIPT.format(command))
        (folder / tool[0]).chmod(0o755)
    return [
        "-DCMAKE_SYSTEM_NAME=Darwin",
        f"-DCMAKE_C_COMPILER={folder}/cc",
        f"-DCMAKE_AR={folder}/ar",
        f"-DCMAKE_RANLIB={folder}/ranlib",
        "-DWEFT_INSTALL=OFF",
    ]


def test_all_links_for_macos(tmp_path):
    build = tmp_path / "build"
    settings = zig_for_macos(tmp_path)
    library = make_stand_in(tmp_path, tmp_path / "cc", tmp_path / "ar")
    configure(ROOT, build, *settings, *settings_for(library))
    run(CMAKE, "--build", build, "--target", "weft_products")
    assert b"libweft_io.0" in (build / "weft").read_bytes()
    assert b"weft_dxbc_translate" in (build / "libweft.dylib").read_bytes()
    assert b"cblas_sgemm" in (build / "libweft_cblas.dylib").read_bytes()
