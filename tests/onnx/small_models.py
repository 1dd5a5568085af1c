"""Writes the models of the C tests here and in tests/faults into the folder that is named."""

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
NEGATE = "g (float[n] x) => (float[n] y) { y = Neg (x) }"
OPTIONAL = "g (float gain, float x) => (float y) <float gain = {2}> { y = Mul (x, gain) }"
CACHE = """g (int64[1] token, int64[n] past) => (int64[1] total, int64[m] present) {
    present = Concat <axis = 0> (past, token)
    total = ReduceSum (present)
}"""
TALLY = """g (int32[1] token, int32[n] past) => (int32[1] total, int32[m] present) {
    present = Concat <axis = 0> (past, token)
    total = ReduceSum (present)
}"""
ECHO = """g (float[2, n] past) => (float[2, m] present, int64[1] length) <int64[1] last = {-1}> {
    sum = ReduceSum (past, last)
    present = Concat <axis = 1> (past, sum)
    sizes = Shape (present)
    length = Gather (sizes, last)
}"""
LSTM = """g (float[steps, 1, 1] x) => (float[steps, 1, 1, 1] y)
    <float[1, 4, 1] w = {1, 2, 3, 4}, float[1, 4, 1] r = {-1, 1, -4, 2}> {
    y = LSTM <hidden_size = 1> (x, w, r)
}"""
# As a detector: a network, of whose results the large ones are kept.
PICKER = """g (float[1, n] x) => (float[?] y) <float half = {0.5}> {
    shares = Softmax (x)
    best = ReduceMax (shares)
    scaled = Div (shares, best)
    is_large = Greater (scaled, half)
    found = NonZero (is_large)
    places = Transpose (found)
    y = GatherND (scaled, places)
}"""
# It walks a table from the place x, and sums what it meets. Only the place 3 leads out of it.
WALK = """g (int64 x) => (int64 last, int64[12] sums)
    <int64 turns = {12}, int64[4] table = {1, 2, 0, 4}> {
    last, total, sums = Loop (turns, "", x, x) <body = b (int64 turn, bool on, int64 place,
        int64 sum) => (bool on, int64 next, int64 more, int64 seen) {
        next = Gather (table, place)
        more = Add (sum, next)
        seen = Identity (more)
    }>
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
    plain = {"reshape": RESHAPE, "double": DOUBLE, "lookup": LOOKUP, "negate": NEGATE}
    plain |= {"optional": OPTIONAL, "cache": CACHE, "lstm": LSTM, "picker": PICKER, "walk": WALK}
    plain |= {"tally": TALLY, "echo": ECHO}
    for name, text in plain.items():
        onnx.save(parse(text), folder / f"{name}.onnx")
    for name, text in (("medley", MEDLEY), ("foreign", FOREIGN)):
        onnx.save(parse(text, imports=', "own": 1'), folder / f"{name}.onnx")
    (folder / "weights").unlink(missing_ok=True)
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(model, folder / "external.onnx", **external)


if __name__ == "__main__":
    main()
