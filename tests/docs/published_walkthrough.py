"""The commands of docs/walkthrough-chat.md as they stand, on the real model."""

import json
import os
import subprocess
import urllib.request

from pages import ROOT, blocks_in, execute
from shell import commands_of
from support import TIMEOUT, WEFT

*STEPS, SERVE = [block.text for block in blocks_in("sh") if block.page.stem == "walkthrough-chat"]


def assert_piratical(reply):
    assert reply.startswith("Ahoy!") and reply.strip().endswith("Yo ho!"), reply


def test_the_model_learns_the_manner_and_keeps_it_when_shipped(tmp_path):
    environment = {"WEFT_CACHE": str(ROOT / ".deps/cache"), **os.environ}
    environment["PATH"] = f"{WEFT.parent}{os.pathsep}{environment['PATH']}"
    options = {"cwd": tmp_path, "env": environment}
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    _, tuned, exported = [execute("bash", "-ec", step, **options) for step in STEPS]
    assert_piratical(tuned)
    assert_piratical(exported)

    [command] = commands_of(SERVE)
    words = [*command.words, "--port=0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            url = server.stdout.readline().split()[-1] + "/v1/chat/completions"
            messages = [{"role": "user", "content": "Name a large city."}]
            body = json.dumps({"messages": messages, "temperature": 0}).encode()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(url, body, TIMEOUT) as response:
                assert_piratical(json.load(response)["choices"][0]["message"]["content"])
        finally:
            server.terminate()
