"""Ten times the pages of a PDF."""

import sys
from pathlib import Path

import pytest
from growth import WEFT, measure

sys.path.append(str(Path(__file__).parents[1] / "ocr"))

from pdfs import Page, save, scan
from toy_models import draw_page, write_models


def test_a_pdf_of_500_pages_takes_the_memory_of_50(tmp_path):
    """Every tenth page is a scan, and the others are full of text."""
    toys, out = write_models(tmp_path), tmp_path / "out.txt"
    flags = [f"--{task}={toys / task}.onnx" for task in ("det", "rec")]
    flags += ["--min-side=32", "--dpi=72", "--backend=cpu", "--out", out, "--overwrite"]
    text = Page().lines(72, 72, ["The warp is wound on a beam and drawn through the heddles."] * 50)
    pages = [text] * 9 + [scan(draw_page((800, 608), {(20, 30): "RGB"}), 72)]
    peaks = []
    for count in (50, 500):
        usage = measure(WEFT, "ocr", save(tmp_path / "a.pdf", pages * (count // 10)), *flags)
        print(f"\n{count} pages: {usage}", end="")
        assert out.read_text().count("RGB") == count // 10
        peaks.append(usage.peak_bytes)
    assert peaks[1] == pytest.approx(peaks[0], rel=0.1)
