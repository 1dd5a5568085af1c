"""What ONNX's node tests leave out, beside ONNX Runtime. One process runs all the cases."""

import itertools

import numpy as np
import pytest
from onnx_support import parse, run_cases, run_on_onnx_runtime, write_case

CASES = {}
CHANCE = np.random.default_rng(0)
TYPES = {"float32": "float", "float64": "double"}


def whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return CHANCE.integers(-4, 5, shape).astype("f4")


def positive(*shape):
    return CHANCE.uniform(0.1, 0.5, shape).astype("f4")


def case(name, nodes, outputs="y", opset=21, functions="", **inputs):
    inputs = {key: np.asarray(value) for key, value in inputs.items()}
    ports = [
        f"{TYPES.get(x.dtype.name, x.dtype.name)}{list(x.shape) or ''} {key}"
        for key, x in inputs.items()
    ]
    text = f"g ({', '.join(ports)}) => ({outputs}) {{ {nodes} }} {functions}"
    CASES[name] = parse(text, opset, ', "own": 1'), inputs


PADS = ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]
for pad, stride in itertools.product(PADS, (1, 2, 3)):
    sliding = f'auto_pad = "{pad}", strides = [{stride}, {stride}]'
    # Each image and kernel has one odd side and one even one.
    for rows, columns in ((7, 8), (8, 7)):
        name, x = f"{pad}_{stride}_{rows}", whole(1, 2, rows, columns)
        case(f"conv_{name}", f"y = Conv <{sliding}> (x, w)", x=x, w=whole(2, 2, 3, 4))
    case(f"back_{name}", f"y = ConvTranspose <{sliding}> (x, w)", x=x, w=whole(2, 2, 3, 4))
    pool = f"<{sliding}, kernel_shape = [3, 4]> (x)"
    case(f"pools_{name}", f"y = MaxPool {pool} z = AveragePool {pool}", "y, z", x=x + 5)

case(
    "max_pool_indices",
    'y, z = MaxPool <kernel_shape = [2, 3], strides = [2, 1], auto_pad = "SAME_LOWER"> (x)',
    "y, z",
    x=positive(2, 3, 5, 4),
)
case(
    "int64",
    """difference = Sub (a, b)
    same = Equal (a, b)
    chosen = Where (same, a, difference)
    y = ReduceSum <keepdims = 0> (chosen)""",
    "y, chosen",
    a=[[16777217, -5, 2**31 - 1], [0, -(2**29), 2**30]],
    b=[16777216, -5, 2**31 - 1],
)
case(
    "slices_to_the_ends_of_int64",
    f"""most = Constant <value_int = {2**63 - 1}> ()
    least = Constant <value_ints = [{-(2**63)}]> ()
    zero = Constant <value_ints = [0]> ()
    back = Constant <value_ints = [-2]> ()
    end = Unsqueeze (most, zero)
    y = Slice (x, back, end)
    z = Slice (x, back, least, zero, back)
    w = Slice (x, zero, given)""",
    "y, z, w",
    x=np.arange(7),
    given=[2**63 - 1],
)
case(
    "narrow_integers_wrap",
    "y = Mul (a, a) z = Sub (b, c) w = Cast <to = 3> (a)",
    "y, z, w",
    a=np.uint8([15, 16, 200]),
    b=np.int8([-128, 5, 127]),
    c=np.int8([1, 7, -1]),
)
case("integer_matmul", "y = MatMul (a, b)", a=[[16777217, 1], [2, -3]], b=[[3, 1], [-1, 2]])
case(
    "f16_is_rounded_within_a_graph",
    "short = Cast <to = 10> (x) y = Cast <to = 1> (short) z = Sub (y, x)",
    "y, z",
    x=np.float32([1.0004, 1.0005, 2049, 2051, 65519, -3e-8, 7e-8]),
)
case(
    "empty_tensors",
    "joined = Concat <axis = 0> (x, w) y = MatMul (x, w) z = ReduceSum (x)",
    "joined, y, z",
    x=whole(0, 3),
    w=whole(3, 3),
)
case("softmax_flattens_before_13", "y = Softmax <axis = 1> (x)", opset=11, x=positive(2, 3, 4))
case(
    "attributes_of_opset_9",
    """sliced = Slice <starts = [1], ends = [100], axes = [1]> (x)
    padded = Pad <pads = [0, 1, 1, 0], value = 2.0> (sliced)
    clipped = Clip <min = -1.0, max = 3.0> (padded)
    y, z = TopK <k = 2> (clipped)""",
    "y",
    opset=9,
    x=whole(2, 4),
)
case(
    "upsample_of_opset_7",
    'y = Upsample <mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]> (x)',
    opset=7,
    x=positive(1, 1, 3, 4),
)
case(
    "functions",
    "y = own.Twice <slope = 0.5> (x) z = own.Twice (x)",
    "y, z",
    functions="""
    <domain: "own", opset_import: ["": 21]>
    Once <rate> (a) => (b) {
        weight = Constant <value = float[2] {2, 3}> ()
        scaled = Mul (a, weight)
        b = LeakyRelu <alpha: float = @rate> (scaled)
    }
    <domain: "own", opset_import: ["": 21, "own": 1]>
    Twice <slope: float = 0.25> (a) => (b) {
        weight = Constant <value = float[2] {5, 7}> ()
        inner = own.Once <rate: float = @slope> (a)
        b = Add (inner, weight)
    }""",
    x=np.float32([-4, 1]),
)
case(
    "branch_on_a_result_of_the_device",
    """product = MatMul (x, x)
    total = ReduceSum <keepdims = 0> (product)
    is_large = Greater (total, bound)
    y = If (is_large) <
        then_branch = large () => (a) { a = Neg (product) },
        else_branch = small () => (b) { b = Identity (x) }>""",
    x=positive(2, 2),
    bound=np.float32(0.01),
)
LOOP = """y, z = Loop (most, go, x) <body = b (int64 turn, bool on, float[2] state) =>
    (bool more, float[2] next, float[2] seen) {
        next = Add (state, x)
        seen = Identity (state)
        total = ReduceSum <keepdims = 0> (next)
        more = Less (total, bound)
    }>"""
