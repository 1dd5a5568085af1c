"""Writes the models of test_library.c and tests/faults into the folder that is named."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx_support import parse

CLASSIFIER = """
classifier (float[batch, 1, height, width] images) => (float[batch, 2] logits) {
    features = Conv <pads = [1, 1, 1, 1]> (images, kernels)
    normal = BatchNormalization (features, scale, shift, mean, variance)
    active = Relu (normal)
    pooled = GlobalAveragePool (active)
    sizes = Shape (images)
    zero = Constant <value_ints = [0]> ()
    rest = Constant <value_ints = [-1]> ()
    batch = Gather (sizes, zero)
    shape = Concat <axis = 0> (batch, rest)
    flat = Reshape (pooled, shape)
    logits = Gemm <transB = 1> (flat, head, bias)
}"""
WEIGHTS = {"kernels": (8, 1, 3, 3), "head": (2, 8), "bias": 2, "shift": 8, "mean": 8}
RESHAPE = "g (float[6] x, int64[2] shape) => (float[?, ?] y) { y = Reshape (x, shape) }"
DOUBLE = "g (float[n] x) => (float[n] y) <float[2] head = {2, 2}> { y = Mul (x, head) }"
# What makes the importer allocate: a function, a subgraph, weights to convert, guards, tables, and
# results of the device that decide a shape.
MEDLEY = """
medley (double[2, 3] x) => (float16[?, ?] wide, int64[?, ?] places, double[?, 3] rows)
    <double[3] w = {1, 2, 3}, float[2] scales = {1, 2}, int64 two = {2}> {
    twice = Loop (two, "", x) <body = turn (int64 n, bool on, double[2, 3] a) => (bool on, b) {
        b = own.Scale (a, w)
    }>
    narrow = Cast <to = 1> (twice)
    resized = Resize (narrow, "", scales)
    wide = Cast <to = 10> (resized)
    best = ArgMax <keepdims = 0> (x)
    found = NonZero (best)
    places = Add (found, two)
    parts = SplitToSequence (x)
    joined = ConcatFromSequence <axis = 0> (parts)
    rows = Gather (joined, best)
}
<domain: "own", opset_import: ["": 21]>
Scale (a, b) => (c) { w = Constant <value = double {2}> () d = Mul (a, b) c = Mul (d, w) }"""
LOOKUP = """g (int64[1] n) => (float[1] y) <float[3] table = {5, 6, 7}> {
    square = Mul (n, n)
    y = Gather (table, square)
}"""
FOREIGN = "g (string[1] x) => (y) { a = own.First (x) y = own.Second (a) }"


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    chance = np.random.default_rng(0)
    weights = {name: chance.normal(0, 0.3, shape) for name, shape in WEIGHTS.items()}
    weights |= {name: chance.uniform(0.5, 2, 8) for name in ("scale", "variance")}
    model = parse(CLASSIFIER)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    onnx.helper.set_model_props(model, {"classes": "across\ndown"})
    onnx.save(model, folder / "classifier.onnx")
    onnx.save(parse(RESHAPE), folder / "reshape.onnx")
    onnx.save(parse(DOUBLE), folder / "double.onnx")
    onnx.save(parse(LOOKUP), folder / "lookup.onnx")
    for name, text in (("medley", MEDLEY), ("foreign", FOREIGN)):
        onnx.save(parse(text, imports=', "own": 1'), folder / f"{name}.onnx")
    (folder / "weights").unlink(missing_ok=True)
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(model, folder / "external.onnx", **external)


if __name__ == "__main__":
    main()
