"""Doubles and quantised products keep more digits than the device's f32 has, or are refused."""

import numpy as np
import pytest
from onnx_support import assert_refused, parse, run

CHANCE = np.random.default_rng(0)
TYPES = {"float32": "float", "float64": "double"}


def model_of(nodes, outputs, inputs, weights=""):
    ports = [
        f"{TYPES.get(x.dtype.name, x.dtype.name)}{list(x.shape) or ''} {name}"
        for name, x in inputs.items()
    ]
    return parse(f"g ({', '.join(ports)}) => ({outputs}) {weights} {{ {nodes} }}")


def results(nodes, outputs, folder, weights="", **inputs):
    return run(model_of(nodes, outputs, inputs, weights), inputs, folder)


# ---- Doubles ----


def test_times_keep_their_fractions(tmp_path):
    nodes = """y = Sub (t, start) z = Cast <to = 1> (y) later = Greater (t, start)
        whole = Cast <to = 7> (t) f = Cast <to = 11> (n) since = Sub (f, start)
        same = Identity (t) last = ArgMax (t) both = Concat <axis = 0> (t, start)"""
    t, n = np.float64([1700000001.5, 1700000002.25]), np.int64([1700000003])
    outputs = "y, z, later, whole, since, same, last, both"
    found = results(nodes, outputs, tmp_path, "<double[1] start = {1700000000}>", t=t, n=n)
    assert [x.tolist() for x in found] == [
        [1.5, 2.25],
        [1.5, 2.25],
        [True, True],
        [1700000001, 1700000002],
        [3],
        t.tolist(),
        [1],
        [*t.tolist(), 1700000000],
    ]


def test_doubles_pass_through_a_sequence(tmp_path):
    nodes = "s = SplitToSequence <axis = 1> (x) y = ConcatFromSequence <axis = 0> (s) z = Neg (y)"
    y, z = results(nodes, "y, z", tmp_path, x=np.float64([[0.1, 2.1]]))
    assert y.tolist() == (-z).tolist() == [[0.1], [2.1]]


def test_floats_that_the_device_computed_become_doubles(tmp_path):
    nodes = "s = Softmax (x) d = Cast <to = 11> (s) big = Add (d, far) y = Sub (big, far)"
    (y,) = results(nodes, "y", tmp_path, "<double far = {1e9}>", x=np.float32([3, 3, 3, 3]))
    assert y.tolist() == [0.25] * 4


X, W = CHANCE.uniform(0.1, 0.9, (3, 70)), CHANCE.normal(0, 1, (70, 300))
IN_DOUBLES = {
    "Exp (x)": np.exp(X),
    "Log (x)": np.log(X),
    "Tan (x)": np.tan(X),
    "Acos (x)": np.arccos(X),
    "Sinh (x)": np.sinh(X),
    "Atanh (x)": np.arctanh(X),
    "Sigmoid (x)": 1 / (1 + np.exp(-X)),
    "Softplus (x)": np.log1p(np.exp(X)),
    "HardSwish (x)": X * (X + 3) / 6,
    "Pow (x, x)": X**X,
    "Clip (x, third)": np.maximum(X, 0.3),
    "Pad (x, pads, third)": np.pad(X, ((0, 0), (1, 0)), constant_values=0.3),
    "Range (third, two, third)": np.arange(0.3, 2, 0.3),
    "MatMul (x, w)": X @ W,
    "Abs (w)": np.abs(W),
    "ReduceMean (x)": X.mean(keepdims=True),
    "ReduceL2 (x)": np.sqrt((X * X).sum(keepdims=True)),
    "CumSum (x, one)": X.cumsum(1),
    "Softmax (x)": np.exp(X) / np.exp(X).sum(1, keepdims=True),
    "LayerNormalization <epsilon = 0.0> (x, two)": (
        2 * (X - X.mean(1, keepdims=True)) / X.std(1, keepdims=True)
    ),
}


