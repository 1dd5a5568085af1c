"""A plan for a growing past gives, at each length that it serves, what ONNX Runtime does."""

import random
from contextlib import ExitStack, closing

import numpy as np
import pytest
from onnx_support import open_on_onnx_runtime, parse, place
from sessions import Session

# Around vectors, the first granules of 64, the first of 128, and the last for few queries' kernel.
LENGTHS = [1, 2, 3, 4, 5, 31, 32, 62, 63, 64, 65, 127, 128, 1022, 1023, 1024, 1100, 1151]
FIRSTS = [1, 64, 128, 1022, 1024]  # of those that share a plan
CHAINS = 150
PAST = "float[batch, 2, past, 8]"
PRESENT = "float[batch, 2, total, 8]"

# As PyTorch's exporter spells out a layer, with a learned position and a mask of the user's.
SPELLED_OUT = f"""g (float[batch, 2, count, 8] x, {PAST} keys, {PAST} values,
        int64[batch, total] mask, float[1200, 8] positions)
    => (float[?, ?, ?] y, {PRESENT} all_keys, {PRESENT} all_values, float[?, ?, ?, ?] weights,
        int64[4] sizes)
    <int64 two = {{2}}, int64[2] middle = {{1, 2}}, float one = {{1}}, float least = {{-3e38}},
     int64[1] all = {{-1}}, int64[1] eight = {{8}}, int64[1] from = {{2}}, int64[1] to = {{3}},
     int64[4] heads = {{0, 0, -1, 8}}> {{
    past_sizes = Shape (keys)
    past_length = Gather (past_sizes, two)
    position = Gather (positions, past_length)
    query = Add (x, position)
    all_keys = Concat <axis = 2> (keys, query)
    all_values = Concat <axis = -2> (values, x)
    sizes = Shape (all_keys)
    same_keys = Reshape (all_keys, heads)
    turned = Transpose <perm = [0, 1, 3, 2]> (same_keys)
    scores = MatMul (query, turned)
    flags = Cast <to = 1> (mask)
    hidden = Sub (one, flags)
    bias = Mul (hidden, least)
    biases = Unsqueeze (bias, middle)
    masked = Add (scores, biases)
    weights = Softmax (masked)
    count = Shape <start = 2, end = 3> (x)
    length = Slice (sizes, from, to)
    weights_sizes = Concat <axis = 0> (all, count, length)
    values_sizes = Concat <axis = 0> (all, length, eight)
    flat_weights = Reshape (weights, weights_sizes)
    raised = Exp (all_values)
    flat_values = Reshape (raised, values_sizes)
    y = MatMul (flat_weights, flat_values)
}}"""

# With no mask, which the compiler recognizes as attention.
UNMASKED = f"""g (float[batch, 2, count, 8] x, {PAST} keys, {PAST} values)
    => (float[?, ?, ?, ?] y, {PRESENT} all_keys, {PRESENT} all_values) {{
    all_keys = Concat <axis = 2> (keys, x)
    all_values = Concat <axis = 2> (values, x)
    turned = Transpose <perm = [0, 1, 3, 2]> (all_keys)
    scores = MatMul (x, turned)
    weights = Softmax (scores)
    y = MatMul (weights, all_values)
}}"""

# As ONNX Runtime GenAI's builder writes a layer.
GROUPED = f"""g (float[batch, count, 64] packed, {PAST} keys, {PAST} values,
        int64[batch, total] mask)
    => (float[?, ?, ?] y, {PRESENT} all_keys, {PRESENT} all_values)
    <int64[1] ones = {{1}}, int64 one = {{1}}> {{
    lengths = ReduceSum (mask, ones)
    wide_last = Sub (lengths, ones)
    last = Cast <to = 6> (wide_last)
    sizes = Shape (mask)
    wide_total = Gather (sizes, one)
    total = Cast <to = 6> (wide_total)
    y, all_keys, all_values = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2, local_window_size = 40>
        (packed, , , keys, values, last, total)
}}"""


@pytest.fixture
def open_model(tmp_path):
    """Gives a session of Weft, and one of ONNX Runtime."""
    with ExitStack() as stack:

        def open_both(text):
            model = parse(text, imports=', "com.microsoft": 1')
            ours = stack.enter_context(closing(Session(place(model, tmp_path))))
            return ours, open_on_onnx_runtime(model)

        yield open_both


def inputs_for(reference, past, count=1, batch=1):
    chance = np.random.default_rng([past, count, batch])
    sizes = {"past": past, "count": count, "batch": batch, "total": past + count}
    inputs = {}
    for port in reference.get_inputs():
        shape = [sizes.get(size, size) for size in port.shape]
        inputs[port.name] = chance.normal(size=shape).astype("f4")
        if port.name == "mask":
            inputs["mask"] = np.ones(shape, "i8")
    return inputs


