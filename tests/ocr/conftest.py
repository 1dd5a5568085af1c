"""Tests of `weft ocr`. $WEFT names the command; the default is build/weft."""

import json

import pytest
from support import weft
from toy_models import write_models


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("toys"))


@pytest.fixture(scope="session")
def ocr(toys):
    """Runs the command with the toy models, which need no enlarging."""

    def run(*arguments, **options):
        models = ["--det", toys / "det.onnx", "--rec", toys / "rec.onnx", "--min-side=32"]
        return weft("ocr", *models, *arguments, **options)

    return run


@pytest.fixture
def read(ocr, tmp_path):
    """The JSON lines of each of some Pillow images."""

    def run(images, *flags):
        paths = [tmp_path / f"{index}.png" for index in range(len(images))]
        for image, path in zip(images, paths, strict=True):
            image.save(path)
        return [
            json.loads(row)["lines"] for row in ocr(*paths, "--json", *flags).stdout.splitlines()
        ]

    return run
