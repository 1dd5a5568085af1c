"""Every family against Transformers and PEFT. `make test-full` runs it."""

import ctypes
import json

import pytest
import torch
import transformers
from family_support import (
    FAMILIES,
    PROMPT,
    Saved,
    check_export,
    check_full_training,
    check_generation,
    check_lora,
)
from support import WEFT
from transformers_support import generate, ids_of


@pytest.fixture(scope="module", params=FAMILIES)
def saved(request, tmp_path_factory):
    return Saved(tmp_path_factory.mktemp("model"), request.param)


def test_generation_agrees(saved, tmp_path):
    check_generation(saved, tmp_path)


def test_the_export_loads_back(saved, tmp_path):
    check_export(saved, tmp_path)


def test_lora_follows_peft(saved, tmp_path):
    check_lora(saved, tmp_path)


@pytest.mark.parametrize("kind", ["gemma2", "olmo2", "phi3"])
def test_full_training_follows_pytorch(kind, tmp_path):
    check_full_training(Saved(tmp_path, kind), tmp_path)


def imported(settings):
    """The bytes of the weft_lm_config that a config.json stands for."""
    core, io = (ctypes.CDLL(WEFT.with_name(f"{name}.so")) for name in ["libweft", "libweft_io"])
    io.weft_native_host.restype = ctypes.c_void_p
    core.weft_last_error.restype = ctypes.c_char_p
    text, config = json.dumps(settings).encode(), ctypes.create_string_buffer(1 << 16)
    host, size = ctypes.c_void_p(io.weft_native_host()), ctypes.c_size_t(len(text))
    assert core.weft_lm_import_config(host, text, size, config) == 0, core.weft_last_error()
    written = []
    sink = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)

    class Writer(ctypes.Structure):
        _fields_ = [("write", sink), ("user", ctypes.c_void_p)]

    keep = sink(lambda data, count, _: written.append(ctypes.string_at(data, count)) or 0)
    assert core.weft_lm_config_write(config, Writer(keep)) == 0
    found = json.loads(b"".join(written))
    return {
        "key_value_heads": found["heads"],
        "head_width": found["width"] // found["heads"],
    } | found


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_defaults_and_both_spellings_are_those_of_transformers(kind):
    for settings in {}, FAMILIES[kind]:
        theirs = transformers.AutoConfig.for_model(kind, **json.loads(json.dumps(settings)))
        whole = json.loads(theirs.to_json_string(use_diff=False))
        assert imported(settings | {"model_type": kind}) == imported(whole)


def test_beams_keep_to_the_windows_of_their_layers(tmp_path):
    saved = Saved(tmp_path, "qwen2")
    expected = saved.load().generate(saved.ids, num_beams=3, max_new_tokens=10, early_stopping=True)
    found = generate(saved.folder, PROMPT, "--beams=3", "--tokens=10")
    assert ids_of(found) == expected[0, saved.ids.shape[1] :].tolist()


@torch.no_grad()
def test_a_text_grows_past_the_short_factors_of_longrope(tmp_path):
    saved = Saved(tmp_path, "phi3", original_max_position_embeddings=21)
    model, ids = saved.load(), saved.ids
    assert ids.shape[1] < 20
    expected = []
    while ids.shape[1] < 28:
        best = model(ids).logits[0, -1].log_softmax(-1).max(-1)
        ids = torch.cat([ids, best.indices.view(1, 1)], 1)
        expected.append(best.values.item())
    flags = [PROMPT, "-t0", "--ignore-end", f"--tokens={len(expected)}"]
    for way in [], ["--no-cache"]:
        found = generate(saved.folder, *flags, *way)
        assert ids_of(found) == ids[0, -len(expected) :].tolist()
        assert [token["log_probability"] for token in found] == pytest.approx(expected, abs=2e-4)
    found = generate(saved.folder, *flags, "--beams=2")
    last = torch.tensor([saved.ids[0].tolist() + ids_of(found)])
    chance = model(last[:, :-1]).logits[0, -1].log_softmax(-1)[last[0, -1]].item()
    assert found[-1]["log_probability"] == pytest.approx(chance, abs=2e-4)
