"""Prints the milliseconds of one side of a row of cpu.py, for the peers that come from PyPI."""

import argparse
import ctypes
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CORES = len(os.sched_getaffinity(0))
LEAST_RUNS = 3
SGEMM_SIZE = 1024
TOKENS = 128
TOLERANCE = 1e-4  # of the largest value
LINES = [f"Row {row} of the cloth has {37 * row} threads in it." for row in range(1, 9)]
Array = np.ndarray[Any, Any]


def median_gap(times: list[float]) -> float:
    return 1e3 * statistics.median(after - before for before, after in pairwise(times))


def time_runs(run: Callable[[], object], seconds: float) -> float:
    run()
    times = [time.perf_counter()]
    while len(times) <= LEAST_RUNS or times[-1] - times[0] < seconds:
        run()
        times.append(time.perf_counter())
    return median_gap(times)


def check_values(found: Array, expected: Array) -> None:
    if not np.abs(found - expected).max() <= TOLERANCE * np.abs(expected).max():
        sys.exit("the result is wrong")


def names(_: argparse.Namespace) -> dict[str, str]:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    if "openblas" not in blas["name"]:
        sys.exit(f"this NumPy has {blas['name']}, not OpenBLAS")
    runtime = f"ONNX Runtime {version('onnxruntime')}"
    return {
        "sgemm": f"OpenBLAS {'.'.join(blas['version'].split('.')[:3])}",
        "minilm": runtime,
        "ocr": f"RapidOCR {version('rapidocr')} on {runtime}",
    }


def sgemm(options: argparse.Namespace) -> float:
    a, b, c = np.random.default_rng(0).random((3, SGEMM_SIZE, SGEMM_SIZE), np.float32)
    milliseconds = time_runs(lambda: np.matmul(a, b, out=c), options.seconds)
    check_values(c[0], a[0].astype(float) @ b)
    return milliseconds


def sentence() -> dict[str, Array]:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def open_onnx_runtime(model: Path, threads: int) -> Any:
    runtime = importlib.import_module("onnxruntime")
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = threads
    return runtime.InferenceSession(model, settings)


def minilm(options: argparse.Namespace) -> float:
    session, inputs = open_onnx_runtime(options.minilm, CORES), sentence()
    return time_runs(lambda: session.run(None, inputs), options.seconds)


class StoredTensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_char_p),
        ("rank", c_int),
        ("dims", c_int64 * 8),
        ("data", c_void_p),
        ("size", c_size_t),
    )


def weft_minilm(options: argparse.Namespace) -> float:
    weft = ctypes.CDLL(str(options.build.resolve() / "libweft_io.so"))
    weft.weft_last_error.restype = c_char_p

    def call(name: str, *arguments: object) -> None:
        if weft[f"weft_{name}"](*arguments) != 0:
            sys.exit(weft.weft_last_error().decode())

    device, model, session = c_void_p(), c_void_p(), c_void_p()
    call("device_open", None, byref(device))
    call("onnx_load", bytes(options.minilm), byref(model))
    call("onnx_session_create", model, device, None, byref(session))
    inputs, outputs = sentence(), POINTER(StoredTensor)()
    tensors = (StoredTensor * len(inputs))()
    for i, (name, ids) in enumerate(inputs.items()):
        tensors[i] = StoredTensor(name.encode(), b"I64", 2, ids.shape, ids.ctypes.data, ids.nbytes)
    arguments = session, tensors, len(inputs), byref(outputs)
    milliseconds = time_runs(lambda: call("onnx_session_run", *arguments), options.seconds)
    found = np.frombuffer(ctypes.string_at(outputs[0].data, outputs[0].size), np.float32)
    check_values(found, open_onnx_runtime(options.minilm, 1).run(None, inputs)[0].ravel())
    return milliseconds


def draw_page(folder: str) -> Path:
    page, path = Image.new("RGB", (640, 480), "white"), Path(folder, "page.png")
    font = ImageFont.load_default(26)
    ImageDraw.Draw(page).multiline_text((30, 70), "\n".join(LINES), "black", font, spacing=16)
    page.save(path)
    return path


def check_text(found: list[str]) -> None:
    if [line.replace(" ", "") for line in found] != [line.replace(" ", "") for line in LINES]:
        sys.exit(f"it read {found}")


def ocr(options: argparse.Namespace) -> float:
    settings = {"EngineConfig.onnxruntime.intra_op_num_threads": CORES, "Global.use_cls": False}
    engine = importlib.import_module("rapidocr").RapidOCR(params=settings)
    with tempfile.TemporaryDirectory() as folder:
        page, results = draw_page(folder), []
        milliseconds = time_runs(lambda: results.append(engine(page)), options.seconds)
    check_text(results[-1].txts)
    return milliseconds


def weft_ocr(options: argparse.Namespace) -> float:
    """With RapidOCR's own models. The time is that from one page's result to the next."""
    models = Path(importlib.import_module("rapidocr").__path__[0], "models")
    flags = [f"--{task}={models}/PP-OCRv6_{task}_small.onnx" for task in ("det", "rec")]
    with tempfile.TemporaryDirectory() as folder:
        pages = [draw_page(folder)] * (LEAST_RUNS + 1)
        command = [options.build / "weft", "ocr", "--json", "--no-retry", *flags, *pages]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as weft:
            results = [(time.perf_counter(), json.loads(line)) for line in weft.stdout or []]
    if weft.returncode != 0:
        sys.exit("weft ocr failed")
    check_text([line["text"] for line in results[-1][1]["lines"]])
    return median_gap([moment for moment, _ in results])


def main() -> None:
    sides: list[Callable[[argparse.Namespace], object]]
    sides = [names, sgemm, minilm, weft_minilm, ocr, weft_ocr]
    by_name = {side.__name__.replace("_", "-"): side for side in sides}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=by_name)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--minilm", type=Path, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    print(json.dumps(by_name[options.side](options)))


if __name__ == "__main__":
    main()
