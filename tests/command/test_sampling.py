"""Sampling against Transformers' logits processors, and the defaults of generation_config.json."""

import shutil

import pytest
import torch
import transformers
from small_llama import CONTEXT, END_OF_TEXT, save_llama, write_json
from support import assert_one_line, weft
from transformers_support import generate, ids_of, load

PROMPT = "The kiln, the kiln"
COUNT = 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_llama(tmp_path_factory.mktemp("model"), initializer_range=0.1)


def with_defaults(folder, tmp_path, **defaults):
    copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
    write_json(copy / "generation_config.json", defaults)
    return copy


def draw(folder, *flags):
    return ids_of(generate(folder, PROMPT, f"-n{COUNT}", "--ignore-end", *flags))


@torch.no_grad()
def steps(folder, drawn):
    """For each drawn token, the ids before it and the logits that they give."""
    model, tokenizer = load(folder)
    prompt = tokenizer.encode(PROMPT)
    ids = torch.tensor([prompt + drawn])
    logits = model(ids).logits
    return [(ids[:, :end], logits[:, end - 1]) for end in range(len(prompt), ids.shape[1])]


@pytest.mark.parametrize(
    ("repetition", "presence", "frequency"), [(1.3, 0, 0), (1, 0.4, 0), (0.8, -0.2, 0.3)]
)
def test_penalties(folder, repetition, presence, frequency):
    flags = [f"--repetition-penalty={repetition}", f"--presence-penalty={presence}"]
    tokens = generate(
        folder,
        PROMPT,
        f"-n{COUNT}",
        "-t0",
        "--ignore-end",
        *flags,
        f"--frequency-penalty={frequency}",
    )
    drawn = ids_of(tokens)
    assert drawn != draw(folder, "-t0")
    repeats = transformers.RepetitionPenaltyLogitsProcessor(float(repetition))
    counts = torch.zeros(259)
    for token, (before, logits) in zip(tokens, steps(folder, drawn), strict=True):
        # OpenAI's definition: mu[j] - c[j] * frequency - float(c[j] > 0) * presence
        scores = repeats(before, logits) - counts * frequency - (counts > 0) * presence
        assert token["id"] == scores.argmax()
        assert abs(token["log_probability"] - logits.log_softmax(-1)[0, token["id"]]) < 1e-4
        counts[token["id"]] += 1


@pytest.mark.parametrize("cuts", [{}, {"top-k": 12, "top-p": 0.8}])
def test_draws_are_among_the_tokens_that_transformers_keeps(folder, cuts):
    flags = [f"--{name}={value}" for name, value in cuts.items()]
    drawn = draw(folder, "-t0.7", "--min-p=0.5", "--repetition-penalty=1.2", *flags)
    processors = transformers.LogitsProcessorList(
        [
            transformers.RepetitionPenaltyLogitsProcessor(1.2),
            transformers.TemperatureLogitsWarper(0.7),
            transformers.TopKLogitsWarper(cuts.get("top-k", 259)),
            transformers.TopPLogitsWarper(cuts.get("top-p", 1)),
            transformers.MinPLogitsWarper(0.5),
        ]
    )
    scores = torch.cat([processors(*step) for step in steps(folder, drawn)])
    assert scores[range(COUNT), drawn].isfinite().all()
    assert scores.isfinite().float().mean() < 0.05
    assert scores.argmax(1).tolist() != drawn


def test_the_model_gives_the_defaults_and_the_user_overrules_them(folder, tmp_path):
    defaults = {"temperature": 0.5, "top_p": 0.9, "min_p": 0.1, "repetition_penalty": 1.5}
    model = with_defaults(folder, tmp_path, do_sample=True, **defaults)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in defaults.items()]
    assert draw(model) == draw(folder, *flags, "--top-k=50")
    neutral = ["-t1", "--top-k=0", "--top-p=1", "--min-p=0", "--repetition-penalty=1"]
    assert draw(model, *neutral) == draw(folder) != draw(model)
    greedy = with_defaults(folder, tmp_path, do_sample=False)
    assert draw(greedy) == draw(folder, "-t0")
    assert draw(greedy, "-t1") == draw(folder)


def test_an_end_token_of_the_generation_config_alone(folder, tmp_path):
    drawn = draw(folder, "-t0")
    model = with_defaults(folder, tmp_path, eos_token_id=[END_OF_TEXT, drawn[3]])
    theirs, tokenizer = load(model)
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    expected = theirs.generate(ids, max_new_tokens=COUNT)[0, ids.shape[1] :].tolist()
    assert ids_of(generate(model, PROMPT, "-t0")) == expected == drawn[: drawn.index(drawn[3]) + 1]


@pytest.mark.parametrize("wrong", [{"top_p": 2}, {"temperature": "hot"}, {"eos_token_id": ["a"]}])
def test_a_wrong_default_is_named(folder, tmp_path, wrong):
    done = weft("generate", with_defaults(folder, tmp_path, **wrong), status=1)
    assert_one_line(done, "generation_config.json", *wrong)


def test_a_prompt_must_fit_the_context_and_a_text_may_outgrow_it(folder, tmp_path):
    assert len(generate(folder, "a" * CONTEXT, "-n3", "--ignore-end")) == 3
    for flags in ([], ["--beams=2"], ["--inspect", tmp_path / "inspection"]):
        done = weft("generate", folder, "-p", "a" * (CONTEXT + 1), *flags, status=1)
        assert_one_line(done, f"{CONTEXT + 1} tokens", f"context holds {CONTEXT}")
    assert not (tmp_path / "inspection").exists()
    done = weft("generate", folder, "-p", "a" * (CONTEXT - 1), "--beams=2", "-n3", status=1)
    assert_one_line(done, "at most 2 tokens")
    done = weft("generate", folder, "--beams=2", "--presence-penalty=1", status=1)
    assert_one_line(done, "no penalties")
