"""Whole models beside ONNX Runtime. `make test-published` gets them with get_models.py, and runs this."""

import numpy as np
import pytest
from onnx_support import ROOT, run, run_on_onnx_runtime

MODELS = ROOT / ".deps/onnx-models"
TOLERANCE = 1e-3  # of the largest value of an output
GLYPHS = {
    "W": "10001 10001 10001 10101 10101 11011 10001",
    "E": "11111 10000 10000 11110 10000 10000 11111",
    "F": "11111 10000 10000 11110 10000 10000 10000",
    "T": "11111 00100 00100 00100 00100 00100 00100",
}


def page(height, width):
    """Black letters on noisy paper. With no text a detector gives only zeros."""
    image = np.random.default_rng(0).uniform(0.8, 1, (1, 3, height, width)).astype("f4")
    for place, rows in enumerate(GLYPHS.values()):
        ink = np.kron([[int(bit) for bit in row] for row in rows.split()], np.ones((4, 4)))
        top, left = height // 2 - 14, 12 + 26 * place
        image[:, :, top : top + 28, left : left + 20] -= 1.8 * ink
    return {"x": image}


def sentences():
    tokens = np.random.default_rng(0).integers(1000, 30000, (2, 12))
    mask = np.arange(12) < np.array([[12], [7]])
    return {"input_ids": tokens * mask, "attention_mask": 1 * mask, "token_type_ids": 0 * tokens}


def images():
    return {"images": np.random.default_rng(0).normal(size=(2, 3, 64, 64)).astype("f4")}


INPUTS = {
    "v6_det": page(96, 128),
    "v6_rec": page(48, 160),
    "v4_det": page(96, 128),
    "v4_rec": page(48, 160),
    "v4_cls": page(48, 192),
    "minilm": sentences(),
    "resnet": images(),
    "mobilenet_v3": images(),
    "vit": images(),
}


@pytest.mark.parametrize("name", INPUTS)
def test_matches_onnx_runtime(name, tmp_path):
    model = MODELS / f"{name}.onnx"
    [ours] = run(model, INPUTS[name], tmp_path)
    [theirs] = run_on_onnx_runtime(model, INPUTS[name])
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.ptp(theirs) > 0.05
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    print(f"\n{name}: the largest error is {error:.1e} of the largest value")
    assert error <= TOLERANCE


def test_mixed_precision_is_passed_on(tmp_path):
    model = MODELS / "vit.onnx"
    [ours] = run(model, INPUTS["vit"], tmp_path, "--precision=mixed")
    [theirs] = run_on_onnx_runtime(model, INPUTS["vit"])
    assert 1e-5 < np.abs(ours - theirs).max() / np.abs(theirs).max() < 1e-2
