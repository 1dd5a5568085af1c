"""Tiny files and models in place of those that the manual's commands name."""

import os
import shutil
import string
from itertools import pairwise
from pathlib import Path

import numpy as np
from pages import execute
from pdfs import save, scan
from support import WEFT, make_chats, make_text, save_chats
from toy_models import draw_page, message, node, port, write_models

ASSEMBLE = os.environ.get("ASSEMBLE", WEFT.parent / "tests/dxbc/dxbc_assemble")
TEXT = string.ascii_letters + string.digits + string.punctuation + make_text()
SMALL_MODEL = ["--layers=1", "--heads=2", "--width=16"]
SHORT_RUN = ["--context=64", "--batch=2", "--until=1"]
VERTEX_SHADER = (
    "vs_4_0\ndcl_input v0.xyzw\ndcl_output_siv o0.xyzw, position\nmov o0.xyzw, v0.xyzw\n"
)
PIXEL_SHADER = "ps_4_0\ndcl_output o0.xyzw\nmov o0.xyzw, l(0.0, 0.0, 0.0, 1.0)\n"
SOLVER = "float cblas_sasum(int, const float *, int);\nint main(void) {\n"
SOLVER += "    return cblas_sasum(2, (float[]){1, -2}, 1) == 3 ? 0 : 1;\n}\n"


def write_shader(path, source):
    execute(ASSEMBLE, "/dev/stdin", path, input=source + "ret\n")


def write_onnx(path):
    ports = (11, port("image", [2])), (12, port("y", [2]))
    graph = message((1, [node("Relu", "image", "y")]), (2, "toy"), *ports)
    path.write_bytes(message((1, 7), (7, graph), (8, message((2, 11)))))


def write_encoder(path):
    from encoder_support import make_encoder  # here, since it imports PyTorch

    make_encoder(path, "bert")


WRITERS = {
    ".txt": lambda path: path.write_text(TEXT),
    ".csv": lambda path: path.write_text("stars,review\n" + "5,A fine loom\n" * 200),
    ".jsonl": lambda path: save_chats(path, make_chats(40)),
    ".pdf": lambda path: save(path, [scan(draw_page((256, 64), {(20, 20): "RGB"}), 20)]),
    ".npy": lambda path: np.save(path, np.float32([1, -1])),
    ".onnx": write_onnx,
    ".c": lambda path: path.write_text(SOLVER),
    ".vso": lambda path: write_shader(path, VERTEX_SHADER),
    **dict.fromkeys([".cso", ".pso"], lambda path: write_shader(path, PIXEL_SHADER)),
    **dict.fromkeys(
        [".jpg", ".png", ".tif"], lambda path: draw_page((256, 64), {(20, 20): "RGB"}).save(path)
    ),
}


def write_file(path):
    """By its extension, unless it is there."""
    if path.suffix in WRITERS and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        WRITERS[path.suffix](path)


class StandIns:
    def __init__(self, folder):
        self.ocr = write_models(folder / "ocr")
        self.run = folder / "run"
        write_file(folder / "text.txt")
        flags = ["--tokenizer=bpe", "--vocabulary=300", *SMALL_MODEL, *SHORT_RUN]
        execute(WEFT, "train", folder / "text.txt", "--out", self.run, *flags)

    def provide(self, arguments, folder):
        """Makes what a call of weft reads and the folder lacks. A folder comes before the hub, so
        one with a published model's name stands for it."""
        command = arguments[0]
        for before, word in pairwise(arguments):
            path = folder / word.rpartition("=")[2]
            if before == "--out":
                path.parent.mkdir(parents=True, exist_ok=True)
            if word.startswith("-") or before in ("-o", "--out", "--draw") or path.exists():
                continue
            if before in ("--from", "generate", "chat", "eval", "export"):
                shutil.copytree(self.run, path)
            elif before == "embed":
                write_encoder(path)
            elif "--dpo" in arguments and path.suffix == ".jsonl":
                path.write_text('{"prompt": "warp", "chosen": "weft", "rejected": "loom"}\n' * 20)
            elif path.suffix == ".safetensors":
                shutil.copytree(self.run, path.parent)
            elif word.endswith("/"):
                write_file(path / ("first.pdf" if command == "ocr" else "first.txt"))
            elif before == command == "dxbc" and not path.suffix:
                write_file(path / "first.cso")
            else:
                write_file(path)

    def flags_for(self, arguments):
        """Those that make a call short. The last of two like flags counts."""
        ocr = [f"--{part}={Path(self.ocr, part)}.onnx" for part in ("det", "rec")]
        tokens = ["--tokens=16" if "--schema" in arguments else "--tokens=4"]
        return {
            "train": SHORT_RUN + ([] if "--from" in arguments else SMALL_MODEL),
            "eval": ["--context=64", "--batch=2"],
            "generate": tokens,
            "chat": tokens,
            "ocr": [*ocr, "--min-side=32"],
        }.get(arguments[0], [])
