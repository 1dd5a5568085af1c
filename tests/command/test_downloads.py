"""A model by its name, from a hub that the test starts."""

import json
import os
import shutil
import subprocess

import pytest
from mock_hub import serve
from safetensors.numpy import load, save
from support import TIMEOUT, WEFT, assert_one_line, train, wait_for, weft

NAME, WEIGHTS, TEMPLATE = "owner/model", "model.safetensors", "chat_template.jinja"
SHARDS = ["one.safetensors", "two.safetensors"]
OLD, NEW = "1" * 40, "2" * 40
FLAGS = ["-n3", "-t0", "--json"]


def read_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def sharded(files):
    tensors = load(files[WEIGHTS])
    places = {key: SHARDS[index % 2] for index, key in enumerate(sorted(tensors))}
    index = json.dumps({"weight_map": places}).encode("utf-8-sig")
    shards = {s: save({k: v for k, v in tensors.items() if places[k] == s}) for s in SHARDS}
    others = {name: data for name, data in files.items() if name != WEIGHTS}
    return others | shards | {f"{WEIGHTS}.index.json": index}


@pytest.fixture(scope="module")
def versions(original, tmp_path_factory):
    """The files of two commits, and what each model writes."""
    root = tmp_path_factory.mktemp("versions")
    weft("export", original, "--out", root / OLD)
    old = read_files(root / OLD) | {TEMPLATE: b"{{ messages[0].content }} and the rest"}
    new = old | {WEIGHTS: save({key: 2 * value for key, value in load(old[WEIGHTS]).items()})}
    write_files(root / NEW, new)
    texts = {commit: weft("generate", root / commit, *FLAGS).stdout for commit in (OLD, NEW)}
    assert texts[OLD] != texts[NEW]
    return {OLD: old, NEW: new}, texts


@pytest.fixture
def hub(versions, tmp_path):
    commits = {commit: dict(files) for commit, files in versions[0].items()}
    with serve({f"{NAME}@main": OLD}, commits) as server:
        server.texts, server.cache = versions[1], tmp_path / "weft/hub" / NAME
        server.home = tmp_path / "huggingface"
        theirs = ("HF_", "HUGGING", "TRANSFORMERS_", "WEFT_CACHE")
        server.env = {k: v for k, v in os.environ.items() if not k.startswith(theirs)} | {
            "HF_ENDPOINT": server.url + "/",
            "HF_HOME": str(server.home),
            "WEFT_CACHE": str(tmp_path / "weft"),
            "no_proxy": "127.0.0.1",
        }
        yield server


def assert_loads(hub, commit=OLD, name=NAME, **variables):
    assert weft("generate", name, *FLAGS, env=hub.env | variables).stdout == hub.texts[commit]
    assert not list(hub.cache.rglob("*.partial*"))


def assert_fails(hub, *words, name=NAME, **variables):
    done = weft("generate", name, *FLAGS, env=hub.env | variables, status=1)
    assert_one_line(done, *words)
    return done


def asked_for(hub, name):
    return [request for request in hub.asked if request.name == name]


# ---- Downloads that go wrong ----


@pytest.mark.parametrize(
    ("name", "faults", "words"),
    [
        (WEIGHTS, ["cut, with no length"], "checksum"),
        (WEIGHTS, ["changed"], "checksum"),
        (WEIGHTS, [503] * 6, "HTTP status 503"),
        (WEIGHTS, ["huge"], "limit of 274877906944 bytes"),
        (WEIGHTS, ["page, as bytes"], "damaged"),
        ("tokenizer.json", ["huge"], "limit of 268435456 bytes"),
        ("tokenizer.json", ["cut, with no length"], "bad JSON"),
        (TEMPLATE, ["cut, with no length"], "cut short"),
        (TEMPLATE, ["page"], "web page"),
        (TEMPLATE, [500] * 6, "HTTP status 500"),
        ("config.json", ["page"], "web page"),
        ("config.json", ["page, as bytes"], "bad JSON"),
        ("config.json", [b'{"error": 1}'], "a server's message"),
        ("tokenizer_config.json", [b'{"code": 7, "message": "Blocked"}'], "a server's message"),
        ("tokenizer_config.json", [b"[]"], "no JSON object"),
        ("config.json", ["endless"], "limit of 16777216 bytes"),
    ],
)
def test_a_failed_download_leaves_nothing_and_a_second_try_works(hub, name, faults, words):
    hub.faults[name] = list(faults)
    assert_fails(hub, name, words)
    assert not list(hub.cache.rglob(f"{name}*"))
    assert_loads(hub)


