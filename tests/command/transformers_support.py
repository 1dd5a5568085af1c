"""Holds the command against a model of Transformers."""

import json

import torch
from safetensors.torch import load_file
from support import weft

torch.set_num_threads(1)  # lavapipe needs the cores


def generate(model, prompt, *flags, **options):
    done = weft("generate", model, "--json", f"--prompt={prompt}", *flags, **options)
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def ids_of(tokens):
    return [token["id"] for token in tokens]


@torch.no_grad()
def assert_agrees(name, model, tokenizer, prompt, count, scratch, tolerance):
    """Gives the greedy tokens, and the greatest error of the prompt's logits."""
    path = scratch / "inspection.safetensors"
    flags = ["--temperature=0", f"--tokens={count}", "--ignore-end", f"--inspect={path}"]
    tokens = generate(name, prompt, *flags)
    ours = load_file(path)
    ids = torch.tensor([tokenizer.encode(prompt)])
    assert ours["tokens"].tolist() == ids[0].tolist()
    theirs = model(ids, output_hidden_states=True, output_attentions=True)
    error = (ours["logits"] - theirs.logits[0]).abs().max().item()
    assert error < tolerance
    hidden = torch.cat(theirs.hidden_states)
    assert ((ours["hidden"] - hidden).abs() <= tolerance * hidden.abs().amax(-1, True)).all()
    assert (ours["attention"] - torch.cat(theirs.attentions)).abs().max() < tolerance

    # Attention is causal, so one run over the whole text gives each greedy choice.
    added = torch.tensor([ids_of(tokens)])
    assert len(tokens) == count
    best = model(torch.cat([ids, added], 1)).logits[0, -count - 1 : -1].log_softmax(-1).max(-1)
    assert ids_of(tokens) == best.indices.tolist()
    found = torch.tensor([token["log_probability"] for token in tokens])
    assert (found - best.values).abs().max() < tolerance
    assert "".join(token["text"] for token in tokens) == tokenizer.decode(added[0])
    return tokens, error
