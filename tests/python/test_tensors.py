"""Traced functions and trainers, beside NumPy and PyTorch."""

import operator

import numpy as np
import pytest
import safetensors.torch
import torch
import weft
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(0).uniform(0.5, 2, (3, 4, 5)).astype(np.float32)
WHOLE = np.int32([[-7, 3, 9], [4, -1, 6]])


def compute(function, *inputs):
    return weft.Model().compile(function)(*inputs)


@pytest.mark.parametrize("name", "add sub mul truediv floordiv mod pow lt le gt ge eq ne".split())
def test_operators_are_numpys(name):
    op = getattr(operator, name)

    def cases(a, b):
        return (
            op(a, b),
            op(a, 2),
            op(1.5, a),
            op(X[0], a),
            op(a, np.float32(0.75)),
            op(a, np.int8([2])),
        )

    for got, wanted in zip(compute(cases, X, X[1]), cases(X, X[1]), strict=True):
        assert got.dtype == wanted.dtype
        assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)


def test_operators_on_integers_and_bools_are_numpys():
    def cases(a):
        logic = (a > 0) & (a < 5), (a > 4) | ~(a > 0), (a > 0) ^ True
        quotients = a // 2, a % 4, a / 2, 3 / a, a / a, a / WHOLE[0]
        return *logic, *quotients, a & 6, ~a, a << 1, a >> 1, 64 >> abs(a), -a, +a, abs(a), a**2

    for got, wanted in zip(compute(cases, WHOLE), cases(WHOLE), strict=True):
        assert got.dtype.kind == wanted.dtype.kind
        assert_allclose(got, wanted, rtol=1e-6)


def test_indexing_is_numpys():
    s = np.s_
    keys = [1, -1, s[1:], s[::-1], s[:, 2], s[..., ::2], s[None, 1, ..., None], s[2, 3, 4]]
    keys += [s[:, 3:0:-2], s[-2:, :99, -4::-1], s[0, None, 1:3, -2], s[...], [0, -1]]
    keys += [s[:, np.array([[2], [-4]])]]
    for key, got in zip(keys, compute(lambda x: [x[k] for k in keys], X), strict=True):
        assert_array_equal(got, X[key], strict=True)
    assert_array_equal(compute(lambda x, i: x[:, i, 1:], X, [[3, -4, -1]]), X[:, [[3, -4, -1]], 1:])
    for key in 3, s[0, 0, 0, 0], s[..., ...], [0, 3], s[:, [-5]], np.array(3):
        with pytest.raises(IndexError):
            compute(lambda x, key=key: x[key], X)


def test_ops_with_lists_options_and_several_results():
    def cases(x):
        values, places = x.top_k(-1, 2)
        return {
            "values": values,
            "places": places,
            "part": x.split(1, [1, 3])[1],
            "concat": weft.concat([x, X], 1),
            "stack": weft.stack([x, x * 2], -1),
            "einsum": weft.einsum("abc,abd->cd", x, x),
            "pad": x.pad([1], [2], mode="edge"),
            "sum": x.sum([0, 2], keep_axes=True),
            "where": (x > 1).where(x, 0),
            "gradient": (x * x).sum().gradients(x)[0],
            "range": x.graph.arange(3),
        }

    wanted = {
        "values": -np.sort(-X)[..., :2],
        "places": np.argsort(-X)[..., :2],
        "part": X[:, 1:],
        "concat": np.concatenate([X, X], 1),
        "stack": np.stack([X, X * 2], -1),
        "einsum": np.einsum("abc,abd->cd", X, X),
        "pad": np.pad(X, [(0, 0), (0, 0), (1, 2)], "edge"),
        "sum": X.sum((0, 2), keepdims=True),
        "where": np.where(X > 1, X, 0),
        "gradient": 2 * X,
        "range": [0, 1, 2],
    }
    for name, got in compute(cases, X).items():
        assert_allclose(got, wanted.pop(name), rtol=1e-5, err_msg=name)
    assert not wanted


