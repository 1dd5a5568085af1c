"""Files as people have them, seen through `weft tokenize`, which needs no device."""

import codecs
import csv
import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, SMALL, assert_one_line, contents, make_text, read_log, train, weft

BOM = "\ufeff"
END = "<|endoftext|>"
TEXTS = ["plain", 'a "knot", café; 布|🧵', "two\nlines", "tab\there"]
DOCUMENTS = "".join(text + END for text in TEXTS)
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
]
CONVERSATION = f"<|system|>Be brief.<|end|><|user|>Hi<|end|><|assistant|>Hello<|end|>{END}"


def save(folder, name, contents):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def shown(*arguments, **options):
    return weft("tokenize", *arguments, "--text", **options).stdout


def table(header=("id", "text"), texts=TEXTS, more=(), **dialect):
    out = io.StringIO()
    rows = [[index, text, *more] for index, text in enumerate(texts)]
    csv.writer(out, lineterminator="\n", **dialect).writerows([header, *rows])
    return out.getvalue()


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


RECORDS = [{"id": index, "text": text} for index, text in enumerate(TEXTS)]
SAME_DOCUMENTS = {
    "clean.csv": table(),
    "windows.CSV": "\ufeff" + table().replace("\n", "\r\n"),
    "old mac.csv": table().replace("\n", "\r"),
    "semicolons.csv": table(delimiter=";"),
    "bars.csv": table(delimiter="|"),
    "tabs.csv": table(delimiter="\t"),
    "clean.tsv": table(delimiter="\t"),
    "all quoted.csv": table(quoting=csv.QUOTE_ALL),
    "hint.csv": "sep=:\n" + table(delimiter=":"),
    "title.csv": '"Best" sayings, 2026\n,\n\n' + table(delimiter=";"),
    "preamble.csv": "Exported,today\n\n" + table(),
    "title like the column.csv": "Text\n" + table(),
    "header case.csv": table(header=("ID", " Text ")),
    "empty rows.csv": table().replace("\n1,", "\n\n,\n9,\n1,") + "\n\n",
    "padded.csv": table().replace("0,plain", "0 , plain ").replace('\n2,"', '\n2, "'),
    "header again.csv": table().replace("\n1,", "\nid,text\n1,"),
    "no last newline.csv": table().rstrip(),
    "one column.csv": 'text\nplain\na "knot", café; 布|🧵\n"two\nlines"\ntab\there\n',
    "padded title.csv": "Text,,\n" + table(),
    "wider header.csv": "Export type,text,\n" + table(header=("id", "text", "more"), more=["x"]),
    "joined.csv": BOM + table(texts=TEXTS[:2]) + BOM + table(texts=TEXTS[2:]),
    "joined unlike.csv": table(texts=TEXTS[:2])
    + BOM
    + 'Title\ntext;n\n"two\nlines";1\ntab\there;2',
    "joined swapped.csv": table(texts=TEXTS[:2]) + 'Text,ID\n"two\nlines",1\ntab\there,2\n',
    "excel.tsv": codecs.BOM_UTF16_LE + table(delimiter="\t").encode("utf-16-le"),
    "big-endian.csv": codecs.BOM_UTF16_BE + table().encode("utf-16-be"),
    "wide.jsonl": json.dumps(TEXTS, ensure_ascii=False).encode("utf-32"),
    "joined.jsonl": BOM + lines(RECORDS[:2]) + BOM + lines(RECORDS[2:]),
    "lists of texts.jsonl": lines([{"text": TEXTS[:3]}, {"text": TEXTS[3:]}]),
    "clean.jsonl": lines(RECORDS),
    "windows.ndjson": "\ufeff\r\n" + lines(RECORDS).replace("\n", "\r\n\r\n"),
    "escaped line endings.jsonl": lines(RECORDS).replace("\\n", "\\r\\n"),
    "strings.jsonl": lines(TEXTS),
    "empty records.jsonl": lines([{"text": None}, *RECORDS, {"Text": " "}, {}]),
    "lines.json": lines(RECORDS),
    "list.json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "strings.json": json.dumps(TEXTS),
    "wrapped.json": json.dumps({"version": 1, "tags": ["a"], "data": RECORDS}),
}


@pytest.mark.parametrize("name", SAME_DOCUMENTS)
def test_each_form_gives_the_same_documents(name, tmp_path):
    assert shown(save(tmp_path, name, SAME_DOCUMENTS[name])) == DOCUMENTS


