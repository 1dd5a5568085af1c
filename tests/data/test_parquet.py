"""Parquet gives what the same records give as JSON Lines."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import END, assert_refused, lines, message, save, shown, zipped


def parquet(records, **options):
    out = io.BytesIO()
    table = records if isinstance(records, pa.Table) else pa.Table.from_pylist(records)
    pq.write_table(table, out, **options)
    return out.getvalue()


def calling(**arguments):
    call = {"type": "function", "function": {"name": "weigh", "arguments": arguments}}
    return [message("user", "Hi"), message("assistant", tool_calls=[call]), message("tool", "2")]


TEXTS = [{"text": text} for text in ['a "knot"', None, "two\r\nlines", "布🧵\\"]]
RECORDS = {
    "texts": TEXTS,
    "lists": [{"Text": ["one", "two"]}, {"Text": []}],
    "alpaca": [{"instruction": "Add.", "input": x, "output": "3"} for x in ("1, 2", None)],
    "tools": [{"messages": calling(grams=2)}, {"messages": calling(what="wool")}],
}


@pytest.mark.parametrize("name", RECORDS)
def test_records_are_those_of_json(name, tmp_path):
    expected = shown(save(tmp_path, "a.jsonl", lines(*RECORDS[name])))
    assert shown(save(tmp_path, "a.parquet", parquet(RECORDS[name]))) == expected


def test_rows_keep_their_order_in_any_compression(tmp_path):
    expected = ""
    for codec in ("brotli", "gzip", "lz4", "none", "snappy", "zstd"):
        rows = [{"text": f"{codec} {n}"} for n in range(2500)]
        save(tmp_path, f"{codec}.parquet", parquet(rows, compression=codec, row_group_size=700))
        expected += "".join(row["text"] + END for row in rows)
    assert shown(tmp_path) == expected


def test_a_column_of_json_keeps_its_nulls(tmp_path):
    messages = calling(grams=None)
    table = pa.table({"messages": pa.array([json.dumps(messages)], pa.json_())})
    assert '{"grams": null}' in shown(save(tmp_path, "a.parquet", parquet(table)))


def test_other_columns_and_names_stay_apart(tmp_path):
    odd = "it's \"x\"', 1) --"
    data = parquet([{"image": b"\xff\0", "score": float("nan"), odd: "chosen"}])
    path = save(tmp_path, "text=folder/[a]*?.parquet", data)
    save(tmp_path, "text=folder/abc.parquet", parquet([{odd: "beside"}]))
    assert shown(path, "--column", odd, "--encoding=UTF-16LE") == f"chosen{END}"
    assert_refused(path, "row 1", '"image", "score"')


def test_it_may_be_in_an_archive_or_a_pipe(tmp_path):
    expected = shown(save(tmp_path, "a.jsonl", lines(*TEXTS)))
    assert shown(save(tmp_path, "a.zip", zipped({"a": parquet(TEXTS)}))) == expected
    assert shown("/dev/stdin", input=parquet(TEXTS)) == expected


def test_bad_files_are_refused(tmp_path):
    whole = parquet([{"text": f"row {n}"} for n in range(5000)], row_group_size=2500)
    late = pq.read_metadata(io.BytesIO(whole)).row_group(1).column(0).dictionary_page_offset
    for contents, cause in [
        (whole[:-9], "damaged"),
        (whole[:late] + b"\xff" * 40 + whole[late + 40 :], "damaged"),
        (b"version https://git-lfs", "damaged"),
        (b"PARE" + bytes(20) + b"PARE", "is encrypted"),
        (parquet(pa.table({"text": pa.array([], pa.string())})), "holds no text"),
        (parquet([{"text": "a" * 2**14}] * 2**13), "200 times its size"),
    ]:
        assert_refused(save(tmp_path, "a.parquet", contents), cause)
