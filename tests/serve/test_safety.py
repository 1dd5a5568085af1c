"""Who gets an answer, the limits, and clients that leave or stall."""

import contextlib
import json
import signal
import socket

import openai
import pytest
from serving import CHAT, PATIENCE, say, serve, wait_until, weft

ENDLESS = {"messages": say("<endless>")}


def code_of(response):
    return response.status, json.loads(response.body)["error"]["code"]


def test_other_machines_need_a_key_or_a_waiver(actor, tmp_path):
    """The model is missing, so that nothing comes to listen there."""
    assert actor.url.startswith("http://127.0.0.1:")
    refused = weft("serve", tmp_path, "--host=0.0.0.0")
    assert refused.returncode == 2 and b"needs an API key" in refused.stderr
    waived = weft("serve", tmp_path, "--host=0.0.0.0", "--no-api-key")
    assert waived.returncode == 1 and b"API key" not in waived.stderr


def test_a_port_that_is_taken_is_reported(actor, models):
    done = weft("serve", models / "actor", f"--port={actor.port}")
    assert done.returncode == 1 and b"in use" in done.stderr


def test_a_key_guards_all_but_the_page_and_the_health(models):
    with serve(models / "actor", key="secret") as server:
        assert server.chat("<greet>").choices
        for wrong in ["secre", "secrets", "Secret"]:
            with pytest.raises(openai.AuthenticationError):
                server.client.with_options(api_key=wrong).models.list()
        statuses = [server.fetch(path).status for path in ("/", "/health", "/metrics")]
        assert statuses == [200, 200, 401]
        assert code_of(server.fetch(CHAT, ENDLESS)) == (401, "invalid_api_key")


def test_unknown_hosts_and_origins_are_refused(actor):
    def ask(**headers):
        return actor.fetch("/v1/models", headers=headers)

    for host in ["localhost:1", "LOCALHOST", "[::1]:8000", "127.0.0.1"]:
        assert ask(Host=host, Origin=f"http://{host}").status == 200
    for host in ["site.example", "localhost.site.example", "127.0.0.1.site.example", ""]:
        assert code_of(ask(Host=host)) == (403, "host_not_allowed")
    for origin in ["https://site.example", "null", "http://127.0.0.1:1"]:
        response = ask(Origin=origin)
        assert code_of(response) == (403, "origin_not_allowed")
        assert response.getheader("Access-Control-Allow-Origin") is None


def test_hosts_and_origins_can_be_allowed(models):
    flags = ["--allow-host=models.example", "--allow-origin=https://site.example"]
    with serve(models / "actor", *flags, key="secret") as server:
        headers = {"Host": "models.example:80", "Origin": "https://site.example"}
        headers["Access-Control-Request-Headers"] = "authorization"
        response = server.fetch(CHAT, method="OPTIONS", headers=headers)
        assert response.status == 204
        assert response.getheader("Access-Control-Allow-Origin") == "https://site.example"
        assert response.getheader("Access-Control-Allow-Headers") == "authorization"
        assert server.fetch("/health", headers={"Origin": "https://other.example"}).status == 403


def test_a_large_body_is_refused_however_it_comes(actor):
    refusal = (413, "request_too_large")
    with pytest.raises(openai.APIStatusError, match="limit of 4194304 bytes") as error:
        actor.chat("x" * (5 << 20))
    assert (error.value.status_code, error.value.code) == refusal
    assert code_of(actor.fetch(CHAT, iter([b" " * (1 << 20)] * 5))) == refusal
    promise = {"Content-Length": str(1 << 40)}
    assert code_of(actor.fetch(CHAT, method="POST", headers=promise)) == refusal


def test_a_full_queue_refuses_and_those_who_leave_make_room(models):
    with serve(models / "actor", "--batch=1", "--queue=1") as server:
        running = server.send(CHAT, ENDLESS | {"stream": True})
        wait_until(lambda: server.metric("sequences_running") == 1)
        waiting = server.send(CHAT, ENDLESS)
        wait_until(lambda: server.metric("sequences_waiting") == 1)
        with pytest.raises(openai.RateLimitError, match="limit of 2 requests"):
            server.chat("<greet>")
        for count, connection in enumerate([waiting, running], 1):
            connection.close()
            wait_until(lambda count=count: server.metric("requests_abandoned_total") == count)
        wait_until(lambda: server.metric("sequences_running") == 0)
        assert server.metric("kv_cache_used_tokens") == 0
        assert server.chat("<greet>").choices[0].finish_reason == "stop"


def test_slow_clients_hold_up_nobody(actor):
    """One stops halfway through its request, and one never reads its megabytes of reply."""
    reply = {"stream": True, "logprobs": True, "top_logprobs": 20, "max_tokens": 250, "n": 32}
    before = actor.metric("generated_tokens_total")
    with (
        contextlib.closing(actor.send(CHAT, b"{", headers={"Content-Length": "100"})),
        contextlib.closing(actor.send(CHAT, ENDLESS | reply)) as deaf,
    ):
        wait_until(lambda: actor.metric("generated_tokens_total") == before + 8000)
        assert actor.chat("<greet>").choices[0].finish_reason == "stop"
        assert deaf.getresponse().read().endswith(b"data: [DONE]\n\n")


def test_a_silent_client_is_dropped_and_a_waiting_one_is_not(models):
    with serve(models / "actor", "--timeout=2", "--batch=1") as server:
        endless = server.send(CHAT, ENDLESS)
        wait_until(lambda: server.metric("sequences_running") == 1)
        greeting = {"messages": say("<greet>")}
        waiting = [server.send(CHAT, greeting | {"stream": stream}) for stream in (False, True)]
        wait_until(lambda: server.metric("sequences_waiting") == 2)
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as silent:
            assert silent.recv(1) == b""
        endless.close()
        for connection in waiting:
            assert b'"finish_reason":"stop"' in connection.getresponse().read()
            connection.close()


def test_sigterm_lets_the_replies_end(models):
    with serve(models / "actor", "--batch=1") as server:
        endless = server.send(CHAT, ENDLESS)
        wait_until(lambda: server.metric("sequences_running") == 1)
        accepted = server.chat("<greet>", stream=True)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.fetch("/health").status == 503)
        assert code_of(server.fetch(CHAT, ENDLESS)) == (503, "shutting_down")
        endless.close()
        text = "".join(chunk.choices[0].delta.content or "" for chunk in accepted)
        assert text == "Hello, world. Bye! "
        assert server.process.wait(PATIENCE) == 0
