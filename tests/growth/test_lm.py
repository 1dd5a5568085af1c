"""Corpora and runs at ten times their size, and the limits that take long to reach."""

import json
import random
import subprocess

import pytest
from caps import memory_cap
from growth import KIB, MIB, WEFT, drift, measure, program
from support import SMALL, make_text


def lines(size):
    """New words keep coming, as in a real text."""
    chance = random.Random(0)
    syllables = [a + b for a in "bcdfghklmnprstvw" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=1 + i % 4)) for i in range(size // 40)]
    return [" ".join(chance.choices(words, k=10)) for _ in range(size // 60)]


def letters(size):
    return random.Random(0).randbytes(size).translate(b"abcdefghijklmnop" * 16).decode()


CORPORA = {
    "lines.txt": lambda size: "\n".join(lines(size)),
    "rows.csv": lambda size: "id,text\n" + "".join(f'1,"{line}"\n' for line in lines(size)),
    "records.jsonl": lambda size: "".join(f'{{"text": "{line}"}}\n' for line in lines(size)),
    "one-line.csv": lambda size: "text\n" + " ".join(lines(size)),
    "one-word.txt": lambda size: letters(size // 4),
    "one-word.jsonl": lambda size: json.dumps(letters(size // 4)),
}


@pytest.mark.parametrize("name", CORPORA)
def test_corpus(name, tmp_path):
    peaks = []
    for size in (MIB, 10 * MIB):
        (tmp_path / name).write_text(CORPORA[name](size))
        tokenizer = tmp_path / f"{size}.json"
        learned = measure(WEFT, "tokenize", tmp_path / name, "--tokenizer=bpe", "-o", tokenizer)
        applied = measure(WEFT, "tokenize", tmp_path / name, "--tokenizer", tokenizer)
        assert applied.lines[-1] == learned.lines[-1]
        print(f"\n{name}, {(tmp_path / name).stat().st_size / MIB:.1f} MiB: ", end="")
        print(f"learning and applying BPE {learned}; applying it {applied}", end="")
        peaks.append((learned.peak_bytes, applied.peak_bytes))
    for small, large in zip(*peaks, strict=True):
        assert large <= 10 * small


def test_run_length(tmp_path):
    text = tmp_path / "text.txt"
    text.write_text(make_text(30))
    flags = [*SMALL, "--log-every=1", "--val-every=50", "--save-every=50", "--sample-every=500"]
    # What the device would take past the first steps' memory, its budget refuses.
    flags.append("--memory=1")
    measure(WEFT, "train", text, "--out", tmp_path / "warm", *flags, "--steps=1")
    for steps in (1000, 10_000):
        train = [WEFT, "train", text, "--out", tmp_path / str(steps)]
        run = measure(*train, *flags, f"--steps={steps}", sample=lambda line: "val_loss" in line)
        resumed = measure(*train, "--resume", f"--steps={steps + 1}")
        rise = drift(run.resident_bytes)
        print(f"\n{steps} steps: {run}, a rise of {rise / KIB:.0f} KiB; resuming {resumed}", end="")
        assert (tmp_path / f"{steps}/log.jsonl").read_text().count("\n") == steps + 1
    assert rise < MIB


def assert_refused(folder, *arguments, words, mib):
    command = [WEFT, "tokenize", *arguments, "--cache", folder]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, **memory_cap(WEFT, mib)
    )
    assert done.returncode == 1
    assert words in done.stderr


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [("a.json", b'"', "one value"), ("a.csv", b"id,text\n1,", "one cell")],
)
def test_limit_of_a_record(name, start, words, tmp_path):
    path = tmp_path / name
    with path.open("wb") as file:
        file.writelines([start, *[b"a" * MIB] * 1025])
    try:
        assert_refused(tmp_path, path, words=f"{words} passes the limit of 1 GiB", mib=64)
    finally:
        path.unlink()


def test_limit_of_a_vocabulary(tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": {"vocab": dict.fromkeys(range(2**21 + 1), 0)}}))
    assert_refused(tmp_path, __file__, "--tokenizer", path, words="limit of 2097152", mib=768)


def test_limit_of_a_pipe(tmp_path):
    assert_refused(tmp_path, "/dev/zero", words="limit of 1073741824 bytes", mib=2200)


def test_limit_of_distinct_words(tmp_path):
    path = tmp_path / "words.txt"
    with path.open("wb") as file:
        file.writelines(b"a" * (MIB - 2 - i) + b"\n" for i in range(514))
    try:
        assert_refused(
            tmp_path,
            path,
            "--tokenizer=bpe",
            words="distinct words pass the limit of 512 MiB",
            mib=640,
        )
    finally:
        path.unlink()


def test_limit_of_a_word():
    """The command cuts a line this long, so only a program can pass it."""
    usage = measure(program("long_word"), 513)
    assert usage.lines == ["the text has a word past the limit of 512 MiB"]
    assert usage.peak_bytes < 600 * MIB