def assert_agree(ours, theirs):
    for found, expected in zip(ours, theirs, strict=True):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def run_lengths(session, reference, lengths, **sizes):
    """Gives those at which the program changed."""
    firsts = []
    for past in lengths:
        before, inputs = session.program(), inputs_for(reference, past, **sizes)
        assert_agree(session.run(None, inputs), reference.run(None, inputs))
        firsts += [past] * (session.program() != before)
    return firsts


@pytest.mark.parametrize(
    "text", [SPELLED_OUT, UNMASKED, GROUPED], ids=["spelled", "bare", "groups"]
)
@pytest.mark.parametrize(("count", "batch"), [(1, 2), (17, 1)])
def test_one_plan_serves_a_granule_of_lengths(text, count, batch, open_model):
    assert run_lengths(*open_model(text), LENGTHS, count=count, batch=batch) == FIRSTS


@pytest.mark.parametrize("text", [SPELLED_OUT, GROUPED], ids=["spelled", "groups"])
def test_a_used_plan_gives_the_bits_of_a_fresh_one(text, open_model):
    """A longer past of NaNs is left in the plan's buffers before each."""
    session, reference = open_model(text)
    for past in np.random.default_rng(0).integers(1, 60, 4):
        longer = inputs_for(reference, 63, batch=2)
        session.run(None, longer | {name: longer[name] * np.nan for name in ("keys", "values")})
        inputs = inputs_for(reference, int(past), batch=2)
        fresh = open_model(text)[0].run(None, inputs)
        for found, expected in zip(session.run(None, inputs), fresh, strict=True):
            assert found.tobytes() == expected.tobytes()


def test_a_mask_that_hides_every_key_leaves_the_padding_out(open_model):
    session, reference = open_model(SPELLED_OUT)
    inputs = inputs_for(reference, 9, batch=2)
    inputs["mask"][0] = 0
    inputs["mask"][1, 3:6] = 0
    assert_agree(session.run(None, inputs), reference.run(None, inputs))


@pytest.mark.parametrize("extreme", [-np.inf, np.inf, np.nan])
def test_scores_that_are_not_finite_give_what_an_exact_plan_does(extreme, open_model):
    """A past of a fixed length is not padded."""
    session, reference = open_model(UNMASKED)
    exact, _ = open_model(UNMASKED.replace("past", "9"))
    inputs = inputs_for(reference, 9)
    inputs["keys"][0, 0, :, 0] = inputs["keys"][0, 1, 3, 0] = 1
    inputs["x"][0, 0, 0, 0] = extreme
    inputs["keys"][0, 1, 3, 0] = extreme
    assert_agree(session.run(None, inputs), exact.run(None, inputs))


def test_shorter_sequences_of_a_batch_keep_their_lengths(open_model):
    session, reference = open_model(GROUPED)
    inputs = inputs_for(reference, 9, batch=2)
    inputs["mask"][1, 4:] = 0
    assert_agree(session.run(None, inputs), reference.run(None, inputs))


def continued(body, kind="float", constants=""):
    return f"""g ({kind}[2, past] keys, {kind}[2, count] x) => ({kind}[2, total] all, {kind}[] y)
        <int64[1] one = {{1}}, int64[1] two = {{2}} {constants}> {{
        all = Concat <axis = 1> (keys, x)
        {body}
    }}"""


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceMean (all, one)",
        "y = Softmax <axis = 0> (all)",
        "y = Slice (all, one, two, one)",
        "y = Concat <axis = 1> (x, all)",
        "minus = Neg (one) y = Reshape (all, minus)",
        "sizes = Shape (all) y = ConstantOfShape (sizes)",
        "sizes = Shape (all) twice = Mul (sizes, two) y = Expand (half, twice)",
        "places = NonZero (all) y = Cast <to = 1> (places)",
    ],
)
def test_an_op_that_cannot_leave_the_padding_out_gets_exact_plans(body, open_model):
    sessions = open_model(continued(body, constants=", float half = {0.5}"))
    assert run_lengths(*sessions, [1, 2, 5, 63]) == [1, 2, 5, 63]


def test_a_size_that_the_device_reads_is_the_true_one(open_model):
    body = """size = Shape <start = 1> (all) rest = Sub (two, size) square = Mul (size, rest)
        y = Cast <to = 1> (square)"""
    assert run_lengths(*open_model(continued(body)), [1, 2, 5, 63]) == [1]


def test_a_tensor_as_long_as_the_padded_one_is_not_taken_for_it(open_model):
    zeros = ", ".join(["0"] * 64)
    session, reference = open_model(
        continued("y = Add (all, z)", constants=f", float[64] z = {{{zeros}}}")
    )
    assert run_lengths(session, reference, [63]) == [63]
    with pytest.raises(AssertionError, match=r"\[2, 6\].*\[64\]"):
        session.run(None, inputs_for(reference, 5))


