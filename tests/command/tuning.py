"""Tuning and scores against Transformers and PEFT. `make test-full` runs it."""

import json
import shutil

import datasets
import peft
import pytest
import torch
import trl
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
from transformers_support import LLAMA, generate, ids_of, load, make_model, make_models

PROMPT = "warp 布 and a loom"
STEPS, RATE, IGNORED = 6, 2e-3, -100
RECIPE = [f"--steps={STEPS}", f"--lr={RATE}", f"--warmup={STEPS}", "--log-every=1"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return make_models(tmp_path_factory.mktemp("models"))


def logits_of(model, scratch, *flags):
    generate(model, PROMPT, "-n1", "--inspect", scratch / "seen.safetensors", "--overwrite", *flags)
    return load_file(scratch / "seen.safetensors")["logits"]


@torch.no_grad()
def assert_logits(found, model, tokenizer, what):
    expected = model.eval()(torch.tensor([tokenizer.encode(PROMPT)])).logits[0]
    error = (found - expected).abs().max().item()
    print(f"{what}: the logits differ by {error:.1e}")
    assert error < 1e-4


def adamw(parameters):
    return torch.optim.AdamW(parameters, betas=(0.9, 0.99), weight_decay=0)


def follow(model, loss_at, folder, optimizers=None):
    """Takes the steps of RECIPE, which all warm up, and holds the run's log against them."""
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizers = optimizers or [adamw(trained)]
    log = read_log(folder)
    assert len(log) == STEPS
    for step, line in enumerate(log):
        model.zero_grad()
        loss = loss_at(step)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(trained, 1)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = RATE * (step + 1) / (STEPS + 1)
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
    base, tokenizer = load(models / kind)
    model = first_adapter(base, data, run, flags)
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


def first_adapter(base, data, folder, flags):
    """PEFT's model with the factors that a run with these flags starts from."""
    train(data, folder, *flags, "--until=1", "--lr=1e-12", "--val-fraction=0")
    return peft.PeftModel.from_pretrained(base, folder / "adapter", is_trainable=True)


def test_lora_on_four_bits_follows_peft_on_the_same_values(models, tmp_path):
    wide = make_model("llama", LLAMA | {"intermediate_size": 64})
    wide.save_pretrained(tmp_path / "wide")
    load(models / "llama")[1].save_pretrained(tmp_path / "wide")
    weft("export", tmp_path / "wide", "--out", tmp_path / "narrow.gguf", "--quantize=q4_0")
    weft("export", tmp_path / "narrow.gguf", "--out", tmp_path / "decoded", "--dtype=f32")
    chats = [chat[:2] for chat in make_chats(4)]
    data = save_chats(tmp_path / "chats.jsonl", chats)
    flags = ["--from", tmp_path / "wide", "--quantize=q4_0", "--lora=4", "--batch=4", *RECIPE]
    model = first_adapter(load(tmp_path / "decoded")[0], data, tmp_path / "first", flags)
    train(data, tmp_path / "run", *flags, "--val-fraction=0")
    tokenizer = load(tmp_path / "wide")[1]

    def loss_at(_):
        return cross_entropy(*reply_logits(model, tokenizer, chats, chatml))

    follow(model, loss_at, tmp_path / "run")


def test_dpo_follows_trl(models, tmp_path):
    """A step is a whole epoch. TRL gets the same tokens, by a template that ends with the reply."""
    chats = make_chats(4)
    records = [
        {"prompt": chat[:1], "chosen": chat[1:2], "rejected": other[1:2]}
        for chat, other in zip(chats, chats[1:] + chats[:1], strict=True)
    ]
    data = tmp_path / "pairs.jsonl"
    data.write_text("".join(json.dumps(record) + "\n" for record in records))
    flags = ["--from", models / "llama", "--lora=4", "--dpo", "--batch=2", "--accumulate=2"]
    flags += [f"--steps={STEPS}", f"--lr={RATE}", "--warmup=0", "--schedule=constant"]
    base, tokenizer = load(models / "llama")
    model = first_adapter(base, data, tmp_path / "first", flags)
    train(data, tmp_path / "run", *flags, "--val-fraction=0", "--log-every=1")
    tokenizer.pad_token = tokenizer.eos_token = "<|im_end|>"
    tokenizer.chat_template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>"
        "{{ '\\n' if m.role == 'user' }}{% endfor %}"
        "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}"
    )
    settings = trl.DPOConfig(
        str(tmp_path / "trl"),
        per_device_train_batch_size=4,
        max_steps=STEPS,
        learning_rate=RATE,
        lr_scheduler_type="constant",
        adam_beta2=0.99,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to=[],
    )
    pairs = datasets.Dataset.from_list(records)
    trainer = trl.DPOTrainer(model, args=settings, train_dataset=pairs, processing_class=tokenizer)
    trainer.train()
    log = read_log(tmp_path / "run")
    assert log[-1]["loss"] < 0.6
    for ours, theirs in zip(log, trainer.state.log_history[:STEPS], strict=True):
        assert ours["loss"] == pytest.approx(theirs["loss"], abs=1e-4)
        assert ours["gradient_norm"] == pytest.approx(theirs["grad_norm"], rel=1e-3)


def test_muon_and_the_statistics_follow_pytorch(models, tmp_path, monkeypatch):
    """PyTorch orthogonalizes in bf16, whose rounding would hide a fault, so that is made f32."""
    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    chats = [chat[:2] for chat in make_chats(4)]
    data, run = save_chats(tmp_path / "chats.jsonl", chats), tmp_path / "run"
    flags = [
        "--from",
        models / "gpt2",
        "--batch=4",
        "--val-fraction=0",
        "--only=blocks.*.mlp,tokens",
    ]
    train(data, run, *flags, *RECIPE, "--optimizer=muon", "--statistics")
    model, tokenizer = load(models / "gpt2")
    for name, parameter in model.named_parameters():
        parameter.requires_grad = ".mlp." in name or "wte" in name
    table = model.transformer.wte.weight
    trained = [p for p in model.parameters() if p.requires_grad]
    matrices = [p for p in trained if p.dim() == 2 and p is not table]
    muon = torch.optim.Muon(matrices, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    before = []

    def loss_at(_):
        before[:] = [table.detach().clone()]
        return cross_entropy(*reply_logits(model, tokenizer, chats, chatml))

    follow(model, loss_at, run, [muon, adamw([table, *(p for p in trained if p.dim() == 1)])])
    last = read_log(run)[-1]
    expected = {
        "weight_norm": before[0].norm().item(),
        "gradient_norm": table.grad.norm().item() * max(last["gradient_norm"], 1),
        "update_norm": (table - before[0]).norm().item(),
    }
    assert last["tensors"]["tokens.weight"] == pytest.approx(expected, rel=1e-3)
    assert len(last["tensors"]) == len(trained)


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
    base = models / "gpt2"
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
    train(text, tmp_path / "halved", "--resume")
    assert contents(tmp_path / "halved") == contents(tmp_path / "whole")
