"""Runs the manual's Python, page by page, on tiny stand-ins for its files and models."""

import functools
import shutil

import pytest
import weft
from encoder_support import make_encoder
from pages import blocks_in
from stand_ins import write_file

BLOCKS = blocks_in("python")


@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS}), ids=lambda p: p.name)
def test_the_examples_run(page, files, llama, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    # A folder comes before the hub.
    shutil.copytree(llama, "HuggingFaceTB/SmolLM2-135M-Instruct")
    make_encoder(tmp_path / "files/sentence-transformers/all-MiniLM-L6-v2", "bert")
    write_file(tmp_path / "files/shader.cso")
    toys = functools.partial(weft.Ocr, detector="ocr/det.onnx", recognizer="ocr/rec.onnx")
    monkeypatch.setattr(weft, "Ocr", toys)
    names = {}
    for block in BLOCKS:
        if block.page == page:
            exec(compile("\n" * (block.line - 1) + block.text, page, "exec"), names)  # noqa: S102
    assert weft.LanguageModel("chat.gguf").parameter_count == names["run"].model.parameter_count


def test_tuning_and_exporting_take_ten_lines():
    first = next(block for block in BLOCKS if block.page.name == "python.md")
    assert "export_gguf" in first.text and len(first.text.splitlines()) <= 10