def test_checks_hold_for_the_true_lengths(open_model):
    session, reference = open_model(continued("y = Div (two, all)", "int64"))
    inputs = {"keys": np.ones((2, 5), "i8"), "x": np.full((2, 1), 2)}
    assert_agree(session.run(None, inputs), reference.run(None, inputs))
    inputs["x"][1] = 0
    with pytest.raises(AssertionError, match="divided by zero"):
        session.run(None, inputs)

    session, reference = open_model(GROUPED)
    inputs = inputs_for(reference, 5)
    inputs["mask"][0, 0] = 2
    with pytest.raises(AssertionError, match="seqlens_k does not fit"):
        session.run(None, inputs)

    session, reference = open_model(SPELLED_OUT)
    assert run_lengths(session, reference, [1199]) == [1199]
    with pytest.raises(AssertionError, match="an index is outside"):
        session.run(None, inputs_for(reference, 1200))


# ---- Random chains of ops ----

# Each makes `{y}` of `{x}`, or fails on it. `{z}` is any earlier tensor, and `{t}` is spare.
LINKS = [
    "{y} = Exp ({x})",
    "{y} = Reciprocal ({x})",
    "{y} = Add ({x}, {z})",
    "{y} = Max ({z}, {x})",
    "{t} = Less ({x}, {z}) {y} = Where ({t}, {z}, {x})",
    "{y} = Transpose ({x})",
    "{y} = Transpose <perm = [0, 2, 1]> ({x})",
    "{y} = Unsqueeze ({x}, {axis})",
    "{y} = ReduceSum ({x}, {axis})",
    "{y} = ReduceSum <keepdims = 0> ({x}, {axis})",
    "{y} = ReduceMax ({x}, {axis})",
    "{y} = Softmax ({x})",
    "{y} = Softmax <axis = 1> ({x})",
    "{y} = MatMul ({x}, {z})",
    "{t} = Transpose <perm = [0, 2, 1]> ({z}) {y} = MatMul ({x}, {t})",
    "{y} = Concat <axis = 1> ({x}, {z})",
    "{y} = Concat <axis = 2> ({x}, {z})",
    "{t} = Shape ({z}) {y} = Reshape ({x}, {t})",
    "{t} = Constant <value_ints = [0, -1, 2, 2]> () {y} = Reshape ({x}, {t})",
    "{t} = Constant <value_ints = [-1, 0, 4]> () {y} = Reshape ({x}, {t})",
    "{t} = Constant <value_ints = [2, 64, -1]> () {y} = Reshape ({x}, {t})",
    "{t} = Constant <value_ints = [2, 4, -1]> () {y} = Reshape ({x}, {t})",
    "{t} = Shape ({x}) {y} = Cast <to = 1> ({t})",
    "{t} = Size ({x}) {y} = Cast <to = 1> ({t})",
]


def random_chain(seed):
    chance = random.Random(seed)
    names, lines = ["x", "keys", "all"], []
    for index in range(chance.randint(1, 4)):
        x, z, axis = names[-1], chance.choice(names), chance.choice(["one", "two", "last"])
        names.append(f"y{index}")
        lines.append(chance.choice(LINKS).format(x=x, z=z, y=names[-1], t=f"t{index}", axis=axis))
    return f"""g (float[2, past, 4] keys, float[2, count, 4] x) => (float[2, total, 4] all, {names[-1]})
        <int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] last = {{-1}}> {{
        all = Concat <axis = 1> (keys, x)
        {" ".join(lines)}
    }}"""


def outcome(session, inputs):
    try:
        return session.run(None, inputs)
    except AssertionError as refusal:
        return str(refusal)


def test_random_chains_give_what_exact_plans_do(tmp_path):
    """Or the same refusal. A present that passes through Identity is not padded."""
    padded_chains = 0
    for seed in range(CHAINS):
        text = random_chain(seed)
        unpadded = text.replace("all = Concat", "all = Identity (joined) joined = Concat")
        with ExitStack() as stack:
            session, exact = (
                stack.enter_context(closing(Session(place(parse(own), tmp_path))))
                for own in (text, unpadded)
            )
            programs = set()
            for past in (1, 3, 63):
                chance = np.random.default_rng([seed, past])
                sizes = {"keys": past, "x": 1 + seed % 2}
                inputs = {
                    k: chance.uniform(0.5, 1, (2, n, 4)).astype("f4") for k, n in sizes.items()
                }
                found, expected = outcome(session, inputs), outcome(exact, inputs)
                if isinstance(expected, str):
                    assert found == expected, text
                else:
                    assert_agree(found, expected)
                programs.add(None if isinstance(found, str) else session.program())
            padded_chains += len(programs) == 1 and None not in programs
    assert CHAINS / 10 < padded_chains < CHAINS * 4 / 5
