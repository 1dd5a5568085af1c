"""Holds each result and gradient that test_ops recorded against PyTorch's, in double precision."""

import json
import os
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

# As in test_ops.c, an error is measured against the element and the size of the whole tensor.
VALUE_TOLERANCE = 4e-6
GRADIENT_TOLERANCE = 1e-5
DTYPES = {"f32": torch.double, "i32": torch.long, "bool": torch.bool}
INPUTS = ("x0", "x1", "x2", "x3")

RECORDS = Path(os.environ["WEFT_TEST_RECORDS"]).read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in RECORDS]


def spare(x, axis):
    """With one more slice of zeros."""
    return torch.cat([x, torch.zeros_like(x.narrow(axis, 0, 1))], axis)


def inside(indices, size):
    """Those out of range point at the spare slice."""
    return indices.where((indices >= 0) & (indices < size), size)


def last_only(indices, axis, size):
    """PyTorch leaves open which repeat of an index wins, so the earlier ones go to the spare."""
    lanes = indices.movedim(axis, -1)
    comes_again = (lanes[..., :, None] == lanes[..., None, :]).triu(1).any(-1)
    return lanes.masked_fill(comes_again, size).movedim(-1, axis)


def attention(query, key, value, mask, causal, scale):
    """PyTorch's causal mask starts at the first key, and Weft's ends at the last."""
    if causal:
        queries, keys = query.shape[-2], key.shape[-2]
        sees = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
        mask = sees if mask is None else mask.masked_fill(~sees, -torch.inf)
    return F.scaled_dot_product_attention(query, key, value, mask, scale=scale or None)


def rope(x, positions, base, frequencies, width, interleaved):
    """Each pair is a complex number, which its position turns."""
    pairs = (width or x.shape[-1]) // 2
    if positions is None:
        positions = torch.arange(x.shape[-2])
    if frequencies is None:
        frequencies = base ** (-torch.arange(pairs, dtype=torch.double) / pairs)
    axis, shape = (-1, (pairs, 2)) if interleaved else (-2, (2, pairs))
    points = torch.complex(*x[..., : 2 * pairs].unflatten(-1, shape).unbind(axis))
    turned = points * torch.exp(1j * positions[..., None] * frequencies.cdouble())
    joined = torch.stack([turned.real, turned.imag], axis).flatten(-2)
    return torch.cat([joined, x[..., 2 * pairs :]], -1)


def scan(x, axis, exclusive, reverse, multiplies):
    """PyTorch's cumulative ops have neither option."""
    if reverse:
        return scan(x.flip(axis), axis, exclusive, False, multiplies).flip(axis)
    if exclusive and x.numel():
        x = x.roll(1, axis).index_fill(axis, torch.tensor(0), int(multiplies))
    return x.cumprod(axis) if multiplies else x.cumsum(axis)


def complex_op(function, *inputs, **options):
    """On tensors with a last axis of two."""
    result = function(*map(torch.view_as_complex, inputs), **options)
    return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result


def suppress(boxes, scores, most, overlap):
    """PyTorch leaves non-maximum suppression to torchvision."""
    low, high = boxes.view(-1, 2, 2).aminmax(dim=1)
    both = (high[:, None].minimum(high) - low[:, None].maximum(low)).clamp(min=0).prod(-1)
    clashes = both / (both.diag()[:, None] + both.diag() - both) > overlap
    kept = []
    for box in scores.argsort(descending=True, stable=True).tolist():
        if not clashes[box, kept].any():
            kept.append(box)
    return torch.tensor((kept + [-1] * most)[:most])


def tensor(entry):
    values = torch.tensor(entry["data"], dtype=torch.double)
    return values.reshape(entry["shape"]).to(DTYPES[entry["dtype"]])


def assert_near(found, expected, tolerance):
    exact = not found.is_floating_point() or found.numel() == 0
    floor = 0 if exact else tolerance * expected.square().mean().sqrt().item()
    torch.testing.assert_close(found, expected, rtol=0 if exact else tolerance, atol=floor)


def test_there_are_records():
    assert CASES


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case):
    torch.manual_seed(0)
    inputs = {name: tensor(case[name]) if name in case else None for name in INPUTS}
    smooth = [name for name in INPUTS if "d" + name in case]
    for name in smooth:
        inputs[name].requires_grad_()
    settings = {"list": tuple(case["list"]), "number": case["number"], "flag": case["flag"]}
    result = eval(case["torch"], globals() | inputs | settings)
    assert_near(tensor(case["result"]), result.detach(), VALUE_TOLERANCE)

    if result.requires_grad:
        result.backward(tensor(case["weights"]))
    for name in smooth:
        gradient = inputs[name].grad
        expected = torch.zeros_like(inputs[name]) if gradient is None else gradient
        assert_near(tensor(case["d" + name]), expected, GRADIENT_TOLERANCE)
