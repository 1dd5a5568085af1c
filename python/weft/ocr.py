"""Reading the text in images and PDF files."""

import os
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._convert import Arena, StrPath, c_string, enum_value, to_array
from ._generated.options import OcrReadOptions, PixelFormat
from ._native import ffi, lib, produce, text
from ._progress import Transfers
from ._worker import is_abandoned, on_device
from .device import Device, OnDevice, warn

_FORMATS: dict[int, list[PixelFormat]] = {
    1: ["grey"],
    3: ["rgb", "bgr"],
    4: ["rgba", "bgra", "bgrx"],
}


@dataclass(frozen=True)
class Line:
    """A line of text, which prints as that text."""

    text: str
    score: float
    """The mean probability of its characters."""
    box: tuple[tuple[int, int], ...]
    """Four corners (x, y) in the image's pixels, clockwise from the top left."""
    angle: int
    """By which the text is turned clockwise: 0, 90, 180 or 270."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Page:
    """A page of a document, which prints as its text."""

    number: int
    """Its place in the file, from 1."""
    text: str
    """Its paragraphs, with an empty line between them."""
    lines: list[Line]
    width: int
    height: int
    recognized: bool
    """False where a PDF has text of its own."""

    def __str__(self) -> str:
        return self.text


def _lines(result: Any) -> list[Line]:
    return [
        Line(text(line.text), line.score, tuple((p.x, p.y) for p in line.box), line.angle)
        for line in (result.lines[i] for i in range(result.line_count))
    ]


def _pixels(arena: Arena, image: Any, format: PixelFormat | None) -> Any:
    # Pillow's own array of a palette or of CMYK would be misread.
    array = to_array(image.convert("RGBA") if hasattr(image, "getbands") else image)
    formats = _FORMATS.get(1 if array.ndim == 2 else array.shape[2] if array.ndim == 3 else 0)
    if array.dtype != np.uint8 or not formats or (format and format not in formats):
        raise ValueError(
            "an image is uint8 [height, width] or [height, width, channels], with the channels of "
            f"its format; this is {array.dtype} {list(array.shape)}"
        )
    pixels = ffi.new("weft_pixels *", {"height": array.shape[0], "width": array.shape[1]})
    pixels.data = arena.keep(ffi.from_buffer(array))
    pixels.format = enum_value("weft_pixel_format", format or formats[0])
    return pixels


class Ocr(OnDevice):
    """A reader with PP-OCRv6 of one size, which is downloaded once, or with your ONNX models."""

    def __init__(
        self,
        model: Literal["tiny", "small", "medium"] = "small",
        *,
        detector: StrPath | None = None,
        recognizer: StrPath | None = None,
        classifier: StrPath | None = None,
        dictionary: StrPath | None = None,
        download: bool = True,
        device: Device | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(device)
        files = {"detector": detector, "recognizer": recognizer, "classifier": classifier}
        settings = {"model": model, "dictionary": dictionary, "download": download, **files}
        with Transfers(progress) as transfers:
            self._load(settings, transfers)

    @on_device
    def _load(self, settings: dict[str, Any], transfers: Transfers) -> None:
        arena = Arena()
        options = arena.struct("weft_ocr_load_options", settings)
        options.on_download = arena.keep(transfers.on_download())
        reader = produce(lib.weft_ocr_load, self.device._pointer, options)
        self._own(reader, lib.weft_ocr_destroy, self.device)

    @on_device
    def read(
        self,
        image: StrPath | ArrayLike,
        *,
        format: PixelFormat | None = None,
        **options: Unpack[OcrReadOptions],
    ) -> list[Line]:
        """The lines of a file, of an image of Pillow or of an array, in reading order.

        An array is grey, RGB or RGBA; for one of OpenCV, give `format="bgr"`.
        """
        if isinstance(image, str | os.PathLike):
            return [line for page in self.read_pages(image, **options) for line in page.lines]
        arena = Arena()
        how = arena.struct("weft_ocr_read_options", options)
        return _lines(produce(lib.weft_ocr_read, self._pointer, _pixels(arena, image, format), how))

    @on_device
    def read_pages(
        self,
        path: StrPath,
        pages: str | None = None,
        *,
        force: bool = False,
        dpi: int | None = None,
        **options: Unpack[OcrReadOptions],
    ) -> list[Page]:
        """Reads a PDF or an image file, or those of its pages that a list such as "1-3,7" picks.

        A PDF needs Poppler's programs. Its own text is taken where it has some, unless `force`.
        """
        arena, reader = Arena(), self._pointer

        def get_reader(_: Any, result: Any) -> int:
            result[0] = reader
            return int(lib.WEFT_OK)

        settings = {"pages": pages, "force": force, "dpi": dpi, "read": options}
        how = arena.struct("weft_document_options", settings)
        how.get_reader = arena.keep(ffi.callback(ffi.typeof(how.get_reader), get_reader))
        document, found = produce(lib.weft_document_open, c_string(path), how), list[Page]()
        try:
            while len(found) < lib.weft_document_pages(document) and not is_abandoned():
                page = produce(lib.weft_document_read, document, len(found))
                if page.warning:
                    warn(text(page.warning))
                contents = text(page.text), _lines(page.result), page.width, page.height
                found.append(Page(page.number, *contents, page.source == lib.WEFT_PAGE_RECOGNIZED))
        finally:
            lib.weft_document_close(document)
        return found
