"""The package as pip installs it, far from the checkout."""

import re
import subprocess
import sys
import urllib.request
import zipfile

import pytest
from as_a_user import ROOT, SYSTEM, TOOLS, run

PROGRAM = """
import gzip, pathlib, shutil, sys
import numpy as np
import weft

small = {"layers": 1, "heads": 2, "width": 16, "context": 8}
run = weft.Run("text.txt", sys.argv[1], preset="tiny", config=small, steps=60, log_every=1)
losses = [report.loss for report in run]
assert losses[-1] < losses[0] - 0.3, losses
assert len(run.model.generate(tokens=20)) == 20
[y] = weft.InferenceSession("model.onnx").run(None, {"image": np.float32([1, -1])})
assert y.tolist() == [1, 0]
reader = weft.Ocr(detector="ocr/det.onnx", recognizer="ocr/rec.onnx")
assert [line.text for line in reader.read("photo.png", min_side=32)] == ["RGB"]

# The libraries that read these are opened on first use.
pages = pathlib.Path(sys.argv[1], "pages")
pages.mkdir()
text = pathlib.Path("text.txt").read_text()[:200].replace("\\n", " ").strip()
(pages / "a.html.gz").write_bytes(gzip.compress(f"<p>{text}</p>".encode()))
archive = shutil.make_archive(pages, "zip", pages)
assert run.model.evaluate(archive) == run.model.evaluate([{"text": text}])
"""
# These have their own OpenSSL, zlib, libtiff, libstdc++ and more.
NEIGHBOURS = """
import hashlib, io, ssl, zlib
import numpy, onnxruntime, torch
from PIL import Image
"""
USE_NEIGHBOURS = """
ssl.create_default_context()
Image.open("photo.png").save(io.BytesIO(), "TIFF", compression="tiff_lzw")
a = torch.arange(6.0).reshape(2, 3)
assert torch.equal(torch.from_dlpack(weft.Model().compile(lambda a: a @ a.T)(a)), a @ a.T)
"""


def package_in(venv):
    [folder] = venv.glob("lib/*/site-packages/weft")
    return folder


def test_the_wheel_itself_is_small_and_passes_auditwheel(package):
    assert package.stat().st_size < 60e6
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", package).split())
    verdict = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', report)
    assert verdict, report
    assert int(verdict[1]) <= int(re.search(r"manylinux_2_(\d+)", package.name)[1])
    names = zipfile.ZipFile(package).namelist()
    assert {"weft/py.typed", "weft/_generated/native/licenses/openssl/LICENSE.txt"} <= set(names)


def test_no_file_names_the_checkout(venv):
    assert (
        run("grep", "-rlF", "-e", f"{ROOT}/", "-e", f"{TOOLS}/", package_in(venv), status=1) == ""
    )


def test_it_trains_runs_onnx_and_reads_with_libraries_of_its_own(venv, files, tmp_path):
    command = venv / "bin/python", "-I", "-c", PROGRAM, tmp_path / "run"
    output = run(*command, cwd=files, env={"LD_DEBUG": "libs", "LD_LIBRARY_PATH": None})
    loaded = re.findall(r"calling init: (.*)", output)
    home = run(venv / "bin/python", "-c", "import sys; print(sys.base_prefix)").strip()
    assert any("libweft_io" in path for path in loaded)
    assert [path for path in loaded if not path.startswith((str(venv), home, *SYSTEM))] == []


def test_the_command_trains_and_serves(venv, files, tmp_path):
    weft, out = venv / "bin/weft", tmp_path / "run"
    assert "Saved step 2" in run(
        weft, "train", files / "text.txt", "-o", out, "--preset=tiny", "--steps=2"
    )
    assert "--out" in run(weft, "train", files / "text.txt", status=2)
    command = [weft, "serve", out, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            lines = (re.search(rb"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            address = next(filter(None, lines))[0].decode()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"{address}/v1/models").status == 200
        finally:
            server.terminate()


@pytest.mark.parametrize("first", ["weft", "neighbours"])
def test_it_shares_a_process_with_pytorch_and_numpy(venv, files, tmp_path, first):
    (tmp_path / "weft").symlink_to(package_in(venv))
    parts = [PROGRAM, NEIGHBOURS] if first == "weft" else [NEIGHBOURS, PROGRAM]
    source = "".join([*parts, USE_NEIGHBOURS])
    run(
        sys.executable, "-c", source, tmp_path / "run", cwd=files, env={"PYTHONPATH": str(tmp_path)}
    )


def test_no_library_has_a_name_that_another_package_could_want(venv):
    names = {path.name.split(".")[0] for path in package_in(venv).glob("**/lib*.so*")}
    assert names == {"libweft", "libweft_io", "libvulkan"}
