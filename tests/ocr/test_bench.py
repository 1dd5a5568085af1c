"""The workloads that time the two networks."""

import json

import pytest
from support import weft


def test_both_networks_are_timed_and_checked(toys):
    models = ["--det", toys / "det.onnx", "--rec", toys / "rec.onnx"]
    output = weft("bench", "ocr-det", "ocr-rec", *models, "--seconds=0.01", "--json").stdout
    rows = [json.loads(row) for row in output.splitlines()]
    assert [row["name"] for row in rows] == ["ocr-det", "ocr-rec"]
    assert [row["rate"] * row["ms"] / 1000 for row in rows] == pytest.approx([1, 16], rel=1e-4)
