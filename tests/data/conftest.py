"""Data as people have it, seen through the built command. $WEFT names it."""

import os

import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Weft's cache for one test, in which no hub is asked unless the test starts one."""
    folder = tmp_path_factory.mktemp("cache")
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WEFT_CACHE", str(folder))
    monkeypatch.setenv("HF_HOME", str(folder / "huggingface"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return folder
