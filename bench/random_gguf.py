"""Writes Llama models of real shapes with random weights, as GGUF. It needs PyPI's gguf."""

import itertools
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

DEVIATION = 0.02
DISTINCT_BLOCKS = 1_000_003  # a prime, so that no two rows are alike


class Shape(NamedTuple):
    layers: int
    width: int
    mlp_width: int
    tied: bool
    vocabulary: int = 128_256
    heads: int = 32
    key_heads: int = 8


SHAPES = {
    "tiny": Shape(2, 256, 512, True, vocabulary=1024, heads=4, key_heads=2),
    "1B": Shape(16, 2048, 8192, True),
    "8B": Shape(32, 4096, 14_336, False),
}
# The f16 factors at the start of a block that give random bytes a mean of 0 and a deviation of 1.
FACTORS = {"Q8_0": [1 / 74], "Q4_K": [1 / 260, 7.5 / 260]}
TYPES = ["F16", *FACTORS]


def random_blocks(kind: str, random: np.random.Generator) -> NDArray[np.uint8]:
    if kind == "F16":
        return random.normal(0, DEVIATION, (DISTINCT_BLOCKS, 8)).astype(np.float16).view(np.uint8)
    if kind == "BF16":
        floats = random.normal(0, DEVIATION, (DISTINCT_BLOCKS, 8)).astype(np.float32)
        return (floats.view(np.uint32) >> 16).astype(np.uint16).view(np.uint8)
    size = gguf.GGML_QUANT_SIZES[Type[kind]][1]
    blocks = random.integers(0, 256, (DISTINCT_BLOCKS, size), dtype=np.uint8)
    factors = (DEVIATION * np.array(FACTORS[kind])).astype(np.float16).view(np.uint8)
    blocks[:, : len(factors)] = factors
    return blocks


def tensors_of(shape: Shape) -> dict[str, tuple[int, ...]]:
    width, keys = shape.width, shape.width // shape.heads * shape.key_heads
    layer = {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (keys, width),
        "attn_v": (keys, width),
        "attn_output": (width, width),
        "ffn_norm": (width,),
        "ffn_gate": (shape.mlp_width, width),
        "ffn_up": (shape.mlp_width, width),
        "ffn_down": (width, shape.mlp_width),
    }
    tensors = {"token_embd": (shape.vocabulary, width), "output_norm": (width,)}
    tensors |= {} if shape.tied else {"output": (shape.vocabulary, width)}
    return tensors | {f"blk.{i}.{n}": s for i in range(shape.layers) for n, s in layer.items()}


def add_tokenizer(writer: gguf.GGUFWriter, vocabulary: int) -> None:
    """A byte-level BPE whose tokens are the bytes, then pairs of them, and then triples."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = itertools.count(256)
    letters = [chr(byte if byte in printable else next(others)) for byte in range(256)]
    longer = itertools.chain(*(itertools.product(letters, repeat=n) for n in (2, 3)))
    words = ["".join(word) for word in itertools.islice(longer, vocabulary - 257)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list([*letters, *words, "<|end|>"])
    writer.add_token_types([gguf.TokenType.NORMAL] * (vocabulary - 1) + [gguf.TokenType.CONTROL])
    writer.add_token_merges([f"{word[:-1]} {word[-1]}" for word in words])
    writer.add_bos_token_id(vocabulary - 1)
    writer.add_eos_token_id(vocabulary - 1)


def add_config(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(131_072)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.mlp_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.key_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(500_000)
    writer.add_rope_dimension_count(shape.width // shape.heads)
    writer.add_vocab_size(shape.vocabulary)


def model_in(folder: Path, shape: str, kind: str) -> Path:
    """Writes it, unless it is there."""
    path = folder / f"{shape}-{kind}.gguf"
    if not path.exists():
        write(path.with_suffix(".partial"), SHAPES[shape], kind)
        path.with_suffix(".partial").rename(path)
    return path


def write(path: Path, shape: Shape, kind: str) -> None:
    """The norms are f32 ones, and every matrix has the type `kind`."""
    writer = gguf.GGUFWriter(path, "llama")
    add_config(writer, shape)
    add_tokenizer(writer, shape.vocabulary)
    values, size = gguf.GGML_QUANT_SIZES[Type[kind]]
    tensors = tensors_of(shape)
    for name, dims in tensors.items():
        is_norm = len(dims) == 1
        nbytes = 4 * dims[0] if is_norm else dims[0] * dims[1] // values * size
        stored = Type.F32 if is_norm else Type[kind]
        writer.add_tensor_info(f"{name}.weight", dims, np.dtype(np.float32), nbytes, stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    random = np.random.default_rng(0)
    blocks = random_blocks(kind, random)
    most = shape.vocabulary * shape.width // values * size + blocks.size
    endless = np.resize(blocks.reshape(-1), max(most, 2 * blocks.size))
    for dims in tensors.values():
        if len(dims) == 1:
            writer.write_tensor_data(np.ones(dims, np.float32))
            continue
        start = int(random.integers(DISTINCT_BLOCKS)) * blocks.shape[1]
        writer.write_tensor_data(endless[start : start + dims[0] * dims[1] // values * size])
    writer.close()
