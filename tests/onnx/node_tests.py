"""Runs the node tests of the onnx package. Each must pass, or be refused by name.

It also checks the part of docs/onnx.md that comes from them; with --write, it writes that part.
"""

import collections
import re
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import onnx
from onnx_support import ROOT, run_cases, run_on_onnx_runtime, write_case

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
PAGE = ROOT / "docs/onnx.md"
GENERATED = re.compile(r"(?<=<!-- node tests -->\n).*(?=<!-- end -->)", re.DOTALL)
LEAST_PASSED = 1000

# These expect rounding noise of 2e-7 where the answer is 0, and allow an error of 1e-7. They are
# held to the answer in double precision instead, and are not counted as passed.
NOISY = ["test_dft_inverse", "test_dft_inverse_opset19"]

# These take a reading of ONNX that neither ONNX Runtime nor PyTorch has, and that would change the
# results of exported models. They are held to ONNX Runtime's answer, and are not counted as passed.
DEPARTURES = [
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
]

# Each refusal must name its cause in one of these ways.
CAUSES = {
    "Strings": "STRING as",
    "Sequences or optional values as inputs or outputs": "(SEQUENCE|OPTIONAL) as an input",
    "Ops on doubles that the host does not work out": "the device has no doubles",
    "Other ops": "support the op ",
    "Random numbers with no seed": r"\): it draws random numbers",
    "The type `F8_E8M0`": "F8_E8M0 as",
    "Opsets before 7, and `Scan` before 9": r"opset \d+ \(|\(Scan\): Weft supports this op from",
    "`BitCast` of 64-bit or unsigned 32-bit types": r"\(BitCast\): Weft does not support",
}


def inputs_of(data):
    return [onnx.numpy_helper.to_array(onnx.load_tensor(p)) for p in sorted(data.glob("input*"))]


def with_onnx_runtimes_answer(name, folder):
    data, model = CASES / name / "test_data_set_0", onnx.load(CASES / name / "model.onnx")
    inputs = {port.name: x for port, x in zip(model.graph.input, inputs_of(data), strict=True)}
    (answer,) = run_on_onnx_runtime(model, inputs)
    given = onnx.numpy_helper.to_array(onnx.load_tensor(data / "output_0.pb"))
    assert not np.allclose(given, answer, 1e-3), f"{name} needs no other answer"
    return write_case(folder / name, model, inputs.values(), [answer])


def with_exact_answer(name, folder):
    data = CASES / name / "test_data_set_0"
    inputs = inputs_of(data)
    answer = np.fft.ifft(inputs[0].astype("f8") @ [1, 1j], axis=1)
    exact = np.stack([answer.real, answer.imag], -1).astype("f4")
    given = onnx.numpy_helper.to_array(onnx.load_tensor(data / "output_0.pb"))
    assert 1e-7 < np.abs(given - exact).max() < 1e-5, f"{name} needs no other answer"
    return write_case(folder / name, onnx.load(CASES / name / "model.onnx"), inputs, [exact])


OTHER_ANSWERS = dict.fromkeys(NOISY, with_exact_answer)
OTHER_ANSWERS |= dict.fromkeys(DEPARTURES, with_onnx_runtimes_answer)


def cause_of(message):
    return next((cause for cause, words in CAUSES.items() if re.search(words, message)), None)


def paragraph(title, names):
    return textwrap.fill(f"{title} {', '.join(sorted(names, key=str.lower))}.", 100)


def summary(results):
    passed = [
        name for name, row in results.items() if row[0] == "passed" and name not in OTHER_ANSWERS
    ]
    refusals = [message for verdict, _, message in results.values() if verdict == "refused"]
    causes = collections.Counter(map(cause_of, refusals))
    supported = {op for name in passed for op in results[name][1]}
    missing = {op for message in refusals for op in re.findall(r"the op ([\w.]+)", message)}
    assert len(passed) >= LEAST_PASSED
    rows = [
        f"| Of the {len(results):,} node tests of onnx {onnx.__version__} | Cases |",
        "|---|---|",
        f"| Pass at their own tolerances | {len(passed):,} |",
        f"| Match the exact inverse DFT, which their own answer misses | {len(NOISY)} |",
        f"| Match ONNX Runtime, which departs from their answer | {len(DEPARTURES)} |",
        *(f"| Refused: {cause[0].lower()}{cause[1:]} | {n} |" for cause, n in causes.most_common()),
        "",
        paragraph(f"**These {len(supported)} ops are in cases that pass:**", supported),
        "",
        paragraph("**These are refused:**", missing),
    ]
    return "\n" + "\n".join(rows) + "\n\n"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            OTHER_ANSWERS[case.name](case.name, Path(scratch))
            if case.name in OTHER_ANSWERS
            else case
            for case in sorted(CASES.iterdir())
        ]
        results = run_cases(folders, processes=2)
    faults = [
        f"{name}: {verdict}: {message}"
        for name, (verdict, _, message) in results.items()
        if verdict != "passed" and not (verdict == "refused" and cause_of(message))
    ]
    if faults:
        return "\n".join(faults)
    text, page = summary(results), PAGE.read_text()
    print(text.split("\n\n")[0])
    if "--write" in sys.argv:
        PAGE.write_text(GENERATED.sub(lambda _: text, page))
    elif GENERATED.search(page)[0] != text:
        return f"{PAGE} is out of date; run {sys.argv[0]} --write"
    return 0


if __name__ == "__main__":
    sys.exit(main())
