"""Models of a few nodes, with the inputs and outputs of PP-OCR's, and the script that they read.

A line is a grey band, and a character is a block of colour in its upper half. So a line that is
upside down reads as nothing. As a program, this writes the models and a few files into a folder.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from pdfs import Page, save, scan
from PIL import ExifTags, Image, ImageDraw

INKS = {
    "R": (255, 0, 0),
    "G": (0, 255, 0),
    "B": (0, 0, 255),
    '"': (255, 255, 0),
    "布": (0, 255, 255),
    "\\": (255, 0, 255),
    "K": (0, 0, 0),
}
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BAND = (200, 200, 200)
HEIGHT = 24  # of a band, and the width of a block and of the gap before it


def band_width(text):
    return (2 * len(text) + 1) * HEIGHT


def draw_page(size, lines):
    """`lines` maps the top left corner of each to its text."""
    page = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(page)
    for (x, y), text in lines.items():
        pen.rectangle((x, y, x + band_width(text) - 1, y + HEIGHT - 1), BAND)
        for index, character in enumerate(text):
            left = x + (2 * index + 1) * HEIGHT
            pen.rectangle((left, y, left + HEIGHT - 1, y + HEIGHT // 2 - 1), INKS[character])
    return page


def blank_tiff(kinds):
    """White images of one row, each a pixel wider than the last up to 8, with these subfile types."""
    parts, end = [struct.pack("<2sHI", b"II", 42, 16), b"\xff" * 8], 16
    for index, kind in enumerate(kinds):
        width = 1 + index % 8
        tags = {254: kind, 256: width, 257: 1, 258: 8, 262: 1, 273: 8, 279: width}
        end += 2 + 12 * len(tags) + 4
        parts.append(struct.pack("<H", len(tags)))
        parts += [struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items()]
        parts.append(struct.pack("<I", end if index + 1 < len(kinds) else 0))
    return b"".join(parts)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def message(*fields):
    """Protocol buffers, from pairs of a field's number and its value or values."""
    data = b""
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                data += varint(number * 8) + varint(value)
            else:
                raw = value.encode() if isinstance(value, str) else value
                data += varint(number * 8 + 2) + varint(len(raw)) + raw
    return data


def node(op, inputs, output, **attributes):
    described = [
        message((1, name), (8, value), (20, 7))
        if isinstance(value, list)
        else message((1, name), (3, value), (20, 2))
        for name, value in attributes.items()
    ]
    return message((1, inputs.split()), (2, output), (4, op), (5, described))


def port(name, shape):
    sizes = [message((1 if isinstance(size, int) else 2, size)) for size in shape]
    return message((1, name), (2, message((1, message((1, 1), (2, message((1, sizes))))))))


def model(nodes, weights, shapes, metadata=()):
    tensors = [
        message((1, list(np.shape(value))), (2, 1), (8, name), (9, np.float32(value).tobytes()))
        for name, value in weights.items()
    ]
    ports = (11, port("x", shapes[0])), (12, port("y", shapes[1]))
    graph = message((1, nodes), (2, "toy"), (5, tensors), *ports)
    notes = [message((1, key), (2, value)) for key, value in metadata]
    return message((1, 7), (7, graph), (8, message((2, 11))), (14, notes))


def detector(mean=(0.5,) * 3, deviation=(0.5,) * 3):
    """Whatever is not white is text, if the input is normalised so."""
    nodes = [node("Conv", "x w b", "logits"), node("Sigmoid", "logits", "y")]
    weights = {"w": -40 * np.reshape(deviation, (1, 3, 1, 1)), "b": [106 - 40 * sum(mean)]}
    return model(nodes, weights, [["n", 3, "h", "w"], ["n", 1, "h", "w"]])


def recognizer(with_dictionary=True):
    """Each step takes the nearest ink. As in real models, the padding changes the scores."""
    colors = [(255, 255, 255), *INKS.values()]
    signs = np.array(colors)[:, ::-1] / 127.5 - 1
    kernel = np.zeros((len(colors) + 1, 3, 48, 8))
    kernel[:-1, :, 19:21, 3:5] = 20 * signs[:, :, None, None]
    nodes = [
        node("Conv", "x w b", "logits", strides=[48, 8]),
        node("Squeeze", "logits", "row", axes=[2]),
        node("Transpose", "row", "steps", perm=[0, 2, 1]),
        node("Softmax", "steps", "sure", axis=2),
        node("ReduceMean", "x", "mean", axes=[1, 2, 3]),
        node("Squeeze", "mean", "light", axes=[3]),
        node("Mul", "light slope", "doubt"),
        node("Add", "doubt base", "trust"),
        node("Mul", "sure trust", "y"),
    ]
    weights = {"w": kernel, "b": [*4 * signs.sum(1), -100], "slope": 0.02, "base": 0.97}
    metadata = [("character", "\n".join(INKS))] if with_dictionary else []
    return model(nodes, weights, [["n", 3, 48, "w"], ["n", "t", len(kernel)]], metadata)


def classifier():
    """A line is upside down if its lower half is the darker."""
    kernel = np.zeros((2, 3, 48, 192))
    kernel[0, :, 27:29] = kernel[1, :, 19:21] = 0.1
    nodes = [
        node("Conv", "x w", "logits"),
        node("Flatten", "logits", "row"),
        node("Softmax", "row", "y", axis=1),
    ]
    return model(nodes, {"w": kernel}, [["n", 3, 48, 192], ["n", 2]])


def write_models(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "det.onnx").write_bytes(detector())
    (folder / "published_det.onnx").write_bytes(detector(*IMAGENET))
    (folder / "rec.onnx").write_bytes(recognizer())
    (folder / "bare.onnx").write_bytes(recognizer(with_dictionary=False))
    (folder / "cls.onnx").write_bytes(classifier())
    draw_page((320, 192), {(40, 30): "RGB", (60, 120): "KKR"}).save(folder / "page.png")
    own = Page().lines(72, 100, ["The warp is wound on a beam and drawn thro-", "ugh the heddles."])
    own.lines(72, 200, ["Flour", "Honey"]).lines(300, 200, ["2.40", "6.80"])
    save(folder / "mixed.pdf", [own, scan(Image.open(folder / "page.png"), 20), Page()])
    upside_down = Image.Exif()
    upside_down[ExifTags.Base.Orientation] = 3
    draw_page((160, 64), {(20, 20): "RG"}).save(folder / "turned.png", exif=upside_down)
    (folder / "blank.tif").write_bytes(blank_tiff([0, 0, 0]))
    settings = json.dumps({"PostProcess": {"character_dict": list(INKS)}})
    (folder / "inference.yml").write_text(settings)
    return folder


if __name__ == "__main__":
    write_models(Path(sys.argv[1]))
