"""A data set by its name, from a hub that the test starts."""

import gzip
import json
import shutil

import pytest
from mock_hub import serve
from samples import END, lines, save, shown
from support import SMALL, assert_one_line, make_text, train, weft

NAME = "owner/set"
OLD, NEW = "1" * 40, "2" * 40


def named(*names):
    """Files that each hold their own name."""
    texts = {name: lines({"text": name}).encode() for name in names}
    return {name: gzip.compress(x) if name.endswith(".gz") else x for name, x in texts.items()}


def names_read(*arguments):
    return shown(*arguments).split(END)[:-1]


def assert_fails(*arguments, words):
    assert_one_line(weft("tokenize", *arguments, status=1), *words)


@pytest.fixture
def hub(monkeypatch):
    commits = {OLD: named("train.jsonl"), NEW: named("train-new.jsonl")}
    with serve({f"datasets/{NAME}@main": OLD}, commits) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield server


NOISE = [".gitattributes", "README.md", "dataset_infos.json", "load.py", "__pycache__/train.json"]
LAYOUTS = {
    "shards": [f"data/{x}-of-00002.jsonl" for x in ("train-00000", "train-00001", "test-00000")]
    + ["train.jsonl"],
    "folders": ["train/b.jsonl", "train/a/test.jsonl", "my_training/c.jsonl", "dev/train.jsonl"],
    "words": ["a/x_train0.json.gz", "train.json.gz", "restrain.json.gz", "valid.json.gz"],
    "no splits": ["a b.jsonl", "deep/er/布#?%.jsonl", "LICENSE.txt"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_files_are_those_that_datasets_takes(layout, hub, tmp_path):
    from datasets.data_files import DataFilesDict, get_data_patterns

    hub.commits[OLD] = named(*NOISE, *LAYOUTS[layout])
    for name in LAYOUTS[layout]:
        save(tmp_path, name, "")
    splits = DataFilesDict.from_patterns(get_data_patterns(str(tmp_path)), str(tmp_path))
    for split, paths in splits.items():
        names = sorted(path.removeprefix(f"{tmp_path}/") for path in paths if ".json" in path)
        assert names_read(NAME, f"--split={split}") == names


def test_the_card_gives_subsets_and_splits(hub):
    hub.commits[OLD] = named(
        "en/a1.jsonl", "en/b.jsonl", "en/x/a2.jsonl", "de/train.jsonl", "c.jsonl"
    )
    splits = [{"split": "sft", "path": ["en/b.*", "**/a[0-9].jsonl"]}, {"split": "rm", "path": "*"}]
    subsets = [
        {"config_name": "en", "data_files": splits},
        {"config_name": "de", "data_dir": "de"},
        {"config_name": "flat", "data_files": "en/*.jsonl"},
    ]
    hub.cards[OLD], hub.cards[NEW] = {"configs": subsets}, {"configs": subsets[:2]}
    assert_fails(NAME, words=['no default; choose its subset among "en", "de", "flat"'])
    assert_fails(NAME, "--subset=en", words=['no split "train"', '"sft", "rm"'])
    expected = ["en/b.jsonl", "en/a1.jsonl", "en/x/a2.jsonl"]
    assert names_read(NAME, "--subset=en", "--split=sft") == expected
    assert names_read(NAME, "--subset=en", "--split=rm") == ["c.jsonl"]
    assert names_read(NAME, "--subset=de") == ["de/train.jsonl"]
    assert names_read(NAME, "--subset=flat") == ["en/a1.jsonl", "en/b.jsonl"]
    hub.commits[NEW], subsets[1]["default"] = hub.commits[OLD], True
    assert names_read(f"{NAME}@{NEW}") == ["de/train.jsonl"]


def test_an_address_names_a_file_a_folder_or_a_pattern(hub):
    hub.refs[f"datasets/{NAME}@refs/pr/1"] = NEW
    hub.commits[NEW] = named("a/1.jsonl", "a/2.jsonl", "b/1.jsonl")
    address = f"hf://datasets/{NAME}@refs%2Fpr%2F1"
    assert names_read(f"{address}/a/2.jsonl") == ["a/2.jsonl"]
    assert names_read(f"{address}/a") == ["a/1.jsonl", "a/2.jsonl"]
    assert names_read(f"{address}/*/1.*") == ["a/1.jsonl", "b/1.jsonl"]
    assert_fails(f"{address}/c", words=['no file of data for "c"'])


def test_it_is_downloaded_once_or_found_in_hugging_face_s_cache(hub, cache, monkeypatch):
    hub.commits[OLD] = named("train-1.jsonl", "train-2.jsonl", "test.jsonl")
    theirs = cache / f"huggingface/hub/datasets--owner--set/snapshots/{OLD}"
    save(theirs, "train-1.jsonl", hub.commits[OLD]["train-1.jsonl"])
    assert f"of {NAME}@{OLD}" in weft("tokenize", NAME).stderr
    assert [asked.name for asked in hub.asked if asked.name] == ["train-2.jsonl"]
    hub.asked.clear()
    assert names_read(NAME) == ["train-1.jsonl", "train-2.jsonl"] and hub.asked == []
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert names_read(NAME) == ["train-1.jsonl", "train-2.jsonl"]
    assert_fails("owner/other", words=["HF_HUB_OFFLINE"])


def test_a_mistyped_path_does_not_reach_the_hub(hub, tmp_path):
    (tmp_path / "books").mkdir()
    for path in ("books/none", "none/a.jsonl", "a/b/c"):
        assert_one_line(weft("tokenize", path, cwd=tmp_path, status=1), f"cannot read {path}")
    assert hub.asked == []
    assert_fails(save(tmp_path, "a.txt", "a"), "--split=test", words=["goes with a data set"])


def test_what_is_not_to_be_had(hub, monkeypatch):
    assert_fails("owner/none", words=["not a file or a folder", "no such data set"])
    hub.commits[NEW] = named("load.py", "README.md", "../train.jsonl")
    assert_fails(f"{NAME}@{NEW}", words=["no file of data", "script"])
    hub.token = "hf_right"
    assert_fails(NAME, words=["data set is gated", "HF_TOKEN"])
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert names_read(NAME) == ["train.jsonl"]


def test_a_run_resumes_on_its_commit_and_split(hub, cache, tmp_path):
    hub.commits[OLD] = named("train.txt") | {"test.txt": make_text().encode()}
    train(NAME, tmp_path, *SMALL, "--split=test", "--steps=4", "--until=2")
    hub.refs[f"datasets/{NAME}@main"] = NEW
    shutil.rmtree(cache / "datasets")
    assert f"{NAME}@{OLD}" in train(NAME, tmp_path, "--resume").stderr
    assert json.loads((tmp_path / "weft-run.json").read_text())["data_sets"] == [f"{NAME}@{OLD}"]
