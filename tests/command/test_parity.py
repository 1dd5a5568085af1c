"""Weft against PyTorch, from the same weights and batches."""

import json
import math
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from support import read_log, splitmix, train, weft
from torch_gpt import Config, Gpt, make_optimizer, train_step

STEPS, WARMUP, RATE, SEED, BATCH, BETA1 = 10, 3, 3e-3, 7, 5, 0.9
MODELS = {
    "plain": ["--layers=2", "--heads=4", "--width=32", "--context=16"],
    "odd sizes and biases": ["--layers=1", "--heads=3", "--width=21", "--context=11", "--bias"],
}


def batch_of(step, tokens, context):
    """The batches as docs/file-formats.md defines them."""
    numbers = range(step * BATCH, (step + 1) * BATCH)
    starts = [splitmix(splitmix(splitmix(SEED) ^ n)) % (len(tokens) - context) for n in numbers]
    rows = torch.stack([tokens[start : start + context + 1] for start in starts])
    return rows[:, :-1], rows[:, 1:]


def rate_of(step):
    if step < WARMUP:
        return RATE * (step + 1) / (WARMUP + 1)
    fallen = (1 - math.cos(math.pi * (step - WARMUP) / (STEPS - WARMUP))) / 2
    return RATE * (1 - 0.9 * fallen)


def load_model(folder):
    stored = json.loads((folder / "config.json").read_text())
    model = Gpt(Config(**{k: v for k, v in stored.items() if not k.startswith("format")}))
    tensors = load_file(folder / "model.safetensors")
    model.load_state_dict({k: v for k, v in tensors.items() if not k.startswith("optimizer.")})
    return model.double()


def read_vocabulary(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]


@pytest.fixture(scope="module", params=MODELS)
def both(request, text, tmp_path_factory):
    """Weft's run at steps 0, 1 and 10, and PyTorch's in double precision from step 0."""
    start, first, last = (tmp_path_factory.mktemp("run") / "run" for _ in range(3))
    recipe = [f"--steps={STEPS}", f"--warmup={WARMUP}", f"--lr={RATE}", f"--batch={BATCH}"]
    flags = ["--preset=tiny", *MODELS[request.param], *recipe, f"--seed={SEED}", "--log-every=1"]
    train(text, start, *flags, "--until=0")
    train(text, first, *flags, "--until=1")
    train(text, shutil.copytree(first, last), "--resume")

    vocabulary = read_vocabulary(start)
    tokens = torch.tensor([vocabulary[c] for c in text.read_bytes().decode()])
    kept = int(len(tokens) * 0.9)
    model = load_model(start)
    optimizer = make_optimizer(model)
    context = model.positions.num_embeddings
    steps = []
    for step in range(STEPS):
        for group in optimizer.param_groups:
            group["lr"] = rate_of(step)
        loss, norm = train_step(model, optimizer, *batch_of(step, tokens[:kept], context))
        gradients = {name: p.grad.clone() for name, p in model.named_parameters()}
        steps.append(SimpleNamespace(loss=loss.item(), norm=norm.item(), gradients=gradients))
    return SimpleNamespace(
        start=start, first=first, last=last, steps=steps, held=tokens[kept:], context=context
    )


def test_ten_steps_have_the_same_losses(both):
    log = read_log(both.last)
    assert [line["step"] for line in log] == list(range(1, STEPS + 1))
    worst = max(abs(line["loss"] - step.loss) for line, step in zip(log, both.steps, strict=True))
    print(f"largest difference of a loss: {worst:.1e}")
    assert worst < 1e-4
    for index, (line, step) in enumerate(zip(log, both.steps, strict=True)):
        assert line["gradient_norm"] == pytest.approx(step.norm, rel=1e-3)
        assert line["learning_rate"] == pytest.approx(rate_of(index), rel=1e-5)


def test_every_gradient_is_the_same(both):
    """After one step, AdamW's first moment is 1 - beta1 times the clipped gradient."""
    stored = load_file(both.first / "model.safetensors")
    errors = {}
    for name, expected in both.steps[0].gradients.items():
        gradient = stored[f"optimizer.first.{name}"].double() / (1 - BETA1)
        errors[name] = ((gradient - expected).abs().max() / expected.abs().max()).item()
    print(f"largest relative error of a gradient: {max(errors.values()):.1e}")
    assert {name: error for name, error in errors.items() if not error < 1e-4} == {}


def test_validation_covers_all_held_out_tokens(both):
    model = load_model(both.last)
    windows = zip(
        both.held[:-1].split(both.context), both.held[1:].split(both.context), strict=True
    )
    total = sum(
        torch.nn.functional.cross_entropy(model(inputs[None])[0], targets, reduction="sum").item()
        for inputs, targets in windows
    )
    expected = total / (len(both.held) - 1)
    assert read_log(both.last)[-1]["val_loss"] == pytest.approx(expected, abs=1e-5)


def test_greedy_text_is_the_same_past_the_context(both):
    model, vocabulary = load_model(both.last), read_vocabulary(both.last)
    spelling = list(vocabulary)
    expected = "café 布"
    for _ in range(30):
        window = torch.tensor([[vocabulary[c] for c in expected[-both.context :]]])
        expected += spelling[model(window)[0, -1].argmax()]
    flags = ["--prompt=café 布", "--tokens=30", "--temperature=0", "--slide=1"]
    assert weft("generate", both.last, *flags).stdout == expected + "\n"


def test_first_weights_follow_gpt2(both):
    model = load_model(both.start)
    for name, values in model.named_parameters():
        if name.endswith("bias"):
            assert (values == 0).all(), name
        elif "norm" in name:
            assert (values == 1).all(), name
        else:
            ends_branch = name.endswith(("out.weight", "down.weight"))
            deviation = 0.02 / math.sqrt(2 * len(model.blocks) if ends_branch else 1)
            assert values.std().item() == pytest.approx(deviation, rel=0.15), name


def test_the_safetensors_package_opens_both_files(both):
    with safe_open(both.last / "model.safetensors", "pt") as latest:
        metadata, names = latest.metadata(), set(latest.keys())
    assert (metadata["weft.format_version"], metadata["weft.step"]) == ("2", str(STEPS))
    assert metadata["weft.seed"] == str(SEED)
    assert json.loads(metadata["weft.lm.progress"])["sequences"] == STEPS * BATCH
    weights = set(load_file(both.last / "best.safetensors"))
    assert weights == set(both.steps[0].gradients)
    assert len(names) == 3 * len(weights)
