"""Files that are damaged, or that lie, each get one clear line."""

import os

import numpy as np
import onnx
import pytest
from odd_models import OPSET, X, external, function, graph, with_weight
from onnx_support import assert_refused, run

BAD = {
    "empty": (b"", "it has no graph"),
    "a web page": (b"<!DOCTYPE html><html>", "not an ONNX model"),
    "a pointer": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "an archive": (b"PK\x03\x04" + bytes(30), "zip archive"),
    "cut off": (with_weight(raw_data=bytes(8)).SerializeToString()[:40], "cut-off"),
    "a length past the end": (b"\x3a" + b"\xff" * 9 + b"\x01", "runs past the end"),
    "an endless number": (b"\x08" + b"\xff" * 30, "does not end"),
    "a number for a graph": (b"\x38\x01" + OPSET, "wrong type"),
    "too little data": (with_weight(raw_data=bytes(7)), "takes 8 bytes, but it has 7"),
    "too many numbers": (with_weight(float_data=[1, 2, 3]), "but it has 12"),
    "a negative size": (with_weight(dims=[-2]), "negative"),
    "an unknown type": (with_weight(data_type=99), "no known type"),
    "a cycle": (graph("a = Add (x, y) y = Neg (a)"), "cycle"),
    "a cycle through a branch": (
        graph("y = If (x) <then_branch = t () => (a) { a = Neg (y) }>"),
        "cycle",
    ),
    "a missing value": (graph("y = Add (x, z)"), 'nothing gives the value "z"'),
    "one name twice": (graph("y = Neg (x) y = Abs (x)"), 'two values are named "y"'),
    "recursion": (graph("y = own.F (x)", function("F", "y = own.F (x)")), "calls itself"),
    "an old opset": (graph("y = Neg (x)", opset=6), "opset 6 (Weft reads 7 to 27)"),
    "a new opset": (graph("y = Neg (x)", opset=99), "opset 99"),
    "a missing input": (graph("y = Add (x)"), 'node "y" (Add): input 1 is missing'),
    "no such axis": (graph("y = Softmax <axis = 3> (x)"), "no axis 3"),
    "no such mode": (graph('y = Gelu <approximate = "fast"> (x)'), 'approximate is "fast"'),
    "a wrong type": (graph("y = IsNaN (x)"), "is BOOL, but is declared as F32"),
}


@pytest.mark.parametrize("name", BAD)
def test_is_refused(name, tmp_path):
    model, words = BAD[name]
    assert_refused(model, X, tmp_path, "model.onnx", words)


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with data in it and beside it."""
    inner = tmp_path / "model"
    (inner / "parts").mkdir(parents=True)
    for path in (inner / "parts/data", tmp_path / "outside", tmp_path / "model2"):
        np.float32([0, 10, 20]).tofile(path)
    (inner / "link out").symlink_to(tmp_path / "model2")
    (inner / "folder out").symlink_to(tmp_path)
    os.mkfifo(inner / "pipe")
    return inner


def test_external_data_is_read(folder):
    model = external(location="parts/data", offset=4, length=8)
    assert run(model, X, folder)[0].tolist() == [11, 22]


def test_a_model_and_its_data_may_be_links_into_one_folder(folder):
    """As in Hugging Face's cache."""
    onnx.save(external(location="data"), folder / "parts/blob")
    snapshot = folder / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to("../parts/blob")
    (snapshot / "data").symlink_to("../parts/data")
    assert run(snapshot / "model.onnx", X, folder)[0].tolist() == [1, 12]


@pytest.mark.parametrize(
    "entries, words",
    [
        ({"location": "../outside"}, "not in the model's folder"),
        ({"location": "parts/../../outside"}, "not in the model's folder"),
        ({"location": "..\\outside"}, "not in the model's folder"),
        ({"location": "{}/outside"}, "not in the model's folder"),
        ({"location": "link out"}, "leaves the model's folder"),
        ({"location": "folder out/outside"}, "leaves the model's folder"),
        ({"location": "pipe"}, "not a plain file"),
        ({"location": "gone"}, "gone: No such file"),
        ({"location": "parts/data", "offset": 8}, "not within the 12 bytes"),
        ({"location": "parts/data", "offset": 2**64 - 4}, "not within"),
        ({"location": "parts/data", "offset": -4}, "not within"),
        ({"location": "parts/data", "length": 12}, "takes 8 bytes"),
    ],
)
def test_bad_external_data(entries, words, folder):
    entries = {**entries, "location": entries["location"].format(folder.parent)}
    assert_refused(external(**entries), X, folder, words)
