"""A shader ten times as long takes at most ten times the memory, and gives as much more text."""

import subprocess

import growth
import pytest

USUAL = 12_000
REGISTERS = 32
START = f"cs_5_0\ndcl_uav_raw u0\ndcl_temps {REGISTERS}\ndcl_thread_group 1, 1, 1\n"
PATTERNS = {
    "arithmetic": "mad r{a}.xyzw, r{b}.yzwx, r{c}.xyzw, r{a}.xyzw\n",
    "branches": "loop\nbreakc_z r{b}.x\nif_nz r{c}.y\niadd r{a}.xy, r{b}.xyxx, l(1)\n"
    "endif\nendloop\n",
    "memory": "ld_raw r{a}.xy, r{b}.x, u0.xyxx\nstore_raw u0.xy, r{c}.x, r{a}.yxxx\n",
}


def translate(folder, pattern, instructions):
    source, shader, wgsl = (folder / f"{instructions}.{end}" for end in ("asm", "dxbc", "wgsl"))
    copies = (
        pattern.format(a=i % REGISTERS, b=(i + 7) % REGISTERS, c=(i + 19) % REGISTERS)
        for i in range(instructions // pattern.count("\n"))
    )
    source.write_text(START + "".join(copies))
    subprocess.run([growth.BUILD / "tests/dxbc/dxbc_assemble", source, shader], check=True)
    usage = growth.measure(growth.WEFT, "dxbc", shader, "-o", wgsl)
    print(f"\n{instructions} instructions: {usage}, {wgsl.stat().st_size} bytes of WGSL", end="")
    return usage.peak_bytes, len(wgsl.read_text().splitlines())


@pytest.mark.parametrize("kind", PATTERNS)
def test_a_shader_ten_times_as_long(tmp_path, kind):
    peak, lines = translate(tmp_path, PATTERNS[kind], USUAL)
    long_peak, long_lines = translate(tmp_path, PATTERNS[kind], 10 * USUAL)
    assert lines > USUAL / 2
    assert long_lines <= 10.1 * lines
    assert long_peak <= 10 * peak
