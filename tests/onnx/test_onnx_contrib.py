"""ONNX Runtime's contrib ops, and weights that stay small, beside ONNX Runtime itself."""

import itertools

import numpy as np
import onnx
import pytest
from ml_dtypes import int4, uint4
from onnx import helper, numpy_helper
from onnx_support import assert_refused, run, run_cases, run_on_onnx_runtime, write_case

CASES = {}
CHANCE = np.random.default_rng(0)
STANDARD = {"SimplifiedLayerNormalization", "MatMulInteger", "ConvInteger", "MatMul", "Gather"}
STANDARD |= {"Cast", "Reshape"}


class Weight:
    """Marks an input as an initializer."""

    def __init__(self, values):
        self.values = np.asarray(values)


def whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return CHANCE.integers(-4, 5, shape).astype("f4")


def normal(*shape):
    return CHANCE.normal(size=shape).astype("f4")


def positive(*shape):
    """Their means are far from 0, where a relative tolerance would ask too much."""
    return CHANCE.uniform(0.5, 1.5, shape).astype("f4")


def levels(dtype, *shape, most=256):
    least = -most // 2 if dtype in ("i1", int4) else 0
    return CHANCE.integers(least, least + most, shape).astype(dtype)


def scales(*shape, bits=12):
    """With 12 bits they are no f16, and yet short sums with them are exact."""
    return ((CHANCE.integers(2 ** (bits - 1), 2**bits, shape) | 1) / 2 ** (bits + 2)).astype("f4")


def build(*steps):
    """A model and its inputs. A step is (op, inputs, outputs, attributes), in which an input is an
    array, a Weight, None, or the index of an earlier step."""
    nodes, inputs, weights, names, results = [], {}, {}, {}, {}
    for place, (op, given, outputs, attributes) in enumerate(steps):
        own = []
        for x in given:
            name = names.setdefault(id(x), f"x{len(names)}")
            if isinstance(x, Weight):
                weights[name] = numpy_helper.from_array(x.values, name)
            elif isinstance(x, int):
                name = results.pop(f"y{x}_0")
            elif x is not None:
                inputs[name] = np.asarray(x)
            own.append("" if x is None else name)
        made = [f"y{place}_{i}" if i in outputs else "" for i in range(max(outputs) + 1)]
        results |= {name: name for name in made if name}
        domain = "" if op in STANDARD or op[0] == "." else "com.microsoft"
        nodes.append(helper.make_node(op.lstrip("."), own, made, domain=domain, **attributes))
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in results]
    graph = helper.make_graph(nodes, "g", ports, outputs, list(weights.values()))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets), inputs


def step(op, *inputs, outputs=(0,), **attributes):
    return op, inputs, outputs, attributes


def case(op, *inputs, **attributes):
    name = op.lstrip(".")
    count = sum(other.startswith(f"{name}_") for other in CASES)
    CASES[f"{name}_{count}"] = build(step(op, *inputs, **attributes))


# ---- Weights in blocks ----


