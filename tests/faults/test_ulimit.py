"""Under the limits of a shell or a cluster, a command finishes or says why not. No signal ends it."""

import os
import resource
import subprocess

import pytest
from PIL import Image
from support import SMALL, TIMEOUT, WEFT, make_text
from toy_models import write_models

MEGABYTE = 1000 * 1000
TRAIN = ["train", "text.txt", *SMALL, "--steps=1", "--val-fraction=0", "--overwrite", "--out=run"]
OCR = ["ocr", "--det=det.onnx", "--rec=rec.onnx"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_models(tmp_path_factory.mktemp("limits"))
    (folder / "text.txt").write_bytes(make_text(40).encode())
    Image.new("1", (14_000, 14_000), 1).save(folder / "huge.png")
    return folder


def finishes(arguments, folder, limit, megabytes, words, backend="vulkan"):
    done = subprocess.run(
        [WEFT, *arguments],
        cwd=folder,
        env=os.environ | {"WEFT_BACKEND": backend},
        preexec_fn=lambda: resource.setrlimit(limit, (megabytes * MEGABYTE,) * 2),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert done.returncode in (0, 1), f"{megabytes} MB: {done.stderr}"
    if done.returncode == 1:
        last = done.stderr.splitlines()[-1]
        assert "Error in" not in done.stderr  # as Leptonica would print
        assert last.startswith("weft: ") and words in last, done.stderr
    return done.returncode == 0


@pytest.mark.parametrize("arguments", [TRAIN, [*OCR, "page.png"]], ids=["train", "ocr"])
def test_a_small_job_is_refused_until_it_fits(arguments, folder):
    def fits(megabytes):
        return finishes(arguments, folder, resource.RLIMIT_AS, megabytes, "memory")

    assert not fits(500)
    assert any(fits(megabytes) for megabytes in range(520, 4000, 30))
    assert fits(4000)


@pytest.mark.parametrize("megabytes", [1000, 1500])
def test_a_model_that_is_too_large(megabytes, folder):
    arguments = [*TRAIN, "--width=1024", "--layers=7"]
    assert not finishes(arguments, folder, resource.RLIMIT_AS, megabytes, "memory")


@pytest.mark.parametrize("megabytes", [700, 1200, 1300])
def test_an_image_that_is_too_large(megabytes, folder):
    assert not finishes([*OCR, "huge.png"], folder, resource.RLIMIT_AS, megabytes, "memory")


@pytest.mark.parametrize("backend", ["vulkan", "webgpu"])
def test_a_limit_on_the_size_of_files(backend, folder):
    for megabytes in [1, 10]:
        assert not finishes(TRAIN, folder, resource.RLIMIT_FSIZE, megabytes, "ulimit -f", backend)
    assert finishes(TRAIN, folder, resource.RLIMIT_FSIZE, 600, "", backend)


@pytest.mark.parametrize("arguments", [TRAIN, [*OCR, "page.png"]], ids=["train", "ocr"])
def test_the_cpu_backend_finishes_or_is_refused(arguments, folder):
    limits = [*range(100, 500, 40), 500, 1000, 4000]
    fits = [finishes(arguments, folder, resource.RLIMIT_AS, most, "", "cpu") for most in limits]
    assert fits[-1]
