"""Starting `weft serve` on a free port of this machine, and talking to it. $WEFT names the
command."""

import contextlib
import http.client
import json
import os
import subprocess
import time

import openai
from prometheus_client.parser import text_string_to_metric_families

WEFT = os.environ.get("WEFT", "build/weft")
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "WEFT_API_KEY"}
ENVIRONMENT |= {"WEFT_BACKEND": "cpu", "WEFT_THREADS": "1"}
CHAT = "/v1/chat/completions"
PATIENCE = 120  # seconds, which only a hang reaches


def weft(*arguments, **options):
    command = [WEFT, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, env=ENVIRONMENT, timeout=PATIENCE, check=False, **options
    )


def say(text):
    return [{"role": "user", "content": text}]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    def __init__(self, process, key):
        self.process = process
        self.url = process.stdout.readline().split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        options = {"base_url": f"{self.url}/v1", "api_key": key or "unused", "max_retries": 0}
        options |= {"timeout": PATIENCE, "http_client": openai.DefaultHttpxClient(trust_env=False)}
        self.client = openai.OpenAI(**options, _strict_response_validation=True)
        # The client's own types do not allow for base64, or for chunks of plain completions.
        self.lenient = openai.OpenAI(**options)

    def chat(self, text, model="m", **options):
        return self.client.chat.completions.create(model=model, messages=say(text), **options)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def send(self, path, body=None, method=None, headers=None):
        """Gives the open connection."""
        connection = self.connect()
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def fetch(self, *request, **options):
        """Gives the response, with its `body`."""
        with contextlib.closing(self.send(*request, **options)) as connection:
            response = connection.getresponse()
            response.body = response.read()
            return response

    def metric(self, name):
        families = text_string_to_metric_families(self.fetch("/metrics").body.decode())
        return sum(s.value for f in families for s in f.samples if s.name == f"weft_{name}")


@contextlib.contextmanager
def serve(model, *flags, key=None):
    """A server must end cleanly when it is told to."""
    command = [WEFT, "serve", model, "--port=0", "--name=m", *flags]
    environment = ENVIRONMENT | ({"WEFT_API_KEY": key} if key else {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            server = Server(process, key)
            with server.client:
                yield server
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