for name, most in (("its_condition", 2**63 - 1), ("its_count", 2), ("no_turn", 0)):
    x, bound = np.float32([1, 2]), np.float32(14)
    case(f"loop_ends_at_{name}", LOOP, "y, z", most=most, go=True, x=x, bound=bound)

# Past eight turns a loop is replayed if it can be. Each body gives the states p and q, and a slice s.
BODIES = {
    "swaps_its_states": "p = Add (b, x) q = Identity (a) s = Identity (b)",
    "keeps_a_state": "p = Identity (a) q = Max (b, doubled) s = Neg (doubled)",
    "reads_by_turn": "row = Gather (table, turn) p = Add (a, row) q = Abs (b) s = Less (p, q)",
    "counts": "p = Neg (a) q = Sub (a, b) s = Mul (turn, turn)",
    "slices_by_turn": """zero = Constant <value_ints = [0]> () end = Unsqueeze (turn, zero)
        rows = Slice (table, zero, end) p = ReduceSum <keepdims = 0> (rows, zero)
        q = Add (a, b) s = Identity (a)""",
    "grows_a_state": "p = Concat <axis = 0> (a, x) q = Neg (b) s = ReduceMax (p)",
    "branches": """most = ReduceMax <keepdims = 0> (a) is_high = Cast <to = 9> (most)
        p = If (is_high) <then_branch = t () => (c) { c = Sub (a, a) },
            else_branch = e () => (d) { d = Abs (doubled) }>
        q = Add (a, b) s = Identity (q)""",
    "has_a_loop": """p = Loop (turns, "", a) <body = g (int64 n, bool go, float[2] c) =>
            (bool still, float[2] d) { still = Identity (go) d = Add (c, b) }>
        q = Neg (b) s = Identity (p)""",
}
for name, nodes in BODIES.items():
    kind = {"reads_by_turn": "bool", "counts": "int64"}.get(name, "float")
    case(
        f"a_long_loop_{name}",
        f"""doubled = Add (x, x)
        y, z, w = Loop (turns, go, x, doubled) <body = g (int64 turn, bool on, float[n] a,
            float[2] b) => (bool more, float[m] p, float[2] q, {kind}[] s) {{
            more = Identity (on) {nodes} }}>""",
        "y, z, w",
        turns=11,
        go=True,
        x=np.float32([1, -3]),
        table=np.arange(22, dtype="f4").reshape(11, 2) % 5,
    )
case("a_long_loop_ends_early", LOOP, "y, z", most=20, go=True, x=x, bound=np.float32(40))
SCAN = """y, z = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
    scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
    body = b (float[2] sum, float[2] one) => (float[2] next, float[2] seen) {
        next = Add (sum, one)
        seen = Identity (next)
    }>"""
