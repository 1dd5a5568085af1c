"""Compressed files and archives give what the files in them would."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pyarrow as pa
import pytest
from samples import END, assert_refused, left_out, lines, save, shown, zipped
from support import make_text, weft

ROWS = lines({"text": "one"}, {"text": "布"}).encode()
DOCUMENTS = f"one{END}布{END}"
MIB = 2**20


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, contents in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(contents, str):
                entry.type, entry.linkname, contents = tarfile.SYMTYPE, contents, b""
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return out.getvalue()


SAME_DOCUMENTS = {
    "a.jsonl.gz": gzip.compress(ROWS),
    "a.JSON.GZ": gzip.compress(ROWS[:9]) + gzip.compress(ROWS[9:]) + bytes(100),
    "a.jsonl.zst": zstd(ROWS[:9]) + zstd(ROWS[9:]),
    "a.jsonl.xz": lzma.compress(ROWS),
    "a.jsonl.bz2": bz2.compress(ROWS),
    "wide.csv.gz": gzip.compress("text\r\none\r\n布".encode("utf-16")),
    "misnamed.jsonl": gzip.compress(ROWS),
    "unpacked by a browser.jsonl.gz": ROWS,
    "a.zip": zipped({"a.jsonl": ROWS, "__MACOSX/._a.jsonl": "no", "b/.hidden": "no", "b/": ""}),
    "nested.zip": zipped({"b.zip": zipped({"c.jsonl.zst": zstd(ROWS)})}, zipfile.ZIP_STORED),
    "a.tgz": gzip.compress(tarred({"./a.jsonl": ROWS})),
    "a.tar.zst": zstd(tarred({"a.jsonl": ROWS})),
}


@pytest.mark.parametrize("name", SAME_DOCUMENTS)
def test_each_packing_gives_the_same_documents(name, tmp_path):
    assert shown(save(tmp_path, name, SAME_DOCUMENTS[name])) == DOCUMENTS


def test_a_pipe_may_be_packed():
    assert shown("/dev/stdin", input=gzip.compress(ROWS)) == DOCUMENTS


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_is_read_as_its_folder_is(pack, tmp_path):
    texts = {name: name.encode() for name in ["布.txt", "a.txt", "é.txt", "a/z.txt", "a b.txt"]}
    members = texts | {"rows.csv": b"text\nrow", "empty": b"", "cut.gz": gzip.compress(ROWS)[:-9]}
    for name, contents in members.items():
        save(tmp_path / "folder", name, contents)
    archive = save(tmp_path, "archive", pack(members))
    done = weft("tokenize", archive, "--text")
    assert done.stdout == shown(tmp_path / "folder")
    assert left_out(done) == [
        f"{archive}/empty is empty",
        f"{archive}/cut.gz is damaged or cut short",
    ]
    assert "in 6 files, with 2 left out" in done.stderr


def test_a_name_in_an_archive_is_only_a_label(tmp_path):
    other = save(tmp_path, "other.txt", "elsewhere")
    members = {"../other.txt": b"inside", "link.txt": str(other), "\x1b[2J": b""}
    archive = save(tmp_path, "in/a.tar", tarred(members))
    done = weft("tokenize", archive, "--text")
    assert (done.stdout, other.read_text()) == ("inside", "elsewhere")
    assert [line.split()[0] for line in left_out(done)] == [
        f"{archive}/link.txt",
        f"{archive}/?[2J",
    ]


def test_an_error_names_the_member_and_its_line(tmp_path):
    archive = save(tmp_path, "a.zip", zipped({"b/c.jsonl": ROWS + b"{"}))
    assert_refused(archive, "a.zip/b/c.jsonl, line 3")


def changed(data, at, bits=1):
    return data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :]


def encrypted(data):
    """Sets the flag in the member's header, and in the directory."""
    return changed(changed(data, 6), data.index(b"PK\x01\x02") + 8)


def nested(times):
    return zipped({"a.zip": nested(times - 1)} if times > 1 else {"a.txt": "deep"})


TEXT = make_text().encode()
REFUSED = {
    "cut.gz": (gzip.compress(TEXT)[:-5], "damaged"),
    "changed.gz": (changed(gzip.compress(TEXT, 0), 99), "damaged"),
    "trailing.gz": (gzip.compress(TEXT) + b"more", "damaged"),
    "cut.zst": (zstd(TEXT)[:-5], "damaged"),
    "mark.zst": (zstd(TEXT)[:4], "damaged"),
    "cut.xz": (lzma.compress(TEXT)[:-5], "damaged"),
    "cut.bz2": (bz2.compress(TEXT)[:-5], "damaged"),
    "cut.zip": (zipped({"a.txt": TEXT})[:-30], "damaged"),
    "changed.zip": (changed(zipped({"a.txt": TEXT}, zipfile.ZIP_STORED), 99), "damaged"),
    "cut.tar": (tarred({"a.txt": TEXT})[:2000], "damaged"),
    "cut between.tar": (tarred({"a.txt": b"one", "b.txt": b"two"})[:1024], "damaged"),
    "locked.zip": (encrypted(zipped({"a.txt": TEXT})), "is encrypted"),
    "nothing.gz": (gzip.compress(b""), "is empty"),
    "nothing.zst": (zstd(b""), "has no file of text"),
    "nothing.zip": (zipped({}), "is empty"),
    "a.xlsx": (zipped({"[Content_Types].xml": "<Types/>"}), "CSV"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_or_left_out(name, tmp_path):
    contents, cause = REFUSED[name]
    path = save(tmp_path, name, contents)
    assert_refused(path, cause)
    save(tmp_path, "good.txt", "good")
    done = weft("tokenize", tmp_path, "--text")
    [line] = left_out(done)
    assert done.stdout == "good" and line.startswith(str(path)) and cause in line


def test_nesting_has_a_limit(tmp_path):
    assert shown(save(tmp_path, "a.zip", nested(4))) == "deep"
    done = weft("tokenize", save(tmp_path, "a.zip", nested(5)), status=1)
    assert "limit of 4 times over" in done.stderr


def test_the_unpacked_size_has_a_limit_over_all_that_is_nested(tmp_path):
    part = zstd(b"a" * MIB) * 40
    assert_refused(save(tmp_path, "a.zst", part * 2), "200 times its size")
    assert_refused(save(tmp_path, "a.zip", zipped({"a.zst": part, "b.zst": part})), "200 times")


def test_large_data_is_unpacked_to_the_cache_s_disk_and_leaves_nothing(tmp_path, cache):
    blank = random.Random(0).choices(b" \t", k=MIB)
    members = {"b.jsonl.zst": zstd(bytes(blank)) * 33 + zstd(ROWS), "a.jsonl": ROWS}
    assert shown(save(tmp_path, "a.tar", tarred(members))) == 2 * DOCUMENTS
    assert sorted(path.suffix for path in (cache / "weft-tokens").iterdir()) == [".json", ".tokens"]


def test_verbatim_unpacks_nothing(tmp_path):
    save(tmp_path, "a.gz", gzip.compress(b"packed"))
    save(tmp_path, "b.html", "<p>Hi</p>")
    flags = ["--text", "--cache", tmp_path]
    assert weft("tokenize", tmp_path, *flags).stdout == "packed\nHi\n"
    done = weft("tokenize", tmp_path, *flags, "--verbatim")
    assert (done.stdout, left_out(done)) == ("<p>Hi</p>", [f"{tmp_path}/a.gz is not plain text"])