def test_a_vocabulary_may_have_the_words_of_a_servers_message(hub):
    hub.commits[OLD]["vocab.json"] = b'{"error": 7, "message": 8}'
    hub.faults["vocab.json"] = [b'{"error": "Busy"}']
    assert_fails(hub, "vocab.json", "a server's message")
    assert_loads(hub)


def test_weights_cut_short_with_neither_length_nor_checksum(hub):
    hub.names_checksums, hub.faults[WEIGHTS] = False, ["cut, with no length"]
    assert_fails(hub, WEIGHTS, "damaged")
    assert_loads(hub)


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        ([429, 500, 502, 503, 504], [0] * 6),
        (["cut", "cut"], [0, 0.5, 0.75]),
        (["stalled"], [0, 0.5]),
        (["cut", "no ranges"], [0, 0.5]),
        (["cut", 416], [0, 0.5, 0]),
    ],
)
def test_a_download_goes_on_after_a_passing_fault(hub, faults, starts):
    hub.faults[WEIGHTS] = list(faults)
    assert_loads(hub, HF_HUB_DOWNLOAD_TIMEOUT="1" if "stalled" in faults else "")
    size = len(hub.commits[OLD][WEIGHTS])
    assert [request.start for request in asked_for(hub, WEIGHTS)] == [size * s for s in starts]


def test_a_long_wait_is_left_to_the_user(hub):
    hub.wait, hub.faults["config.json"] = 3600, [429]
    assert_fails(hub, "429", "try again in 3600 s")


@pytest.mark.parametrize("spoiled", [False, True])
def test_a_killed_download_is_resumed(hub, spoiled):
    hub.faults[WEIGHTS] = ["stalled"]
    partial = hub.cache / "snapshots" / OLD / f"{WEIGHTS}.partial"
    half = len(hub.commits[OLD][WEIGHTS]) // 2
    with subprocess.Popen([WEFT, "generate", NAME], env=hub.env) as first:
        assert wait_for(lambda: asked_for(hub, WEIGHTS) and partial.stat().st_size == half, first)
        first.kill()
        first.wait(TIMEOUT)
    if spoiled:
        partial.write_bytes(bytes(half))
    assert_loads(hub)
    assert [request.start for request in asked_for(hub, WEIGHTS)] == [0, half] + [0] * spoiled


def test_processes_at_once_download_the_weights_once(hub):
    command = [WEFT, "generate", NAME, *FLAGS]
    runs = [subprocess.Popen(command, env=hub.env, stdout=subprocess.PIPE) for _ in range(3)]
    assert [run.communicate(timeout=TIMEOUT)[0].decode() for run in runs] == [hub.texts[OLD]] * 3
    assert len(asked_for(hub, WEIGHTS)) == 1


def test_an_unknown_type_is_refused_from_its_config(hub):
    hub.commits[OLD]["config.json"] = b'{"model_type": "loom"}'
    assert_fails(hub, '"loom"')
    assert [request.name for request in hub.asked] == ["config.json"]


# ---- Commits ----


def test_shards_are_of_one_commit_while_the_repository_changes(hub):
    hub.commits = {commit: sharded(files) for commit, files in hub.commits.items()}
    hub.faults[SHARDS[0]] = [lambda: hub.refs.update({f"{NAME}@main": NEW})]
    assert_loads(hub, OLD)
    assert [request.revision for request in hub.asked] == ["main"] + [OLD] * (len(hub.asked) - 1)


