"""weft tune, and its cache."""

import json

import pytest
from support import weft

SGEMM = ["sgemm", "--size=36", "--seconds=0.01"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The file that tuning sgemm leaves."""
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path))
    report = weft("tune", *SGEMM).stderr
    assert "matmul [1, 36, 36]" in report and "another result" not in report
    [path] = (tmp_path / "tunings").iterdir()
    return path


def kernel_of(folder):
    """Runs sgemm, which checks its result."""
    weft("bench", *SGEMM, "--dump-wgsl", folder)
    return max(folder.glob("*matmul*")).read_text()


def test_a_later_run_has_the_tile_of_the_cache(cache, tmp_path):
    stored = json.loads(cache.read_text())
    for tile, columns in ("8x64x4 8x8 direct", 64), ("8x32x4 8x4 direct", 32):
        stored["tunings"][0]["tile"] = tile
        cache.write_text(json.dumps(stored))
        assert f"tiles_across * {columns};" in kernel_of(tmp_path / str(columns))


def test_tuning_another_size_keeps_the_first(cache):
    weft("bench", *SGEMM, "--size=40", "--tune")
    assert "with 2 tunings" in weft("bench", *SGEMM).stderr


def test_a_damaged_cache_is_a_message_until_tuning_replaces_it(cache):
    whole = cache.read_text()
    damages = {
        whole[: len(whole) // 2]: "JSON",
        whole.replace('"version": 1', '"version": 2'): "version 1",
        whole.replace('"device": "', '"device": "another '): "not for this device",
        whole.replace('"key": "', '"key": "x'): "tuning 1 lacks",
    }
    for text, cause in damages.items():
        cache.write_text(text)
        report = weft("bench", *SGEMM).stderr
        assert str(cache) in report and cause in report and "with 0 tunings" in report
    weft("tune", *SGEMM)
    assert "with 1 tunings" in weft("bench", *SGEMM).stderr
