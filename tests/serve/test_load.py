"""Many clients at once, and many requests in turn."""

import contextlib
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from serving import CHAT, say, serve, wait_until


def request_of(number):
    """They share the start of their prompts, and differ in all else that a sequence has."""
    return {
        "model": ["m", "first", "second"][number // 3 % 3],
        "messages": say("We all start alike. " * 4 + f"My secret is {number}." * (1 + number % 4)),
        "max_tokens": 8 + number % 16,
        "seed": number,
        "temperature": number % 2,
        "presence_penalty": number % 5 / 4,
        "stream": number % 4 < 2,
    }


def text_of(response):
    assert response.status == 200
    if response.getheader("Content-Type") == "application/json":
        return json.loads(response.body)["choices"][0]["message"]["content"]
    *events, done = re.findall(b"^data: .*", response.body, re.MULTILINE)
    assert done == b"data: [DONE]"
    deltas = [json.loads(event[6:])["choices"][0]["delta"] for event in events]
    return "".join(delta.get("content", "") for delta in deltas)


def misbehave(server, number):
    request = request_of(number) | {"max_tokens": 1500}
    way = number // 3 % 5
    if way == 0:
        server.send(CHAT, request).close()
    elif way == 1:
        with contextlib.closing(server.send(CHAT, request | {"stream": True})) as connection:
            assert connection.getresponse().readline()
    elif way == 2:
        server.send(CHAT, b'{"messages"', headers={"Content-Length": "1000"}).close()
    else:
        response = server.fetch(CHAT, b"{oops" if way == 3 else request | {"max_tokens": 2040})
        assert response.status == 400 and json.loads(response.body)["error"]["message"]


@pytest.mark.parametrize("capacity", [[], ["--capacity=2048"]], ids=["roomy", "short of cache"])
def test_each_of_a_crowd_gets_the_reply_that_it_gets_alone(babbler, models, capacity):
    good = [number for number in range(200) if number % 3]
    alone = {number: text_of(babbler.fetch(CHAT, request_of(number))) for number in good}
    assert len(set(alone.values())) > 120
    barrier = threading.Barrier(200)
    adapters = [f"--named-adapter={name}={models / name}" for name in ("first", "second")]
    with serve(models / "babbler", *adapters, *capacity) as server:

        def visit(number):
            barrier.wait()
            if number not in good:
                return misbehave(server, number)
            return text_of(server.fetch(CHAT, request_of(number)))

        with ThreadPoolExecutor(200) as pool:
            assert list(pool.map(visit, range(200))) == [alone.get(n) for n in range(200)]
        wait_until(lambda: server.metric("sequences_running") == 0)
        assert server.metric("kv_cache_used_tokens") == 0


def test_memory_is_level_over_ten_thousand_requests(models):
    schema = {"type": "json_schema", "json_schema": {"schema": {"enum": [1, 2]}}}
    tools = [{"type": "function", "function": {"name": "f"}}]
    kinds = [
        (200, {}),
        (200, {"stream": True, "logprobs": True, "top_logprobs": 2}),
        (200, {"response_format": schema}),
        (200, {"tools": tools, "tool_choice": "required"}),
        (400, {"response_format": schema, "logit_bias": {"1": 1}}),
    ]

    def send_hundred(first):
        with contextlib.closing(server.connect()) as connection:
            for number in range(first, first + 100):
                status, fields = kinds[number % len(kinds)]
                body = {"messages": say(str(number)), "max_tokens": 2} | fields
                connection.request("POST", CHAT, json.dumps(body))
                response = connection.getresponse()
                assert response.read() and response.status == status

    def resident_kib_after(start, end):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(send_hundred, range(start, end, 100)))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    with serve(models / "babbler", "--capacity=1024") as server:
        warm = resident_kib_after(0, 2000)
        late = resident_kib_after(2000, 10000)
        print(f"{warm} KiB after 2,000 requests, and {late} KiB after 10,000")
        assert late - warm < 1024