def test_ops_have_double_precision(tmp_path):
    nodes = " ".join(f"y{i} = {op}" for i, op in enumerate(IN_DOUBLES))
    outputs = ", ".join(f"y{i}" for i in range(len(IN_DOUBLES)))
    weights = """<double third = {0.3}, double two = {2}, int64 one = {1},
        int64[4] pads = {0, 1, 0, 0}>"""
    found = results(nodes, outputs, tmp_path, weights, x=X, w=W)
    for (op, expected), y in zip(IN_DOUBLES.items(), found, strict=True):
        np.testing.assert_allclose(y, expected, rtol=1e-13, atol=1e-13, err_msg=op, strict=True)


@pytest.mark.parametrize(
    "nodes, words",
    [
        ("y = Conv (x, x)", "(Conv): the device has no doubles"),
        ("y = Asinh (x)", "(Asinh): the device has no doubles"),
        ("i = Cast <to = 7> (x) y = Gather (x, i)", "(Gather): an index is outside its axis"),
    ],
)
def test_doubles_are_not_rounded_in_silence(nodes, words, tmp_path):
    inputs = {"x": np.float64([[[0.1, 2.1]]])}
    assert_refused(model_of(nodes, "y", inputs), inputs, tmp_path, words)


# ---- Quantised products ----


def large(dtype, *shape):
    """Near the type's greatest, so that sums pass 2^24 early."""
    return (np.iinfo(dtype).max - CHANCE.integers(0, 40, shape)).astype(dtype)


def test_long_integer_matmuls_are_exact(tmp_path):
    a, b, zero = large("u1", 2, 5, 1001), large("i1", 1001, 6), np.int8([-128, 0, 3, -99, 1, 2])
    nodes = 'y = MatMulInteger (a, b) z = MatMulInteger (a, b, "", zero)'
    y, z = results(nodes, "y, z", tmp_path, a=a, b=b, zero=zero)
    np.testing.assert_array_equal(y, a.astype("i8") @ b)
    np.testing.assert_array_equal(z, a.astype("i8") @ (b.astype("i8") - zero))


def convolved(x, w, groups):
    windows = np.lib.stride_tricks.sliding_window_view(x.astype("i8"), w.shape[2:], (2, 3))
    pairs = zip(np.split(windows, groups, 1), np.split(w.astype("i8"), groups), strict=True)
    return np.concatenate([np.einsum("ncyxij,ocij->noyx", *pair) for pair in pairs], 1)


@pytest.mark.parametrize("channels, side, groups", [(50, 3, 2), (2, 19, 1)])
def test_long_integer_convolutions_are_exact(channels, side, groups, tmp_path):
    x, w = (
        large("u1", 2, groups * channels, side + 2, side + 1),
        large("u1", 4, channels, side, side),
    )
    (y,) = results(f"y = ConvInteger <group = {groups}> (x, w)", "y", tmp_path, x=x, w=w)
    np.testing.assert_array_equal(y, convolved(x, w, groups))


def test_a_bias_cancels_a_long_sum_exactly(tmp_path):
    x, w = large("u1", 1, 1001, 1, 1), large("u1", 4, 1001, 1, 1)
    bias = (np.arange(4) - convolved(x, w, 1).ravel()).astype("i4")
    nodes = "y = QLinearConv (x, one, zero, w, one, zero, one, zero, bias)"
    constants = "<float one = {1}, uint8 zero = {0}>"
    (y,) = results(nodes, "y", tmp_path, constants, x=x, w=w, bias=bias)
    assert y.ravel().tolist() == [0, 1, 2, 3]


def test_large_terms_of_an_integer_einsum_are_refused_though_they_cancel(tmp_path):
    inputs = {"x": np.int64([2**24 + 1, -(2**24)])}
    assert_refused(
        model_of('y = Einsum <equation = "i->"> (x)', "y", inputs), inputs, tmp_path, "2^24"
    )


def test_ties_are_quantised_as_by_an_exact_division(tmp_path):
    """Multiplying by the inverse, as a GPU divides, gives some of these another level."""
    scale = np.random.default_rng(1).uniform(1e-3, 9, 400).astype(np.float32)
    ties = np.float32(np.arange(255) + 0.5)[:, None] * scale
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    expected = np.rint(x / scale)
    assert (np.rint(x * (1 / scale)) != expected).any()
    (found,) = results("y = QuantizeLinear(x, s)", "uint8[n,m] y", tmp_path, x=x, s=scale)
    np.testing.assert_array_equal(found, expected)
