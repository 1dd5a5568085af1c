"""GGUF in and out, and quantized weights, against the `gguf` package and Transformers."""

import json
import os
import shutil

import gguf
import numpy as np
import peft
import pytest
import tokenizers
import torch
from gguf_families import FAMILIES, save_family
from gguf_support import Type, convert, read, write
from mock_hub import serve
from safetensors.torch import load_file
from support import assert_one_line, make_text, train, weft
from transformers_support import load

PROMPT = "warp 布 and a loom"
ON_CPU = os.environ | {"WEFT_BACKEND": "cpu"}
WIDE = {"hidden_size": 256, "intermediate_size": 288, "num_hidden_layers": 1}
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"


def run(*arguments, **options):
    return weft(*arguments, **({"env": ON_CPU} | options))


def logits_of(model, scratch, *flags):
    """The prompt's ids, and their logits."""
    path = scratch / "inspection.safetensors"
    run("generate", model, "-n1", f"--prompt={PROMPT}", f"--inspect={path}", "--overwrite", *flags)
    found = load_file(path)
    return found["tokens"].long()[None].clone(), found["logits"].clone()


def export(model, path, *flags):
    run("export", model, "--out", path, *flags)
    return path


@torch.no_grad()
def assert_same_logits(model, expected, scratch, *flags):
    ids, logits = logits_of(model, scratch, *flags)
    assert (logits - expected(ids).logits[0]).abs().max() < 2e-4