def test_a_second_try_does_not_mix_commits(hub):
    hub.commits = {commit: sharded(files) for commit, files in hub.commits.items()}
    hub.faults[SHARDS[1]] = [403]
    assert_fails(hub, SHARDS[1], "403")
    hub.refs[f"{NAME}@main"] = NEW
    assert_loads(hub, NEW)


@pytest.mark.parametrize("names_commits", [True, False])
@pytest.mark.parametrize("revision", ["v2.0", "refs/pr/7", NEW])
def test_a_revision(hub, revision, names_commits):
    hub.refs[f"{NAME}@{revision}"], hub.names_commits = NEW, names_commits
    assert_loads(hub, OLD)
    assert_loads(hub, NEW, f"{NAME}@{revision}")
    assert_loads(hub, NEW, f"{NAME}@{revision}", HF_HUB_OFFLINE="1")


def test_a_name_that_is_not_to_be_had(hub):
    assert_fails(hub, "not a folder", "no such model", "HF_TOKEN", name="owner/none")
    assert_fails(hub, "no such branch, tag or commit", name=f"{NAME}@none")
    for revision in ("", "../main", "a b"):
        assert_fails(hub, "nor a hub's name", name=f"{NAME}@{revision}")


# ---- Tokens ----


def test_a_gated_model_says_what_to_do(hub):
    hub.token = "hf_right"
    assert_fails(hub, "gated", "HF_TOKEN")
    assert "hf_wrong" not in assert_fails(hub, "gated", "no access", HF_TOKEN="hf_wrong").stderr
    assert_fails(hub, "gated", HF_TOKEN=hub.token, HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    assert_fails(hub, "one word", HF_TOKEN="hf_right\r\nAccept: all")


@pytest.mark.parametrize("place", ["HF_TOKEN", "HF_HOME", "HF_TOKEN_PATH"])
def test_a_token_goes_to_the_hub_alone(hub, place):
    hub.token = "hf_right"
    saved = b"hf_right\r\n" if place == "HF_HOME" else b"hf_wrong"
    write_files(hub.home, {"token": saved, "other": b" hf_right\n"})
    value = {"HF_TOKEN": hub.token, "HF_HOME": hub.home, "HF_TOKEN_PATH": hub.home / "other"}[place]
    with serve(hub.refs, hub.commits) as hub.storage:
        hub.storage.faults[WEIGHTS] = ["cut"]
        assert_loads(hub, **{place: str(value)})
    assert [(r.token, r.start > 0) for r in hub.storage.asked] == [(None, False), (None, True)]


# ---- Caches ----


@pytest.mark.parametrize("value", ["off", "no", "2"])
def test_only_a_true_value_means_offline(hub, value):
    for variables in ({"HF_HUB_OFFLINE": "Yes"}, {"TRANSFORMERS_OFFLINE": "on"}):
        assert_fails(hub, "HF_HUB_OFFLINE", **variables)
    assert not hub.asked
    assert_loads(hub, HF_HUB_OFFLINE=value)


@pytest.mark.parametrize("names_commits", [True, False])
@pytest.mark.parametrize("form", [dict, sharded])
def test_a_model_in_the_cache_asks_the_hub_for_nothing(hub, form, names_commits):
    hub.commits[OLD], hub.names_commits = form(hub.commits[OLD]), names_commits
    assert_loads(hub)
    assert len({request.name for request in hub.asked}) == len(hub.asked)
    hub.asked.clear()
    assert_loads(hub)
    assert not hub.asked


def test_a_plain_file_store_that_forbids_what_it_lacks(hub):
    hub.names_commits, hub.faults = False, {"generation_config.json": [403]}
    assert_loads(hub)


def test_the_files_of_huggingface_hub_are_used_where_they_are(hub):
    shared = hub.home / "hub/models--owner--model"
    write_files(shared / "refs", {"main": NEW.encode()})
    write_files(shared / "blobs", {"blob": hub.commits[NEW][WEIGHTS]})
    files = {name: hub.commits[NEW][name] for name in ("config.json", "tokenizer.json")}
    (write_files(shared / "snapshots" / NEW, files) / WEIGHTS).symlink_to("../../blobs/blob")
    write_files(shared / ".no_exist" / NEW, {"adapter_config.json": b""})
    before = sorted(shared.rglob("*"))
    assert_loads(hub, NEW, HF_HUB_OFFLINE="1")
    assert_loads(hub, NEW)
    assert {request.revision for request in hub.asked} == {NEW}
    assert not {request.name for request in hub.asked} & {*files, WEIGHTS, "adapter_config.json"}
    assert not list(hub.cache.rglob(WEIGHTS))
    assert sorted(shared.rglob("*")) == before


def as_released(hub, files, *names):
    write_files(hub.cache, {n: files[n] for n in ("config.json", "tokenizer.json", *names)})


def test_a_cache_of_the_first_release_is_used(hub):
    as_released(hub, hub.commits[OLD], WEIGHTS)
    assert_loads(hub, HF_HUB_OFFLINE="1")
    with serve({}, {}) as gone:
        pass
    assert_loads(hub, HF_ENDPOINT=gone.url)
    assert_loads(hub)
    assert asked_for(hub, TEMPLATE)
    assert not asked_for(hub, WEIGHTS)
    hub.asked.clear()
    assert_loads(hub)
    assert not hub.asked


@pytest.mark.parametrize("name", [TEMPLATE, "tokenizer_config.json", "generation_config.json"])
def test_a_chat_needs_the_hubs_word_on_a_file_that_is_not_cached(hub, name, text, tmp_path):
    files = hub.commits[OLD] | {TEMPLATE: b"{{ messages[0].content }}"}
    hub.commits[OLD] = files = files | {"generation_config.json": b"{}"}
    as_released(hub, files, *(set(files) - {name}))

    def chat(status, **variables):
        return weft("chat", NAME, "-n1", input=b"", env=hub.env | variables, status=status)

    assert_one_line(chat(1, HF_HUB_OFFLINE="1"), name, "HF_HUB_OFFLINE")
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    for saving in (["export", NAME], ["train", text, "--from", NAME, "--steps=1", "--batch=2"]):
        done = weft(*saving, "--out", tmp_path / "saved", env=offline, status=1)
        assert name in done.stderr.splitlines()[-1]
        assert not list(tmp_path.glob("saved/*"))
    hub.faults[name] = [500] * 6
    assert_one_line(chat(1), name, "HTTP status 500")
    if name != TEMPLATE:
        del files[name]
    chat(0)
    chat(0, HF_HUB_OFFLINE="1")


def test_its_shards_are_not_completed_from_another_commit(hub):
    hub.commits = {commit: sharded(files) for commit, files in hub.commits.items()}
    as_released(hub, hub.commits[OLD], f"{WEIGHTS}.index.json", SHARDS[0])
    hub.refs[f"{NAME}@main"] = NEW
    assert_loads(hub, NEW)


# ---- Adapters beside weights ----


def test_an_adapter_among_a_models_files_is_attached(hub, text, tmp_path):
    base = write_files(tmp_path / "base", hub.commits[OLD])
    train(text, tmp_path / "run", "--from", base, "--lora=2", "--steps=2", "--lr=0.1", "--batch=2")
    adapter = tmp_path / "run/adapter"
    hub.texts["tuned"] = weft("generate", base, "--adapter", adapter, *FLAGS).stdout
    assert hub.texts["tuned"] != hub.texts[OLD]
    assert_loads(hub, "tuned", shutil.copytree(adapter, base, dirs_exist_ok=True))

    files = read_files(adapter)
    config = json.loads(files["adapter_config.json"]) | {"base_model_name_or_path": NAME}
    hub.commits[NEW] |= files | {"adapter_config.json": json.dumps(config).encode()}
    hub.refs["owner/tuned@main"] = NEW
    assert_loads(hub, "tuned", "owner/tuned")
