"""GGUF files against llama.cpp itself, whose programs are in $LLAMA_BIN."""

import os
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import gguf
import numpy as np
import peft
import pytest
import torch
import transformers
from gguf_families import FAMILIES, save_family
from safetensors import safe_open
from support import TIMEOUT, make_text, weft
from transformers_support import load

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# English that comes with Python, and so does not change with Weft's own pages.
PROSE = " ".join((topics["execmodel"] + topics["types"]).split())
WINDOW = 384
# llama-quantize takes 40 s for all of a model in these, and has MXFP4 only for experts.
IN_SOME_BLOCKS = ["IQ4_NL", "IQ4_XS", "MXFP4"]
TYPES = [
    "BF16",
    "Q8_0",
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q2_K",
    "Q3_K_M",
    "Q4_K_M",
    "Q5_K_M",
    "Q6_K",
]


def llama(program, *arguments):
    words = [Path(os.environ["LLAMA_BIN"], f"llama-{program}"), *map(str, arguments)]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return done.stdout.decode(errors="replace")


def their_perplexity(model, text, window, windows=1, *flags):
    """From the log-probabilities that llama-perplexity saves: it may end before its log is out."""
    (path := model.with_suffix(".txt")).write_text(text)
    saved = model.with_suffix(".logits")
    sizes = ["-c", window, "-b", window, "--chunks", windows, "--no-warmup", "--no-escape"]
    sizes += ["--save-all-logits", saved]
    llama("perplexity", "-m", model, "-f", path, "-dev", "none", *sizes, *flags)
    header = np.fromfile(saved, "i4", 5 + window * windows)
    targets = header[5:].reshape(windows, window)[:, window // 2 + 1 :].ravel()
    row = [("step", "f4"), ("least", "f4"), ("steps", "u2", header[3] + header[3] % 2)]
    rows = np.fromfile(saved, row, offset=header.nbytes)
    saved.unlink()
    found = rows["least"] + rows["step"] * rows["steps"][np.arange(len(targets)), targets]
    return float(np.exp(-found.mean()))


def perplexity_of(logits, ids):
    """As in that file: of a window's second half, with no logit more than 16 below the highest."""
    rows = logits[len(ids) // 2 : -1].log_softmax(-1)
    found = rows.gather(1, ids[len(ids) // 2 + 1 :, None])[:, 0]
    return torch.maximum(found, rows.amax(-1) - 16).mean().neg().exp().item()


def types_in(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    """Gives the file that llama-quantize makes of the model in a type."""
    folder = tmp_path_factory.mktemp("quantized")
    weft("export", MODEL, "--out", folder / "BF16.gguf")

    def make(name):
        path, some = folder / f"{name}.gguf", name in IN_SOME_BLOCKS
        flags = ["--tensor-type", rf"blk\.[0-5]\.ffn_down={name.lower()}"] if some else []
        if not path.exists():
            llama("quantize", *flags, folder / "BF16.gguf", path, "Q8_0" if some else name)
        return path

    return make


@pytest.mark.parametrize("name", TYPES + IN_SOME_BLOCKS)
def test_each_type_has_the_perplexity_of_llama_cpp(name, quantized, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    ids = tokenizer.encode(PROSE[: 8 * WINDOW])[:WINDOW]
    path, inspection = quantized(name), tmp_path / "inspection.safetensors"
    weft("generate", path, "-n1", f"--prompt={tokenizer.decode(ids)}", f"--inspect={inspection}")
    with safe_open(inspection, "pt") as found:
        assert found.get_tensor("tokens").tolist() == ids
        ours = perplexity_of(found.get_tensor("logits"), torch.tensor(ids))
    inspection.unlink()
    theirs = their_perplexity(path, PROSE, WINDOW)
    print(f"{name}: {ours:.3f}, and {theirs:.3f} in llama.cpp")
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("name", ["Q8_0", "Q4_K_M"])
def test_llama_cpp_chats_with_an_export_as_good_as_its_own(name, quantized, tmp_path):
    path = tmp_path / "ours.gguf"
    weft("export", MODEL, "--out", path, "--quantize", name)
    assert types_in(path) == types_in(quantized(name))
    question = ["-cnv", "-st", "--jinja", "-p", "What is the capital of France?", "--temp", 0]
    assert "Paris" in llama("completion", "-m", path, "-dev", "none", "-n", 16, *question)
    windows = 2 if name == "Q8_0" else 8
    ours, theirs = (their_perplexity(at, PROSE, WINDOW, windows) for at in (path, quantized(name)))
    print(f"{name}: {ours:.3f}, and {theirs:.3f} for llama-quantize's")
    assert ours < 1.02 * theirs


@torch.no_grad()
def assert_llama_cpp_agrees(path, model, tokenizer, *flags):
    ids = torch.tensor(tokenizer.encode(make_text(40))[:32])
    expected = perplexity_of(model(ids[None]).logits[0], ids)
    found = their_perplexity(path, make_text(40), len(ids), 1, "-fa", "off", *flags)
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("name", FAMILIES)
def test_llama_cpp_computes_an_export_as_transformers_does(name, tmp_path):
    folder = save_family(tmp_path, name)[0]
    weft("export", folder, "--out", tmp_path / "model.gguf")
    assert_llama_cpp_agrees(tmp_path / "model.gguf", *load(folder))


@pytest.mark.parametrize("name", ["llama", "phi3"])
def test_llama_cpp_applies_an_adapter_as_peft_does(name, tmp_path):
    folder, alone = save_family(tmp_path, name)[0], tmp_path / "lora.gguf"
    model, tokenizer = load(folder)
    settings = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(model, settings).eval()
    adapted.save_pretrained(tmp_path / "peft")
    weft("export", folder, "--out", tmp_path / "model.gguf")
    weft("export", folder, "--adapter", tmp_path / "peft", "--adapter-only", "--out", alone)
    assert_llama_cpp_agrees(tmp_path / "model.gguf", adapted, tokenizer, "--lora", alone)
