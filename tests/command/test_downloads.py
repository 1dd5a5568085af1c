"""A model by its name, from a hub that the test starts and that can misbehave."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import TIMEOUT, WEFT, assert_one_line, wait_for, weft

WEIGHTS = "model.safetensors"
ARGUMENTS = ["generate", "owner/model", "-n5", "-t0"]


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `folder`. Its `faults` say, by file, what goes wrong once."""

    def do_GET(self):
        name = self.path.removeprefix("/owner/model/resolve/main/")
        path, fault = self.server.folder / name, self.server.faults.pop(name, None)
        if "/" in name or not path.exists() or fault == "busy":
            self.send_error(503 if fault else 404)
            return
        data = path.read_bytes()
        self.send_response(200)
        if name.endswith(".safetensors"):
            self.send_header("X-Linked-Etag", f'"{hashlib.sha256(data).hexdigest()}"')
        if fault not in ("endless", "cut, with no length"):
            self.send_header("Content-Length", 2**40 if fault == "huge" else len(data))
        self.end_headers()
        try:
            self.send_body(data, fault)
        except ConnectionError:
            self.close_connection = True

    def send_body(self, data, fault):
        if fault in (None, "changed"):
            self.wfile.write(data[:-1] + b"?" if fault else data)
            return
        self.wfile.write(data[:1])
        while fault == "endless":
            self.wfile.write(b" " * 2**16)
        if fault == "stalled":
            self.rfile.read()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def exported(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    weft("export", original, "--out", folder)
    return folder, weft("generate", folder, *ARGUMENTS[2:]).stdout


@pytest.fixture
def hub(exported, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = shutil.copytree(exported[0], tmp_path / "served")
        server.text, server.faults = exported[1], {}
        server.cache = tmp_path / "hub/owner/model"
        server.env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_OFFLINE": "0",
            "WEFT_CACHE": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def assert_loads(hub):
    assert weft(*ARGUMENTS, env=hub.env).stdout == hub.text
    for path in hub.cache.iterdir():
        assert path.read_bytes() == (hub.folder / path.name).read_bytes()


@pytest.mark.parametrize(
    ("name", "fault", "words"),
    [
        (WEIGHTS, "cut", "partial file"),
        ("tokenizer.json", "cut", "partial file"),
        (WEIGHTS, "cut, with no length", "checksum"),
        (WEIGHTS, "changed", "checksum"),
        (WEIGHTS, "stalled", "stalled for 1 s"),
        (WEIGHTS, "busy", "HTTP status 503"),
        (WEIGHTS, "huge", "limit of 274877906944 bytes"),
        ("tokenizer.json", "huge", "limit of 268435456 bytes"),
        ("config.json", "endless", "limit of 16777216 bytes"),
    ],
)
def test_a_failed_download_leaves_nothing_and_a_second_try_works(hub, name, fault, words):
    hub.faults[name] = fault
    env = hub.env | ({"HF_HUB_DOWNLOAD_TIMEOUT": "1"} if fault == "stalled" else {})
    assert_one_line(weft(*ARGUMENTS, env=env, status=1), name, words)
    assert not list(hub.cache.glob(f"{name}*"))
    assert_loads(hub)


def test_what_a_killed_download_left_is_removed(hub):
    hub.faults[WEIGHTS] = "stalled"
    with subprocess.Popen([WEFT, *ARGUMENTS], env=hub.env) as first:
        assert wait_for(lambda: not hub.faults, first)
        first.kill()
        first.wait(TIMEOUT)
    assert list(hub.cache.glob(f"{WEIGHTS}.partial-*"))
    assert_loads(hub)


def test_a_name_that_is_not_to_be_had(hub):
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    assert_one_line(weft(*ARGUMENTS, env=offline, status=1), "HF_HUB_OFFLINE")
    assert_one_line(weft("generate", "owner/none", env=hub.env, status=1), "not a folder", "404")


@pytest.mark.parametrize("sharded", [False, True])
def test_a_model_in_the_cache_asks_the_hub_for_nothing(hub, sharded):
    if sharded:
        (hub.folder / WEIGHTS).rename(hub.folder / "one.safetensors")
        index = {"weight_map": {"transformer.wte.weight": "one.safetensors"}}
        (hub.folder / f"{WEIGHTS}.index.json").write_text(json.dumps(index), "utf-8-sig")
    assert_loads(hub)
    hub.faults = dict.fromkeys([WEIGHTS, *os.listdir(hub.folder)], "busy")
    assert_loads(hub)
    assert weft(*ARGUMENTS, env=hub.env | {"HF_HUB_OFFLINE": "1"}).stdout == hub.text
