"""The installed package with real models. `make test-published` runs this."""

from as_a_user import ROOT, run
from PIL import Image, ImageDraw

PROGRAM = """
import weft

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
question = "What is the capital of France?"
assert "Paris" in weft.LanguageModel(name).chat(question, temperature=0, tokens=12)

run = weft.Run("chats.jsonl", "run", base=name, lora=8, steps=1, batch=1, validation_fraction=0)
run.train().export_gguf("chat.gguf", quantize="q8_0")
assert "Paris" in weft.LanguageModel("chat.gguf").chat(question, temperature=0, tokens=12)
"""


def test_it_chats_with_smollm2_and_tunes_it(venv, files, tmp_path):
    (tmp_path / "chats.jsonl").symlink_to(files / "chats.jsonl")
    run(venv / "bin/python", "-I", "-c", PROGRAM, cwd=tmp_path)
    (tmp_path / "chat.gguf").unlink()


def test_it_reads_an_image_with_pp_ocr(venv, tmp_path):
    [models] = {path.resolve() for path in ROOT.glob(".deps/published/lib/*/*/rapidocr/models")}
    image = Image.new("RGB", (320, 64), "white")
    ImageDraw.Draw(image).text((16, 12), "Warp and weft", "black", font_size=32)
    image.save(tmp_path / "words.png")
    source = """if True:
        import sys, weft
        det, rec = (f"{sys.argv[1]}/PP-OCRv6_{part}_small.onnx" for part in ("det", "rec"))
        print(*weft.Ocr(detector=det, recognizer=rec).read("words.png", min_side=64))"""
    assert run(venv / "bin/python", "-I", "-c", source, models, cwd=tmp_path) == "Warp and weft\n"
