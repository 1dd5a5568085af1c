"""Tuning and scores against Transformers and PEFT. `make test-tuning` runs it."""

import json
import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file
from support import (
    ROOT,
    assert_one_line,
    contents,
    make_chats,
    read_log,
    save_chats,
    splitmix,
    train,
    weft,
)
from torch.nn.functional import cross_entropy
from transformers_support import generate, ids_of, load, make_models

PROMPT = "warp 布 and a loom"
STEPS, RATE, IGNORED = 6, 2e-3, -100
RECIPE = [f"--steps={STEPS}", f"--lr={RATE}", f"--warmup={STEPS}", "--log-every=1"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return make_models(tmp_path_factory.mktemp("models"))


def logits_of(model, scratch, *flags):
    generate(model, PROMPT, "-n1", "--inspect", scratch / "seen.safetensors", *flags)
    return load_file(scratch / "seen.safetensors")["logits"]


@torch.no_grad()
def assert_logits(found, model, tokenizer, what):
    expected = model.eval()(torch.tensor([tokenizer.encode(PROMPT)])).logits[0]
    error = (found - expected).abs().max().item()
    print(f"{what}: the logits differ by {error:.1e}")
    assert error < 1e-4


def follow(model, loss_at, folder):
    """Takes the steps of RECIPE, which all warm up, and holds the run's log against them."""
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, betas=(0.9, 0.99), weight_decay=0)
    log = read_log(folder)
    assert len(log) == STEPS
    for step, line in enumerate(log):
        optimizer.param_groups[0]["lr"] = RATE * (step + 1) / (STEPS + 1)
        optimizer.zero_grad()
        loss = loss_at(step)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        assert line["loss"] == pytest.approx(loss.item(), abs=1e-4)
        assert line["gradient_norm"] == pytest.approx(norm.item(), rel=1e-3)


def reply_logits(model, tokenizer, chats, form):
    """The logits before each token of a reply, and those tokens."""
    logits, targets = [], []
    for chat in chats:
        ids, labels = [], []
        for message in chat:
            opening, closing, gap = form(message["role"])
            before = tokenizer.encode(opening)
            said = tokenizer.encode(message["content"] + closing)
            after = tokenizer.encode(gap)
            ids += before + said + after
            counted = said if message["role"] == "assistant" else [IGNORED] * len(said)
            labels += [IGNORED] * len(before) + counted + [IGNORED] * len(after)
        kept = torch.tensor(labels[1:]) != IGNORED
        logits.append(model(torch.tensor([ids[:-1]])).logits[0, kept])
        targets.append(torch.tensor(labels[1:])[kept])
    return torch.cat(logits), torch.cat(targets)


def chatml(role):
    return f"<|im_start|>{role}\n", "<|im_end|>", "\n"


def accuracy_of(logits, targets):
    return (logits.argmax(-1) == targets).double().mean().item()


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_chat_tuning_with_lora_follows_peft(models, kind, tmp_path):
    """A step is a whole epoch, so the order of the conversations does not matter."""
    chats = [chat[:2] for chat in make_chats(10)]
    chats[0] = [{"role": role, "content": "a"} for role in ["user", "assistant"] * 2]
    chats[0][2:] = [{"role": "assistant", "content": "b"}]
    data, run = save_chats(tmp_path / "chats.jsonl", chats), tmp_path / "run"
    flags = ["--from", models / kind, "--chat", "--lora=4", "--lora-alpha=6", "--val-fraction=0.2"]
    flags += [*RECIPE, "--batch=4", "--accumulate=2", "--recompute"]
    train(data, run, *flags, "--until=1", "--lr=1e-12", "--val-fraction=0")
    base, tokenizer = load(models / kind)
    model = peft.PeftModel.from_pretrained(base, run / "adapter", is_trainable=True)
    train(data, run, *flags, "--overwrite")
    follow(model, lambda _: cross_entropy(*reply_logits(model, tokenizer, chats[:8], chatml)), run)

    last = read_log(run)[-1]
    held = reply_logits(model, tokenizer, chats[8:], chatml)
    assert last["val_loss"] == pytest.approx(cross_entropy(*held).item(), abs=1e-4)
    assert last["val_accuracy"] == accuracy_of(*held)
    assert last["accuracy"] == accuracy_of(*reply_logits(model, tokenizer, chats[:8], chatml))
    held_file = save_chats(tmp_path / "held.jsonl", chats[8:])
    score = json.loads(weft("eval", run, held_file, "--chat", "--json").stdout)
    assert score["tokens"] == len(held[1])
    assert score["loss"] == pytest.approx(last["val_loss"], abs=1e-5)

    attached = logits_of(run, tmp_path)
    assert (attached - logits_of(models / kind, tmp_path)).abs().max() > 0.1
    saved = peft.AutoPeftModelForCausalLM.from_pretrained(run / "adapter", dtype=torch.float32)
    assert_logits(attached, saved, tokenizer, "Weft's adapter in PEFT")
    merged = (logits_of(run, tmp_path, "--merge") - attached).abs().max().item()
    print(f"merged against attached: the logits differ by {merged:.1e}")
    assert merged < 1e-4
    weft("export", run, "--out", tmp_path / "merged", "--dtype=f32")
    assert_logits(attached, load(tmp_path / "merged")[0], tokenizer, "merged, in Transformers")
    assert json.loads((tmp_path / "merged/config.json").read_text())["eos_token_id"] == 2

    # The adapter is trained further from its own folder.
    again = ["--adapter", run / "adapter", "--until=0"]
    train(data, tmp_path / "again", *flags, *again)
    assert torch.equal(logits_of(tmp_path / "again", tmp_path), attached)
    assert_one_line(train(data, tmp_path / "no", *flags, *again, "--lora=2", status=1), "merge it")


