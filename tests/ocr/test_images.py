"""Images as people have them. With no boxes, --draw shows the pixels that were decoded."""

import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
from caps import memory_cap
from PIL import Image, ImageOps, TiffImagePlugin
from support import WEFT, assert_one_line
from toy_models import blank_tiff, draw_page

PAGE = draw_page((200, 96), {(15, 30): "RGK"})
GREY = PAGE.convert("L")
DEEP = Image.fromarray(np.array(GREY).astype(np.uint16) * 257)
CLEAR = PAGE.convert("RGBA")
CLEAR.putalpha(GREY.point(lambda level: {255: 0, 200: 128}.get(level, 255)))
ORIENTATION = 0x0112
CAP = memory_cap(WEFT, 128)


def encode(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(width, height, depth, color_type, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def deep_color_png(image):
    rows = (np.array(image).astype(np.uint16) * 257).astype(">u2")
    return png(*image.size, 16, 2, b"".join(b"\0" + row.tobytes() for row in rows))


def bmp(image, masks=(), compression=0):
    """32 bits a pixel, with the top row first."""
    extra = struct.pack("<4I", *masks).ljust(68, b"\0") if masks else b""
    pixels = image.tobytes("raw", "BGRA" if image.mode == "RGBA" else "BGRX")
    sizes = 40 + len(extra), image.width, -image.height, 1, 32, compression, len(pixels)
    header = struct.pack("<IiiHHII16x", *sizes) + extra
    start = 14 + len(header)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + pixels


def tiled_tiff(image):
    """Grey, as one tile, with the high byte first."""
    tile = Image.new("L", (208, 96))
    tile.paste(image)
    tags = {256: image.width, 257: image.height, 258: 8, 259: 1, 262: 1}
    tags |= {322: tile.width, 323: tile.height, 324: 8, 325: tile.width * tile.height}
    entries = b"".join(struct.pack(">HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = struct.pack(">2sHI", b"MM", 42, 8 + tags[325])
    return start + tile.tobytes() + struct.pack(">H", len(tags)) + entries + bytes(4)


def lossless(image, kind, **options):
    return encode(image, kind, **options), image


def as_pillow_reads(image, kind, **options):
    data = encode(image, kind, **options)
    return data, ImageOps.exif_transpose(Image.open(io.BytesIO(data)))


def oriented(kind, orientation, **options):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return as_pillow_reads(PAGE, kind, exif=exif, **options)


# Each file, and the image in it.
FILES = {
    "rgb.png": lossless(PAGE, "png"),
    "grey.png": lossless(GREY, "png"),
    "1-bit.png": lossless(GREY.convert("1"), "png"),
    "palette.png": lossless(PAGE.quantize(16), "png", bits=4),
    "16-bit.png": (encode(DEEP, "png"), GREY),
    "48-bit.png": (deep_color_png(PAGE), PAGE),
    "alpha.png": lossless(CLEAR, "png"),
    "grey-alpha.png": lossless(CLEAR.convert("LA"), "png"),
    "palette-alpha.png": lossless(CLEAR.quantize(16), "png"),
    "grey-key.png": as_pillow_reads(GREY, "png", transparency=255),
    "color-key.png": as_pillow_reads(PAGE, "png", transparency=(255, 255, 255)),
    "bad-profile.png": lossless(PAGE, "png", icc_profile=b"not a profile"),
    "rgb.jpg": as_pillow_reads(PAGE, "jpeg"),
    "grey.jpg": as_pillow_reads(GREY, "jpeg"),
    "progressive.jpg": as_pillow_reads(PAGE, "jpeg", progressive=True),
    "cmyk.jpg": as_pillow_reads(PAGE.convert("CMYK"), "jpeg"),
    "padded.jpg": (
        encode(PAGE, "jpeg").replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        as_pillow_reads(PAGE, "jpeg")[1],
    ),
    "jpeg-named.png": as_pillow_reads(PAGE, "jpeg"),
    "lossy.webp": as_pillow_reads(PAGE, "webp"),
    "alpha.webp": lossless(CLEAR, "webp", lossless=True),
    "animated.webp": lossless(PAGE, "webp", lossless=True, save_all=True, append_images=[GREY]),
    "rgb.tif": lossless(PAGE, "tiff", compression="tiff_lzw"),
    "fax.tif": lossless(GREY.convert("1"), "tiff", compression="group4"),
    "palette.tif": lossless(PAGE.quantize(16), "tiff"),
    "16-bit.tif": (encode(DEEP, "tiff"), GREY),
    "cmyk.tif": (encode(PAGE.convert("CMYK"), "tiff"), PAGE),
    "alpha.tif": lossless(CLEAR, "tiff"),
    "grey-alpha.tif": lossless(CLEAR.convert("LA"), "tiff"),
    "jpeg.tif": as_pillow_reads(PAGE, "tiff", compression="jpeg"),
    "big.tif": lossless(PAGE, "tiff", big_tiff=True),
    "tiled.tif": (tiled_tiff(GREY), GREY),
    "rgb.bmp": lossless(PAGE, "bmp"),
    "1-bit.bmp": lossless(GREY.convert("1"), "bmp"),
    "palette.bmp": lossless(PAGE.quantize(16), "bmp"),
    "unused-byte.bmp": (bmp(PAGE), PAGE),
    "bit-fields.bmp": (bmp(CLEAR, (0xFF0000, 0xFF00, 0xFF, 0xFF000000), 3), CLEAR),
    "turned.png": oriented("png", 6),
    "turned.webp": oriented("webp", 8, lossless=True),
    **{f"turned-{number}.jpg": oriented("jpeg", number) for number in range(1, 10)},
    **{f"turned-{number}.tif": oriented("tiff", number) for number in range(2, 9)},
}


@pytest.fixture(scope="module")
def decoded(ocr, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for name, (data, _) in FILES.items():
        (folder / name).write_bytes(data)
    done = ocr(*FILES, "--pixel-threshold=1", "--draw=out.png", cwd=folder)
    # No decoder prints.
    assert all(line.startswith(("Device: ", "file ")) for line in done.stderr.splitlines())
    return {name: Image.open(folder / f"out-{index}.png") for index, name in enumerate(FILES, 1)}


@pytest.mark.parametrize("name", FILES)
def test_pixels(decoded, name):
    found = np.array(decoded[name].convert("RGBA")).astype(int)
    expected = np.array(FILES[name][1].convert("RGBA")).astype(int)
    assert found.shape == expected.shape
    assert np.array_equal(found[..., 3], expected[..., 3])
    assert np.abs(found - expected)[expected[..., 3] > 0].max() <= 1


def test_palette_and_16_bit_files_give_the_text_of_the_rgb_one(read):
    page = draw_page((320, 192), {(40, 30): "KKK", (60, 120): "KK"})
    deep = Image.fromarray(np.array(page.convert("L")).astype(np.uint16) * 257)
    rgb, *others = read([page, page.quantize(4), deep])
    assert [line["text"] for line in rgb] == ["KKK", "KK"]
    assert others == [rgb, rgb]


def test_every_page_of_a_tiff(ocr, tmp_path):
    first, *rest = (draw_page((256, 96), {(30, 30): text}) for text in ["RG", "GB", "BK"])
    path = tmp_path / "scan.tif"
    first.save(path, save_all=True, append_images=rest)
    rows = [json.loads(row) for row in ocr(path, "--json").stdout.splitlines()]
    assert [(row["page"], row["lines"][0]["text"]) for row in rows] == [
        (1, "RG"),
        (2, "GB"),
        (3, "BK"),
    ]
    data = path.read_bytes()
    for kept in (len(data) - 100, len(data) * 2 // 3 + 10):  # in the pixels, and in the directory
        path.write_bytes(data[:kept])
        done = ocr(path, status=1)
        assert done.stdout == f"==> {path}, page 1 <==\nRG\n\n==> {path}, page 2 <==\nGB\n"
        assert "page 3 of 3" in done.stderr


def test_pages_of_different_kinds_after_one_that_is_refused(ocr, tmp_path):
    page = draw_page((256, 96), {(30, 30): "KK"})
    kinds = [("RGB", "jpeg"), ("F", "raw"), ("L", "tiff_lzw"), ("RGB", "jpeg"), ("CMYK", "raw")]
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "scan.tif", new=True) as file:
        for mode, compression in kinds:
            page.convert(mode).save(file, "tiff", compression=compression)
            file.newFrame()
    done = ocr(tmp_path / "scan.tif", "--json", status=1)
    rows = map(json.loads, done.stdout.splitlines())
    assert {row["page"]: row["lines"][0]["text"] for row in rows} == dict.fromkeys(
        [1, 3, 4, 5], "KK"
    )
    assert "page 2 of 5" in done.stderr


def test_thumbnails_and_masks_are_not_pages(ocr, tmp_path):
    (tmp_path / "scan.tif").write_bytes(blank_tiff([1, 1, 0, 4, 2, 1]))
    rows = map(json.loads, ocr(tmp_path / "scan.tif", "--json", "--line").stdout.splitlines())
    assert [(row["page"], row["width"]) for row in rows] == [(1, 1), (2, 3), (3, 5)]


def with_size(data, marker, offset, layout, *size):
    at = data.index(marker) + offset
    return data[:at] + struct.pack(layout, *size) + data[at + struct.calcsize(layout) :]


def jpeg_of_scans(count):
    """Its first scan comes again and again."""
    data = encode(Image.new("L", (8, 8)), "jpeg", progressive=True)
    start = data.index(b"\xff\xda")
    return data[:start] + data[start : data.index(b"\xff\xc4", start)] * count + b"\xff\xd9"


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
KINDS = {"png": "PNG", "jpeg": "JPEG", "webp": "WebP", "tiff": "TIFF", "bmp": "BMP"}
BAD_FILES = {
    "empty": (b"", "is empty"),
    "text": (b"Warp and weft\n", "not a PNG, JPEG"),
    "compressed bmp": (bmp(PAGE, compression=1), "not supported"),
    "huge png": (png(20000, 20000, 8, 0, b""), "limit"),
    "long png": (png(100001, 1, 8, 0, b""), "limit"),
    "huge jpeg": (with_size(encode(PAGE, "jpeg"), b"\xff\xc0", 5, ">HH", 65000, 65000), "limit"),
    "huge bmp": (with_size(bmp(PAGE), b"BM", 18, "<ii", 2**31 - 1, -(2**31)), "limit"),
    "huge tiff": (with_size(tiled_tiff(GREY), b"\1\0\0\4", 8, ">I", 2**22), "limit"),
    "many scans": (jpeg_of_scans(501), "more than 500 scans"),
    "many pages": (blank_tiff([0] * 10001), "limit of 10000"),
    "float tiff": (encode(GREY.convert("F"), "tiff"), "32-bit"),
}
for kind, title in KINDS.items():
    whole = encode(NOISE, kind)
    BAD_FILES[f"half {kind}"] = whole[: len(whole) // 2], f"cannot decode the {title} image"
    BAD_FILES[f"start of {kind}"] = whole[:16], f"cannot decode the {title} image"


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files(ocr, tmp_path, name):
    data, cause = BAD_FILES[name]
    (tmp_path / "image").write_bytes(data)
    assert_one_line(ocr("image", cwd=tmp_path, status=1, **CAP), "image: ", cause)


def test_a_file_of_more_than_2_gib(ocr, tmp_path):
    path = tmp_path / "page.png"
    PAGE.save(path)
    os.truncate(path, 2**31 + 1)
    assert_one_line(ocr(path, status=1, **CAP), "limit of 2147483648 bytes")


def test_garbled_files_are_read_or_refused(ocr, tmp_path):
    """Each file has a few bytes near its start or its end changed, where the headers are."""
    chance = np.random.default_rng(0)
    for name, (data, _) in FILES.items():
        garbled = np.frombuffer(data, np.uint8).copy()
        garbled[chance.integers(-60, 120, 4) % len(data)] ^= chance.integers(1, 8, 4, np.uint8)
        (tmp_path / name).write_bytes(garbled.tobytes())
    done = ocr(*FILES, "--json", "--line", cwd=tmp_path, status=1)
    read = {json.loads(row)["image"] for row in done.stdout.splitlines()}
    messages = [row for row in done.stderr.splitlines() if not row.startswith(("Device", "file "))]
    assert read | {message.split(": ")[1] for message in messages} == set(FILES)
