"""The workloads of `weft bench` in PyTorch, eager or compiled. On CUDA, products are cuBLAS's."""

import importlib
import math
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn
from torch_gpt import Config, Gpt, make_optimizer
from torch_resnet import CLASSES, ResNet18

ROUNDS = 5
MIB = 2**20
CHECKED_ROWS = 16
TOLERANCE_EPSILONS = 8  # times the result on the operands' sizes
PROMPT_TOKENS, NEW_TOKENS = 32, 256
WARMING_RUNS = 4  # torch.compile records its CUDA graphs in the first few
VOCABULARY_MULTIPLE = 64  # compiled models are padded to it, as nanoGPT's are


@dataclass(frozen=True)
class Setting:
    device: torch.device
    size: int
    low_precision: bool  # bf16, where Weft has mixed or int8
    is_compiled: bool = False


@dataclass(frozen=True)
class Work:
    run: Callable[[], object]
    is_right: Callable[[], bool]  # asked after the runs


def binary_op(op: Callable[..., torch.Tensor], dtype: torch.dtype, setting: Setting) -> Work:
    shape = setting.size, setting.size
    a, b, result = (
        torch.empty(shape, dtype=dtype, device=setting.device).uniform_(-1, 1) for _ in range(3)
    )

    def is_right() -> bool:
        left, right = a[:CHECKED_ROWS].double(), b.double()
        right = right[:CHECKED_ROWS] if op is torch.add else right
        error = (result[:CHECKED_ROWS] - op(left, right)).abs()
        bound = TOLERANCE_EPSILONS * torch.finfo(dtype).eps * op(left.abs(), right.abs())
        return bool((error <= bound).all())

    return Work(lambda: op(a, b, out=result), is_right)


def product(setting: Setting) -> Work:
    dtype = torch.bfloat16 if setting.low_precision else torch.float16
    return binary_op(torch.matmul, dtype, setting)


def learning(
    model: nn.Module,
    update: Callable[[], object],
    batch: Callable[[], Iterable[torch.Tensor]],
    setting: Setting,
) -> Work:
    """Steps on one batch of inputs and labels, whose loss must fall."""

    def loss_of(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.autocast(setting.device.type, torch.bfloat16, enabled=setting.low_precision):
            return nn.functional.cross_entropy(model(inputs).flatten(0, -2), labels.flatten())

    torch.compiler.reset()
    forward = torch.compile(loss_of, mode="reduce-overhead", disable=not setting.is_compiled)

    def step() -> torch.Tensor:
        model.zero_grad(set_to_none=True)
        loss = forward(*batch())
        torch.autograd.backward(loss)
        update()
        return loss.detach()

    first = float(step())
    for _ in range(WARMING_RUNS * setting.is_compiled):
        step()
    return Work(step, lambda: float(step()) < first)


def training(config: Config, batch: int, setting: Setting) -> Work:
    """A step uploads its batch, as Weft's does, and reads nothing back."""
    pair = torch.randint(config.vocabulary, (2, batch, config.context))
    if setting.is_compiled:
        padding = -config.vocabulary % VOCABULARY_MULTIPLE
        config = replace(config, vocabulary=config.vocabulary + padding)
    model = Gpt(config).to(setting.device)
    optimizer = make_optimizer(model)
    if setting.device.type == "cuda":
        pair = pair.pin_memory()

    def update() -> None:
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return learning(model, update, lambda: pair.to(setting.device, non_blocking=True), setting)


def generation(setting: Setting) -> Work:
    """Greedy tokens by Transformers' `generate`, with its cache."""
    transformers = importlib.import_module("transformers")
    config = transformers.GPT2Config(eos_token_id=None)
    dtype = torch.bfloat16 if setting.low_precision else torch.float32
    with setting.device:
        model = transformers.GPT2LMHeadModel(config).to(dtype).eval()
    prompt = torch.arange(PROMPT_TOKENS, device=setting.device)[None]
    texts: list[torch.Tensor] = []
    return Work(
        lambda: texts.append(
            model.generate(prompt, max_new_tokens=NEW_TOKENS, do_sample=False).cpu()
        ),
        lambda: all(text.shape[1] == PROMPT_TOKENS + NEW_TOKENS for text in texts),
    )


def resnet_training(setting: Setting) -> Work:
    """The batch stays on the device, as Weft's does."""
    device = setting.device
    layout = torch.channels_last if setting.low_precision else torch.contiguous_format
    model = ResNet18().to(device)
    for weight in model.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.contiguous(memory_format=layout)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0, fused=device.type == "cuda")
    images = (torch.rand(64, 3, 224, 224, device=device) * 2 - 1).contiguous(memory_format=layout)
    labels = torch.randint(CLASSES, (64,), device=device)
    return learning(model, optimizer.step, lambda: (images, labels), setting)


WORKLOADS: dict[str, Callable[[Setting], Work]] = {
    "sgemm": partial(binary_op, torch.matmul, torch.float32),
    "hgemm": product,
    "add": partial(binary_op, torch.add, torch.float32),
    "train-tiny": partial(training, Config(12, context=8, layers=3, heads=4, width=64), 128),
    "train-char-small": partial(training, Config(65, context=64, layers=4, heads=4, width=128), 12),
    "train-char": partial(training, Config(65, context=256, layers=6, heads=6, width=384), 64),
    "train-gpt2": partial(training, Config(50257, context=1024, layers=12, heads=12, width=768), 8),
    "generate-gpt2": generation,
    "train-resnet": resnet_training,
}


def time_runs(run: Callable[[], object], device: torch.device, budget: float) -> float:
    """The seconds of one run, by the method of `weft bench`."""

    def time_round(runs: int) -> float:
        started = time.perf_counter()
        for _ in range(runs):
            run()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter() - started

    time_round(1)
    runs = 1
    while (seconds := time_round(runs)) < budget / ROUNDS / 2:
        runs *= 2
    if seconds > budget:
        return seconds / runs
    runs = math.ceil(budget / ROUNDS / seconds * runs)
    return statistics.median(time_round(runs) for _ in range(ROUNDS)) / runs


def find_device(name: str, is_cpu: bool) -> torch.device:
    """The device that Weft knows by this name."""
    if is_cpu:
        return torch.device("cpu")
    for index in range(torch.cuda.device_count()):
        if torch.cuda.get_device_name(index) == name:
            return torch.device("cuda", index)
    raise RuntimeError(f"it has no device named {name}")


def measure(workload: str, setting: Setting, budget: float) -> tuple[float, float | None]:
    """The milliseconds of one run, and on a GPU the peak of its memory in MiB."""
    torch.set_float32_matmul_precision("highest")  # no TF32
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = setting.is_compiled
    torch.backends.cudnn.benchmark = True  # cuDNN tries its algorithms, and keeps the fastest
    device = setting.device
    work = WORKLOADS[workload](setting)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    milliseconds = 1e3 * time_runs(work.run, device, budget)
    has_peak = device.type == "cuda" and not setting.is_compiled  # it misses CUDA graphs' memory
    peak = torch.cuda.max_memory_allocated(device) / MIB if has_peak else None
    if not work.is_right():
        raise RuntimeError("its result is wrong")
    return milliseconds, peak
