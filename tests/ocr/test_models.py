"""Where the models and the dictionary come from."""

import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from caps import memory_cap
from support import WEFT, assert_one_line, weft
from toy_models import IMAGENET, INKS, detector, draw_page

ENTRIES = "\n".join(INKS)
# As PaddleOCR writes it, with an alias and with quotes where they are needed.
SETTINGS = """Global:
  character_dict: [not, this, one]
Hpi:
  shapes: &id001
  - - 1
  again: *id001
PostProcess:
  name: CTCLabelDecode
  character_dict:
  - R
  - 'G'
  - "\\x42"
  - '"'
  - 布
  - \\
  - K
PreProcess: {ops: [a]}
"""


@pytest.fixture(scope="module")
def alphabet(tmp_path_factory):
    path = tmp_path_factory.mktemp("alphabet") / "alphabet.png"
    draw_page((448, 96), {(40, 30): "".join(INKS)}).save(path)
    return path


def assert_reads_alphabet(done):
    assert done.stdout == "".join(INKS) + "\n"


DICTIONARIES = {
    "plain.txt": ENTRIES,
    "windows.txt": "\ufeff" + ENTRIES.replace("\n", "\r\n") + "\r\n\r\n",
    "trailing.txt": ENTRIES.replace("\n", " \t\n"),
    "with the space.txt": ENTRIES + "\n \n",
    "inference.yml": SETTINGS,
    "WINDOWS.YAML": "\ufeff" + SETTINGS.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", DICTIONARIES)
def test_dictionary_files(ocr, toys, alphabet, tmp_path, name):
    (tmp_path / name).write_bytes(DICTIONARIES[name].encode())
    assert_reads_alphabet(ocr(alphabet, "--rec", toys / "bare.onnx", "--dict", tmp_path / name))


def test_a_given_dictionary_comes_first_and_may_hold_spaces(ocr, toys, tmp_path):
    (tmp_path / "other.txt").write_text("r\n \n\u3000\nd\ne\nf\nkk\n", encoding="utf-8")
    assert ocr(toys / "page.png", "--dict", tmp_path / "other.txt").stdout == "r \u3000\nkkkkr\n"


def test_a_folder_with_its_settings(ocr, toys, alphabet, tmp_path):
    shutil.copy(toys / "bare.onnx", tmp_path / "inference.onnx")
    assert_one_line(ocr(alphabet, "--rec", tmp_path, status=1), "needs a dictionary")
    (tmp_path / "inference.yml").write_bytes(SETTINGS.encode())
    assert_reads_alphabet(ocr(alphabet, "--rec", tmp_path))


BAD_DICTIONARIES = {
    "short.txt": (ENTRIES[2:].encode(), "has 6 entries, but the recognizer was made for 7"),
    "titled.txt": (f"Characters\n{ENTRIES}".encode(), "has 8 entries"),
    "empty.txt": (b"", "has 0 entries"),
    "gbk.txt": (ENTRIES.encode("gbk"), "entry 5 of the dictionary is not UTF-8"),
    "utf-16.txt": (ENTRIES.encode("utf-16"), "must be UTF-8"),
    "detector.yml": (b"PostProcess: {thresh: 0.2}", "no list PostProcess.character_dict"),
    "broken.yml": (b"PostProcess:\n  character_dict: ['a", "line 2"),
    "nested.yml": (b"PostProcess:\n  character_dict:\n  - [a]", "line 3: an entry"),
    "deep.yml": (b"[" * 1000000, "deeper than"),
    "huge.txt": (b"a\n" * (2**23 + 1), "limit of 16777216 bytes"),
    "alias.yml": (b"a: &a x\nPostProcess: {character_dict: [*a]}", "line 2: an entry"),
}


@pytest.mark.parametrize("name", BAD_DICTIONARIES)
def test_bad_dictionaries(ocr, alphabet, tmp_path, name):
    data, cause = BAD_DICTIONARIES[name]
    (tmp_path / name).write_bytes(data)
    done = ocr(alphabet, alphabet, "--dict", tmp_path / name, status=1, **memory_cap(WEFT, 256))
    assert_one_line(done, cause)


def test_aliases_are_not_expanded(ocr, toys, alphabet, tmp_path):
    """Written out, these would be 2^100 values."""
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(100))
    (tmp_path / "inference.yml").write_bytes(f"a0: &a0 x\n{doubling}{SETTINGS}".encode())
    flags = ["--rec", toys / "bare.onnx", "--dict", tmp_path / "inference.yml"]
    assert_reads_alphabet(ocr(alphabet, *flags, **memory_cap(WEFT, 512, seconds=60)))


@pytest.mark.parametrize(
    ("flag", "file", "cause"),
    [
        ("--det", "rec.onnx", "given as the detector"),
        ("--rec", "det.onnx", "given as the recognizer"),
        ("--cls", "det.onnx", "given as the classifier"),
        ("--det", "page.png", "page.png"),
        ("--rec", "missing.onnx", "missing.onnx"),
    ],
)
def test_wrong_models(ocr, toys, alphabet, flag, file, cause):
    assert_one_line(ocr(alphabet, flag, toys / file, status=1), cause)


