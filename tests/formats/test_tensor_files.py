"""Weft's .npy and safetensors files against NumPy's and PyTorch's, and `weft inspect`."""

import io
import json
import os
import subprocess

import numpy as np
import pytest
import torch
from caps import memory_cap
from safetensors.torch import load_file, save_file

NUMPY_TYPES = {"f2": "F16", "f4": "F32", "f8": "F64", "b1": "BOOL"} | {
    f"{kind}{width}": f"{kind.upper()}{8 * width}" for kind in "iu" for width in (1, 2, 4, 8)
}
SHORT_FLOATS = {"F16": torch.float16, "BF16": torch.bfloat16}


def run(program, *arguments, status=0, **options):
    command = [os.environ[program], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    assert done.stderr.count("\n") == (status != 0), done.stderr
    return done.stderr if status else done.stdout


def inspect_under_a_cap(path, status):
    return run("WEFT", "inspect", path, status=status, **memory_cap(os.environ["WEFT"], 128))


def through_npy(folder, array, dtype, *flags):
    np.save(folder / "in.npy", array)
    run("WEFT_CONVERT", folder / "in.npy", folder / "out.npy", dtype, *flags)
    return np.load(folder / "out.npy")


def through_safetensors(folder, tensor, dtype):
    save_file({"x": tensor}, folder / "in.safetensors")
    run("WEFT_CONVERT", folder / "in.safetensors", folder / "out.safetensors", dtype)
    return load_file(folder / "out.safetensors")["x"]


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
    numbers = ~expected.isnan()
    assert torch.equal(found[numbers].signbit(), expected[numbers].signbit())


def every_value(dtype):
    return torch.arange(1 << 16).to(torch.int16).view(dtype)


@pytest.mark.parametrize("code", NUMPY_TYPES)
def test_npy_of_each_type_and_layout(tmp_path, code):
    values = np.random.default_rng(0).integers(-100, 100, (2, 3, 5)) * np.arange(5)
    values = (abs(values) if code[0] == "u" else values).astype(code)
    for order, byte_order in ["C<", "C>", "F<", "F>"]:
        laid_out = values.astype(byte_order + code, order=order)
        found = through_npy(tmp_path, laid_out, "F64")
        np.testing.assert_array_equal(found, values.astype("f8"), strict=True)
        flags = ["fortran"] * (order == "F") + ["big"] * (byte_order == ">")
        found = through_npy(tmp_path, values.astype("f8"), NUMPY_TYPES[code], *flags)
        np.testing.assert_array_equal(found, laid_out, strict=True)
        assert found.strides == laid_out.strides


@pytest.mark.parametrize("shape", [(), (1,), (7,), (0,), (3, 0, 2), (2, 1, 2, 1, 2, 1, 2, 3)])
def test_npy_of_each_shape(tmp_path, shape):
    values = np.random.default_rng(0).random(shape).astype("f4")
    np.testing.assert_array_equal(through_npy(tmp_path, values, "F32"), values, strict=True)
    np.testing.assert_array_equal(through_npy(tmp_path, values, "F32", "fortran", "big"), values)


@pytest.mark.parametrize("name", SHORT_FLOATS)
def test_every_short_float_widens_exactly(tmp_path, name):
    values = every_value(SHORT_FLOATS[name])
    assert_same(through_safetensors(tmp_path, values, "F32"), values.float())
    assert_same(through_safetensors(tmp_path, values, "F64"), values.double())


@pytest.mark.parametrize("name", SHORT_FLOATS)
def test_floats_round_as_in_pytorch_at_and_beside_every_tie(tmp_path, name):
    exact = every_value(SHORT_FLOATS[name]).double()
    ties = ((exact[1:] + exact[:-1]) / 2).float()
    ties = ties[ties.isfinite()]
    values = torch.cat([exact.float(), ties, ties.nextafter(2 * ties), ties.nextafter(0 * ties)])
    assert_same(through_safetensors(tmp_path, values, name), values.to(SHORT_FLOATS[name]))


@pytest.mark.parametrize(
    ("value", "code", "dtype"),
    [
        (65520, "f4", "F16"),
        (1e300, "f8", "F32"),
        (2**31, "i8", "I32"),
        (-129, "i2", "I8"),
        (-1, "i1", "U8"),
        (2**53 + 1, "i8", "U64"),
        (0.5, "f4", "I32"),
        (np.nan, "f4", "I32"),
        (2, "u1", "BOOL"),
    ],
)
def test_a_value_that_does_not_convert_is_named(tmp_path, value, code, dtype):
    np.save(tmp_path / "in.npy", np.array([1, value], code))
    message = run("WEFT_CONVERT", tmp_path / "in.npy", tmp_path / "out.npy", dtype, status=1)
    assert "element 1 of" in message
    assert f"cannot become {dtype}" in message


def test_npy_cannot_hold_bf16_and_the_old_file_stays(tmp_path):
    path = tmp_path / "in.npy"
    np.save(path, np.ones(2))
    assert "BF16" in run("WEFT_CONVERT", path, path, "BF16", status=1)
    assert np.load(path).tolist() == [1, 1]


def saved(array, writer=np.save, **options):
    stream = io.BytesIO()
    writer(stream, array, **options)
    return stream.getvalue()


def with_header(header, data=bytes(8)):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


PAIR = np.zeros(2, "f4")
HEADER = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}"