def save_adapter(models, kind, folder, **settings):
    base, tokenizer = load(models / kind)
    config = peft.LoraConfig(
        r=4, init_lora_weights=False, fan_in_fan_out=kind == "gpt2", **settings
    )
    model = peft.get_peft_model(base, config)
    model.save_pretrained(folder)
    return model, tokenizer


@pytest.mark.parametrize(
    "kind, settings",
    [
        ("gpt2", {"target_modules": "all-linear", "lora_alpha": 2}),
        ("llama", {"target_modules": ["k_proj", "v_proj"], "layers_to_transform": [1]}),
        ("llama", {"target_modules": ".*(k|v)_proj", "use_rslora": True, "lora_alpha": 3}),
    ],
)
def test_an_adapter_of_peft_attaches_and_merges(models, kind, settings, tmp_path):
    model, tokenizer = save_adapter(models, kind, tmp_path / "adapter", **settings)
    flags = ["--adapter", tmp_path / "adapter"]
    assert_logits(logits_of(models / kind, tmp_path, *flags), model, tokenizer, "PEFT's adapter")
    assert_logits(logits_of(models / kind, tmp_path, *flags, "--merge"), model, tokenizer, "merged")
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    found = ids_of(generate(models / kind, PROMPT, "-n8", "-t0", "--ignore-end", *flags))
    whole = torch.cat([ids, torch.tensor([found])], 1)
    assert model(whole).logits[0, -9:-1].argmax(-1).tolist() == found


@pytest.mark.parametrize(
    "kind, settings, words",
    [
        ("llama", {"use_dora": True}, "use_dora"),
        ("llama", {"modules_to_save": ["lm_head"]}, "modules_to_save"),
        ("llama", {"target_modules": ["q_proj", "lm_head"]}, "changes more than those"),
        ("gpt2", {}, "for another model"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(models, kind, settings, words, tmp_path):
    save_adapter(models, kind, tmp_path, **settings)
    assert_one_line(weft("generate", models / "llama", "--adapter", tmp_path, status=1), words)
    assert_one_line(weft("generate", tmp_path, status=1), "an adapter alone")


def test_chosen_layers_and_label_smoothing_follow_pytorch(models, text, tmp_path):
    flags = ["--from", models / "qwen3", "--only=1.mlp,norm", "--label-smoothing=0.2", *RECIPE]
    train(text, tmp_path / "run", *flags, "--context=8", "--batch=4", "--val-fraction=0")
    model, tokenizer = load(models / "qwen3")
    for name, parameter in model.named_parameters():
        parameter.requires_grad = name.startswith(("model.layers.1.mlp", "model.norm"))
    tokens = torch.tensor(tokenizer.encode(text.read_bytes().decode() + "<|endoftext|>"))

    def loss_at(step):
        draws = [splitmix(splitmix(splitmix(0) ^ n)) for n in range(4 * step, 4 * step + 4)]
        rows = torch.stack([tokens[draw % (len(tokens) - 8) :][:9] for draw in draws])
        return cross_entropy(model(rows[:, :-1]).logits.mT, rows[:, 1:], label_smoothing=0.2)

    follow(model, loss_at, tmp_path / "run")
    weft("export", tmp_path / "run", "--out", tmp_path / "out", "--dtype=f32")
    tuned = dict(load(tmp_path / "out")[0].named_parameters())
    for name, parameter in model.named_parameters():
        assert (tuned[name] - parameter).abs().max() <= (1e-5 if parameter.requires_grad else 0)

    score = json.loads(weft("eval", tmp_path / "run", text, "--json").stdout)
    logits = torch.cat([model(window[None]).logits[0] for window in tokens[:-1].split(48)])
    assert score["tokens"] == len(tokens) - 1
    assert score["perplexity"] == pytest.approx(
        cross_entropy(logits, tokens[1:]).exp().item(), 1e-4
    )
    assert score["accuracy"] == accuracy_of(logits, tokens[1:])


def test_a_stored_run_with_an_adapter_goes_on(tmp_path):
    folder = shutil.copytree(ROOT / "tests/command/stored_runs/lora", tmp_path / "run")
    other = train(folder / "data.jsonl", folder, "--resume", "--from=a/b", status=1)
    assert_one_line(other, "started from base, not a/b")
    train(folder / "data.jsonl", folder, "--resume", "--from=moved/base")
    assert read_log(folder)[-1]["val_loss"] == pytest.approx(2.874486, abs=1e-4)


def test_recomputing_and_resuming_keep_what_is_dropped(models, text, tmp_path):
    base = shutil.copytree(models / "gpt2", tmp_path / "base")
    flags = [
        "--from",
        base,
        "--lora=4",
        "--lora-targets=up",
        "--context=8",
        "--batch=4",
        "--seed=5",
    ]
    flags += [*RECIPE, "--val-fraction=0", "--dropout=0.1", "--lora-dropout=0.1"]
    for name, more in [("whole", []), ("lean", ["--recompute"]), ("halved", ["--until=3"])]:
        train(text, tmp_path / name, *flags, "--layer-drop=0.4", *more)
    train(text, tmp_path / "all layers", *flags)
    whole, lean, full = (
        [line["gradient_norm"] for line in read_log(tmp_path / name)]
        for name in ["whole", "lean", "all layers"]
    )
    assert lean == pytest.approx(whole, rel=1e-5)
    assert full != pytest.approx(whole, rel=1e-2)
    shutil.rmtree(base)
    train(text, tmp_path / "halved", "--resume")
    assert contents(tmp_path / "halved") == contents(tmp_path / "whole")