NORMALIZATIONS = {
    "PreProcess:\n  transform_ops:\n  - DecodeImage: {img_mode: BGR}\n  - NormalizeImage:\n"
    "      mean:\n      - 0.485\n      - 0.456\n      - 0.406\n      order: hwc\n"
    "      scale: 1./255.\n      std: [0.229, 0.224, 0.225]\n  - ToCHWImage: null\n": IMAGENET,
    "- NormalizeImage: null": IMAGENET,
    "NormalizeImage: {scale: 1, mean: [0, 0, 51], std: [51, 51, 51]}": ((0, 0, 0.2), (0.2,) * 3),
}


@pytest.mark.parametrize("settings", NORMALIZATIONS, ids=["published", "defaults", "unscaled"])
def test_a_detector_is_normalised_as_its_settings_say(ocr, alphabet, tmp_path, settings):
    (tmp_path / "inference.onnx").write_bytes(detector(*NORMALIZATIONS[settings]))
    (tmp_path / "inference.yml").write_text(settings)
    assert_reads_alphabet(ocr(alphabet, "--det", tmp_path))


@pytest.mark.parametrize("fields", ["mean: [1, 2]", "std: [1, 2, 3, 4]", "std: 1", "scale: half"])
def test_a_bad_normalisation(ocr, toys, alphabet, tmp_path, fields):
    shutil.copy(toys / "det.onnx", tmp_path / "inference.onnx")
    (tmp_path / "inference.yml").write_text(f"NormalizeImage: {{{fields}}}")
    assert_one_line(ocr(alphabet, "--det", tmp_path, status=1), "line 1: NormalizeImage takes")


class Hub(BaseHTTPRequestHandler):
    """Serves the toy models under every size's name, as a hub or as a proxy to one."""

    def do_GET(self):
        self.server.asked.append(self.path)
        name = "published_det.onnx" if "_det_" in self.path else "bare.onnx"
        data = (self.server.toys / name).read_bytes()
        self.send_response(200)
        if self.path.endswith(".yml"):
            data = SETTINGS.encode()
            self.send_header("Content-Length", len(data))
        elif self.server.announces:
            self.send_header("X-Linked-ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.end_headers()
        self.wfile.write(data[:-1] if self.server.damages else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(toys, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.toys, server.asked, server.announces, server.damages = toys, [], True, False
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.env = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        server.env |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
        server.env |= {"HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "", "WEFT_CACHE": str(tmp_path)}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def address(size, task, file):
    return f"/PaddlePaddle/PP-OCRv6_{size}_{task}_onnx/resolve/main/inference.{file}"


def test_pinned_checksums_are_asked_for_at_their_commit(hub, alphabet):
    weft("ocr", alphabet, env=hub.env, status=1)
    commit = "28fe5895c24fd108c19eb3e8479f4ab385fbfc62"
    assert hub.asked == [address("small", "det", "onnx").replace("main", commit)]


@pytest.mark.parametrize("size", ["tiny", "medium"])
def test_models_are_downloaded_once(hub, alphabet, size):
    flags = ["--min-side=32", "--model", size]
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    assert_one_line(weft("ocr", alphabet, *flags, env=offline, status=1), "HF_HUB_OFFLINE")
    assert_one_line(weft("ocr", "missing.png", *flags, env=hub.env, status=1), "missing.png")
    assert hub.asked == []
    for env in (hub.env, offline):
        assert_reads_alphabet(weft("ocr", alphabet, *flags, env=env))
    files = [("det", "onnx"), ("rec", "onnx"), ("rec", "yml")]
    assert hub.asked == [address(size, *file) for file in files]


def test_only_what_is_needed_is_downloaded(hub, toys, alphabet):
    weft("ocr", alphabet, "--line", "--rec", toys / "rec.onnx", env=hub.env)
    assert hub.asked == []
    weft("ocr", alphabet, "--min-side=32", "--model=tiny", "--rec", toys / "rec.onnx", env=hub.env)
    assert hub.asked == [address("tiny", "det", "onnx")]


def test_a_proxy(hub, alphabet):
    weft(
        "ocr",
        alphabet,
        "--line",
        "--model=tiny",
        env=hub.env | {"http_proxy": hub.url, "HF_ENDPOINT": hub.url + "/m"},
    )
    # The address goes to a proxy whole only if it is used as one.
    assert hub.asked[0] == hub.url + "/m" + address("tiny", "rec", "onnx")


# The toys are not the small models, whose checksums are pinned, whatever the server announces.
@pytest.mark.parametrize(
    ("size", "fault"), [("tiny", {"damages": True}), ("small", {"announces": False}), ("small", {})]
)
def test_a_wrong_download_is_not_kept(hub, alphabet, tmp_path, size, fault):
    vars(hub).update(fault)
    assert_one_line(weft("ocr", alphabet, "--model", size, env=hub.env, status=1), "checksum")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
