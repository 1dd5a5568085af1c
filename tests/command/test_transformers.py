"""Small random models, made by Transformers, through import, generation and export."""

import hashlib
import json
import os
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import tokenizers
import torch
import transformers
from support import SMALL, assert_one_line, make_text, train, weft
from transformers_support import assert_agrees, generate, ids_of

PROMPT = "warp 布 and a loom 🧵"
COMMON = {"vocab_size": 270, "initializer_range": 0.3, "bos_token_id": 0, "eos_token_id": 2}
LLAMA = COMMON | {
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 48,
}
# Of the four pairs of a head, one stays, one is blended and two are slowed.
SCALED_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 0.5,
    "high_freq_factor": 3.0,
    "original_max_position_embeddings": 24,
}
CONFIGS = {
    "gpt2": COMMON | {"n_embd": 18, "n_layer": 2, "n_head": 3, "n_positions": 48},
    "llama": LLAMA | {"rope_parameters": SCALED_ROPE},
    "mistral": LLAMA | {"sliding_window": 5},
    "qwen3": LLAMA | {"head_dim": 8, "tie_word_embeddings": True},
}
STORED_AS = {"llama": torch.bfloat16, "mistral": torch.float16}


def load(folder):
    model, info = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not any(info.values()), info
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    learned = tokenizers.ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    learned.train_from_iterator([make_text()], COMMON["vocab_size"], special_tokens=special)
    learned.save(str(root / "tokenizer.json"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(root / "tokenizer.json"))
    torch.manual_seed(0)
    for kind, settings in CONFIGS.items():
        config = transformers.AutoConfig.for_model(kind, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config)
        for vector in (p for p in model.parameters() if p.dim() == 1):
            vector.data += 0.2 * torch.randn_like(vector)
        model.to(STORED_AS.get(kind, torch.float32))
        model.save_pretrained(root / kind, max_shard_size="30KB" if kind == "llama" else "1GB")
        tokenizer.save_pretrained(root / kind)
    return root


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_model_agrees_and_survives_export(models, kind, tmp_path):
    model, tokenizer = load(models / kind)
    assert_agrees(models / kind, model, tokenizer, PROMPT, 20, tmp_path, 1e-4)
    weft("export", models / kind, "--out", tmp_path / "out")
    again, _ = load(tmp_path / "out")
    ids = torch.arange(20)[None]
    assert torch.equal(again(ids).logits, model(ids).logits)
    assert_one_line(weft("export", models / kind, "-o", tmp_path / "out", status=1), "exists")


@pytest.mark.parametrize("flags", [[], ["--llama", "--kv-heads=1", "--window=3", "--untied"]])
def test_a_trained_run_exports(text, tmp_path, flags):
    train(text, tmp_path / "run", *SMALL, *flags, "--steps=20")
    weft("export", tmp_path / "run", "--out", tmp_path / "out")
    assert_agrees(tmp_path / "run", *load(tmp_path / "out"), "warp", 4, tmp_path, 1e-4)


def test_the_cache_changes_no_token_even_past_the_context(models):
    flags = [3 * PROMPT, "--tokens=30", "--top-k=20", "--top-p=0.9", "--seed=3", "--ignore-end"]
    cached = generate(models / "mistral", *flags)
    assert len(cached) == 30
    assert ids_of(cached) == ids_of(generate(models / "mistral", *flags, "--no-cache"))


def test_beam_search_finds_the_text_of_transformers(models):
    model, tokenizer = load(models / "mistral")
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    expected = model.generate(ids, num_beams=3, max_new_tokens=10, early_stopping=True)
    found = generate(models / "mistral", PROMPT, "--beams=3", "--tokens=10")
    assert ids_of(found) == expected[0, ids.shape[1] :].tolist()


def changed(models, tmp_path, **settings):
    folder = shutil.copytree(models / "llama", tmp_path / "changed")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    return folder


def test_a_text_ends_at_a_stop_string_or_the_end_token(models, tmp_path):
    flags = [PROMPT, "--tokens=20", "--temperature=0"]
    tokens = generate(models / "llama", *flags)
    whole, ids = "".join(token["text"] for token in tokens), ids_of(tokens)
    stop = whole[8:12]
    stopped = generate(models / "llama", *flags, f"--stop={stop}")
    assert "".join(token["text"] for token in stopped) == whole[: whole.index(stop)]
    ended = generate(changed(models, tmp_path, eos_token_id=[2, ids[5]]), *flags)
    assert ids_of(ended) == ids[: ids.index(ids[5]) + 1]


def test_chat_replies_in_the_form_of_the_tokenizer(models):
    model, tokenizer = load(models / "llama")
    ids = tokenizer.encode("<|im_start|>user\nloom<|im_end|>\n<|im_start|>assistant\n")
    reply = model.generate(torch.tensor([ids]), max_new_tokens=8, do_sample=False)[0, len(ids) :]
    done = weft("chat", models / "llama", "-t0", "-n8", input=b"loom\r\n\n")
    assert done.stdout == tokenizer.decode(reply[reply != COMMON["eos_token_id"]]) + "\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "bert"}, '"bert"'),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_scaling"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"intermediate_size": 44}, "up_proj.weight"),
        ({"num_hidden_layers": 3}, "model.layers.2."),
    ],
)
def test_a_config_that_does_not_fit_is_refused(models, tmp_path, settings, words):
    assert_one_line(weft("generate", changed(models, tmp_path, **settings), status=1), words)


def test_a_name_is_downloaded_whole_and_once(models, tmp_path):
    damaged = {"model.safetensors"}

    class Hub(SimpleHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix("/owner/model/resolve/main/")
            if "/" in name:
                self.send_error(404)
                return
            data = (models / "gpt2" / name).read_bytes()
            self.send_response(200)
            self.send_header("X-Linked-Etag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.end_headers()
            self.wfile.write(data[:-1] if name in damaged else data)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_OFFLINE": "0",
            "WEFT_CACHE": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        offline = env | {"HF_HUB_OFFLINE": "1"}
        assert_one_line(weft("generate", "owner/model", env=offline, status=1), "HF_HUB_OFFLINE")
        assert_one_line(weft("generate", "owner/none", env=env, status=1), "not a folder", "404")
        assert_one_line(weft("generate", "owner/model", env=env, status=1), "checksum")
        assert not list(tmp_path.rglob("model.safetensors*"))
        damaged.clear()
        first = generate("owner/model", PROMPT, "-n20", "-t0", env=env)
        server.shutdown()
    assert generate("owner/model", PROMPT, "-n20", "-t0", env=offline) == first
