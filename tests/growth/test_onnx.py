"""Ten times the nodes of an ONNX model, the sizes of its input, the images and the pages."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest
from growth import MIB, WEFT, drift, measure, program

sys.path.append(str(Path(__file__).parents[1] / "ocr"))

from toy_models import blank_tiff, draw_page, model, node, write_models


def layers(count):
    """Five nodes each, which leave positive numbers as they are."""
    nodes, weights = [], {}
    for n in range(count):
        x, y = f"x{n}" if n > 0 else "x", f"x{n + 1}" if n + 1 < count else "y"
        nodes += [
            node("MatMul", f"{x} w{n}", f"product{n}"),
            node("Add", f"product{n} b{n}", f"sum{n}"),
            node("Relu", f"sum{n}", f"active{n}"),
            node("Shape", x, f"shape{n}"),
            node("Reshape", f"active{n} shape{n}", y),
        ]
        weights |= {f"w{n}": np.eye(8), f"b{n}": np.zeros(8)}
    return model(nodes, weights, [["rows", 8], ["rows", 8]])


def test_a_model_of_ten_times_the_nodes(tmp_path):
    x = np.arange(16, dtype="f4").reshape(2, 8)
    np.save(tmp_path / "x.npy", x)
    peaks = []
    for nodes in (5, 5, 1000, 10000):  # the first fills the driver's cache of shaders
        (tmp_path / "model.onnx").write_bytes(layers(nodes // 5))
        usage = measure(
            WEFT, "run", tmp_path / "model.onnx", "-i", tmp_path / "x.npy", "-o", tmp_path
        )
        print(f"\n{nodes} nodes: {usage}", end="")
        assert np.array_equal(np.load(tmp_path / "output_0.npy"), x)
        peaks.append(usage.peak_bytes)
    _, base, usual, large = peaks
    assert large - base < 12 * (usual - base) + 8 * MIB


def assert_flat(what, usage):
    """Each line starts with the device's bytes."""
    device = [int(line.split()[0]) for line in usage.lines]
    rises = drift(usage.resident_bytes), drift(device)
    print(f"\n{len(device)} {what}: {usage}; {max(device) / MIB:.1f} MiB on the device", end="")
    print(f"; rises of {rises[0] / MIB:.1f} and {rises[1] / MIB:.1f} MiB", end="")
    assert len(device) < 1000 or (
        rises[0] < 0.1 * usage.peak_bytes and rises[1] < 0.1 * max(device)
    )


def test_a_session_with_ever_new_sizes(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(layers(4))
    measure(program("onnx_sizes"), path, 1000)  # a late kernel would bring the driver's compiler in
    for count in (100, 1000):
        assert_flat("sizes", measure(program("onnx_sizes"), path, count, sample=bool))


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """Of random sizes, which come to about 200 sizes of the detector's input."""
    folder, chance = write_models(tmp_path_factory.mktemp("images")), random.Random(0)
    paths = [folder / f"{index}.png" for index in range(1000)]
    for path in paths:
        size = chance.randrange(160, 640), chance.randrange(96, 480)
        draw_page(size, {(20, 30): "RG"}).save(path, compress_level=1)
    return paths


def test_images_of_varying_sizes(images):
    peaks = []
    for count in (100, 1000):
        usage = measure(program("images"), "--read", images[0].parent, *images[:count], sample=bool)
        assert [line.split()[1] for line in usage.lines] == ["1"] * count
        assert_flat("images", usage)
        peaks.append(usage.peak_bytes)
    assert peaks[1] < 1.1 * peaks[0]


def test_pages_of_one_tiff(tmp_path):
    peaks = []
    for count in (1000, 10000):
        (tmp_path / "scan.tif").write_bytes(blank_tiff([0] * count))
        usage = measure(program("images"), tmp_path / "scan.tif")
        print(f"\n{count} pages: {usage}", end="")
        assert len(usage.lines) == count
        peaks.append(usage.peak_bytes)
    assert peaks[1] < 10 * peaks[0]
