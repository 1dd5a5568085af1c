"""Times a LoRA step on Weft and on Transformers with PEFT, and prints the table.

The models have Llama's shapes and random weights. The adapter has rank 16 on all linear layers, and
a step is one sequence of 2,048 tokens. PEFT runs eagerly, all in bf16, with SDPA.
"""

import argparse
import json
import subprocess
from pathlib import Path

import peft
import random_gguf
import torch
import transformers
from torch_workloads import time_runs

TOKENS = 2048
RANK = 16
SECONDS = 1


def run_peft(shape: random_gguf.Shape) -> tuple[float, float]:
    """The milliseconds of a step, and the most MiB that were allocated."""
    device = torch.device("cuda")
    torch.cuda.reset_peak_memory_stats()
    config = transformers.LlamaConfig(
        vocab_size=shape.vocabulary,
        hidden_size=shape.width,
        intermediate_size=shape.mlp_width,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.key_heads,
        tie_word_embeddings=shape.tied,
        use_cache=False,
    )
    with device:
        base = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    adapter = peft.LoraConfig(r=RANK, target_modules="all-linear")
    model = peft.get_peft_model(base, adapter, autocast_adapter_dtype=False)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-4, fused=True)
    ids = torch.randint(shape.vocabulary, (1, TOKENS), device=device)

    def step() -> torch.Tensor:
        optimizer.zero_grad(set_to_none=True)
        loss: torch.Tensor = model(ids, labels=ids).loss
        torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    first = float(step())
    seconds = time_runs(step, device, SECONDS)
    if not float(step()) < first:
        raise RuntimeError("PEFT's loss did not fall")
    return seconds * 1e3, torch.cuda.max_memory_allocated() / 2**20


def run_weft(weft: Path, model: Path) -> tuple[float, float]:
    flags = [f"--model={model}", f"--seconds={SECONDS}", "--json"]
    found = json.loads(subprocess.check_output([weft, "bench", f"lora-{TOKENS}", *flags]))
    return found["ms"], found["peak_mib"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=Path("build/weft"))
    parser.add_argument("--models", type=Path, required=True, help="a folder with room for 25 GB")
    parser.add_argument("--shapes", nargs="+", choices=random_gguf.SHAPES, default=["1B", "8B"])
    options = parser.parse_args()
    print("| ms a step (MiB) | PEFT, bf16 | Weft, bf16 | Weft, Q4_K |\n|---|---|---|---|")
    for name in options.shapes:
        shape = random_gguf.SHAPES[name]
        figures = [run_peft(shape)]
        torch.cuda.empty_cache()
        for kind in "BF16", "Q4_K":
            figures.append(run_weft(options.weft, random_gguf.model_in(options.models, name, kind)))
        cells = " | ".join(f"{ms:.1f} ({mib:,.0f})" for ms, mib in figures)
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
