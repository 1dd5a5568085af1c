"""A hub on 127.0.0.1 that answers as Hugging Face's does, and that can misbehave."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote

PAGE = b"<html>Please log in</html>"


class Handler(BaseHTTPRequestHandler):
    """The server's `commits` are files by name, and its `refs` give commits by "owner/name@ref".

    Its `faults` list, by file, what goes wrong in the next requests; one may be a function to call,
    or the bytes to send instead.
    With a `storage` server, weights are a redirect to that. With a `token`, the model is gated.
    A data set's name starts with "datasets/", and `cards` has the data of its card by commit.
    """

    def do_GET(self):
        hub = self.server
        if self.path.startswith("/api/models/"):
            self.list_files(*self.path.removeprefix("/api/models/").split("/revision/"))
            return
        if self.path.startswith("/api/datasets/"):
            self.describe_data_set(*self.path.removeprefix("/api/datasets/").split("/"))
            return
        repository, _, rest = self.path[1:].partition("/resolve/")
        revision, name = map(unquote, rest.split("/", 1))
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        token = self.headers["Authorization"]
        hub.asked.append(SimpleNamespace(name=name, revision=revision, start=start, token=token))
        fault = hub.faults[name].pop(0) if hub.faults.get(name) else None
        if callable(fault):
            fault = fault()
        commit = hub.refs.get(f"{repository}@{revision}", revision)
        headers = {"X-Repo-Commit": commit} if hub.names_commits else {}
        if isinstance(fault, int):
            self.answer(fault, {"Retry-After": hub.wait})
        elif f"{repository}@main" not in hub.refs:
            self.answer(401, {})
        elif hub.token and token != f"Bearer {hub.token}":
            self.answer(403 if token else 401, {"X-Error-Code": "GatedRepo"})
        elif commit not in hub.commits:
            self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        elif name not in hub.commits[commit]:
            self.answer(404, headers | {"X-Error-Code": "EntryNotFound"})
        else:
            with contextlib.suppress(ConnectionError):
                self.send_file(name, hub.commits[commit][name], headers, start, fault)

    def list_files(self, repository, revision):
        hub = self.server
        hub.asked.append(SimpleNamespace(name="", revision=revision))
        commit = hub.refs.get(f"{repository}@{unquote(revision)}", revision)
        siblings = [{"rfilename": name} for name in hub.commits[commit]]
        self.answer(200, {}, json.dumps({"sha": commit, "siblings": siblings}).encode())

    def describe_data_set(self, owner, name, route, rest):
        """Its tree comes in pages of two entries, with links of which only the query is right."""
        hub, repository = self.server, f"datasets/{owner}/{name}"
        revision, _, query = rest.partition("?")
        hub.asked.append(SimpleNamespace(name="", revision=revision))
        commit = hub.refs.get(f"{repository}@{unquote(revision)}", revision)
        if f"{repository}@main" not in hub.refs:
            self.answer(401, {})
        elif route == "revision":
            card = {"sha": commit, "cardData": hub.cards.get(commit)}
            self.answer(200, {}, json.dumps(card).encode())
        else:
            assert route == "tree" and parse_qs(query)["recursive"] == ["true"]
            entries = [{"type": "directory", "path": "folder.jsonl"}]
            entries += [{"type": "file", "path": path} for path in hub.commits[commit]]
            start = int(parse_qs(query).get("cursor", [0])[0])
            link = f'<{hub.url}/elsewhere?recursive=true&cursor={start + 2}>; rel="next"'
            headers = {"Link": link if start + 2 < len(entries) else None}
            self.answer(200, headers, json.dumps(entries[start : start + 2]).encode())

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)

    def send_file(self, name, data, headers, start, fault):
        hub = self.server
        if fault in ("page", "page, as bytes"):
            self.answer(200, {"Content-Type": "text/html"} if fault == "page" else {}, PAGE)
            return
        if isinstance(fault, bytes):
            self.answer(200, headers, fault)
            return
        if name.endswith(".safetensors") and hub.names_checksums:
            headers["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        if name.endswith(".safetensors") and hub.storage:
            self.answer(302, headers | {"Location": hub.storage.url + self.path})
            return
        status = 206 if start and fault != "no ranges" else 200
        if status == 206:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            data = data[start:]
        lengths = {"huge": 2**40, "endless": None, "cut, with no length": None}
        headers["Content-Length"] = lengths.get(fault, len(data))
        if fault == "changed":
            data = data[:-1] + b"?"
        elif fault not in (None, "no ranges"):
            data = data[: len(data) // 2]
        self.answer(status, headers, data)
        while fault == "endless":
            self.wfile.write(b" " * 2**16)
        if fault == "stalled":
            self.rfile.read()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(refs, commits):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        hub.refs, hub.commits, hub.faults, hub.asked = refs, commits, {}, []
        hub.token, hub.storage, hub.wait, hub.cards = None, None, 0, {}
        hub.names_commits = hub.names_checksums = True
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()
