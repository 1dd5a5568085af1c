"""A model past each limit of docs/onnx.md is refused, under caps on memory and on CPU time."""

import numpy as np
import pytest
from caps import memory_cap
from odd_models import (
    OPSET,
    X,
    chain_of_functions,
    external,
    field,
    graph,
    nested_graphs,
    with_shape,
    with_weight,
)
from onnx_support import WEFT, assert_refused, place, run, weft

CAP = memory_cap(WEFT, 768)
GIB = "limit of 1 GiB"


def endless_loop(nodes):
    ports = "(int64 turn, bool on, float[2] a) => (bool on, float[2] b)"
    go = "go = Constant <value = bool {1}> ()"
    return graph(f'{go} y = Loop ("", go, x) <body = g {ports} {{ {nodes} }}>')


def many_branches(count):
    """Each needs a result that the host does not work out."""
    branches = "then_branch = t () => (x) {}, else_branch = e () => (x) {}"
    test = "s{0} = Softmax (x) m{0} = ReduceMax (s{0}) y{0} = If (m{0}) <{1}>"
    return graph(" ".join(test.format(i, branches) for i in range(count)) + " y = Neg (x)")


PAST_A_LIMIT = {
    "8 GB that are not there": (with_weight(dims=[2**31 - 1]), "but it has 0"),
    "sizes that overflow": (with_weight(dims=[2**32, 2**32]), "2^31 - 1 elements"),
    "nine axes": (with_weight(dims=[1] * 9, raw_data=bytes(4)), "8 axes"),
    "millions of nodes": (field(7, b"\x0a\x00" * 2**22) + OPSET, "limit of 2097152"),
    "deep graphs": (nested_graphs(3000), "limit of 32 levels"),
    "deep functions": (chain_of_functions(40, "y = {} (x)"), "limit of 32 levels"),
    "a billion calls": (chain_of_functions(30, "a = {} (x) y = {} (a)"), "limit of 262144 nodes"),
    "an endless loop": (endless_loop("b = Identity (a)"), "limit of 262144 nodes"),
    "an endless loop of many tensors": (endless_loop("b = Cast <to = 10> (a)"), "1048576 tensors"),
    "many branches": (many_branches(257), "limit of 256 results"),
    "a huge result": (with_shape("y = Expand (x, s)", [2**40, 2]), "2^31 - 1 elements"),
    "a huge tiling": (with_shape("y = Tile (x, s)", [2**30]), "2^31 - 1 elements"),
    "a huge table": (with_shape('y = Resize (x, "", "", s)', [2**31 - 1]), GIB),
    "a huge window": (with_shape("y = HannWindow (s)", [2**30]), GIB),
    "a huge transform": (
        with_shape("c = Constant <value = float[1, 2, 1] {1, 2}> () y = DFT (c, s)", [2**28 - 57]),
        GIB,
    ),
    "a huge constant that decides a shape": (
        with_shape("c = ConstantOfShape (s) y = Reshape (x, c)", [2**31 - 1]),
        GIB,
    ),
    "a huge range that decides a shape": (
        with_shape("o = Div (s, s) c = Range (o, s, o) y = Compress (x, c)", [2**31 - 1]),
        GIB,
    ),
    "a long sequence": (
        with_shape("c = ConstantOfShape (s) y = SplitToSequence (c)", [2**30]),
        "limit of 262144 parts",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_is_refused(name, tmp_path):
    model, words = PAST_A_LIMIT[name]
    assert_refused(model, X, tmp_path, "model.onnx", words, **CAP)


@pytest.mark.parametrize(
    "huge, expected",
    [
        ("ConstantOfShape <value = float[1] {7}> (s)", [7, 7]),
        ("Expand (three, s)", [3, 3]),
        ("Tile (weight, half)", [5, 6]),
        ("Range (zero, size, one)", [0, 1]),
    ],
)
def test_a_huge_constant_is_not_worked_out_on_the_host(huge, expected, tmp_path):
    """It would take 4 GiB, but only its size and its start are asked for."""
    numbers = {"zero": 0, "one": 1, "size": 2**30, "three": 3}
    nodes = [f"{name} = Constant <value_int = {value}> ()" for name, value in numbers.items()]
    nodes += [
        f"half = Constant <value_ints = [{2**29}]> ()",
        "weight = Constant <value = float[2] {5, 6}> ()",
        f"huge = {huge} sizes = Shape (huge) start = Sub (sizes, s) end = Shape (x)",
        "front = Slice (huge, start, end) y = Cast <to = 1> (front)",
    ]
    assert run(with_shape(" ".join(nodes), [2**30]), X, tmp_path, **CAP)[0].tolist() == expected


def test_too_many_files_of_external_data(tmp_path):
    model = external(location="0")
    for index in range(4097):
        np.float32([0, 0]).tofile(tmp_path / str(index))
        entry = {"key": "location", "value": str(index)}
        model.graph.initializer.add(name=str(index), data_type=1, dims=[2], external_data=[entry])
    assert_refused(model, X, tmp_path, "limit of 4096 files", **CAP)


def test_a_long_name_is_not_copied_for_each_attribute(tmp_path):
    model = graph(f"{'n' * 2**20} = Constant <value = float {{1}}> () y = Neg (x)")
    node = model.graph.node[0]
    node.attribute.extend([node.attribute[0]] * 10000)
    weft("inspect", place(model, tmp_path), **CAP)
