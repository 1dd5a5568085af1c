"""Tests of `weft dxbc`. $WEFT names the command, and $ASSEMBLE the tests' assembler."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
WEFT = os.environ.get("WEFT", BUILD / "weft")
ASSEMBLE = os.environ.get("ASSEMBLE", BUILD / "tests/dxbc/dxbc_assemble")

SHADERS = {
    "quad.vs": """vs_4_0
dcl_input v0.xyzw
dcl_output_siv o0.xyzw, position
dcl_output o1.xy
mov o0.xyzw, v0.xyzw
mov o1.xy, v0.xyxx
ret
""",
    "post fx/copy.ps": """ps_4_0
dcl_sampler s0, mode_default
dcl_resource_texture2d (float,float,float,float) t0
dcl_input_ps linear centroid v1.xy
dcl_output o0.xyzw
sample o0.xyzw, v1.xyxx, t0.xyzw, s0
ret
""",
    "fur.gs": "gs_4_0\nret\n",
    "grass.gs": "gs_5_0\nret\n",
    "sum.cs": "cs_5_0\ndcl_temps 1\ndcl_thread_group 1, 1, 1\ndmov r0.xy, r0.xyxy\n",
}


@pytest.fixture
def game(tmp_path):
    for name, source in SHADERS.items():
        path = tmp_path / "game" / name
        path.parent.mkdir(exist_ok=True)
        subprocess.run([ASSEMBLE, "/dev/stdin", path], input=source.encode(), check=True)
    (tmp_path / "game/readme.txt").write_text("not a shader")
    return tmp_path / "game"


def dxbc(*arguments, status=0):
    done = subprocess.run([WEFT, "dxbc", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert "Sanitizer" not in done.stderr
    return done


def test_one_file_gives_wgsl_reflection_or_a_listing(game):
    wgsl = dxbc(game / "quad.vs").stdout
    assert "@vertex\nfn main(" in wgsl
    assert dxbc(game / "quad.vs", "-o", game / "quad.wgsl").stdout == ""
    assert (game / "quad.wgsl").read_text() == wgsl
    (entry,) = json.loads(dxbc(game / "quad.vs", "--reflect").stdout)["entryPoints"]
    assert entry["inputs"][0]["format"] == "float32x4"
    assert dxbc(game / "quad.vs", "--disassemble").stdout == SHADERS["quad.vs"]


def test_a_refusal_names_the_file_and_writes_nothing(game):
    done = dxbc(game / "sum.cs", "-o", game / "sum.wgsl", status=1)
    assert "sum.cs: double precision: " in done.stderr
    assert not (game / "sum.wgsl").exists()
    assert "cannot read" in dxbc(game / "absent", status=1).stderr


def test_a_folder_goes_on_past_refusals_and_totals_them(game, tmp_path):
    (game / "loop").symlink_to(game)
    done = dxbc(game, "-o", tmp_path / "out", status=1)
    assert done.stdout.splitlines() == [
        "2 translated, 3 refused, 1 skipped as not DXBC",
        "      2  geometry shader",
        "      1  double precision",
    ]
    assert len(done.stderr.splitlines()) == 3
    assert (tmp_path / "out/post fx/copy.ps.wgsl").read_text() == dxbc(
        game / "post fx/copy.ps"
    ).stdout
    assert json.loads((tmp_path / "out/quad.vs.json").read_text())["bindings"] == []
    assert dxbc(game, "--disassemble", "-o", tmp_path / "out").stdout.startswith("5 disassembled")


def test_two_files_of_one_name_are_not_written_over_each_other(game, tmp_path):
    (game / "post fx/quad.vs").write_bytes(b"")
    done = dxbc(game / "quad.vs", game / "post fx/quad.vs", "-o", tmp_path / "out", status=1)
    assert "would be written to the same file" in done.stderr


def test_a_full_disk_leaves_no_part_of_a_shader(game, tmp_path):
    words = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", WEFT, "dxbc", game, "-o", tmp_path / "out"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert not list((tmp_path / "out").rglob("*.wgsl"))


def test_pairs(game, tmp_path):
    wgsl = dxbc("--pair", game / "quad.vs", game / "post fx/copy.ps").stdout
    assert wgsl.count("@interpolate(perspective, centroid)") == 2
    (game / "pairs.csv").write_bytes(b'\xef\xbb\xbf# vs, ps\r\n\r\nquad.vs, "post fx\\copy.ps"\r\n')
    dxbc("--pairs", game / "pairs.csv", "-o", tmp_path / "out")
    assert (tmp_path / "out/quad.vs+post fx_copy.ps.wgsl").read_text() == wgsl


@pytest.mark.parametrize(
    "text",
    [
        b"ps t0 group=2 binding=7 sample=unfilterable-float\nvs t0 group=3 binding=3\n",
        b"\xef\xbb\xbf# Mine\r\n\r\n T0, Group = 2; BINDING=7 # why\r\nt0\tsample=Unfilterable-Float",
    ],
)
def test_overrides(game, text):
    (game / "overrides.txt").write_bytes(text)
    done = dxbc(game / "post fx/copy.ps", "--reflect", "--overrides", game / "overrides.txt")
    texture = json.loads(done.stdout)["bindings"][-1]
    assert (texture["group"], texture["binding"]) == (2, 7)
    assert texture["texture"]["sampleType"] == "unfilterable-float"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"\nx0 group=1 binding=1", 'line 2: expected a register such as t0, not "x0"'),
        (b"", "names no register"),
        (b"t0 group=1", "group and binding go together"),
        (b"t0 group=-1 binding=0", 'group takes a whole number, not "-1"'),
        (b"t0 colour=red", '"colour" is not space, group'),
        (b"t0 format", "format needs a value"),
        (b"t0 format=rgb", 'no format is named "rgb"'),
        ("t0".encode("utf-16"), "is not UTF-8"),
        pytest.param(b"\n" * (2**22 + 1), "limit of 4194304 bytes", id="too large"),
    ],
)
def test_wrong_overrides(game, text, message):
    (game / "overrides.txt").write_bytes(text)
    done = dxbc(game / "quad.vs", "--overrides", game / "overrides.txt", status=1)
    assert message in done.stderr


def test_wrong_calls(game):
    dxbc(status=2)
    dxbc("--pair", game / "quad.vs", status=2)
    dxbc(game / "quad.vs", "--reflect", "--disassemble", status=2)
    dxbc(game, "--reflect", status=2)


def test_a_batch_removes_its_own_stale_results(game, tmp_path):
    out = tmp_path / "out"

    def translate(*shaders):
        subprocess.run([WEFT, "dxbc", *shaders, "-o", out], capture_output=True, check=False)
        return sorted(path.name for path in out.rglob("*.*s.*") if path.is_file())

    other = tmp_path / "other"
    other.mkdir()
    (other / "sky.vs").write_bytes((game / "quad.vs").read_bytes())
    translate(game)
    assert len(translate(other)) == 6
    (out / "quad.vs.json").write_text("changed by hand")
    (game / "quad.vs").unlink()
    (game / "post fx/copy.ps").write_bytes((game / "fur.gs").read_bytes())
    assert translate(game) == ["quad.vs.json", "sky.vs.json", "sky.vs.wgsl"]
    (other / "sky.vs").write_bytes((game / "fur.gs").read_bytes())
    assert translate(other / "sky.vs", game / "fur.gs") == ["quad.vs.json"]
