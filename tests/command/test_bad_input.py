"""Each bad input gives one clear line and exit 1, and what was saved stays as it was."""

import random
import subprocess

import pytest
from support import SMALL, TIMEOUT, WEFT, assert_one_line, contents, read_log, train, weft

BAD_TEXTS = {
    "missing": (None, "No such file"),
    "empty": (b"", "is empty"),
    "only a BOM": (b"\xef\xbb\xbf", "is empty"),
    "binary": (random.Random(0).randbytes(4096), "is binary or not UTF-8"),
    "zeros": (bytes(4096), "is binary or not UTF-8"),
    "Latin-1": ("one\ntwo\ncafé\n".encode("latin-1") * 50, "line 3 has the byte 0xe9"),
    "too short": (b"short", "too short"),
    "too short to validate": (b"0123456789", "too short: validation needs"),
}


@pytest.mark.parametrize("kind", BAD_TEXTS)
def test_bad_text(kind, halfway, tmp_path):
    data, words = BAD_TEXTS[kind]
    path = tmp_path / "input.txt"
    if data is not None:
        path.write_bytes(data)
    before = contents(halfway)
    assert_one_line(train(path, halfway, *SMALL, "--overwrite", status=1), words)
    assert contents(halfway) == before


DAMAGE = {
    "emptied": (lambda data: b"", "no header"),
    "cut in the header": (lambda data: data[:100], "cut short"),
    "cut in the data": (lambda data: data[:-5], "cut short"),
    "longer": (lambda data: data + b"more", "follow the last tensor"),
    "bad JSON": (lambda data: data[:9] + b"?" + data[10:], "bad JSON"),
    "one bit of the data": (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
    "the step": (lambda data: data.replace(b'step":"10"', b'step":"11"'), "checksum"),
    "a later format": (lambda data: data.replace(b'version":"2"', b'version":"9"'), "version 9"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_checkpoint(kind, text, halfway):
    damage, words = DAMAGE[kind]
    path = halfway / "model.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    before = contents(halfway)
    assert_one_line(train(text, halfway, "--resume", status=1), str(path), words)
    assert_one_line(weft("generate", halfway, status=1), str(path), words)
    assert contents(halfway) == before


@pytest.mark.parametrize(
    "name, old, new, words",
    [
        ("config.json", '"heads": 2', '"heads": 4', "has heads 2, not 4"),
        ("config.json", '"heads": 2', '"heads": 0', "heads must be from 1"),
        ("config.json", '"heads": 2', '"heads": "2"', "wrong kind"),
        ("config.json", '"heads"', '"hats"', 'does not know the setting "hats"'),
        ("config.json", '"format_version": 1', '"format_version": 99', "version 99"),
        ("config.json", "}", "", "config.json: bad JSON"),
        ("tokenizer.json", '" ": 1', '" ": 0', "no id of its own"),
    ],
)
def test_damaged_description(halfway, name, old, new, words):
    path = halfway / name
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert_one_line(weft("generate", halfway, status=1), words)


@pytest.mark.parametrize("name", ["model.safetensors", "best.safetensors"])
def test_full_disk(name, text, halfway):
    """Every write to /dev/full fails as on a full disk."""
    checkpoint = (halfway / "model.safetensors").read_bytes()
    (halfway / f"{name}.weft.tmp").symlink_to("/dev/full")
    lines = train(text, halfway, "--resume", status=1).stderr.splitlines()
    assert [line for line in lines if line.startswith("weft:")] == lines[-1:]
    assert lines[-1] == f"weft: cannot write {halfway / name}: No space left on device"
    assert (halfway / "model.safetensors").read_bytes() == checkpoint
    assert not list(halfway.glob("*.tmp"))
    train(text, halfway, "--resume")
    assert [line["step"] for line in read_log(halfway)] == [1, 5, 10, 15, 20]


@pytest.mark.parametrize("command", ["train", "generate", "tokenize", "ids"])
def test_full_standard_output(command, text, halfway):
    arguments = {
        "train": ["train", text, "--resume", "--out", halfway],
        "generate": ["generate", halfway, "--tokens=2000000000"],
        "tokenize": ["tokenize", text],
        "ids": ["tokenize", text, "--ids"],
    }[command]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [WEFT, *arguments], stdout=full, stderr=subprocess.PIPE, timeout=TIMEOUT, check=False
        )
    assert done.returncode == 1
    assert done.stderr.endswith(b"cannot write to standard output: No space left on device\n")
    assert read_log(halfway)[-1]["step"] == (20 if command == "train" else 10)


@pytest.mark.parametrize(
    "flags", [["--batch=2000000000"], ["--batch=8000000"], ["--batch=20000", "--memory=16"]]
)
def test_batch_too_big(flags, text, halfway):
    before = contents(halfway)
    done = train(text, halfway, *SMALL, "--overwrite", *flags, status=1)
    assert_one_line(done, "too big for this model on this device")
    assert contents(halfway) == before


def test_a_loss_that_is_not_finite_is_never_saved(text, tmp_path):
    train(text, tmp_path, *SMALL, "--lr=1e12", "--weight-decay=1e12", "--until=0")
    checkpoint = (tmp_path / "model.safetensors").read_bytes()
    done = train(text, tmp_path, "--resume", status=1)
    assert "not finite" in done.stderr.splitlines()[-1]
    assert (tmp_path / "model.safetensors").read_bytes() == checkpoint


def test_a_run_is_not_overwritten_without_the_flag(text, halfway):
    before = contents(halfway)
    assert_one_line(train(text, halfway, *SMALL, status=1), "--resume", "--overwrite")
    assert contents(halfway) == before
    train(text, halfway, *SMALL, "--steps=2", "--val-fraction=0", "--overwrite")
    assert [line["step"] for line in read_log(halfway)] == [1, 2]
    assert not (halfway / "best.safetensors").exists()


@pytest.mark.parametrize("name", ["config.json", "log.jsonl"])
def test_resuming_nothing_keeps_the_files_of_others(name, text, tmp_path):
    (tmp_path / name).write_bytes(b"mine")
    assert_one_line(train(text, tmp_path, *SMALL, "--resume", status=1), f"{name} already exists")
    assert contents(tmp_path) == {name: b"mine"}


def test_other_failures(text, original, tmp_path):
    assert_one_line(train(text, tmp_path, *SMALL, "--heads=3", status=1), "16", "3 heads")
    assert_one_line(train(text, tmp_path, "--device=no such card", status=1), "no such card")
    assert_one_line(train(text, text / "run", *SMALL, status=1), "cannot create the folder")
    assert_one_line(weft("generate", tmp_path / "none", status=1), "is not a folder")
    a_file = f"{original.name}/model.safetensors"
    assert_one_line(weft("generate", a_file, cwd=original.parent, status=1), "is a file")
    assert_one_line(weft("generate", original, "--prompt=Ω", status=1), "prompt", '"Ω" (U+03A9)')


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "--out=run"],
        ["train", "text.txt"],
        ["train", "text.txt", "--out=run", "--preset=huge"],
        ["train", "text.txt", "--out=run", "--steps=0"],
        ["train", "text.txt", "--out=run", "--resume", "--overwrite"],
        ["generate"],
        ["generate", "run", "--weights=worst"],
        ["generate", "run", "--temperature=-1"],
        ["bench", "nothing"],
        ["bench", "add", "--backend=cuda"],
        ["train", "text.txt", "--out=run", "--backend=cuda"],
        ["devices", "--xml"],
    ],
    ids=" ".join,
)
def test_a_wrong_call_exits_2(arguments):
    assert_one_line(weft(*arguments, status=2), "--help")
