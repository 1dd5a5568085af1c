"""Models start from a PyTorch state_dict, and follow PyTorch's training in double precision."""

import os
import subprocess

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import nn, optim
from torch.optim import lr_scheduler as schedules

STEPS, WIDTH, HEADS, CLASSES, PADDING = 20, 16, 4, 7, 0
TOLERANCE = {"rtol": 1e-5, "atol": 2e-6}


class Perceptron(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(CLASSES, WIDTH)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, tokens):
        return self.head(self.tokens(tokens).tanh())


def rope(x):
    half = x.shape[-1] // 2
    angles = torch.arange(x.shape[-2])[:, None] * 1e4 ** (-torch.arange(half).double() / half)
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.RMSNorm(WIDTH, 1e-5)
        widths = {"q": WIDTH, "k": WIDTH // 2, "v": WIDTH // 2, "o": WIDTH}
        self.attn = nn.ModuleDict({key: nn.Linear(WIDTH, n, False) for key, n in widths.items()})

    def forward(self, x):
        q, k, v = (
            self.attn[name](self.norm(x)).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
            for name in "qkv"
        )
        y = F.scaled_dot_product_attention(rope(q), rope(k), v, is_causal=True, enable_gqa=True)
        return x + self.attn["o"](y.transpose(1, 2).flatten(2))


class Transformer(Perceptron):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(Block())
        self.norm = nn.LayerNorm(WIDTH)
        self.across = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)

    def forward(self, tokens):
        source = self.tokens(tokens)
        x = self.norm(self.layers(source))
        y, self.attention = self.across(
            x, source, source, tokens == PADDING, average_attn_weights=False
        )
        return self.head(y)


def warmed(optimizer, schedule):
    warm_up = schedules.LinearLR(optimizer, 1 / 4, total_iters=3)
    return schedules.SequentialLR(optimizer, [warm_up, schedule], [3])


# As in train_from_files.c: the optimizer, its settings, its schedule and the clipping norm.
RECIPES = {
    "adamw": (
        optim.AdamW,
        {"lr": 0.01, "weight_decay": 0.1},
        lambda o: warmed(o, schedules.CosineAnnealingLR(o, 17, 0.001)),
        0.2,
    ),
    "adam": (
        optim.Adam,
        {"lr": 0.01, "betas": (0.8, 0.95), "weight_decay": 0.1},
        lambda o: warmed(o, schedules.LinearLR(o, 1, 0.1, 12)),
        None,
    ),
    "sgd": (optim.SGD, {"lr": 0.1}, lambda o: schedules.ConstantLR(o, 1), None),
    "momentum": (
        optim.SGD,
        {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1},
        lambda o: warmed(o, schedules.StepLR(o, 6)),
        None,
    ),
    "nesterov": (
        optim.SGD,
        {"lr": 0.1, "momentum": 0.8, "nesterov": True, "weight_decay": 0.1},
        lambda o: schedules.StepLR(o, 7, 0.5),
        None,
    ),
}


def train_in_pytorch(model, recipe, x, y):
    kind, settings, make_schedule, clip_norm = RECIPES[recipe]
    matrices = {"params": [p for p in model.parameters() if p.ndim > 1]}
    vectors = {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0}
    optimizer = kind([matrices, vectors], **settings)
    schedule = make_schedule(optimizer)
    log = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x).flatten(0, 1), y.flatten())
        loss.backward()
        if clip_norm:
            nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
        log.append([loss.item(), schedule.get_last_lr()[0]])
        optimizer.step()
        schedule.step()
    return log


def train_in_weft(folder, model, recipe, steps):
    command = [os.environ["WEFT_TRAIN"], type(model).__name__.lower(), recipe, str(steps)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return [[float(word) for word in line.split()] for line in done.stdout.splitlines()]


def compare(folder, kind, recipe, stored_as):
    torch.manual_seed(0)
    model = kind().to(stored_as)
    x, y = torch.randint(CLASSES, (2, 3, 6))
    x[0, -2:] = PADDING
    np.save(folder / "x.npy", x.numpy())
    np.save(folder / "y.npy", y.numpy())
    save_file(model.state_dict(), folder / "weights.safetensors")

    # Weft stops halfway, and resumes from its checkpoint.
    found = train_in_weft(folder, model, recipe, STEPS // 2)
    (folder / "trained.safetensors").replace(folder / "weights.safetensors")
    found += train_in_weft(folder, model, recipe, STEPS // 2)

    np.testing.assert_allclose(found, train_in_pytorch(model.double(), recipe, x, y), rtol=1e-5)
    trained = load_file(folder / "trained.safetensors")
    for name, expected in model.state_dict().items():
        torch.testing.assert_close(trained[name].double(), expected, **TOLERANCE)
    return model


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_optimizer_and_schedule(tmp_path, recipe):
    compare(tmp_path, Perceptron, recipe, torch.float32)


def test_a_transformer_from_bf16_weights_and_its_captured_attention(tmp_path):
    model = compare(tmp_path, Transformer, "nesterov", torch.bfloat16)
    captured = np.load(tmp_path / "attention.npy")
    assert (captured == 0).any(), "the batch has padding"
    np.testing.assert_allclose(captured, model.attention.detach(), **TOLERANCE)
