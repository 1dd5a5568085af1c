"""Tests of the built command. $WEFT names it; the default is build/weft."""

import shutil

import pytest
from support import SMALL, make_text, train


@pytest.fixture(scope="session")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_bytes(make_text().encode())
    return path


@pytest.fixture(scope="session")
def original(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    train(text, folder, *SMALL, "--steps=20", "--until=10", "--val-every=5")
    return folder


@pytest.fixture
def halfway(original, tmp_path):
    """A run that stopped at step 10 of 20, for a test to change."""
    return shutil.copytree(original, tmp_path / "run")