@pytest.mark.parametrize(
    "name, contents, flags",
    [
        ("a.csv", table(header=("text", "saying")), ["--column=Saying"]),
        ("a.csv", table().split("\n", 1)[1], ["--column=2"]),
        ("a.csv", table(delimiter="~"), ["--separator=~"]),
        ("a.txt", table(delimiter="\t"), ["--format=csv", "--separator=tab"]),
        ("a.txt", table(delimiter="\t"), ["--column=text"]),
        ("a.txt", table(delimiter="\t").split("\n", 1)[1], ["--column=2"]),
        ("a.txt", table(delimiter="~"), ["--separator=~"]),
        ("a.txt", lines(RECORDS), ["--column=text"]),
        ("a.csv", table(header=("2023", "2024")), ["--column=2024"]),
        ("a.csv", table(header=("№", "ТЕКСТ")), ["--column=текст"]),
        ("a.csv", table().encode("gb18030"), ["--encoding=GB18030"]),
        ("a.csv", table().encode("utf-16-le"), ["--encoding=UTF-16LE"]),
        ("a.csv", BOM + table(), ["--encoding=windows-1252"]),
        ("a.jsonl", lines({"text": "no", "body": text} for text in TEXTS), ["--column=body"]),
    ],
)
def test_flags_settle_what_the_file_does_not(name, contents, flags, tmp_path):
    assert shown(save(tmp_path, name, contents), *flags) == DOCUMENTS


def test_a_tsv_with_no_quoting_keeps_its_quotes(tmp_path):
    path = save(tmp_path, "a.tsv", 'text\tid\n"Go," she said\t1\n')
    assert shown(path) == f'"Go," she said{END}'


def test_a_pipe_is_read_once():
    assert shown("/dev/stdin", "--format=jsonl", input=lines(RECORDS).encode()) == DOCUMENTS


@pytest.mark.parametrize("name", ["clean.jsonl", "list.json", "strings.json", "clean.csv"])
def test_a_pipe_shows_its_format(name):
    assert shown("/dev/stdin", input=SAME_DOCUMENTS[name].encode()) == DOCUMENTS


@pytest.mark.parametrize("prose", ["[1] A note, on text\n", "{braces}\n", '"Go," she said\n'])
def test_prose_through_a_pipe_stays_prose(prose):
    assert shown("/dev/stdin", input=prose.encode()) == prose


def test_a_column_is_never_ignored(tmp_path):
    notes = save(tmp_path, "notes.txt", "one\n")
    assert_one_line(weft("tokenize", notes, "--column=body", status=1), 'named "body"')
    save(tmp_path, "rows.csv", "id,body\n1,two\n")
    save(tmp_path, "rows.txt", "id\tbody\n1\tthree\n")
    assert shown(tmp_path, "--column=body") == f"one\n{END}two{END}three{END}"


def test_a_value_that_spells_the_column_is_data(tmp_path):
    assert shown(save(tmp_path, "a.csv", "id,text\n1,text\n2,b\n")) == f"text{END}b{END}"
    kinds = "kind,text\ntext,a\nlink,b\ntext,c\n"
    assert shown(save(tmp_path, "a.csv", kinds)) == f"a{END}b{END}c{END}"


def test_a_folder_may_mix_encodings(tmp_path):
    save(tmp_path / "in", "a.txt", "café €\n".encode("cp1252"))
    save(tmp_path / "in", "b.txt", "布\n".encode("utf-16"))
    save(tmp_path / "in", "c.png", b"\x89PNG\0")
    flags = [tmp_path / "in", "--cache", tmp_path]
    assert shown(*flags, "--encoding=windows-1252") == "café €\n布\n"
    assert shown(*flags, "--encoding=windows-1251") == "cafй Ђ\n布\n"
    assert_one_line(weft("tokenize", *flags, "--encoding=runes", status=1), 'no encoding "runes"')


SHAREGPT = zip(["system", "human", "gpt"], MESSAGES, strict=True)
CONVERSATIONS = [
    {"messages": MESSAGES},
    MESSAGES,
    {"system": "Be brief.", "conversations": MESSAGES[1:]},
    {"system": "Be brief.", "messages": MESSAGES},
    {"system": "", "messages": MESSAGES},
    {"conversations": [{"from": role, "value": m["content"]} for role, m in SHAREGPT]},
    {"messages": [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in MESSAGES]},
]