def n_bits(x, bits, block, zeros=None, scale_bits=12, wrap=Weight, bias=None, n=6):
    k = x.shape[-1]
    blocks = -(-k // block)
    zeros = {
        None: None,
        "packed": wrap(levels("u1", n, -(-blocks * bits // 8))),
        "whole": wrap(levels("f4", n, blocks, most=2**bits)),
        "halves": wrap(levels("f4", n, blocks, most=2**bits) / 2),
    }[zeros]
    weight = wrap(levels("u1", n, blocks, block * bits // 8))
    given = x, weight, wrap(scales(n, blocks, bits=scale_bits)), zeros, None, bias
    return step("MatMulNBits", *given, K=k, N=n, bits=bits, block_size=block)


for bits, zeros, scale_bits in itertools.product((2, 4, 8), (None, "packed"), (4, 12)):
    CASES[f"MatMulNBits_{bits}_{zeros}_{scale_bits}"] = build(
        n_bits(whole(1, 96), bits, 32, zeros, scale_bits)
    )
CASES |= {
    "MatMulNBits_rows": build(n_bits(whole(2, 20, 256), 4, 128, "packed", bias=whole(6))),
    "MatMulNBits_cut_block": build(n_bits(whole(3, 100), 4, 64, "whole")),
    "MatMulNBits_short_blocks": build(n_bits(whole(3, 48), 4, 16, "packed")),
    "MatMulNBits_fractions": build(n_bits(whole(3, 64), 4, 32, "halves")),
    "MatMulNBits_inputs": build(n_bits(whole(3, 96), 4, 32, "packed", wrap=np.asarray)),
}

ROWS = np.array([[4, 0], [-1, 2]])
# With an odd number of blocks, ONNX Runtime 1.26 misses the padding of each row of zero points.
for bits, zeros in ((4, None), (4, Weight(levels("u1", 5, 2))), (8, Weight(levels("u1", 5, 4)))):
    table = Weight(levels("u1", 5, 16 * bits))
    case("GatherBlockQuantized", table, ROWS, Weight(scales(5, 4)), zeros, bits=bits, block_size=32)
for kind, block in ((int4, 32), (uint4, 32), (int4, 16)):
    table, blocks = Weight(levels(kind, 3, 64, 5, most=16)), (3, 64 // block, 5)
    for zeros in (None, Weight(levels(kind, *blocks, most=16))):
        given = table, ROWS, Weight(scales(*blocks)), zeros
        case("GatherBlockQuantized", *given, block_size=block, gather_axis=2)
head = n_bits(whole(1, 64), 4, 32, n=128)
CASES["tied_embedding"] = build(
    head,
    step("Reshape", head[1][1], Weight([128, 32])),
    step("GatherBlockQuantized", 1, ROWS, head[1][2], block_size=32),
)

# ---- Large weights of standard ops ----

for kind in ("u1", "i1"):
    for zeros in (None, Weight(levels(kind)), Weight(levels(kind, 7))):
        weight = Weight(levels(kind, 600, 7))
        case("MatMulInteger", levels("u1", 2, 600, most=128), weight, levels("u1"), zeros)
    case("Gather", Weight(levels(kind, 100, 50)), ROWS)
    case("Cast", Weight(levels(kind, 5000)), to=onnx.TensorProto.INT32)
    for shape, axis in (((70, 60), 0), ((70, 60), 1), ((40, 12, 3, 3), 0), ((9, 8, 70), 1)):
        given = levels(kind, *shape), scales(shape[axis]), levels(kind, shape[axis])
        case(".DequantizeLinear", *map(Weight, given), axis=axis)
given = levels(int4, 80, 60, most=16), scales(3, 60)
case(".DequantizeLinear", *map(Weight, given), axis=0, block_size=32)
case(
    "ConvInteger",
    levels("u1", 1, 12, 4, 4),
    Weight(levels("u1", 40, 12, 3, 3)),
    None,
    Weight(levels("u1")),
)
case("MatMul", (whole(3, 64) / 4).astype("f2"), Weight(whole(64, 64).astype("f2")))

# ---- Fused ops ----

case("Gelu", normal(2, 5))
case("BiasGelu", normal(2, 5), positive(5))
case("FastGelu", normal(2, 5))
case("FastGelu", normal(2, 5), positive(5))
case("QuickGelu", normal(2, 5))
case("QuickGelu", normal(2, 5), alpha=1.0)
case("FusedMatMul", whole(2, 4, 3), whole(5, 4), transA=1, transB=1, alpha=0.5)
case("FusedMatMul", whole(4, 2, 3, 5), whole(6, 2, 3, 5), transBatchA=1, transBatchB=1, transB=1)
case("FusedMatMul", whole(4), whole(4, 3), transA=1)
for name, numbers in {
    "Relu": [],
    "Tanh": [],
    "Sigmoid": [],
    "LeakyRelu": [0.25],
    "Clip": [-1.0, 6.0],
    "HardSigmoid": [0.125, 0.5],
}.items():
    given = whole(1, 2, 4, 4) / 8, whole(3, 2, 3, 3), whole(3), whole(1, 3, 4, 4)
    more = {"activation_params": numbers} if numbers else {}
    case("FusedConv", *given, activation=name, pads=[1, 1, 1, 1], **more)
for name, more in {
    "Relu": {},
    "Softplus": {},
    "Softsign": {},
    "Elu": {"activation_alpha": 0.5},
}.items():
    case("FusedGemm", whole(2, 3) / 8, whole(4, 3), whole(4), transB=1, activation=name, **more)

X = normal(2, 3, 8)
case("SkipLayerNormalization", X / 1000, normal(3, 8) / 1000, positive(8))
case("SkipLayerNormalization", X, normal(2, 3, 8), *positive(3, 8), epsilon=0.1, outputs=(0, 3))
case("SkipSimplifiedLayerNormalization", X, normal(2, 3, 8), *positive(2, 8), outputs=(0, 3))
case("SimplifiedLayerNormalization", X, positive(3, 8), axis=1, epsilon=0.1, outputs=(0, 1))
IDS, FLAGS = levels("i4", 2, 3, most=5), np.int32([[1, 1, 1], [1, 0, 0]])
tables = normal(5, 8), normal(6, 8), normal(2, 8), positive(8), positive(8)
case("EmbedLayerNormalization", IDS, FLAGS, *tables, FLAGS, outputs=(0, 1, 2))
given = IDS, None, *tables[:2], None, *tables[3:], None, np.int32([[5, 0, 2]])
case("EmbedLayerNormalization", *given, outputs=(0, 1))

# ---- Attention ----

MASKS = [
    None,
    np.int32([3, 0]),
    np.int32([3, 2, 1, 0]),
    np.int32([[0, 1, 1], [1, 1, 0]]),
    np.int32([[[1, 0, 1], [0, 1, 0], [0, 0, 1]]] * 2),
]
PROJECTION = positive(2, 3, 8) / 2, positive(8, 24) - 0.8, positive(24)
for mask, causal in itertools.product(MASKS, (0, 1)):
    case("Attention", *PROJECTION, mask, num_heads=2, unidirectional=causal)
case("Attention", *PROJECTION, MASKS[3], num_heads=2, mask_filter_value=-1.0, scale=0.7)
case("Attention", *PROJECTION, MASKS[3], None, normal(1, 2, 3, 3), num_heads=2)
case("Attention", *PROJECTION, num_heads=2, qkv_hidden_sizes=[4, 4, 16])
given = *PROJECTION, None, positive(2, 2, 2, 5, 4)
case("Attention", *given, num_heads=2, unidirectional=1, outputs=(0, 1))
given = levels("u1", 2, 3, 8), levels("i1", 8, 24, most=64), positive(24) + 2, np.float32(0.01)
case(
    "QAttention",
    *given,
    scales(24) / 64,
    MASKS[3],
    np.uint8(120),
    levels("i1", 24, most=8),
    num_heads=2,
)

QKV = normal(2, 3, 8), normal(2, 3, 8), positive(2, 3, 12)
for mask in MASKS[:2] + MASKS[3:]:
    case("MultiHeadAttention", *QKV, positive(28), mask, num_heads=2)
case("MultiHeadAttention", *QKV, None, None, normal(2, 1, 3, 3), num_heads=2, unidirectional=1)
case("MultiHeadAttention", X, normal(2, 2, 5, 4), positive(2, 2, 5, 4), positive(24), num_heads=2)
for count in (1, 3):
    given = *positive(3, 2, count, 8), None, None, None, *positive(2, 2, 2, 4, 4)
    case("MultiHeadAttention", *given, num_heads=2, unidirectional=1, outputs=(0, 1, 2))

case("RotaryEmbedding", X, IDS.astype("i8"), *normal(2, 9, 2))
case("RotaryEmbedding", normal(2, 2, 3, 4), np.array([4]), *normal(2, 9, 2), interleaved=1)
case("RotaryEmbedding", X, np.array([2]), *normal(2, 9, 2), num_heads=1, rotary_embedding_dim=4)


def groups(count, room, lengths, *more, packed=False, **attributes):
    """For sequences that have these lengths once `count` tokens are added to a cache with `room`."""
    batch = len(lengths)
    qkv = normal(batch, count, 64), normal(batch, count, 32), positive(batch, count, 32)
    qkv = (np.concatenate(qkv, -1), None, None) if packed else qkv
    past = normal(batch, 2, room, 16), positive(batch, 2, room, 16)
    given = *qkv, *past, np.int32(lengths) - 1, np.int32(max(lengths)), *more
    attributes |= {"num_heads": 4, "kv_num_heads": 2, "outputs": (0, 1, 2)}
    return step("GroupQueryAttention", *given, **attributes)


TURNS = tuple(whole(2, 12, 8) / 4)
GROUPS = {
    "prompt": groups(4, 0, [4, 4], *TURNS, do_rotary=1),
    "token": groups(1, 5, [6, 3], *TURNS, do_rotary=1, rotary_interleaved=1, packed=True),
    "later_prompt": groups(3, 4, [7], *TURNS, do_rotary=1, scale=0.1),
    "roomy_cache": groups(1, 8, [4, 6]),
    "roomy_prompt": groups(3, 8, [3]),
    "window": groups(3, 4, [7], local_window_size=3),
    "cap": groups(3, 4, [7], softcap=0.5, smooth_softmax=1),
    "positions": groups(1, 4, [5, 5], *TURNS, np.array([[9], [2]]), do_rotary=1),
    "first_positions": groups(2, 0, [2], *TURNS, np.array([[3, 4]]), do_rotary=1),
    "bias_and_sinks": groups(2, 3, [5], None, None, None, normal(1, 4, 2, 5), normal(4)),
}
CASES |= {f"GroupQueryAttention_{name}": build(one) for name, one in GROUPS.items()}
# The results for the padding itself mean nothing, and ONNX Runtime's may be NaN.
CASES["GroupQueryAttention_padded_prompt"] = build(
    groups(3, 0, [3, 1]), step(".Where", FLAGS[..., None] > 0, 0, np.zeros(1, "f4"))
)

# ---- Quantized activations ----


def quantized(kind, *shape):
    return levels(kind, *shape), *grid(kind, 0.0213)


def grid(kind, scale):
    zero = 120 if kind == "u1" else -8
    return np.float32(scale * CHANCE.uniform(1, 1.1)), np.array(zero, kind)


for kind in ("u1", "i1"):
    x, y = quantized(kind, 1, 3, 4, 5), grid(kind, 0.0317)
    case("QLinearAdd", *x, *quantized(kind, 5), *y)
    case("QLinearMul", *x, *quantized(kind, 5), *y)
    case("QLinearSigmoid", *x, *grid(kind, 0.01))
    case("QLinearLeakyRelu", *x, *y, alpha=0.3)
    case("QLinearWhere", whole(5) > 0, *x, *quantized(kind, 5), *y)
    case("QLinearConcat", *y, *x, *quantized(kind, 1, 2, 4, 5), axis=1)
    last = int(kind == "u1")
    softmax = np.float32(1 / 256), np.array(0 if last else -128, kind)
    case("QLinearSoftmax", *x, *softmax, axis=2, opset=12 + last)
    case("QLinearGlobalAveragePool", *x, *y, channels_last=last)
    case("QLinearAveragePool", *x, *y, kernel_shape=[2, 3], pads=[1, 0, 0, 1], channels_last=last)
    weight = levels(kind, 2, 5 if last else 3, 2, 2, most=64), *grid(kind, 0.001)
    case("QLinearConv", *x, *weight, *y, levels("i4", 2), channels_last=last)
    case("DequantizeLinear", *x)
    case("QuantizeLinear", normal(9), *y)

    a = levels("u1", 3, 64, most=128)
    b, b_scale, b_zero = map(Weight, (levels(kind, 64, 70), scales(70), levels(kind, 70)))
    case("MatMulIntegerToFloat", a, b, np.float32(0.25), b_scale, np.uint8(7), b_zero, whole(70))
    b = Weight(levels(kind, 64, 70, most=128))
    case("DynamicQuantizeMatMul", normal(3, 64), b, b_scale, b_zero, whole(70))
    given = a, *grid("u1", 0.02), Weight(b.values.T), b_scale, b_zero, levels("i4", 70)
    case("QGemm", *given, transB=1, alpha=0.5)
    case("QGemm", *given, *grid("u1", 3), transB=1)

    shape = (2,) if last else (2, 16)
    given = normal(3, 2, 5), *(Weight(levels(kind, 2, n, 16, most=128)) for n in (5, 4))
    grids = Weight(scales(*shape) / 32), Weight(np.full(shape, 64 * last, kind))
    given = *given, normal(2, 32), None, normal(2, 2, 4), None, None, *grids, *grids
    case("DynamicQuantizeLSTM", *given, hidden_size=4, direction="bidirectional", outputs=(0, 1, 2))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    return run_cases(
        [
            write_case(folder / name, model, inputs.values(), run_on_onnx_runtime(model, inputs))
            for name, (model, inputs) in CASES.items()
        ]
    )


@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(name, results):
    verdict, _, message = results[name]
    assert verdict == "passed", message


def test_weights_in_blocks_are_exact(tmp_path):
    x = np.eye(64, dtype="f4")
    kinds = itertools.product((4, 8), (None, "packed"), (11, 24))
    model, inputs = build(*(n_bits(x, bits, 32, zeros, size) for bits, zeros, size in kinds))
    exact = run_on_onnx_runtime(model, inputs)
    for ours, theirs in zip(run(model, inputs, tmp_path), exact, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("word", "node"),
    [
        ("attribute novelty", step("Gelu", X, novelty=1)),
        ("input 1", step("Gelu", X, X)),
        ("bits is 3", n_bits(whole(1, 32), 3, 32)),
        ("g_idx", step("MatMulNBits", *head[1][:4], levels("i4", 64), **head[3])),
        ("must hold", step("MatMulNBits", *head[1], **head[3] | {"N": 129})),
        ("do_rotary", step("Attention", *PROJECTION, num_heads=2, do_rotary=1)),
        ("packed", step("MultiHeadAttention", normal(1, 2, 2, 3, 4), num_heads=2)),
        ("k_quant_type", groups(1, 1, [2], k_quant_type="PER_TENSOR")),
        ("qk_output", groups(1, 1, [2], qk_output=1)),
        ("seqlens_k", groups(1, 2, [6])),
        ("position is outside", step("RotaryEmbedding", X, np.array([7]), *normal(2, 9, 2))),
        ("mean", step("SkipLayerNormalization", X, X, positive(8), outputs=(0, 1))),
        ("Swish", step("FusedGemm", whole(2, 2), whole(2, 2), activation="Swish")),
    ],
)
def test_what_is_not_honoured_is_refused(word, node, tmp_path):
    assert_refused(*build(node), tmp_path, word)
