"""weft run and weft inspect, and what a run refuses."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx_support import assert_refused, parse, place, run, weft

PAIR = parse(
    "g (float[batch, 2] x, int64[?] n) => (float16[batch, 2] y, int64[?] m) <float[2] w = {1, 2}>"
    "{ sum = Add (x, w) y = Cast <to = 10> (sum) m = Neg (n) }"
)
X, N = np.float32([[1, 2], [7e4, 4]]), np.int64([3, -(2**31) + 1])


def test_outputs_have_the_models_types(tmp_path):
    y, m = run(PAIR, {"n": N.astype("i4"), "x": np.asfortranarray(X, ">f8")}, tmp_path)
    np.testing.assert_array_equal(y, np.float16([[2, 4], [np.inf, 6]]), strict=True)
    np.testing.assert_array_equal(m, -N, strict=True)


def test_inputs_with_no_name_go_in_order(tmp_path):
    np.save(tmp_path / "a=b.npy", X)
    np.save(tmp_path / "n.npy", N)
    files = ["-i", tmp_path / "a=b.npy", "-i", tmp_path / "n.npy"]
    done = weft("run", place(PAIR, tmp_path), *files, "-o", tmp_path)
    assert done.stdout.splitlines()[0] == f"{tmp_path}/output_0.npy  F16  [2, 2]"


def test_the_folder_holds_the_outputs_of_one_run(tmp_path):
    run(PAIR, {"x": X, "n": N}, tmp_path)
    (tmp_path / "out/output_1.npy.txt").write_text("mine")
    run(parse("g (float[2, 2] x) => (float[2, 2] y) { y = Neg (x) }"), {"x": X}, tmp_path)
    assert sorted(os.listdir(tmp_path / "out")) == ["output_0.npy", "output_1.npy.txt"]


def test_nodes_may_be_in_any_order(tmp_path):
    model = parse("g (float[2, 2] x) => (float[2, 2] y) { y = Neg (sum) sum = Add (x, x) }")
    assert run(model, {"x": X}, tmp_path)[0].tolist() == (-2 * X).tolist()


@pytest.mark.parametrize(
    "inputs, words",
    [
        ({"x": X}, 'the input "n" is missing'),
        ({"x": X, "n": N, "z": N}, 'no input "z"; it has "x", "n"'),
        ({"x": X[:, :1], "n": N}, '"x" is [2, 1], but the model takes [batch, 2]'),
        ({"x": X, "n": N / 2}, '"n" is 1.5, which cannot become I64'),
        ({"x": X, "n": np.int64([2**31])}, '"n" is 2147483648'),
    ],
)
def test_wrong_inputs(inputs, words, tmp_path):
    assert_refused(PAIR, inputs, tmp_path, "model.onnx", words)


@pytest.mark.parametrize(
    "nodes, x, words",
    [
        ("y = Mul (x, x)", [3, 65536], "32 bits"),
        ("y = Add (x, x)", [-(2**30) - 1], "32 bits"),
        ("y = ReduceSum (x)", [2**31 - 1, 1], "32 bits"),
        ("f = Cast <to = 1> (x) g = Mul (f, f) y = Cast <to = 7> (g)", [65536], "32 bits"),
        (f"c = Constant <value_int = {2**31}> () y = Min (x, c)", [1], "holds 2147483648"),
        ("c = Constant <value_int = 65536> () d = Mul (c, c) y = Min (x, d)", [1], "4294967296"),
        ("y = Div (x, x)", [1, 0], "divided by zero"),
        ("y = Gather (x, x)", [1, 2], "outside its axis, which has 2 places"),
        ("c = Constant <value_int = -3> () y = Gather (x, c)", [1, 2], "outside its axis"),
    ],
)
def test_integers_do_not_go_wrong_in_silence(nodes, x, words, tmp_path):
    model = parse(f"g (int64[n] x) => (int64[m] y) {{ {nodes} }}")
    assert_refused(model, {"x": np.int64(x)}, tmp_path, words)


def test_all_that_is_missing_is_named_at_once(tmp_path):
    model = parse(
        "g (float[2] x, string[1] s) => (float[2] y) { a = own.First (x) b = MaxRoiPool (a, a)"
        "y = If (b) <then_branch = t () => (float[2] c) { c = own.Second (b) }> }",
        imports=', "own": 1',
    )
    assert_refused(model, {}, tmp_path, "STRING", "own.First", "own.Second", "MaxRoiPool")
    assert "MaxRoiPool  (not supported)" in weft("inspect", tmp_path / "model.onnx").stdout


def test_random_ops_need_a_seed_and_follow_it(tmp_path):
    model = parse(
        "g (float[4000] x) => (float[4000] a, float[4000] b, float[4000] c, int32[1, 4000] d)"
        "<float[1, 2] logits = {0, 1.0986}> {"
        "a = RandomNormalLike <mean = 3.0, scale = 2.0> (x) c = Bernoulli (x)"
        "u = RandomUniform <shape = [4000], low = -1.0> () v = RandomUniformLike <high = 0.0> (x)"
        "w = RandomNormal <shape = [4000], scale = 0.0> () b = Sum (u, v, w)"
        "d = Multinomial <sample_size = 4000> (logits) }"
    )
    inputs = {"x": np.full(4000, 0.25, "f4")}
    assert_refused(model, inputs, tmp_path, "random numbers", "seed")
    first, again, other = (run(model, inputs, tmp_path, f"--seed={seed}") for seed in (1, 1, 2))
    np.testing.assert_allclose([x.mean() for x in first], [3, 0, 0.25, 0.75], rtol=0.04, atol=0.03)
    np.testing.assert_allclose([x.std() for x in first[:2]], [2, 3**-0.5], rtol=0.05)
    assert np.array_equal(first[0], again[0]) and not np.array_equal(first[0], other[0])


def test_inspect(tmp_path):
    model = onnx.ModelProto()
    model.CopyFrom(PAIR)
    onnx.helper.set_model_props(model, {"note": "a\x1b[2Jb?"})
    path = tmp_path / "no ending"
    path.write_bytes(model.SerializeToString().replace(b"b?", b"b\xff"))
    found = json.loads(weft("inspect", "--json", path).stdout)
    assert (found["format"], found["opset"], found["unsupported"]) == ("onnx", 21, None)
    assert found["inputs"][0] == {"name": "x", "dtype": "F32", "shape": ["batch", 2]}
    assert found["outputs"][1] == {"name": "m", "dtype": "I64", "shape": [None]}
    assert found["ops"][0] == {"name": "Add", "count": 1, "supported": True}
    assert found["tensors"] == [{"name": "w", "dtype": "F32", "shape": [2], "bytes": 8}]
    assert found["metadata"] == {"note": "a\x1b[2Jb?"}
    plain = weft("inspect", path).stdout
    assert "  x  F32  [batch, 2]\n" in plain and "\x1b" not in plain


def test_wrong_calls():
    assert "--out" in weft("run", "model.onnx", status=2).stderr
    assert "one model" in weft("run", "model.onnx", "x.npy", "--out=out", status=2).stderr


def test_the_phase_of_a_negative_real_bin_is_pytorchs(tmp_path):
    """As Kokoro's vocoder takes it, through the atan2 that PyTorch exports."""
    model = parse(
        """g (float[1, 8] x) => (float[1, 1, 5] phase)
        <int64 zero = {0}, int64 one = {1}, int64 size = {8}, float none = {0}, float pi = {3.14159}> {
            bins = STFT (x, size, "", size)
            re = Gather <axis = 3> (bins, zero) im = Gather <axis = 3> (bins, one)
            slope = Div (im, re) angle = Atan (slope) more = Add (angle, pi) less = Sub (angle, pi)
            is_up = Greater (im, none) is_left = Less (re, none)
            left = Where (is_up, more, less) phase = Where (is_left, left, angle) }"""
    )
    x = np.float32([[-3, 1, -2, 0.5, -4, -1, -2, 0.25]])
    (phase,) = run(model, {"x": x}, tmp_path)
    np.testing.assert_allclose(phase[0], np.angle(np.fft.rfft(x)), atol=1e-4)


def test_bench_times_new_sizes(tmp_path):
    bench = ["bench", "--onnx", place(PAIR, tmp_path), "--seconds=0.01"]
    row = json.loads(weft(*bench, "--dims=batch=2..11/3", "--json").stdout)
    assert (row["name"], row["unit"], row["runs"] % 4) == ("onnx-plan", "sizes/s", 0)
    assert "a range of 3 or more" in weft(*bench, "--dims=batch=2..3", status=1).stderr
    assert '"rows=8" in --dims' in weft(*bench, "--dims=batch=2..11,rows=8", status=1).stderr
    assert 'not "9..2"' in weft(*bench, "--dims=batch=9..2", status=1).stderr
    assert "of its own" in weft(*bench, "sgemm", status=2).stderr
