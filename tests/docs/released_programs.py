"""The programs of a released manual, with today's headers and libraries. $WEFT_TEST_MANUAL names
the folder that has its pages and examples."""

import os

import pytest
from pages import MANUAL, ROOT, execute
from support import WEFT
from toy_models import write_models

TOOLS = (ROOT / ".deps/build").resolve()
PRINTED = {
    "addition": "of 1000 unseen sums",
    "classify_images": "of 32 new",
    "conjugate_gradients": "greatest error in x",
    "custom_kernel": "slopes: 3 12 27 48",
    "fit_curve": "step 500: loss 0.00",
    "frame_loop": "reading 3: brightness",
    "read_text": "RGB",
    "run_dxbc": "= 0.70",
}
NEED_SHADERS = {"custom_kernel", "run_dxbc"}  # and so the changelog's step, where there is no GPU


@pytest.mark.parametrize("source", sorted(MANUAL.glob("examples/*.c")), ids=lambda path: path.stem)
def test_it_compiles_and_runs(source, tmp_path, monkeypatch):
    if source.stem in NEED_SHADERS:
        monkeypatch.setenv("WEFT_DEVICE", "wgsl")
    flags = [
        f"-I{ROOT}/include",
        f"-I{TOOLS}/include",
        "-lweft_io",
        "-lweft",
        "-lwgpu_native",
        "-lm",
    ]
    for folder in WEFT.parent, TOOLS / "lib":
        flags += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    execute(os.environ.get("CC", "cc"), "-std=c11", source, *flags, "-o", tmp_path / "program")
    toys = write_models(tmp_path / "toys")
    files = ["page.png", "det.onnx", "rec.onnx"] if source.stem == "read_text" else []
    assert PRINTED[source.stem] in execute(tmp_path / "program", *files, cwd=toys)
