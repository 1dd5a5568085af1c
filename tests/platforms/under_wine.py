"""The zip of `make dist-windows`, and the C tests, under Wine."""

import bz2
import contextlib
import gzip
import json
import lzma
import os
import re
import shutil
import signal
import struct
import subprocess
import urllib.request
import zipfile

import pytest
from as_a_user import ROOT, run
from cross import C_TESTS
from mock_hub import serve
from support import SMALL, TIMEOUT, contents, logged_lines, make_text, read_log, wait_for
from toy_models import draw_page, write_models
from wine import boot, on_windows

BUILD = ROOT / os.environ.get("WEFT_WINDOWS_BUILD", "build-windows")
NAME = "Grüße 日本 🧵"  # which no code page but UTF-8 can spell
FLAGS = [*SMALL, "--steps=150", "--lr=0.02", "--log-every=1", "--save-every=5"]
ENDLESS = [*SMALL, "--steps=1000000000", "--log-every=1"]


class Windows:
    def __init__(self, settings, folder):
        self.settings, self.folder, self.top = settings, folder, folder / "weft"

    @contextlib.contextmanager
    def start(self, *arguments, program=None, **variables):
        command = ["wine", program or self.top / "bin/weft.exe", *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        settings = self.settings | {"WEFT_BACKEND": "cpu"} | variables
        with subprocess.Popen(command, cwd=self.folder, env=settings, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *arguments, status=0, piped=b"", **options):
        """Gives its output, or its errors if it is to fail."""
        with self.start(*arguments, **options) as process:
            output, errors = process.communicate(piped, TIMEOUT)
        assert process.returncode == status, (output + errors).decode(errors="replace")[-4000:]
        return (errors if status else output).decode()

    def train(self, out, *flags, **options):
        self.run("train", "布.txt", "--out", out, *flags, **options)
        return self.folder / out


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine") / NAME
    archive = max(BUILD.glob("weft-*-windows-x86_64.zip"), key=os.path.getmtime)
    shutil.unpack_archive(archive, folder)
    (folder / archive.stem).rename(folder / "weft")
    (folder / "布.txt").write_bytes(make_text().encode())
    with boot(BUILD / "wine") as settings:
        yield Windows(settings | {"WEFT_CACHE": on_windows(folder / "cache")}, folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def trained(windows):
    return windows.train("läufe/一", *FLAGS)


@pytest.mark.parametrize("name", [*C_TESTS, "os"])
def test_c_on_windows(windows, name):
    folder = BUILD / "weft/foreign"
    path = f"{on_windows(folder)};{on_windows(windows.top / 'bin')}"
    assert "OK ]" in windows.run(program=folder / f"test_{name}.exe", WINEPATH=path)


def test_it_trains_in_a_folder_with_a_non_ascii_name(trained):
    log = read_log(trained)
    assert log[-1]["val_loss"] < log[0]["loss"] / 2


def test_it_resumes_after_a_kill(windows, trained):
    folder = windows.folder / "killed"
    for lines in 12, 40, 77:
        with windows.start("train", "布.txt", "--out", "killed", *FLAGS, "--resume") as process:
            assert wait_for(lambda lines=lines: logged_lines(folder) >= lines, process)
        assert process.returncode == -signal.SIGKILL
    assert contents(windows.train("killed", *FLAGS, "--resume")) == contents(trained)


def test_a_run_holds_its_folder_until_ctrl_c_saves_it(windows):
    folder = windows.folder / "held"
    with windows.start("train", "布.txt", "--out", "held", *ENDLESS) as process:
        assert wait_for(lambda: logged_lines(folder) >= 3, process)
        second = "train", "布.txt", "--out", ".\\HELD", *SMALL, "--overwrite"
        assert "another process" in windows.run(*second, status=1)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 128 + signal.SIGINT
    assert f"Saved step {read_log(folder)[-1]['step']} " in output.decode()


def generate(windows, model, **options):
    return windows.run("generate", model, "--prompt", "café 布", "-n", "40", "-t", "0", **options)


def test_it_generates_the_words_that_it_learned(windows, trained):
    text = generate(windows, on_windows(trained))
    assert text.startswith("café 布") and "\r" not in text
    assert len(text.split()) > 4 and set(text.split()[:-1]) <= set(make_text().split())


def test_it_trains_through_vulkan_as_on_the_cpu(windows, trained):
    vulkan = {"WEFT_BACKEND": "vulkan", "WEFT_DEVICE": "lavapipe"}
    assert "llvmpipe" in windows.run("devices", **vulkan)
    log = read_log(windows.train("vulkan", *FLAGS, "--until=10", **vulkan))
    expected = [line["loss"] for line in read_log(trained)[:10]]
    assert [line["loss"] for line in log] == pytest.approx(expected, abs=1e-3)
    assert "without the backend webgpu" in generate(
        windows, trained, WEFT_BACKEND="webgpu", status=1
    )


def test_it_translates_a_shader(windows):
    example = re.search(
        r"bytecode\[] = {(.*?)}", (ROOT / "examples/run_dxbc.c").read_text(), re.DOTALL
    )
    words = [int(word, 16) for word in re.findall(r"0x\w+", example[1])]
    (windows.folder / "影.cso").write_bytes(struct.pack(f"<{len(words)}I", *words))
    wgsl = windows.run("dxbc", ".\\影.cso")
    assert "@compute @workgroup_size(64" in wgsl
    windows.run("dxbc", "影.cso", "-o", on_windows(windows.folder / "影.wgsl"))
    assert (windows.folder / "影.wgsl").read_bytes() == wgsl.encode()


def test_a_list_of_pairs_may_name_drives(windows):
    stages = {"a.vs": "vs_4_0\ndcl_output_siv o0.xyzw, position\nret\n", "a.ps": "ps_4_0\nret\n"}
    assemble = {"program": BUILD / "weft/foreign/test_assemble.exe"}
    assemble["WINEPATH"] = on_windows(windows.top / "bin")
    for name, source in stages.items():
        windows.run("/dev/stdin", name, piped=source.encode(), **assemble)
    pair = ",".join(on_windows(windows.folder / name) for name in stages)
    (windows.folder / "pairs.txt").write_bytes(f"{pair}\r\n".encode())
    windows.run("dxbc", "--pairs", "pairs.txt", "-o", "pairs")
    [module] = (windows.folder / "pairs").glob("Z__*a.ps.wgsl")
    assert "@vertex" in module.read_text() and "@fragment" in module.read_text()


def test_it_unpacks_data(windows):
    folder, text = windows.folder / "данные", make_text(20)
    folder.mkdir()
    for ending, module in ("gz", gzip), ("bz2", bz2), ("xz", lzma):
        (folder / f"text.txt.{ending}").write_bytes(module.compress(text.encode()))
    with zipfile.ZipFile(folder / "text.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{NAME}/頁.html", "<p>warp &amp; 布</p>")
    found = windows.run("tokenize", "данные\\", "--text")
    assert found.count(text) == 3 and "warp & 布" in found


def test_it_reads_an_image(windows):
    write_models(windows.folder)
    draw_page((256, 96), {(40, 30): "RG布"}).save(windows.folder / "頁.png")
    models = "--det=det.onnx", "--rec=rec.onnx", "--min-side=32"
    assert windows.run("ocr", *models, "頁.png") == "RG布\n"
    assert (
        windows.run("ocr", *models, "-", piped=(windows.folder / "頁.png").read_bytes()) == "RG布\n"
    )


def test_it_serves(windows, trained):
    body = json.dumps({"model": "m", "prompt": "café", "max_tokens": 3, "temperature": 0})
    with windows.start("serve", on_windows(trained), "--port=0", "--name=m") as process:
        url = process.stdout.readline().decode().split()[-1] + "/v1/completions"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, body.encode(), TIMEOUT) as response:
            [choice] = json.load(response)["choices"]
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 0
    expected = windows.run("generate", trained, "--prompt=café", "-n3", "-t0")
    assert f"café{choice['text']}".strip() == expected.strip()


def test_it_downloads_a_model(windows, trained):
    windows.run("export", trained, "--out", "exported")
    files = {path.name: path.read_bytes() for path in (windows.folder / "exported").iterdir()}
    with serve({"owner/model@main": "1" * 40}, {"1" * 40: files}) as hub:
        assert generate(windows, "owner/model", HF_ENDPOINT=hub.url) == generate(windows, trained)


@pytest.mark.parametrize("side, counts", [("host", "1 on the host"), ("device", "1 on the device")])
def test_a_program_uses_the_libraries(windows, side, counts):
    program = shutil.copy(BUILD / "weft/use_dlls.exe", windows.top / "bin")
    with windows.start(program=program, WEFT_BLAS=side, WEFT_BLAS_REPORT="1") as process:
        output, report = process.communicate(timeout=TIMEOUT)
    assert output.decode().split() == [windows.run("--version").split()[1], "19", "22", "43", "50"]
    assert counts in report.decode()


def test_each_library_has_its_licence(windows):
    folder = windows.top / "share/licenses/weft"
    for name in "libarchive", "libcurl", "libleptonica", "libopenblas", "libwinpthread":
        assert any((folder / name).iterdir())
    assert run("grep", "-rlF", f"{ROOT}/", windows.top, status=1) == ""