@pytest.mark.parametrize(
    "contents",
    [
        saved(PAIR),
        saved(PAIR, np.lib.format.write_array, version=(2, 0)),
        saved(PAIR, np.lib.format.write_array, version=(3, 0)),
        with_header('{"shape":( 2L , ),"fortran_order":True,"descr":"<f4"}\r\n'),
    ],
    ids=["1.0", "2.0", "3.0", "another writer"],
)
def test_inspect_npy(tmp_path, contents):
    (tmp_path / "unnamed").write_bytes(contents)
    listing = run("WEFT", "inspect", tmp_path / "unnamed")
    assert listing == "npy: 1 tensor, 2 elements, 8 bytes\n  array  F32   [2]\n"


BAD_FILES = {
    "does not start with": b"1,2\n3,4\n",
    "zip archive": saved(PAIR, np.savez),
    "version 4.0": b"\x93NUMPY\4\0" + saved(PAIR)[8:],
    "too long": saved(PAIR) + b"\0",
    "named fields": saved(np.zeros(2, [("a", "f4")])),
    '"|O"': saved(np.array([None])),
    '"<U1"': saved(np.array(["a"])),
    '"<c8"': saved(PAIR.astype("c8")),
    '"|f4"': with_header(HEADER.replace("<", "|")),
    "9 axes": saved(np.zeros((1,) * 9)),
    "limit is 10000": with_header(HEADER + " " * 10000),
    "too large": with_header(HEADER.replace("2,", f"{2**62}, 4")),
    "malformed at its byte 51": with_header(HEADER.replace("2,", "-2,")),
    "malformed at its byte 65": with_header(HEADER.replace("}", ", 'shape': (2,)}")),
    "lacks descr": with_header("{}"),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_npy_file_is_refused_with_its_cause(tmp_path, words):
    path = tmp_path / "bad.npy"
    path.write_bytes(BAD_FILES[words])
    assert words in inspect_under_a_cap(path, status=1).split("bad.npy: ")[1]


def test_npy_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "cut.npy"
    whole = with_header(HEADER)
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert ("cut short" if size >= 8 else "not a .npy") in run(
            "WEFT", "inspect", path, status=1
        )


def test_inspect_safetensors(tmp_path):
    path = tmp_path / "model.safetensors"
    tensors = {"w": torch.zeros(2, 3).bfloat16(), "new\nline": torch.tensor(7)}
    save_file(tensors, path, {"note": "\x1b[2J"})
    assert run("WEFT", "inspect", path).splitlines() == [
        "safetensors: 2 tensors, 7 elements, 20 bytes",
        '  "new\\u000aline"  I64   []',
        "  w         BF16  [2, 3]",
        "metadata:",
        '  note = "\\u001b[2J"',
    ]
    assert json.loads(run("WEFT", "inspect", path, "--json")) == {
        "format": "safetensors",
        "tensors": [
            {"name": "new\nline", "dtype": "I64", "shape": [], "bytes": 8},
            {"name": "w", "dtype": "BF16", "shape": [2, 3], "bytes": 12},
        ],
        "metadata": {"note": "\x1b[2J"},
    }


@pytest.mark.parametrize(
    ("length", "header", "words"),
    [
        (10**8 + 1, "{", "the limit is 100000000"),
        (None, '{"a":[' + "0," * 2**24 + "0]}", "limit of 16777216 values"),
        (None, '{"a":' + "[" * 10**6, "limit of 2048"),
    ],
    ids=["bytes", "values", "depth"],
)
def test_a_header_past_a_limit(tmp_path, length, header, words):
    path = tmp_path / "model.safetensors"
    length = length or len(header)
    path.write_bytes(length.to_bytes(8, "little") + header.encode())
    os.truncate(path, 8 + length)
    assert words in inspect_under_a_cap(path, status=1)


def test_commas_in_strings_are_not_values(tmp_path):
    save_file({}, tmp_path / "model.safetensors", {"note": '\\"' + "," * (2**24 + 1)})
    assert "0 tensors" in inspect_under_a_cap(tmp_path / "model.safetensors", status=0)


def test_inspect_names_what_is_wrong(tmp_path):
    torch.save({"w": torch.zeros(1)}, tmp_path / "model.pt")
    assert "save_file" in run("WEFT", "inspect", tmp_path / "model.pt", status=1)
    assert "No such file" in run("WEFT", "inspect", tmp_path / "absent", status=1)
    assert "one file" in run("WEFT", "inspect", status=2)