def test_any_array_goes_in():
    double = weft.Model().compile(lambda x: x + x)
    forms = X.T, X[::2], X.astype(">f8"), X.astype(np.float16), torch.from_numpy(X).mT, 1.5, [1, 2]
    for form in forms:
        assert_allclose(double(form), 2 * np.asarray(form), rtol=1e-6, strict=False)
    assert double(1.5).shape == ()
    with pytest.raises(ValueError, match="4294967296|range|fit|hold"):
        double([2**32])
    with pytest.raises(TypeError, match="complex"):
        double([1j])


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (lambda x: x @ x, weft.ArgumentError, r"matmul.*\[3, 4, 5\]"),
        (lambda x: x.linear("a", 2, no_bais=True), TypeError, "did you mean 'no_bias'"),
        (lambda x: x.pad([1], [1], mode="mirror"), ValueError, "mode: 'mirror' is none of"),
        (lambda x: x.linear("a\0b", 2), ValueError, "NUL"),
        (lambda x: x.linear("a", 2, weight={"kind": "values"}), ValueError, "data|values"),
        (lambda x: x.reshape([1] * 9), ValueError, "at most 8 axes"),
        (lambda x: x if x.sum() > 0 else -x, TypeError, "no value yet"),
        (lambda x: x[x > 1], IndexError, "must be i32"),
        (lambda x: x[True], IndexError, "must be i32"),
        (lambda x: x.graph.parameter("a", 2, value=1), ValueError, "needs its kind"),
        (lambda x: 3, TypeError, "must return tensors"),
    ],
)
def test_a_mistake_raises(function, kind, words):
    with pytest.raises(kind, match=words):
        compute(function, X)


def network(x):
    with x.graph.scope("0"):
        x = x.linear("inner", 6, no_bias=True)
    return x.tanh().linear("2", 1)


def loss(x, y):
    return network(x).mse(y)


BATCHES = [(X[i], X[i, :, :1]) for i in range(3)]


def test_training_follows_pytorch_from_its_state_dict(tmp_path):
    torch.manual_seed(0)
    inner = torch.nn.Sequential()
    inner.add_module("inner", torch.nn.Linear(5, 6, bias=False))
    peer = torch.nn.Sequential(inner, torch.nn.Tanh(), torch.nn.Linear(6, 1))
    safetensors.torch.save_file(peer.state_dict(), tmp_path / "first.safetensors")
    model = weft.Model()
    trainer = model.trainer(
        loss,
        *BATCHES[0],
        optimizer="sgd",
        learning_rate=0.1,
        schedule={"kind": "milestones", "milestones": [2]},
        adjust=lambda name: {"frozen": name == "2.bias"},
    )
    model.load(tmp_path / "first.safetensors")
    reports = list(trainer.train(BATCHES, report_every=2))
    optimizer = torch.optim.SGD([inner.inner.weight, peer[2].weight])
    for (x, y), rate in zip(BATCHES, [0.1, 0.1, 0.01], strict=True):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        last = torch.nn.functional.mse_loss(peer(torch.tensor(x)), torch.tensor(y))
        last.backward()
        optimizer.step()
    assert [report.step for report in reports] == [2, 3]
    assert reports[-1].loss == pytest.approx(last.item(), rel=1e-5)
    model.save(tmp_path / "last.safetensors")
    saved = safetensors.torch.load_file(tmp_path / "last.safetensors")
    assert set(model) == set(saved) == set(peer.state_dict())
    for name, wanted in peer.state_dict().items():
        assert_allclose(model[name], wanted, atol=1e-6)
        assert_array_equal(model[name], saved[name])


def test_a_checkpoint_resumes_exactly(tmp_path):
    first, second = (weft.Model().trainer(loss, *BATCHES[0]) for _ in range(2))
    first.step(*BATCHES[0])
    first.save(tmp_path / "checkpoint")
    second.load(tmp_path / "checkpoint")
    for trainer in first, second:
        trainer.set_learning_rate(0.5)
        trainer.accumulate(*BATCHES[1])
        trainer.accumulate(*BATCHES[2])
        trainer.update()
    assert first.report() == second.report() and first.report().learning_rate == 0.5
    assert_array_equal(first.model["2.weight"], second.model["2.weight"])


def test_another_shape_of_the_same_size_is_refused():
    model = weft.Model()
    trainer = model.trainer(loss, *BATCHES[0])
    with pytest.raises(ValueError, match=r"\(4, 5\).*not.*\(5, 4\)"):
        trainer.step(X[0].T, X[0, :, :1])
    with pytest.raises(ValueError, match="shape"):
        model["2.weight"] = np.ones((6, 1))
    model["2.weight"] = np.ones((1, 6))
    assert model["2.weight"].sum() == 6 and "3.weight" not in model
