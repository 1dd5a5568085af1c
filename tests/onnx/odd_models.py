"""The makings of models that are damaged, that lie, or that are past a limit."""

import numpy as np
import onnx
from onnx_support import parse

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


def with_shape(nodes, sizes):
    """The nodes can use the sizes as s."""
    return graph(f"s = Constant <value_ints = {sizes}> () {nodes}")