@pytest.mark.parametrize("record", CONVERSATIONS)
def test_conversations_get_role_tokens(record, tmp_path):
    assert shown(save(tmp_path, "a.jsonl", lines([record] * 2))) == CONVERSATION * 2
    assert shown(save(tmp_path, "a.json", json.dumps([record] * 2))) == CONVERSATION * 2
    assert shown(save(tmp_path, "one.json", json.dumps(record, indent=1))) == CONVERSATION


REFUSED = {
    "no column.csv": ("Title\nid;body\n1;a\n", "line 2", '"id", "body"'),
    "named in a row.csv": ("kind,body\r\ntext,a\r\nlink,b\r\n", "line 1", '"kind", "body"'),
    "twice.csv": ("text,Text\na,b\n", "line 1", "two columns"),
    "long row.csv": ('id,text\n1,"a\nb"\n2,c, d\n', "line 4", "2 columns and this row has 3"),
    "short row.csv": ("text,id\r\na,1\r\nb\r\n", "line 3", "this row has 1"),
    "open quote.csv": ('id,text\n1,a\n2,"b\n3,c\n', "line 3", "does not close"),
    "only a header.csv": ("id,text\n", "holds no text"),
    "only empty rows.csv": ("\n \n", "holds no text"),
    "long name.csv": ("布" * 20, '"' + "布" * 13 + '"'),
    "latin.csv": (b"text\na\ncaf\xe9\n", "line 3 has the byte 0xe9", "give its encoding"),
    "cut.jsonl": ('{"text": "a"}\n\n{"text": "b\n', "line 3", "bad JSON"),
    "cut.json": ('[\n"a",\n"b"', "line 3", "bad JSON"),
    "no key.jsonl": ('{"text": "a"}\n{"prompt": "b", "reply": "c"}', "line 2", '"prompt", "reply"'),
    "both.jsonl": (lines([{"text": "a", "messages": MESSAGES}]), "line 1", "both"),
    "number.json": ('[\n{"text": "a"},\n{"text": 5}]', "line 3", "neither a text"),
    "wrapped.json": ('{"data": [{"text": "a"}, {"text": 5}]}', "item 2"),
    "nul.jsonl": (lines(["a\0"]), "line 1", "NUL"),
    "role.jsonl": (lines([[*MESSAGES, {"role": "bard", "content": ""}]]), "message 4", '"bard"'),
    "content.jsonl": (lines([[{"role": "user", "content": None}]]), "message 1 is not text"),
    "cut wide.txt": ("a\nb".encode("utf-16")[:-1], "is not UTF-16", "line 2"),
    "two headers.csv": ("Export type,text\n" + table(), "line 1", "and line 2 could be the header"),
    "joined other.csv": (f"id,text\n1,a\n{BOM}id,body\n2,b\n", "line 3", '"id", "body"'),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_the_line_and_the_cause(name, tmp_path):
    contents, *words = REFUSED[name]
    assert_one_line(weft("tokenize", save(tmp_path, name, contents), status=1), name, *words)


def test_a_folder_gives_its_data_in_order_and_names_the_rest(tmp_path):
    data = {"a.md": "one", "b/c.csv": "text\ntwo", "d.txt": "three\n", ".hidden": "no"}
    rest = {"e.png": b"\x89PNG\0", "f.pdf": "%PDF-1", "g.txt": "", "run/model.safetensors": "no"}
    for name, held in {**rest, **data}.items():
        save(tmp_path, name, held)
    (tmp_path / "loop").symlink_to(tmp_path)
    for _ in range(2):  # the second time, the cache is in the folder too
        done = weft("tokenize", tmp_path, "--text", "--cache", tmp_path)
        assert done.stdout == f"one\n{END}two{END}three\n{END}"
        left_out = [line.split()[2] for line in done.stderr.splitlines() if "Left out" in line]
        assert left_out == [str(tmp_path / n) for n in ["e.png", "f.pdf", "g.txt", "loop", "run"]]


@pytest.mark.parametrize("line", ["warp weft\r\n", "布🧵\r\n"])
def test_a_long_text_is_read_in_parts_that_join_up(line, tmp_path):
    text = "abc" + line * 100_000  # a part of the second ends between CR and LF
    assert shown(save(tmp_path, "a.txt", text)) == text.replace("\r", "")


def test_the_cache_is_reused_until_anything_changes(tmp_path):
    path = save(tmp_path, "a.jsonl", lines([{"text": make_text(4000), "other": "b"}]))

    def ids(reused, *flags):
        done = weft("tokenize", path, "--ids", "--cache", tmp_path, *flags)
        assert ("found in" if reused else "cached in") in done.stderr
        assert done.stdout == weft("tokenize", path, "--ids", *flags).stdout

    ids(False)
    ids(True)
    for cached in (tmp_path / "weft-tokens").iterdir():
        cached.write_bytes(b"\x01" + cached.read_bytes()[1:])
    ids(False)
    ids(False, "--column=other")
    ids(False, "--tokenizer=bpe")
    ids(True, "--tokenizer=bpe")
    ids(False, "--tokenizer=bpe", "--vocabulary=270")
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"warp", b"wrap", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    ids(False)


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "WEFT_CACHE"])
def test_large_data_is_cached_unasked(variable, tmp_path):
    environment = {**os.environ, "WEFT_CACHE": "", variable: str(tmp_path)}
    weft("tokenize", save(tmp_path, "small.txt", "weft"), env=environment)
    assert not (tmp_path / "weft-tokens").exists()
    done = weft("tokenize", save(tmp_path, "large.txt", "🧵" * 2**22), env=environment)
    assert done.stdout.startswith(f"{2**22} tokens")
    assert f"cached in {tmp_path}/weft-tokens/" in done.stderr


