"""Files that are damaged, or that lie, each get one clear line."""

import os

import numpy as np
import onnx
import pytest
from onnx_support import assert_refused, parse, run

X = {"x": np.float32([1, 2])}
OPSET = onnx.ModelProto(opset_import=[onnx.helper.make_opsetid("", 21)]).SerializeToString()


def graph(nodes, functions="", opset=21):
    text = f"g (float[2] x) => (float[2] y) {{ {nodes} }} {functions}"
    return parse(text, opset, ', "own": 1')


def function(name, nodes):
    return f'<domain: "own", opset_import: ["": 21, "own": 1]> {name} (x) => (y) {{ {nodes} }}'


def chain_of_functions(length, body):
    """Each calls the next, which {} stands for in its body."""
    calls = [function(f"F{i}", body.replace("{}", f"own.F{i + 1}")) for i in range(length)]
    return graph("y = own.F0 (x)", "".join(calls) + function(f"F{length}", "y = Neg (x)"))


def with_weight(**fields):
    model = graph("y = Add (x, w)")
    model.graph.initializer.add(**{"name": "w", "data_type": 1, "dims": [2], **fields})
    return model


def external(**entries):
    pairs = [{"key": key, "value": str(value)} for key, value in entries.items()]
    return with_weight(data_location=1, external_data=pairs)


def field(number, content):
    size, length = len(content), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def nested_graphs(depth):
    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, field(6, inner)))
    return field(7, inner) + OPSET


def with_shape(op, sizes):
    return graph(f"s = Constant <value_ints = {sizes}> () y = {op}")


FOREVER = """go = Constant <value = bool {1}> ()
    y = Loop ("", go, x) <body = b (int64 turn, bool on, float[2] a) => (bool on, float[2] a) {}>"""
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
    "8 GB that are not there": (with_weight(dims=[2**31 - 1]), "but it has 0"),
    "sizes that overflow": (with_weight(dims=[2**32, 2**32]), "2^31 - 1 elements"),
    "a negative size": (with_weight(dims=[-2]), "negative"),
    "nine axes": (with_weight(dims=[1] * 9, raw_data=bytes(4)), "8 axes"),
    "an unknown type": (with_weight(data_type=99), "no known type"),
    "millions of nodes": (field(7, b"\x0a\x00" * 2**22) + OPSET, "limit of 2097152"),
    "a cycle": (graph("a = Add (x, y) y = Neg (a)"), "cycle"),
    "a cycle through a branch": (
        graph("y = If (x) <then_branch = t () => (a) { a = Neg (y) }>"),
        "cycle",
    ),
    "a missing value": (graph("y = Add (x, z)"), 'nothing gives the value "z"'),
    "one name twice": (graph("y = Neg (x) y = Abs (x)"), 'two values are named "y"'),
    "deep graphs": (nested_graphs(3000), "limit of 32 levels"),
    "deep functions": (chain_of_functions(40, "y = {} (x)"), "limit of 32 levels"),
    "recursion": (graph("y = own.F (x)", function("F", "y = own.F (x)")), "calls itself"),
    "a billion calls": (chain_of_functions(30, "a = {} (x) y = {} (a)"), "limit of 262144 nodes"),
    "an endless loop": (graph(FOREVER), "limit of 262144 nodes"),
    "an old opset": (graph("y = Neg (x)", opset=6), "opset 6 (Weft reads 7 to 27)"),
    "a new opset": (graph("y = Neg (x)", opset=99), "opset 99"),
    "a missing input": (graph("y = Add (x)"), 'node "y" (Add): input 1 is missing'),
    "no such axis": (graph("y = Softmax <axis = 3> (x)"), "no axis 3"),
    "no such mode": (graph('y = Gelu <approximate = "fast"> (x)'), 'approximate is "fast"'),
    "a huge result": (with_shape("Expand (x, s)", [2**40, 2]), "2^31 - 1 elements"),
    "a huge table": (with_shape('Resize (x, "", "", s)', [2**31 - 1]), "limit of 1 GiB"),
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
