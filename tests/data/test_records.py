"""Prompts with their replies, and tool calls, in the forms that data sets have them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import END, assert_refused, chat, lines, message, save, shown
from support import SMALL, train, weft

ASKED, REPLY = message("user", "Add.\n\n1, 2"), message("assistant", "3")
EXCHANGE = chat("user", "Add.\n\n1, 2", "assistant", "3")
ALPACA = {"instruction": "Add.", "input": "1, 2", "output": "3"}
SAME_EXCHANGE = {
    "alpaca.json": json.dumps([ALPACA], indent=4),
    "any order.jsonl": lines({"Output": "3", "Input": "1, 2", "id": 7, "Instruction": "Add."}),
    "no input.jsonl": lines({"instruction": "Add.\r\n\r\n1, 2", "input": "", "output": "3"}),
    "no instruction.jsonl": lines({"instruction": None, "input": "Add.\n\n1, 2", "output": "3"}),
    "dolly.jsonl": lines({"instruction": "Add.", "context": "1, 2", "response": "3"}),
    "completion.jsonl": lines({"prompt": "Add.\n\n1, 2", "input": "1, 2", "completion": "3"}),
    "bare prompt.jsonl": lines({"prompt": "Add.", "input": "1, 2", "completion": "3"}),
    "bare prompt.csv": 'prompt,context,response\nAdd.,"1, 2",3\n',
    "messages.json": lines({"prompt": [ASKED], "completion": [REPLY]}),
    "half messages.json": lines({"prompt": [ASKED], "completion": "3"}),
    "number.jsonl": lines({"question": "Add.\n\n1, 2", "answer": 3}),
    "no reply.jsonl": lines(ALPACA | {"output": " "}, ALPACA, ALPACA | {"output": None}),
    "wrapped.json": json.dumps({"data": [ALPACA]}),
    "alpaca.csv": 'instruction,input,output\nAdd.,"1, 2",3\n',
    "sheet.csv": '\ufeffSums\r\n\r\nId; Prompt ;Completion\r\n1;"Add.\r\n\r\n1, 2";3\r\n;;\r\n',
    "alpaca.tsv": "output\tinstruction\tinput\n3\tAdd.\t1, 2\n",
}


@pytest.mark.parametrize("name", SAME_EXCHANGE)
def test_each_form_gives_the_same_exchange(name, tmp_path):
    assert shown(save(tmp_path, name, SAME_EXCHANGE[name])) == EXCHANGE


@pytest.mark.parametrize("key", ["system", "system_prompt"])
def test_the_system_beside_any_record_comes_first(key, tmp_path):
    whole = chat("system", "Count.").removesuffix(END) + EXCHANGE
    for record in ALPACA, {"messages": [ASKED, REPLY]}:
        assert shown(save(tmp_path, "a.jsonl", lines(record | {key: "Count."}))) == whole


def test_a_system_and_a_history_come_first(tmp_path):
    record = ALPACA | {"system": "Count.", "history": [["Hi", "Hello"]]}
    before = chat("system", "Count.", "user", "Hi", "assistant", "Hello").removesuffix(END)
    assert shown(save(tmp_path, "a.jsonl", lines(record))) == before + EXCHANGE
    table = 'System;History;Instruction;Input;Output\nCount.;[["Hi", "Hello"]];Add.;1, 2;3'
    assert shown(save(tmp_path, "a.csv", table)) == before + EXCHANGE


@pytest.mark.parametrize(
    "name, contents",
    [
        ("a.jsonl", lines({"sum": "3", "task": "Add.", "of": "1, 2", "text": "whole"})),
        ("a.csv", 'sum,task,of,text\n3,Add.,"1, 2",whole\n'),
    ],
)
def test_columns_name_a_prompt_and_its_reply(name, contents, tmp_path):
    path = save(tmp_path, name, contents)
    assert shown(path) == f"whole{END}"
    assert shown(path, "--column=Task, of,sum") == EXCHANGE
    assert_refused(path, '"task,none"', flags=["--column=task,none"])


@pytest.mark.parametrize(
    "record, words",
    [
        (ALPACA | {"answer": "4"}, ['both "output" and "answer"']),
        (ALPACA | {"prompt": "Add 1, 2"}, ['both "instruction" and "prompt"']),
        (ALPACA | {"output": ["3", "4"]}, ["the assistant says is neither"]),
        (ALPACA | {"output": 2**53 + 1}, ["lose digits"]),
        (ALPACA | {"history": "Hi"}, ['"history"', "not JSON"]),
        (ALPACA | {"history": {"Hi": "Hello"}}, ["not a list of pairs"]),
        (ALPACA | {"history": ["Hi"]}, ["not a pair"]),
        ({"prompt": "a", "chosen": "b", "rejected": "c"}, ["DPO"]),
        ({"messages": [ASKED, REPLY], "tools": "[{"}, ['"tools"', "not JSON"]),
    ],
)
def test_what_is_unclear_is_refused(record, words, tmp_path):
    assert_refused(save(tmp_path, "a.jsonl", lines(ALPACA, record)), "line 2", *words)


# ---- Tools ----

FUNCTION = {"name": "add", "parameters": {"type": "object"}}
CALLED = {"name": "add", "arguments": {"terms": [1, 2]}}
WRITTEN = CALLED | {"arguments": json.dumps(CALLED["arguments"])}
TOOLS = [{"type": "function", "function": FUNCTION}]
# As Qwen's does, it would put a string of arguments in quotes.
TEMPLATE = (
    "{{ tools | tojson }}{% for m in messages %}<|user|>{{ m.role }}:{{ m.content }}"
    "{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments | tojson }}"
    "{% endfor %}<|end|>{% endfor %}{{ '<|user|>assistant:' if add_generation_prompt }}"
)


def with_call(call, answer="tool", **tools):
    return {"messages": [ASKED, call, message(answer, "3"), REPLY], **(tools or {"tools": TOOLS})}


def calling(function):
    return [{"type": "function", "function": function}]


SAME_CALLS = {
    "Transformers": with_call(message("assistant", tool_calls=calling(CALLED))),
    "OpenAI": with_call(message("assistant", tool_calls=calling(WRITTEN))),
    "capitals": with_call(message("assistant", Tool_Calls=calling(CALLED)), Tools=TOOLS),
    "functions": with_call(
        message("assistant", function_call=WRITTEN), "function", functions=[FUNCTION]
    ),
    "ShareGPT": with_call(
        {"from": "function_call", "value": json.dumps(CALLED)},
        "observation",
        tools=json.dumps([FUNCTION]),
    ),
    "strings": with_call(
        message("assistant", "", tool_calls=json.dumps(calling(WRITTEN))), tools=json.dumps(TOOLS)
    ),
}


@pytest.mark.parametrize("name", SAME_CALLS)
def test_each_form_gives_the_same_calls(name, tmp_path):
    path = save(tmp_path, "a.jsonl", lines(SAME_CALLS[name]))
    tokenizer = tmp_path / "tokenizer.json"
    weft("tokenize", path, "--tokenizer=bpe", "--out", tokenizer)
    save(tmp_path, "chat_template.jinja", TEMPLATE)
    turns = ["user:Add.\n\n1, 2", 'assistant:add{"terms": [1, 2]}', "tool:3", "assistant:3"]
    expected = json.dumps(TOOLS) + "".join(f"<|user|>{turn}<|end|>" for turn in turns)
    assert shown(path, "--tokenizer", tokenizer).removesuffix(END) == expected


# ---- Preferences ----


def test_pairs_in_any_file_train_alike(tmp_path):
    rows = [(f"Add {n}.", "1, 2", f"{n + 3}", "No.") for n in range(10)]
    pairs = [{"prompt": f"{a}\n\n{b}", "chosen": c, "rejected": d} for a, b, c, d in rows]
    whole = [
        {
            k: [message("user", p["prompt"]), message("assistant", p[k])]
            for k in ("chosen", "rejected")
        }
        for p in pairs
    ]
    pq.write_table(pa.Table.from_pylist(whole), tmp_path / "a.parquet")
    save(tmp_path, "a.jsonl", lines(*pairs))
    table = ["instruction;input;chosen;rejected", *map(";".join, rows)]
    save(tmp_path, "a.csv", "\n".join(table))
    base = tmp_path / "base"
    text = save(tmp_path, "a.txt", lines(*pairs))
    train(text, base, *SMALL, "--context=32", "--tokenizer=bpe", "--steps=1")
    adapters = set()
    for name in ("jsonl", "csv", "parquet"):
        flags = ["--from", base, "--lora=2", "--dpo", "--steps=2", "--warmup=0"]
        train(tmp_path / f"a.{name}", tmp_path / name, *flags)
        adapters.add((tmp_path / name / "adapter/adapter_model.safetensors").read_bytes())
    assert len(adapters) == 1