case("scan_backwards", SCAN, "y, z", start=whole(2), x=whole(2, 3))
case("a_long_scan", SCAN, "y, z", start=np.float32([1, 2]), x=np.float32([range(12)] * 2))
case(
    "sequences",
    """rows = SplitToSequence <keepdims = 0> (x)
    last = SequenceAt (rows, place)
    fewer = SequenceErase (rows, place)
    none = SequenceEmpty ()
    one = SequenceInsert (none, last)
    again = SequenceAt (one, place)
    turned = SequenceInsert (fewer, again, place)
    y = ConcatFromSequence <axis = 1, new_axis = 1> (turned)
    pair = SequenceConstruct (x, x)
    maybe = Optional (pair)
    surely = OptionalGetElement (maybe)
    z = SequenceLength (surely)""",
    "y, z",
    x=whole(3, 2),
    place=-1,
)
AFFINE = "activation_alpha = [2.0, 2.0], activation_beta = [0.5, 0.5]"
for op, gates, options, outputs in (
    ("LSTM", 4, "clip = 0.9", "y, z, w"),
    ("GRU", 3, "linear_before_reset = 1", "y, z"),
    ("RNN", 1, f'activations = ["Relu", "Affine"], {AFFINE}', "y, z"),
):
    options += ', direction = "bidirectional", hidden_size = 4'
    for length in (3, 12):
        case(
            f"{op}_both_ways_with_lengths_up_to_{length}",
            f"{outputs} = {op} <{options}> (x, weights, recurrent, bias, lengths, first)",
            outputs,
            x=positive(length, 2, 4),
            weights=positive(2, 4 * gates, 4),
            recurrent=positive(2, 4 * gates, 4),
            bias=positive(2, 8 * gates),
            lengths=np.int32([length - 1, length]),
            first=positive(2, 2, 4),
        )
case(
    "scatter_multiplies_repeats",
    'y = ScatterElements <reduction = "mul"> (x, places, updates)',
    x=whole(4) + 5,
    places=[2, 0, 2, -2, 2, 3, 2],
    updates=whole(7) + 5,
)
case(
    "roi_align_follows_the_regions",
    "y = RoiAlign <output_height = 2, output_width = 3, spatial_scale = 0.5> (x, rois, images)",
    x=positive(2, 2, 8, 8),
    rois=np.float32([[0, 1, 15, 13], [3, 3, 5, 4], [-6, 10, 9, 22]]),
    images=[1, 0, 1],
)
case("crop_then_wrap", 'y = Pad <mode = "wrap"> (x, pads)', x=positive(5), pads=[2, -1])
case(
    "nearest_by_an_inexact_scale",
    """y = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">
        (x, "", scales)""",
    x=positive(1, 1, 1, 11),
    scales=np.float32([1, 1, 1, 1.1]),
)
RAMP = np.arange(5, dtype="f4").reshape(1, 1, 1, 5)
for mode in ("nearest", "linear", "cubic"):
    case(
        f"{mode}_with_aligned_corners_ends_at_the_end",
        f"""y = Resize <mode = "{mode}", coordinate_transformation_mode = "align_corners">
            (x, "", scales)""",
        x=RAMP + 1,
        scales=np.float32([1, 1, 1, 1.5]),
    )
for scale in (0.6, 0.75, 1.5):
    scales = np.float32([1, 1, 1, scale])
    case(f"nearest_of_opset_10_by_{scale}", "y = Resize (x, s)", opset=10, x=RAMP, s=scales)
case(
    "slice_backwards_to_the_greatest_integer",
    "y = Slice (x, back, end, zero, back)",
    x=np.arange(7),
    back=[-2],
    end=[2**63 - 1],
    zero=[0],
)
case(
    "unpooling_undoes_pooling_of_odd_sides",
    """pooled, places = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x) sizes = Shape (x)
    y = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (pooled, places, sizes)""",
    x=positive(1, 2, 5, 7),
)
case("global_lp_pool", "y = GlobalLpPool <p = 3> (x)", x=whole(1, 2, 3, 3))
case("determinant", "y = Det (x)", x=np.float32([[0, 2, 1], [1, 0, 3], [4, 1, 0]]))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    folders = [
        write_case(folder / name, model, inputs.values(), run_on_onnx_runtime(model, inputs))
        for name, (model, inputs) in CASES.items()
    ]
    model, inputs = CASES["determinant"]
    for name, answer in (("wrong_value", 25.03), ("wrong_shape", [25])):
        folders.append(write_case(folder / name, model, inputs.values(), [np.array(answer, "f4")]))
    return run_cases(folders)


@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(name, results):
    verdict, _, message = results[name]
    assert verdict == "passed", message


def test_the_runner_sees_a_wrong_answer(results):
    assert results["wrong_value"][0] == results["wrong_shape"][0] == "FAILED"
