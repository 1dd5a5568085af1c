"""An export is a whole model to Transformers, and differs from its origin only where it must."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from small_llama import END_OF_TEXT, IM_END, read_json, save_llama, write_json
from support import assert_one_line, contents, save_chats, train, weft
from transformers_support import generate, load

WEIGHTS = "model.safetensors"
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant: {% endif %}"
)
QUESTION = [{"role": "user", "content": "oak"}]
LEARN = ["--steps=40", "--lr=0.01", "--batch=4"]


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    chat = [*QUESTION, {"role": "assistant", "content": "A fir."}]
    return save_chats(tmp_path_factory.mktemp("chats") / "chats.jsonl", [chat] * 20)


@pytest.fixture
def chat_model(tmp_path):
    """In BF16 with one tensor in F32, and with files that Weft has no use for itself."""
    named = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "chat_template": TEMPLATE}
    folder = save_llama(tmp_path / "model", named=named, dtype=torch.bfloat16, eos_token_id=IM_END)
    tensors = load_file(folder / WEIGHTS)
    save_file(tensors | {"model.norm.weight": torch.rand(32)}, folder / WEIGHTS)
    (folder / "tokenizer.model").write_bytes(bytes(range(256)))
    (folder / "LICENSE").write_text("Do as you like.")
    return folder


def export(model, folder, *flags):
    weft("export", model, "--out", folder, *flags)
    return folder


def small_files(folder):
    return {name: data for name, data in contents(folder).items() if name != WEIGHTS}


def dtypes(folder):
    return {name: tensor.dtype for name, tensor in load_file(folder / WEIGHTS).items()}


def continuation(folder, prompt):
    """What Transformers writes after a text or a conversation, with the token that ended it."""
    model, tokenizer = load(folder)
    if isinstance(prompt, list):
        prompt = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
    ids = torch.tensor([tokenizer.encode(prompt)])
    return tokenizer.decode(model.generate(ids, max_new_tokens=16)[0, ids.shape[1] :])


def test_an_export_is_a_copy(chat_model, tmp_path):
    out = export(chat_model, tmp_path / "out")
    assert small_files(out) == small_files(chat_model)
    assert dtypes(out) == dtypes(chat_model)
    ours, theirs = load_file(out / WEIGHTS), load_file(chat_model / WEIGHTS)
    assert all(torch.equal(ours[name], tensor) for name, tensor in theirs.items())


@pytest.mark.parametrize(
    ("flag", "name", "key"), [("f16", "float16", "dtype"), ("f32", "float32", "torch_dtype")]
)
def test_another_dtype(chat_model, tmp_path, flag, name, key):
    config = read_json(chat_model / "config.json")
    config = {"note": {key: 'a "}', "more": [[], {}]}, key: config.pop("dtype")} | config
    write_json(chat_model / "config.json", config)
    out = export(chat_model, tmp_path / "out", "--dtype", flag)
    assert (out / "config.json").read_text() == json.dumps(config | {key: name})
    ours, theirs = load_file(out / WEIGHTS), load_file(chat_model / WEIGHTS)
    assert set(dtypes(out).values()) == {getattr(torch, name)}
    assert all(torch.equal(ours[k], tensor.to(ours[k].dtype)) for k, tensor in theirs.items())


def test_what_cannot_be_exported_leaves_nothing(chat_model, tmp_path):
    out = tmp_path / "out"
    assert_one_line(weft("export", chat_model, "-o", out, "--dtype=int8", status=2), "bf16")
    tensors = load_file(chat_model / WEIGHTS) | {"model.norm.weight": torch.full([32], 1e6)}
    save_file(tensors, chat_model / WEIGHTS)
    assert_one_line(weft("export", chat_model, "-o", out, "--dtype=f16", status=1), "norm.weight")
    assert not list(out.rglob("*"))
    out.mkdir(exist_ok=True)
    (out / "vocab.json").write_text("{}")
    assert_one_line(weft("export", chat_model, "-o", out, status=1), "vocab.json already exists")


def test_a_run_keeps_its_origin_through_resuming_and_further_tuning(chat_model, chats, tmp_path):
    files, types = small_files(chat_model), dtypes(chat_model)
    train(chats, tmp_path / "first", "--from", chat_model, "--chat", "--steps=2", "--until=1")
    shutil.rmtree(chat_model)
    train(chats, tmp_path / "first", "--resume")
    train(chats, tmp_path / "second", "--from", tmp_path / "first", "--chat", *LEARN)
    out = export(tmp_path / "second", tmp_path / "out")
    assert (small_files(out), dtypes(out)) == (files, types)
    assert continuation(out, QUESTION) == "A fir.<|im_end|>"


def test_a_base_model_that_learned_to_chat_stops(chats, tmp_path):
    base = save_llama(tmp_path / "base")
    train(chats, tmp_path / "run", "--from", base, "--chat", *LEARN)
    out = export(tmp_path / "run", tmp_path / "out")
    assert continuation(out, QUESTION) == "A fir.<|im_end|>"
    assert read_json(out / "generation_config.json")["eos_token_id"] == [IM_END, END_OF_TEXT]
    assert read_json(out / "config.json") == read_json(base / "config.json") | {
        "eos_token_id": IM_END
    }
    assert load(out)[1].eos_token == "<|im_end|>"
    assert weft("chat", out, "-t0", input=b"oak\n").stdout == "A fir.\n"

    train(chats, tmp_path / "lora", "--from", base, "--chat", "--lora=2", "--steps=1")
    merged = export(base, tmp_path / "merged", "--adapter", tmp_path / "lora/adapter")
    assert small_files(merged) == small_files(out)


@pytest.mark.parametrize(
    ("specials", "named", "end"),
    [
        (["<pad>", "<eos>"], {"eos_token": "<eos>"}, "<eos>"),
        (["<pad>", "<eos>"], {}, "<eos>"),
        (["<|endoftext|>", "<eos>"], {"eos_token": "<eos>"}, "<|endoftext|>"),
    ],
)
def test_a_model_that_was_tuned_on_documents_ends_them(tmp_path, specials, named, end):
    base = save_llama(tmp_path / "base", specials, named, eos_token_id=257)
    (documents := tmp_path / "documents.jsonl").write_text('{"text": "Rye loaf."}\n' * 60)
    train(documents, tmp_path / "run", "--from", base, *LEARN, "--context=16", "--until=1")
    train(documents, tmp_path / "run", "--resume")
    tokens = generate(tmp_path / "run", "Rye", "-t0", "-n16")
    assert [token["text"] for token in tokens] == [*" loaf.", ""]
    assert continuation(export(tmp_path / "run", tmp_path / "out"), "Rye") == " loaf." + end
