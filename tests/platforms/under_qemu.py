"""Linux on Arm: all of Weft is linked with Debian's GCC, and the CPU backend runs under QEMU."""

import pytest
from as_a_user import CMAKE, ROOT, configure, run
from cross import C_TESTS, make_stand_in, settings_for

TARGET = "aarch64-linux-gnu"
BUILD = ROOT / "build-arm"
QEMU = "qemu-aarch64", "-cpu", "cortex-a72", "-L", f"/usr/{TARGET}"


@pytest.fixture(scope="module")
def build():
    BUILD.mkdir(exist_ok=True)
    settings = settings_for(make_stand_in(BUILD, f"{TARGET}-gcc", f"{TARGET}-ar"))
    settings += ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    settings += [f"-DCMAKE_C_COMPILER={TARGET}-gcc", "-DWEFT_WEBGPU=OFF"]
    settings += [f"-DCMAKE_PROJECT_weft_INCLUDE={ROOT}/tests/platforms/foreign.cmake"]
    configure(ROOT, BUILD, *settings)
    run(CMAKE, "--build", BUILD, "--target", "weft_products", "foreign_tests")
    return BUILD


def test_the_command_starts_on_arm(build):
    assert "CPU" in run(*QEMU, build / "weft", "devices")


@pytest.mark.parametrize("name", C_TESTS)
def test_c_on_arm(build, name):
    settings = {"WEFT_BACKEND": "cpu", "WEFT_THREADS": "2"}
    assert "PASSED" in run(*QEMU, build / f"foreign/test_{name}", env=settings)
