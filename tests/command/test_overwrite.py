"""Training or exporting into a folder that holds a run or a published model."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from support import SMALL, TIMEOUT, WEFT, assert_one_line, contents, train, weft

BRIEF = [*SMALL, "--steps=1", "--val-fraction=0"]
RUN_FILES = {"config.json", "tokenizer.json", "model.safetensors", "log.jsonl", "loss.svg"}
TEMPLATE = "chat_template.jinja"


@pytest.fixture(scope="module")
def exported(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    weft("export", original, "--out", folder)
    return folder


@pytest.fixture
def whole(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "model")


@pytest.fixture
def sharded(whole):
    (whole / "model.safetensors").rename(whole / "one.safetensors")
    index = {"weight_map": {"a": "one.safetensors", "b": "notes.txt"}}
    (whole / "model.safetensors.index.json").write_text(json.dumps(index))
    return whole


def test_nothing_of_a_replaced_model_stays(sharded, text):
    theirs = [TEMPLATE, "generation_config.json", "special_tokens_map.json", "vocab.json"]
    theirs += ["tokenizer_config.json", "adapter_config.json", "adapter_model.safetensors"]
    mine = {"LICENSE", "notes.txt", "other.safetensors"}
    for name in [*theirs, *mine]:
        (sharded / name).write_text("{}")
    train(text, sharded, *BRIEF, "--overwrite")
    assert set(contents(sharded)) - {"weft-run.json"} == RUN_FILES | mine


def test_a_file_of_the_model_that_is_data_is_not_removed(whole, text):
    data = shutil.copy(text, whole / "merges.txt")
    assert_one_line(train(data, whole, *BRIEF, "--overwrite", status=1), "it is an input")


def test_a_template_stays_only_with_the_tokenizer_that_the_run_uses(text, original, tmp_path):
    (tmp_path / TEMPLATE).write_text("{{ messages[0].content }}")
    (tmp_path / "vocab.json").write_text("mine")
    assert_one_line(train(text, tmp_path, *BRIEF, status=1), f"{TEMPLATE} already exists")
    train(text, tmp_path, *BRIEF, "--tokenizer", shutil.copy(original / "tokenizer.json", tmp_path))
    assert {TEMPLATE, "vocab.json"} <= set(contents(tmp_path))


def test_an_export_is_not_put_beside_an_adapter(original, tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    done = weft("export", original, "--out", tmp_path, status=1)
    assert_one_line(done, "adapter_config.json already exists")


@pytest.mark.parametrize("flags", [[], ["--resume"]])
@pytest.mark.parametrize("kind", ["whole", "sharded"])
def test_a_model_is_not_taken_for_a_run(kind, flags, text, request):
    folder = request.getfixturevalue(kind)
    done = train(text, folder, *BRIEF, *flags, status=1)
    assert_one_line(done, "holds a model", f"--from {folder} and another --out")
    assert "--overwrite" not in done.stderr


@pytest.mark.parametrize("kind", ["halfway", "sharded"])
def test_untrained_weights_replace_nothing(kind, text, request):
    folder = request.getfixturevalue(kind)
    before = contents(folder)
    assert_one_line(train(text, folder, *BRIEF, "--overwrite", "--until=0", status=1), "--out")
    # With no reader of its messages, the run gets a signal just before its first step.
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [WEFT, "train", text, "--out", folder, *BRIEF, "--overwrite"]
    done = subprocess.run(arguments, stderr=writer, timeout=TIMEOUT, check=False)
    os.close(writer)
    assert done.returncode == 128 + signal.SIGPIPE
    assert contents(folder) == before


def test_untrained_weights_go_into_a_free_folder(text, tmp_path):
    assert "Saved step 0" in train(text, tmp_path, *BRIEF, "--overwrite", "--until=0").stdout
