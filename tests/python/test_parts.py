"""ONNX, OCR, BLAS and the translator."""

import json

import numpy as np
import onnxruntime
import pytest
import support
import weft
from onnx import TensorProto, helper
from PIL import Image
from stand_ins import write_file
from toy_models import draw_page


def serialize(graph):
    versions = {"opset_imports": [helper.make_opsetid("", 17)], "ir_version": 8}
    return helper.make_model(graph, **versions).SerializeToString()


def onnx_model(op="Mul"):
    port = helper.make_tensor_value_info
    nodes = [helper.make_node(op, ["x", "x"], ["y"]), helper.make_node("Shape", ["x"], ["shape"])]
    outputs = [port("y", TensorProto.FLOAT, ["n", 2]), port("shape", TensorProto.INT64, [2])]
    inputs = [port("x", TensorProto.FLOAT, ["n", 2])]
    return serialize(helper.make_graph(nodes, "toy", inputs, outputs))


def test_a_session_is_like_onnx_runtimes():
    ours, peer = weft.InferenceSession(onnx_model()), onnxruntime.InferenceSession(onnx_model())
    for ports in "get_inputs", "get_outputs":
        listed = ([(p.name, p.type, p.shape) for p in getattr(s, ports)()] for s in (ours, peer))
        assert next(listed) == next(listed)
    feeds = [{"x": np.arange(2 * n, dtype=np.float32).reshape(n, 2)} for n in (3, 1)]
    results = [ours.run(names, feed) for names in (None, ["shape", "y"]) for feed in feeds]
    wanted = [peer.run(names, feed) for names in (None, ["shape", "y"]) for feed in feeds]
    for got, expected in zip(results, wanted, strict=True):
        for a, b in zip(got, expected, strict=True):
            np.testing.assert_array_equal(a, b, strict=True)


def test_an_initializer_that_is_an_input_can_be_given():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    weight = helper.make_tensor("x", TensorProto.FLOAT, [1], [3])
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "toy", [x], [y], [weight])
    session = weft.InferenceSession(serialize(graph))
    assert session.get_inputs() == []
    assert session.get_overridable_initializers() == [weft.NodeArg("x", "tensor(float)", [1])]
    assert [session.run(None, feed)[0].item() for feed in ({}, {"x": [5.0]}, {})] == [-3, -5, -3]


def test_a_session_names_what_is_wrong():
    session = weft.InferenceSession(onnx_model())
    with pytest.raises(ValueError, match="no output 'z'"):
        session.run(["z"], {"x": [[1.0, 2.0]]})
    with pytest.raises(ValueError, match="x"):
        session.run(None, {})
    with pytest.raises(NotImplementedError, match="Weave"):
        weft.InferenceSession(onnx_model("Weave"))
    with pytest.raises(OSError, match="missing.onnx"):
        weft.InferenceSession("missing.onnx")


def test_each_form_of_an_image_reads_as_the_command_reads_it(files, tmp_path):
    det, rec = files / "ocr/det.onnx", files / "ocr/rec.onnx"
    reader, path = weft.Ocr(detector=det, recognizer=rec), files / "photo.png"
    printed = support.weft("ocr", path, "--det", det, "--rec", rec, "--min-side=32", "--json")
    [wanted] = json.loads(printed.stdout)["lines"]
    image = Image.open(path).convert("RGB")
    pixels = np.asarray(image)
    for form, format in (
        (path, None),
        (image.quantize(), None),
        (pixels, None),
        (pixels[..., ::-1], "bgr"),
    ):
        [line] = reader.read(form, format=format, min_side=32)
        assert (line.text, [list(corner) for corner in line.box]) == ("RGB", wanted["box"])
    image.save(tmp_path / "two.tif", append_images=[draw_page((256, 64), {(20, 20): "BG"})])
    assert list(map(str, reader.read(tmp_path / "two.tif", min_side=32))) == ["RGB", "BG"]
    for form, format in (pixels / 255, None), (pixels, "rgba"), (pixels[0, 0], None):
        with pytest.raises(ValueError, match="an image is uint8"):
            reader.read(form, format=format)


def test_a_pdf_gives_its_own_text_and_that_of_its_scans(files):
    reader = weft.Ocr(detector=files / "ocr/det.onnx", recognizer=files / "ocr/rec.onnx")
    pdf = files / "ocr/mixed.pdf"
    own, scanned, blank = pages = reader.read_pages(pdf, min_side=32)
    assert own.text.startswith("The warp is wound on a beam and drawn through the heddles.\n\n")
    assert list(map(str, scanned.lines)) == ["RGB", "KKR"] and blank.lines == []
    assert [page.recognized for page in pages] == [False, True, False]
    assert reader.read_pages(pdf, "2", min_side=32) == pages[1:2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blas_is_numpys(dtype):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 4, 4)).astype(dtype)
    blas, close = weft.Blas(dtype), {"rtol": 100 * np.finfo(dtype).eps}
    np.testing.assert_allclose(blas.matmul(a[:3], b[:, :2]), a[:3] @ b[:, :2], **close, strict=True)
    x, y = blas.array(a), blas.array(b)
    np.testing.assert_allclose(blas.dot(4, x.view(1, 4), y), a[:, 1] @ b[0], **close)
    assert blas.iamax(16, x) == a.argmax()
    blas.axpy(16, 2, x, y)
    np.testing.assert_allclose(y, 2 * a + b, **close)
    blas.axpby(16, 3, x, 0.5, y)
    np.testing.assert_allclose(y, 4 * a + b / 2, **close)
    with pytest.raises(ValueError, match="buffer"):
        blas.scal(17, 2, x)
    with pytest.raises(TypeError, match="array"):
        blas.scal(16, 2, a)
    with pytest.raises(ValueError, match="complex|real"):
        blas.scal(16, 2j, x)


def test_blas_takes_complex_numbers():
    blas = weft.Blas(np.complex64)
    x = blas.array([1 + 2j, 2 - 4j])
    assert (blas.dotu(2, x, x), blas.dotc(2, x, x), blas.nrm2(2, x)) == (-15 - 12j, 25, 5)
    blas.scal(2, 1j, x)
    assert x.numpy().tolist() == [-2 + 1j, 4 + 2j]
    assert blas.matmul([[1j]], [[2j, 3]]).tolist() == [[-2, 3j]]


def test_shaders_translate_as_the_command_does(tmp_path):
    vertex, pixel = tmp_path / "a.vso", tmp_path / "a.pso"
    write_file(vertex)
    write_file(pixel)
    assert weft.translate_dxbc(pixel.read_bytes()).wgsl == support.weft("dxbc", pixel).stdout
    assert len(weft.translate_dxbc(vertex, pixel).reflection["entryPoints"]) == 2
    assert "dcl_output o0" in weft.disassemble_dxbc(pixel)
    with pytest.raises(ValueError):
        weft.translate_dxbc(b"DXBC")
