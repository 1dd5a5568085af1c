"""Weft built by CMake alone: fetched by another project, and in parts.

These builds are not optimised, which makes them three times as quick.
"""

import re
import shlex
import shutil

import pytest
from as_a_user import (
    CMAKE,
    ROOT,
    TOOLS,
    TRAINED,
    build_project,
    configure,
    copy_project,
    needed_by,
    run,
    run_within,
)

CMAKES_OWN_TARGETS = {"test", "edit_cache", "rebuild_cache"}
LIBC = {"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "ld-linux-x86-64.so.2"}


def make_repository(folder):
    """A git repository of the sources as they are now, committed or not."""
    for name in "cli", "cmake", "include", "scripts", "src":
        shutil.copytree(ROOT / name, folder / name)
    for name in "CMakeLists.txt", "environment.yml":
        shutil.copy(ROOT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=Weft", "-c", "user.email=", "-c", "commit.gpgsign=0"
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--message=Sources")
    return folder.as_uri()


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    """The build folder of a project that has fetched Weft, and what building it printed."""
    folder = tmp_path_factory.mktemp("fetch")
    url, build = make_repository(folder / "weft"), folder / "with spaces"
    yield build, build_project(copy_project("fetched", folder), build, f"-DWEFT_URL={url}")
    shutil.rmtree(folder)


def test_a_project_that_fetches_weft_trains_a_model(fetched):
    build, _ = fetched
    assert TRAINED in run_within([build], build / "fit_curve")
    assert "dot: 14" in run_within([build], build / "every_library")


def test_fetching_leaves_the_parent_project_alone(fetched, tmp_path):
    build, log = fetched
    cached = re.findall(r"^\w[\w-]*", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    expected = "weft_", "fetched_", "cmake_", "_cmake_", "fetchcontent_", "git_", "find_package_"
    assert [name for name in cached if not name.lower().startswith(expected)] == []
    folders = (build / "CMakeFiles/TargetDirectories.txt").read_text()
    targets = set(re.findall(r"/_deps/weft-build/CMakeFiles/(\w+)\.dir", folders))
    assert {name for name in targets if not name.startswith("weft")} <= CMAKES_OWN_TARGETS
    [compiling] = re.findall(r".* -c .*/fit_curve\.c$", log, re.MULTILINE)
    flags = [word for word in shlex.split(compiling) if re.match("-[DIWf]|-std|-isystem", word)]
    assert flags == [f"-I{build}/_deps/weft-src/include"]
    assert "Total Tests: 0" in run(TOOLS / "bin/ctest", "--test-dir", build, "-N")
    assert not (build / "compile_commands.json").exists()
    assert not (build / "_deps/weft-build/weft").exists()
    run(CMAKE, "--install", build, "--prefix", tmp_path)
    assert list(tmp_path.iterdir()) == []


def install_part(folder, *settings):
    build_project(ROOT, folder / "build", "-DWEFT_WERROR=ON", *settings)
    run(CMAKE, "--install", folder / "build", "--prefix", folder)
    return {"PKG_CONFIG_PATH": str(folder / "lib/pkgconfig")}


def test_the_translator_needs_only_libc(tmp_path):
    path = install_part(tmp_path, "-DWEFT_PARTS=dxbc")
    assert set(needed_by(tmp_path / "lib/libweft_dxbc.so")) <= LIBC
    example = (ROOT / "examples/run_dxbc.c").read_text()
    bytecode = re.search(r"static const uint32_t bytecode.*?;", example, re.DOTALL)[0]
    source = f"""#include <stdio.h>
        #include <weft/dxbc.h>
        {bytecode}
        int main(void) {{
            weft_dxbc *shader;
            return weft_dxbc_translate(bytecode, sizeof bytecode, NULL, &shader) != WEFT_OK ||
                   puts(weft_dxbc_wgsl(shader)) < 0;
        }}"""
    for link in [], ["-static"]:
        flags = run("pkg-config", "--cflags", "--libs", "--static", "weft-dxbc", env=path)
        run("cc", *link, "-xc", "-", *shlex.split(flags), "-o", tmp_path / "main", input=source)
        assert "@compute @workgroup_size(64" in run(tmp_path / "main")


def core_headers(folder):
    """CMake's settings for a folder that has only the headers which the core needs."""
    headers = folder / "headers"
    headers.mkdir()
    for name in "wgpu.h", "webgpu.h":
        shutil.copy(TOOLS / "include" / name, headers)
    for name in "vulkan", "vk_video", "spirv":
        (headers / name).symlink_to(TOOLS / "include" / name)
    return [f"-DWEFT_{name}_INCLUDE={headers}" for name in ("wgpu_native", "vulkan_core", "spirv")]


def test_the_core_needs_only_webgpu(tmp_path):
    library = shutil.copy(TOOLS / "lib/libwgpu_native.so", tmp_path)
    found = *core_headers(tmp_path), f"-DWEFT_wgpu_native_LIBRARY={library}"
    path = install_part(tmp_path, "-DWEFT_PARTS=core", *found)
    assert set(needed_by(tmp_path / "lib/libweft.so")) - LIBC == {"libwgpu_native.so"}
    run(CMAKE, "--install", tmp_path / "build", "--prefix", tmp_path, "--component", "runtime")
    assert [file.name for file in (tmp_path / "lib/weft").iterdir()] == ["libwgpu_native.so"]
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "weft", env=path))
    run("cc", ROOT / "examples/fit_curve.c", *flags, "-lm", "-o", tmp_path / "fit")
    # conda's Vulkan loader and lavapipe stand in for the system's driver.
    (tmp_path / "driver").mkdir()
    (tmp_path / "driver/libvulkan.so.1").symlink_to(TOOLS / "lib/libvulkan.so.1")
    driver = {"LD_LIBRARY_PATH": str(tmp_path / "driver"), "WEFT_DEVICE": "wgsl"}
    assert TRAINED in run(tmp_path / "fit", env=driver)
    assert TRAINED in run(tmp_path / "fit")


@pytest.mark.parametrize(
    "settings, cause",
    [
        (["-DWEFT_PARTS=engine"], "must be all, core or dxbc"),
        (["-DCMAKE_C_FLAGS=-D__STDC_NO_ATOMICS__"], "with all of C11"),
        (
            ["-DCMAKE_FIND_ROOT_PATH=/nowhere", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"],
            "libwgpu",
        ),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_cause(settings, cause, tmp_path):
    assert cause in " ".join(configure(ROOT, tmp_path, *settings, status=1).split())
