"""Tests of the Python package, after `make wheel`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, make_chats, make_text, save_chats

sys.path += [str(ROOT / folder) for folder in ("python", "tests/docs", "tests/install")]

CONDA_CLIENTS = "micromamba", "mamba", "conda"


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder with one of each kind of input."""
    from stand_ins import write_file
    from toy_models import write_models

    folder = tmp_path_factory.mktemp("files")
    (folder / "text.txt").write_text(make_text())
    save_chats(folder / "chats.jsonl", make_chats(40))
    for name in "model.onnx", "photo.png":
        write_file(folder / name)
    write_models(folder / "ocr")
    return folder


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    from small_llama import save_llama

    return save_llama(tmp_path_factory.mktemp("llama"), max_position_embeddings=256)


@pytest.fixture(scope="session")
def package():
    from as_a_user import BUILD

    return os.environ.get("WEFT_TEST_PACKAGE") or next(BUILD.glob("wheel/*.whl"))


@pytest.fixture(scope="session")
def venv(package, tmp_path_factory):
    """A fresh environment of the system's Python, into which pip has installed with no conda."""
    from as_a_user import run

    folder = tmp_path_factory.mktemp("fresh") / "a venv"
    python = subprocess.check_output(["python3", "-c", "import sys; print(sys.executable)"])
    run(python.decode().strip(), "-m", "venv", folder)
    programs = folder.parent / "programs"
    programs.mkdir()
    for path in [*Path("/usr/bin").iterdir(), *Path("/usr/local/bin").iterdir()]:
        if path.name not in CONDA_CLIENTS and not (programs / path.name).is_symlink():
            (programs / path.name).symlink_to(path)
    bare = {"PATH": str(programs), "WEFT_BUILD": None}
    run(folder / "bin/python", "-m", "pip", "install", "--no-compile", package, env=bare)
    yield folder
    shutil.rmtree(folder)
