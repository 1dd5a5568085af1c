"""What the tests of the importer share."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()
WEFT = BUILD / "weft"
RUN_CASES = BUILD / "tests/onnx/run_onnx_cases"
TIMEOUT = 600
onnxruntime.set_default_logger_severity(3)


def parse(text, opset=21, imports=""):
    """A model from a graph, and any functions, in ONNX's textual syntax."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{imports}]> {text}')


def weft(*arguments, status=0, **options):
    command = [WEFT, *map(str, arguments)]
    kernels = os.environ.get("WEFT_TEST_KERNELS")
    if kernels and arguments[0] == "run" and status == 0:
        command.append(f"--dump-wgsl={tempfile.mkdtemp(dir=kernels)}")
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT, check=False, **options
    )
    assert done.returncode == status, done.stderr
    return done


def place(model, folder):
    """The path of a model, which may be one already, or a message or its bytes."""
    if isinstance(model, Path):
        return model
    path = folder / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def run_arguments(model, inputs, folder):
    arguments = ["run", place(model, folder), "--out", folder / "out"]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"{index}.npy", array)
        arguments += ["--input", f"{name}={folder / f'{index}.npy'}"]
    return arguments


def run(model, inputs, folder, *flags, **options):
    lines = weft(*run_arguments(model, inputs, folder), *flags, **options).stdout.splitlines()
    return [np.load(folder / f"out/output_{index}.npy") for index in range(len(lines))]


def assert_refused(model, inputs, folder, *words, **options):
    """With one line that has the words, and with nothing written."""
    done = weft(*run_arguments(model, inputs, folder), status=1, **options)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1), done.stderr
    assert all(word in done.stderr for word in words), done.stderr
    assert not (folder / "out").exists()


def open_on_onnx_runtime(model, fuses=True):
    options = onnxruntime.SessionOptions()
    if not fuses:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options)


def run_on_onnx_runtime(model, inputs):
    return open_on_onnx_runtime(model).run(None, inputs)


def write_case(folder, model, inputs, outputs):
    """Lays a case out as ONNX's backend tests are."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    place(model, folder)
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{kind}_{index}.pb")
    return folder


def run_cases(folders, processes=1):
    """For each case's name: its verdict, its ops and its message."""
    with tempfile.TemporaryDirectory() as scratch:
        reports = [Path(scratch, str(index)) for index in range(processes)]
        share = -(-len(folders) // processes)
        running = []
        for index, report in enumerate(reports):
            with report.open("w") as file:
                command = [RUN_CASES, *folders[index * share : (index + 1) * share]]
                running.append(subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE))
        ends = [process.communicate()[1].decode() for process in running]
        rows = [line.split("\t") for path in reports for line in path.read_text().splitlines()]
    assert all(end.count("\n") == 1 and " pipelines on " in end for end in ends), ends
    assert [row[0] for row in rows] == [folder.name for folder in folders]
    return {name: (verdict, ops.split(), message) for name, verdict, ops, message in rows}