def refusal(model, *flags, **options):
    done = run("generate", model, *flags, status=1, **options)
    assert_one_line(done)
    return done.stderr


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_family(tmp_path_factory.mktemp("llama"), "llama")


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Its rows hold whole blocks of 256, but for those of ffn_down."""
    return save_family(tmp_path_factory.mktemp("wide"), "llama", **WIDE)[0]


@pytest.fixture(scope="module")
def mixed(llama, tmp_path_factory):
    """A file whose values have another type than its queries, and its weights in a folder."""
    root = tmp_path_factory.mktemp("mixed")
    path = root / "mixed.gguf"
    write(path, *convert(llama[0]), lambda name: Type.Q8_0 if "attn_v" in name else Type.Q4_0)
    return path, export(path, root / "folder")


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_goes_in_and_out(name, tmp_path):
    folder = save_family(tmp_path, name)[0]
    model = load(folder)[0]
    metadata, tensors = convert(folder)
    theirs = write(tmp_path / "theirs.gguf", metadata, tensors)
    assert_same_logits(theirs, model, tmp_path)
    assert_same_logits(theirs, load(export(theirs, tmp_path / "back"))[0], tmp_path)

    found_metadata, found, _ = read(export(folder, tmp_path / "ours.gguf"))
    assert {key: found_metadata[key] for key in metadata} == pytest.approx(metadata)
    assert found.keys() == tensors.keys()
    for key, values in tensors.items():
        np.testing.assert_allclose(found[key], values, rtol=1e-6, err_msg=key)


def test_a_window_that_llama_cpp_lacks_becomes_the_context(tmp_path):
    folder, _ = save_family(tmp_path, "mistral", sliding_window=20)
    assert read(export(folder, tmp_path / "m.gguf"))[0]["llama.context_length"] == 20


def test_a_decoder_that_llama_cpp_lacks_is_not_written(tmp_path):
    folder, _ = save_family(tmp_path, "qwen3_moe", norm_topk_prob=False)
    done = run("export", folder, "--out", tmp_path / "m.gguf", status=1)
    assert_one_line(done, "qwen3moe", "normalize_routing")
    assert not list(tmp_path.glob("m.gguf*"))


def test_a_model_that_weft_trained_survives_the_trip(original, tmp_path):
    path = export(original, tmp_path / "m.gguf")
    flags = ["-n20", "-t0", "--prompt=a 布\nlo"]
    assert run("generate", path, *flags).stdout == run("generate", original, *flags).stdout
    before = path.read_bytes()
    assert_one_line(run("export", original, "--out", path, status=1), "already exists")
    assert_one_line(run("export", path, "--out", path, "--overwrite", status=1), "m.gguf")
    assert path.read_bytes() == before
    assert export(original, path, "--overwrite", "--dtype=f16").stat().st_size < len(before)


# ---- Types ----


def test_types_that_differ_are_computed_with_and_kept(mixed, tmp_path):
    path, folder = mixed
    assert_same_logits(path, load(folder)[0], tmp_path)
    _, tensors, types = read(path)
    _, found, found_types = read(export(path, tmp_path / "again.gguf"))
    assert found_types == types
    assert all(np.array_equal(found[name], tensors[name]) for name in tensors if "blk" in name)


@pytest.mark.parametrize(
    ("name", "usual", "value", "down", "head"),
    [
        ("Q4_K_M", "Q4_K", "Q6_K", "Q8_0", "Q6_K"),
        ("q4_k", "Q4_K", "Q4_K", "Q5_0", "Q6_K"),
        ("q2_k", "Q2_K", "Q3_K", "Q4_0", "Q6_K"),
        ("iq4_xs", "IQ4_XS", "IQ4_XS", "IQ4_NL", "Q6_K"),
        ("bf16", "BF16", "BF16", "BF16", "BF16"),
    ],
)
def test_loading_and_export_quantize_alike(name, usual, value, down, head, wide, tmp_path):
    path = export(wide, tmp_path / "m.gguf", "--quantize", name)
    types = read(path)[2]
    layers = ["token_embd", "blk.0.attn_q", "blk.0.attn_v", "blk.0.ffn_down", "output"]
    assert [types[f"{layer}.weight"] for layer in layers] == [usual, usual, value, down, head]
    assert types["output_norm.weight"] == "F32"
    assert torch.equal(
        logits_of(wide, tmp_path, "--quantize", name)[1], logits_of(path, tmp_path)[1]
    )


def test_a_file_is_named_for_the_type_that_its_weights_keep(wide, tmp_path):
    export(wide, tmp_path / "small.gguf", "--quantize=q4_0")
    export(tmp_path / "small.gguf", tmp_path / "same.gguf", "--quantize=q8_0")
    named = gguf.GGUFReader(tmp_path / "same.gguf").fields["general.file_type"].contents()
    assert named == gguf.LlamaFileType.MOSTLY_Q4_0
    assert "name its file s" in refusal(tmp_path)


def test_int8_loads_as_q8_0(llama, tmp_path):
    expected = logits_of(llama[0], tmp_path, "--quantize=q8_0")[1]
    assert torch.equal(logits_of(llama[0], tmp_path, "--precision=int8")[1], expected)
    assert not torch.equal(logits_of(llama[0], tmp_path)[1], expected)


def test_a_published_type_is_kept_and_never_rounded_silently(llama, tmp_path):
    folder = export(llama[0], tmp_path / "bf16", "--dtype=bf16")
    assert read(export(folder, tmp_path / "m.gguf"))[2]["blk.0.attn_q.weight"] == "BF16"
    metadata, tensors = convert(llama[0])
    tensors["blk.0.ffn_up.weight"][3, 3] = 1e5
    large = write(tmp_path / "large.gguf", metadata, tensors)
    assert "blk.0.ffn_up.weight" in refusal(large, "--quantize=f16")
    assert_one_line(run("generate", large, "--quantize=q9", status=2), "q4_k_m")


# ---- Training and adapters ----


@pytest.mark.parametrize("base", ["joined", "separate"])
def test_a_small_adapter_is_merged_exported_and_read(base, llama, mixed, tmp_path):
    path, folder = mixed
    if base == "joined":
        path = write(tmp_path / "joined.gguf", *convert(llama[0]), lambda _: Type.Q8_0)
        folder = export(path, tmp_path / "folder")
    torch.manual_seed(0)
    settings = peft.LoraConfig(r=2, lora_alpha=0.1, target_modules="all-linear")
    settings.init_lora_weights = False
    adapted = peft.get_peft_model(load(folder)[0], settings).eval()
    adapted.save_pretrained(tmp_path / "peft")
    assert_same_logits(path, adapted, tmp_path, "--adapter", tmp_path / "peft", "--merge")

    alone = export(path, tmp_path / "lora.gguf", "--adapter", tmp_path / "peft", "--adapter-only")
    assert_same_logits(path, adapted, tmp_path, "--adapter", alone)
    merged = read(export(path, tmp_path / "merged.gguf", "--adapter", alone, "--dtype=f32"))[1]
    metadata, factors, _ = read(alone)
    for name, weight in read(path)[1].items():
        if f"{name}.lora_a" in factors:
            change = factors[f"{name}.lora_b"] @ factors[f"{name}.lora_a"]
            expected = weight + metadata["adapter.lora.alpha"] / 2 * change
            np.testing.assert_allclose(merged[name], expected, atol=1e-6)
    assert len(factors) == 2 * 7 * 2
    assert "adapter alone" in refusal(alone)


@pytest.mark.parametrize("flags", [[], ["--lora=2"]])
def test_training_goes_as_from_the_same_values_in_f32(flags, mixed, text, tmp_path):
    recipe = ["--steps=3", "--context=8", "--batch=2", "--lr=1e-3", "--val-fraction=0", *flags]
    train(text, tmp_path / "f32", "--from", mixed[1], *recipe, env=ON_CPU)
    train(text, tmp_path / "run", "--from", mixed[0], *recipe, "--until=1", env=ON_CPU)
    train(text, tmp_path / "run", "--resume", env=ON_CPU)
    found, expected = (logits_of(tmp_path / name, tmp_path)[1] for name in ("run", "f32"))
    assert (found - expected).abs().max() < 1e-3
    assert (found - logits_of(mixed[0], tmp_path)[1]).abs().max() > 1e-2


# ---- Tokenizers ----


def test_sentencepiece_goes_in_and_out(llama, tmp_path):
    learned = tokenizers.SentencePieceBPETokenizer()
    fallbacks = [f"<0x{byte:02X}>" for byte in range(256)]
    learned.train_from_iterator([make_text().replace("布", "")], 60, special_tokens=["<unk>"])
    model = json.loads(learned.to_str())["model"]
    tokens = [
        "<unk>",
        "<s>",
        "</s>",
        *fallbacks,
        *sorted(model["vocab"], key=model["vocab"].get)[1:],
    ]
    ids = {token: index for index, token in enumerate(tokens)}
    merges = [tuple(pair) for pair in model["merges"]]
    expected = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges, byte_fallback=True))
    ids_expected = [1, *expected.encode("▁" + PROMPT.replace(" ", "▁")).ids]

    metadata, tensors = convert(llama[0])
    for name in "token_embd.weight", "output.weight":
        tensors[name] = np.resize(tensors[name], (len(tokens), 32))
    metadata = {key: value for key, value in metadata.items() if "tokenizer" not in key} | {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.scores": [-float(index) for index in range(len(tokens))],
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * (len(tokens) - 259),
    }
    path = write(tmp_path / "m.gguf", metadata, tensors)
    again, folder = export(path, tmp_path / "again.gguf"), export(path, tmp_path / "folder")
    for model in path, again:
        assert logits_of(model, tmp_path)[0].tolist() == [ids_expected]
    assert read(again)[0]["tokenizer.ggml.token_type"] == metadata["tokenizer.ggml.token_type"]
    assert load(folder)[1].encode(PROMPT) == ids_expected


def test_the_template_the_ends_and_the_sampling_come_along(llama, tmp_path):
    metadata, tensors = convert(llama[0])
    extra = {"tokenizer.chat_template": TEMPLATE, "general.sampling.top_k": 1}
    path = write(tmp_path / "m.gguf", metadata | extra, tensors)
    folder = export(path, tmp_path / "folder")
    assert load(folder)[1].chat_template == TEMPLATE
    assert json.loads((folder / "generation_config.json").read_text())["eos_token_id"] == [0, 2]
    assert read(export(folder, tmp_path / "again.gguf"))[0].items() >= extra.items()
    replies = {
        run("chat", model, "-n8", f"--seed={seed}", input=b"warp\n").stdout
        for seed, model in enumerate([path, path, folder])
    }
    assert len(replies) == 1


# ---- Files ----


def test_a_split_file_loads_by_any_part_or_by_any_name(llama, tmp_path):
    write(tmp_path / "m.gguf", *convert(llama[0]), split_max_tensors=8)
    parts = sorted(tmp_path.glob("m-*.gguf"))
    assert len(parts) == 3
    assert_same_logits(parts[1], llama[1], tmp_path)
    assert "part 1 of 3" in refusal(shutil.copy(parts[0], tmp_path / "first"))
    parts[2].unlink()
    assert parts[2].name in refusal(parts[0])
    assert_same_logits(write(tmp_path / "sha256-0", *convert(llama[0])), llama[1], tmp_path)


def test_inspect_lists_a_file(mixed):
    listing = json.loads(run("inspect", mixed[0], "--json").stdout)
    tensors = {tensor.pop("name"): tensor for tensor in listing["tensors"]}
    assert tensors["blk.0.attn_v.weight"] == {"dtype": "Q8_0", "shape": [16, 32], "bytes": 544}
    assert listing["metadata"]["llama.attention.layer_norm_rms_epsilon"] == "1e-06"
    assert listing["metadata"]["tokenizer.ggml.token_type"] == "[3, 3, 3, 1 and 266 more]"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"llama.block_count": 1}, 'no use for its tensor "blk.1.'),
        ({"llama.block_count": 3}, 'no tensor "blk.2.'),
        ({"llama.block_count": None}, '"llama.block_count" is missing'),
        ({"llama.feed_forward_length": 2**19}, "the config makes it"),
        ({"llama.attention.head_count": [4, 2]}, "not one number"),
        ({"llama.attention.causal": False}, "no decoder"),
        ({"llama.rope.scaling.type": "dynamic"}, "unknown kind"),
        ({"general.architecture": "mamba"}, '"mamba" is none of gpt2, llama'),
        ({"tokenizer.ggml.pre": "new"}, 'pre-tokenizer "new"'),
        ({"tokenizer.ggml.model": "none"}, "has no tokenizer"),
        ({"tokenizer.ggml.token_type": [1]}, "a number for each token"),
    ],
)
def test_a_file_that_disagrees_with_itself_is_refused(changes, words, llama, tmp_path):
    metadata, tensors = convert(llama[0])
    assert words in refusal(write(tmp_path / "m.gguf", metadata | changes, tensors))


def test_a_file_that_is_cut_or_lies_is_refused(mixed, tmp_path):
    data, path = mixed[0].read_bytes(), tmp_path / "m.gguf"
    for size in 10, 100, 3000, len(data) - 40:
        path.write_bytes(data[:size])
        assert "cut short" in refusal(path)
    rows = data.index(b"token_embd.weight") + len("token_embd.weight") + 4 + 8
    for count, words in (2**40, "cut short"), (2**63, "cut short"), (200, "gap"):
        path.write_bytes(data[:rows] + count.to_bytes(8, "little") + data[rows + 8 :])
        assert words in refusal(path)


def test_a_config_with_fewer_layers_than_its_weights_is_refused(llama, tmp_path):
    config = shutil.copytree(llama[0], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 1}))
    assert "model.layers.1." in refusal(config.parent)


def test_the_hub_gives_the_file_of_a_type_once(llama, mixed, tmp_path):
    write(tmp_path / "m-F32.gguf", *convert(llama[0]), split_max_tensors=12)
    files = {f"F32/{path.name}": path.read_bytes() for path in tmp_path.glob("m-*")}
    others = ["m.BF16.gguf", "mmproj-F32.gguf", "a-Q2_K.gguf", "b-Q2_K.gguf", "m-Q4_0_4_4.gguf"]
    files |= dict.fromkeys(others, b"") | {"m.Q4_0.gguf": mixed[0].read_bytes()}
    with serve({"owner/name@main": "1" * 40}, {"1" * 40: files}) as hub:
        env = {key: value for key, value in ON_CPU.items() if not key.startswith(("HF_", "HUG"))}
        env |= {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "hf", "WEFT_CACHE": tmp_path / "own"}

        def text_of(model):
            return run("generate", model, "-n5", "-t0", "--json", env=env).stdout

        assert text_of("owner/name:q4_0") == text_of("owner/name:m.Q4_0.gguf") == text_of(mixed[0])
        whole = text_of("owner/name@main:F32")
        assert whole == text_of(tmp_path / "m-F32-00001-of-00002.gguf")
        assert "a-Q2_K.gguf, b-Q2_K.gguf" in refusal("owner/name:Q2_K", env=env)
        assert "it has F32/m-F32" in refusal("owner/name:Q8_0", env=env)
        assert "arrived damaged" in refusal("owner/name:BF16", env=env)
        hub.asked.clear()
        assert text_of("owner/name:F32") == whole
        assert not hub.asked
        assert "OFFLINE" in refusal("owner/name:Q8_0", env=env | {"HF_HUB_OFFLINE": "1"})
