"""The host's codecs of the block types, against the `gguf` package."""

import os
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest

CODEC = Path(os.environ.get("WEFT_BUILD", "build"), "tests/formats/codec")
# The error that llama.cpp 9222 leaves in WEIGHTS, over their deviation.
ERRORS = {
    "Q8_0": 0.00647,
    "Q4_0": 0.10321,
    "Q4_1": 0.08764,
    "Q5_0": 0.05145,
    "Q5_1": 0.04242,
    "Q2_K": 0.32650,
    "Q3_K": 0.17118,
    "Q4_K": 0.08074,
    "Q5_K": 0.04087,
    "Q6_K": 0.02070,
    "IQ4_NL": 0.08595,
    "IQ4_XS": 0.08673,
    "MXFP4": 0.12396,
}
WEIGHTS = (np.random.default_rng(0).standard_t(6, 2**20) * 0.02).astype(np.float32)


def run(direction, name, array):
    done = subprocess.run(
        [CODEC, direction, name], input=array.tobytes(), capture_output=True, check=True
    )
    return np.frombuffer(done.stdout, np.uint8)


def round_trip(name, values):
    return gguf.dequantize(run("encode", name, values), gguf.GGMLQuantizationType[name])


@pytest.mark.parametrize("name", ["F16", "BF16", *ERRORS])
def test_any_bytes_decode_to_the_same_bits(name):
    kind = gguf.GGMLQuantizationType[name]
    blocks = np.random.default_rng(1).integers(0, 256, 4096 * gguf.GGML_QUANT_SIZES[kind][1], "u1")
    with np.errstate(all="ignore"):
        expected = gguf.dequantize(blocks, kind)
    found, numbers = run("decode", name, blocks).view(np.float32), ~np.isnan(expected)
    assert np.array_equal(found[numbers].view("u4"), expected[numbers].view("u4"))
    assert np.isnan(found[~numbers]).all()


@pytest.mark.parametrize("name", ERRORS)
def test_encoding_loses_no_more_than_llama_cpp(name):
    assert (round_trip(name, WEIGHTS) - WEIGHTS).std() < 1.01 * ERRORS[name] * WEIGHTS.std()


@pytest.mark.parametrize("name", ERRORS)
def test_unusual_blocks_stay_close(name):
    usual = WEIGHTS[:256]
    alone = np.where(np.arange(256) == 7, 1, 0)
    for values in 0 * usual, 0 * usual + 1, 0 * usual - 1, alone, abs(usual) + 1, usual * 5e5:
        found = round_trip(name, values.astype(np.float32))
        assert np.linalg.norm(found - values) <= 2 * ERRORS[name] * np.linalg.norm(values)
    assert abs(round_trip(name, usual * np.float32(1e-36))).max() < 1e-30