def test_processes_that_start_together_encode_once(tmp_path):
    path = save(tmp_path, "a.txt", make_text(10_000))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: weft("tokenize", path, "--cache", tmp_path), range(3)))
    assert sorted("found in" in done.stderr for done in runs) == [False, True, True]


def test_a_run_on_bpe_resumes_from_the_cache(tmp_path):
    data = save(tmp_path, "a.jsonl", lines([MESSAGES, *make_text(50).splitlines()]))
    whole, halved = tmp_path / "whole", tmp_path / "halved"
    flags = [*SMALL, "--steps=4", "--tokenizer=bpe", "--vocabulary=280"]
    assert "a vocabulary of 280" in train(data, whole, *flags).stderr
    train(data, halved, *flags, "--until=2", "--cache", tmp_path)
    refused = train(data, halved, "--resume", "--tokenizer=characters", status=1)
    assert_one_line(refused, "vocabulary")
    assert "found in" in train(data, halved, "--resume", "--cache", tmp_path).stderr
    assert contents(halved) == contents(whole)


def test_bpe_does_not_learn_from_the_held_out_text(tmp_path):
    data = save(tmp_path, "a.txt", "warp weft " * 90 + "zqzq " * 20)

    def words(*flags):
        folder = tmp_path / f"run{len(flags)}"
        train(data, folder, *SMALL, "--tokenizer=bpe", "--until=0", "--cache", tmp_path, *flags)
        return json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]

    assert "Ġwarp" in (learned := words()) and "zq" not in learned
    assert "Ġzqzq" in words("--val-fraction=0")


def test_a_run_may_share_a_folder_with_its_data(tmp_path):
    save(tmp_path, "a.txt", make_text(40))
    train(tmp_path, tmp_path, *SMALL, "--steps=4", "--until=2")
    assert "in 1 file" in train(tmp_path, tmp_path, "--resume").stderr
    assert read_log(tmp_path)[-1]["step"] == 4


@pytest.mark.parametrize("flags", [[], ["--tokenizer=bpe", "--vocabulary=280"]])
def test_a_stored_run_on_bpe_still_gets_the_same_tokens(flags, tmp_path):
    folder = shutil.copytree(ROOT / "tests/command/stored_runs/bpe", tmp_path / "run")
    train(folder / "data.jsonl", folder, "--resume", *flags)
    assert read_log(folder)[-1]["val_loss"] == pytest.approx(4.484207, abs=1e-4)


@pytest.mark.parametrize(
    "flags", [["--format=xml"], ["--separator=::"], ["--vocabulary=300"], ["--ids", "--text"]]
)
def test_a_wrong_call_exits_2(flags):
    assert_one_line(weft("tokenize", "a.txt", *flags, status=2), "--help")
