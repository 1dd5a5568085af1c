"""Chat templates in the command: `weft chat`, training data, and runs."""

import json
import re
import shutil

import pytest
from support import ROOT, SMALL, assert_one_line, save_chats, train, weft

STORED = ROOT / "tests/command/stored_runs/bpe"
TEMPLATE = (
    "{{ raise_exception('it is shut') if shut }}"
    "{% for m in messages %}{{ m.role[0] + m.content + eos_token }}{% endfor %}"
    "{{ 'a' if add_generation_prompt }}"
)
CALL = {"type": "function", "function": {"name": "wäge", "arguments": {"grams": 2}}}
WRITTEN_CALL = '<tool_call>\n{"name": "wäge", "arguments": {"grams": 2}}\n</tool_call>'


def exchange(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


@pytest.fixture
def model(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "model")
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    (folder / "tokenizer_config.json").write_text('{"eos_token": "<|end|>"}')
    return folder


def test_variables_reach_the_template(model):
    done = weft("chat", model, '--variables={"shut": true}', input=b"", status=1)
    assert_one_line(done, "refuses the conversation: it is shut")
    for wrong in ("{shut: 1}", "[{}]"):
        done = weft("chat", model, "--variables", wrong, input=b"", status=2)
        assert_one_line(done, "--variables takes a JSON object")


def test_a_bad_line_is_left_out_and_the_chat_goes_on(model):
    flags = ["chat", model, "-n1"]
    clean = weft(*flags, input=b"x\ny\n")
    lines = [b"\xef\xbb\xbfx\r", b"long " * 500, b"caf\xe9", b"\0a\0", b"y"]
    done = weft(*flags, input=b"\n".join(lines), status=1)
    assert done.stdout == clean.stdout
    assert re.findall(r"line (\d) is left out: .*(context|UTF-8)", done.stderr) == [
        ("2", "context"),
        ("3", "UTF-8"),
        ("4", "UTF-8"),
    ]
    assert done.stderr.endswith("3 of 5 lines got no reply\n")


def test_a_letter_that_the_model_lacks_is_blamed_on_who_wrote_it(tmp_path):
    data, run = tmp_path / "texts.jsonl", tmp_path / "run"
    data.write_text('{"text": "warp and weft"}\n' * 20)
    train(data, run, *SMALL, "--until=0")
    assert_one_line(weft("chat", run, input=b"warp\n", status=1), '"U"', "built-in form")
    (run / "chat_template.jinja").write_text("Q{{ messages[-1].content }}")
    assert_one_line(weft("chat", run, input=b"warp\n", status=1), '"Q"', "template writes")
    (run / "chat_template.jinja").write_text("a{{ messages[-1].content }}")
    done = weft("chat", run, input=b"Q\n", status=1)
    assert 'line 1 is left out: the vocabulary has no "Q" (U+0051)\n' in done.stderr


def test_a_long_chat_keeps_the_system_message_and_says_what_it_drops(model):
    # This template refuses a conversation that has lost its system message, or half a turn.
    guard = "{{ raise_exception('cut') if messages[:2] | join('', 'role') != 'systemuser' }}"
    (model / "chat_template.jinja").write_text(guard + TEMPLATE)
    done = weft("chat", model, "--system=", "-t0", "-n1", input=b"x\n" * 12)
    assert "no longer sees its 2 oldest messages after the system's" in done.stderr
    assert "no longer" not in weft("chat", model, "--system=", "-t0", "-n1", input=b"x\n").stderr


@pytest.mark.parametrize("kind", ["characters", "bpe"])
def test_tool_calls_in_data_are_kept(kind, tmp_path):
    messages = [
        {"role": "user", "content": "Go\r\non", "tool_calls": None},
        {"role": "assistant", "content": "Well", "tool_calls": [CALL]},
        {"role": "tool", "content": "ok"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
    ]
    data = tmp_path / "calls.jsonl"
    data.write_text(json.dumps({"messages": messages, "tools": [{"name": "wäge"}]}))
    assert weft("tokenize", data, "--tokenizer", kind, "--text").stdout == (
        '<|system|><tools>\n{"name": "wäge"}\n</tools><|end|><|user|>Go\non<|end|>'
        f"<|assistant|>Well\n{WRITTEN_CALL}<|end|>"
        "<|user|><tool_response>\nok\n</tool_response><|end|>"
        f"<|assistant|>{WRITTEN_CALL}<|end|><|endoftext|>"
    )


def test_cached_tokens_follow_the_template_and_keep_the_replies(model, tmp_path):
    data = save_chats(tmp_path / "chats.jsonl", [exchange("q", "1"), exchange("r", "2")])
    flags = [data, "--cache", tmp_path / "cache"]
    spelled = ["tokenize", *flags, "--tokenizer", model / "tokenizer.json", "--text"]
    assert weft(*spelled).stdout.startswith("uq<|end|>a1<|end|><|endoftext|>ur")
    assert json.loads(weft("eval", model, *flags, "--chat", "--json").stdout)["tokens"] == 4
    (model / "chat_template.jinja").write_text("!" + TEMPLATE)
    assert weft(*spelled).stdout.startswith("!uq")


def spelled_by(run, data):
    return weft("tokenize", data, "--tokenizer", run / "tokenizer.json", "--text").stdout


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("has_template", [True, False])
def test_a_run_keeps_the_form_that_it_was_trained_with(model, has_template, whole, tmp_path):
    """Also where it is resumed from a base that has since come to have another."""
    data = save_chats(tmp_path / "chats.jsonl", [exchange("q", "1")] * 4)
    if not has_template:
        (model / "chat_template.jinja").unlink()
        (model / "tokenizer_config.json").unlink()
    start = ["--from", model] if whole else ["--tokenizer", model / "tokenizer.json", *SMALL]
    run, flags = tmp_path / "run", [*start, "--chat", "--steps=2", "--batch=4"]
    train(data, run, *flags, "--until=1")
    (model / "chat_template.jinja").write_text("other" + TEMPLATE)
    (model / "tokenizer_config.json").write_text('{"eos_token": "<|end|>"}')
    train(data, run, *flags, "--resume")
    expected = "uq<|end|>a1<|end|>" if has_template else "<|user|>q<|end|><|assistant|>1<|end|>"
    assert spelled_by(run, data) == f"{expected}<|endoftext|>" * 4


def test_a_prompt_goes_on_with_a_space_and_a_reply_starts_with_none(tmp_path):
    spaces = {"type": "Metaspace", "replacement": "▁"}
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["▁a", -1], ["▁b", -1]]}
    tokenizer, text, run = tmp_path / "tokenizer.json", tmp_path / "text.txt", tmp_path / "run"
    tokenizer.write_text(json.dumps({"pre_tokenizer": spaces, "decoder": spaces, "model": model}))
    (tmp_path / "chat_template.jinja").write_text("{{ messages[-1].content }}")
    text.write_text("a b " * 200)
    train(text, run, "--tokenizer", tokenizer, *SMALL, "--steps=1")
    assert re.fullmatch(r"a [ab] [ab]\n", weft("generate", run, "--prompt=a", "-n2").stdout)
    assert re.fullmatch(r"[ab] [ab]\n", weft("chat", run, "-n2", input=b"a\n").stdout)
