"""PP-OCRv6 small, beside RapidOCR with the same files. `make test-published` runs this.

The pages are drawn here. Real images are not part of the project, and are read too where
$WEFT_TEST_IMAGES names their folder. A CPU takes minutes for them all, so only SOME are read unless
$WEFT_TEST_OCR is "all". $WEFT_TEST_OCR_MODELS may name another detector, recognizer, classifier and
dictionary, with spaces between them.
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rapidocr
import support
from documents import edit_distance
from pdfs import found_words, save, scan
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from rapidocr.ch_ppocr_det import TextDetector
from support import weft

BUNDLED = Path(rapidocr.__file__).parent / "models"
DET, REC, CLS, *DICTIONARY = os.environ.get("WEFT_TEST_OCR_MODELS", "").split() or [
    BUNDLED / "PP-OCRv6_det_small.onnx",
    BUNDLED / "PP-OCRv6_rec_small.onnx",
    BUNDLED / "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
]
MODELS = ["--det", DET, "--rec", REC, *(f"--dict={path}" for path in DICTIONARY)]
AS_RAPIDOCR = ["--cls", CLS, "--no-retry", "--min-side=736"]
IMAGES = Path(os.environ.get("WEFT_TEST_IMAGES", ""))
EVERYTHING = os.environ.get("WEFT_TEST_OCR") == "all"
SOME = """easy_chinese.jpg easy_french.jpg lept_test-1bit-alpha.png rapid_ch_en_num.jpg
    rapid_img_exif_orientation.jpg rapid_japan.jpg tessjs_simple-90.jpg tessjs_testocr.png""".split()

needs_images = pytest.mark.skipif(IMAGES == Path(), reason="WEFT_TEST_IMAGES is not set")
support.TIMEOUT *= 10  # one call reads many images


def read(paths, *flags):
    done = weft("ocr", *paths, "--json", *MODELS, *flags)
    return [json.loads(row)["lines"] for row in done.stdout.splitlines()]


def texts(lines):
    return [line["text"] for line in lines]


def reference_texts(engine, path):
    """RapidOCR takes a palette's indices for greys, so it gets the colours."""
    image = ImageOps.exif_transpose(Image.open(path))
    result = engine(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    return getattr(result, "txts", None) or []


def in_reference_order(lines):
    """RapidOCR knows no turn, skew or column, so order is tested apart, against known pages."""
    if not lines:
        return lines
    order = TextDetector.sorted_boxes(np.array([line["box"] for line in lines])).tolist()
    return sorted(lines, key=lambda line: order.index(line["box"]))


def agreement(paths, expected, *flags):
    """The share of RapidOCR's characters that is left after the edits that turn one text into the
    other. Spaces and line ends count."""
    edits, characters = 0, sum(map(len, expected))
    for path, lines, text in zip(paths, read(paths, *flags), expected, strict=True):
        distance = edit_distance("\n".join(texts(in_reference_order(lines))), text)
        print(f"{path.name}: {distance} edits in {len(text)} characters")
        edits += distance
    share, how = 1 - edits / characters, "RapidOCR's settings" if flags else "no flags"
    print(f"{len(paths)} images, with {how}: {share:.2%} of {characters} characters agree")
    return share


def assert_agreement(paths, with_defaults=False):
    files = {"Det.model_path": DET, "Rec.model_path": REC, "Cls.model_path": CLS}
    if DICTIONARY:
        files["Rec.rec_keys_path"] = DICTIONARY[0]
    settings = {key: str(path) for key, path in files.items()} | {"Global.log_level": "critical"}
    settings["EngineConfig.onnxruntime.intra_op_num_threads"] = 1
    engine = rapidocr.RapidOCR(params=settings)
    expected = ["\n".join(reference_texts(engine, path)) for path in paths]
    assert agreement(paths, expected, *AS_RAPIDOCR) >= 0.98
    if with_defaults:  # they also read the lines that RapidOCR leaves upside down
        assert agreement(paths, expected) >= 0.9


WORN_LINES = [
    "Invoice 2049-117, due on 30 June",
    "Twelve yards of herringbone tweed",
    "Quickly dyed in a zinc vat; boxed",
    "Total (with tax): $1,384.50",
]


@pytest.fixture(scope="module")
def worn_pages(tmp_path_factory):
    """As a camera or a fax leaves a page: askew, blurred, unevenly lit, noisy and compressed."""
    folder, chance = tmp_path_factory.mktemp("worn"), np.random.default_rng(0)
    for size, turn, blur, noise in (16, 0.5, 0.5, 6), (22, -2, 0.9, 12), (28, 3, 1.2, 20):
        page = Image.new("L", (736, 256), 230)
        for index, line in enumerate(WORN_LINES):
            write(page, (40, 30 + 50 * index), line, size, 40)
        page = page.rotate(turn, Image.BICUBIC, fillcolor=230)
        pixels = np.array(page.filter(ImageFilter.GaussianBlur(blur))) * np.linspace(1, 0.6, 736)
        pixels += chance.normal(0, noise, pixels.shape)
        Image.fromarray(np.uint8(pixels.clip(0, 255))).save(folder / f"{size}.jpg", quality=40)
    return sorted(folder.iterdir())


def test_worn_pages_give_their_text(worn_pages):
    truth = "\n".join(WORN_LINES)
    edits = [edit_distance("\n".join(texts(lines)), truth) for lines in read(worn_pages)]
    print(f"edits in {len(truth)} characters: {edits}")
    assert max(edits) <= 0.02 * len(truth)


def test_agreement_with_rapidocr_on_worn_pages(worn_pages):
    assert_agreement(worn_pages)


@needs_images
def test_agreement_with_rapidocr_on_real_images():
    assert_agreement(
        [
            path
            for path in sorted(IMAGES.iterdir())
            if path.name in SOME or (EVERYTHING and path.suffix in (".png", ".jpg", ".bmp"))
        ],
        with_defaults=EVERYTHING,
    )


@needs_images
def test_a_stroke_of_a_large_character_is_not_turned_into_a_letter():
    [lines] = read([IMAGES / "rapid_white_font_color_transparent.png"])
    assert texts(lines) == ["我", "是", "中国"]


@needs_images
@pytest.mark.parametrize("turn", ["L", "R", "180"] if EVERYTHING else ["L"])
def test_turned_palette_pages_give_their_transcription(turn):
    path = IMAGES / f"tess_phototest-rotated-{turn}.png"
    truth = json.loads(path.with_suffix(".json").read_text())["upstream_truth"]
    assert texts(read([path])[0]) == [line for line in truth.splitlines() if line]


def set_text(size, lines, mode="RGB", ink="black", paper="white"):
    image = Image.new(mode, size, paper)
    font = ImageFont.load_default(28)
    ImageDraw.Draw(image).multiline_text((20, 8), "\n".join(lines), ink, font, spacing=24)
    return image


def test_one_text_in_many_forms(tmp_path):
    """The last image is the first again, and the one before it has one of its lines alone."""
    lines = ["Warp and weft", "Loom 42", "A shuttle flies from side to side"]
    page = set_text((480, 192), lines)
    forms = {
        "rgb.png": page,
        "palette.png": page.quantize(16),
        "16-bit.png": Image.fromarray(np.array(page.convert("L")).astype(np.uint16) * 257),
        "cmyk.jpg": page.convert("CMYK"),
        "dark.png": set_text(page.size, lines, "RGBA", "black", (0, 0, 0, 0)),
        "light.webp": set_text(page.size, lines, "RGBA", "white", (255, 255, 255, 0)),
        "upside-down.png": page.rotate(180),
        "alone.png": set_text(page.size, lines[:1]),
        "again.png": page,
    }
    for name, image in forms.items():
        image.save(tmp_path / name)
    *results, alone, again = read([tmp_path / name for name in forms], "--min-side=32")
    assert [texts(result) for result in results] == [lines] * len(results)
    assert texts(alone) == lines[:1]
    assert again == results[0]


def write(image, place, text, size, ink="black"):
    ImageDraw.Draw(image).text(place, text, ink, ImageFont.load_default(size))


@pytest.mark.parametrize("degrees", [2, -1.5, 6])
def test_a_price_list_that_is_askew_keeps_its_rows(degrees, tmp_path):
    rows = [("Flour", "2.40"), ("Butter", "3.15"), ("Honey", "6.80"), ("Walnuts", "4.25")]
    page = Image.new("L", (640, 400), "white")
    for index, row in enumerate(rows):
        for x, text in zip((60, 500), row, strict=True):
            write(page, (x, 110 + 36 * index), text, 26)
    page.rotate(degrees, Image.BICUBIC, fillcolor="white").save(tmp_path / "list.png")
    found = read([tmp_path / "list.png"], "--min-side=32")[0]
    assert texts(found) == [text for row in rows for text in row]


def test_two_columns_under_a_heading(tmp_path):
    heading = "How cloth is woven on a hand loom at home"
    left = [
        "The warp is wound on a beam",
        "and drawn through the heddles",
        "one thread after another.",
    ]
    right = [
        "The weft then crosses it in a",
        "shuttle, and the reed beats it",
        "firmly against the cloth.",
    ]
    page = Image.new("L", (736, 256), "white")
    write(page, (90, 24), heading, 28)
    for x, column in ((40, left), (410, right)):
        for index, text in enumerate(column):
            write(page, (x, 96 + 30 * index), text, 22)
    page.rotate(1, Image.BICUBIC, fillcolor="white").save(tmp_path / "page.png")
    assert texts(read([tmp_path / "page.png"], "--min-side=32")[0]) == [heading, *left, *right]


def test_columns_that_the_detector_joins(tmp_path):
    """It makes one box of each row, at all these gutters."""
    left = [
        "The warp is wound on a beam and",
        "drawn through the heddles of the",
        "loom, one thread after another, so",
        "that each can be raised on its own",
    ]
    right = [
        "the weft then crosses it in a boat",
        "shuttle, and the reed beats it up",
        "firmly against the cloth, which is",
        "rolled up.",
    ]
    paths = [tmp_path / f"{index}.png" for index in range(4)]
    for path, gutter, turn in zip(paths, [14, 20, 26, 20], [0, 1, 0, 180], strict=True):
        page = Image.new("L", (736, 192), "white")
        for x, column in ((30, left), (336 + gutter, right)):
            for index, text in enumerate(column):
                write(page, (x, 30 + 28 * index), text, 20)
        page.rotate(turn, Image.BICUBIC, fillcolor="white").save(path)
    assert [texts(lines) for lines in read(paths, "--min-side=32")] == [left + right] * len(paths)


def test_wide_spaces_that_nearly_line_up_are_no_gutter(tmp_path):
    """As in a narrow column of justified text. Each is as wide as the gutters above."""
    rows = [
        ("The warp is wound on a beam", "and drawn through the heddles"),
        ("of the loom, one thread after", "another, so that each of them"),
        ("can be raised on its own, and", "the weft then crosses it all"),
    ]
    page, font = Image.new("L", (736, 192), "white"), ImageFont.load_default(20)
    for index, (left, right) in enumerate(rows):
        x, y = 330 + 5 * index, 30 + 28 * index
        write(page, (x - font.getlength(left), y), left, 20)
        write(page, (x + 14, y), right, 20)
    page.save(tmp_path / "page.png")
    found = texts(read([tmp_path / "page.png"], "--min-side=32")[0])
    assert [line.replace(" ", "") for line in found] == [
        "".join(row).replace(" ", "") for row in rows
    ]


@pytest.mark.parametrize("inks", [("black", "black"), ("white", "black")])
def test_ink_on_transparency_and_on_a_panel(inks, tmp_path):
    lines = ["Northern ferry times", "Gate closes at noon", "Tickets on board"]
    image = Image.new("RGBA", (420, 288))
    ImageDraw.Draw(image).rounded_rectangle((20, 80, 400, 200), 20, fill=(255, 220, 90))
    for place, text, ink in zip(
        [(20, 20), (50, 120), (20, 230)], lines, [*inks, "black"], strict=True
    ):
        write(image, place, text, 30, ink)
    image.save(tmp_path / "badge.png")
    assert texts(read([tmp_path / "badge.png"], "--min-side=32")[0]) == lines


@pytest.fixture
def published_detector(tmp_path):
    """With RapidOCR's normalisation the detector misses small lines."""
    (tmp_path / "inference.onnx").symlink_to(DET)
    (tmp_path / "inference.yml").write_text("NormalizeImage: {}")
    return ["--det", tmp_path]


@pytest.mark.skipif(not EVERYTHING, reason="a CPU takes minutes for its 12 million pixels")
def test_small_print_on_a_large_scan(published_detector, tmp_path):
    lines = ["Terms", "Goods remain ours until paid for in full"]
    page = Image.new("L", (5600, 2240), "white")
    write(page, (300, 200), lines[0], 400)
    write(page, (300, 1500), lines[1], 15)
    page.save(tmp_path / "scan.png")
    assert texts(read([tmp_path / "scan.png"], *published_detector)[0]) == lines


def test_small_print_that_the_detector_sees_only_on_the_reduced_page(published_detector, tmp_path):
    items = [f"Item {i} was delivered on time" for i in range(3)]
    page = Image.new("L", (2480, 3508), "white")
    write(page, (200, 200), "Invoice", 120)
    for i, item in enumerate(items):
        write(page, (200, 600 + 80 * i), item, 44)
    write(page, (200, 3300), "tiny warranty clause 4711", 13)
    page.save(tmp_path / "scan.png")
    [lines] = read([tmp_path / "scan.png"], *published_detector, "--backend=cpu")
    assert texts(lines) == ["Invoice", *items, "tiny warranty clause 4711"]


@pytest.mark.parametrize("degrees", [0, 94])
def test_a_searchable_scan_has_its_words_at_their_places(degrees, tmp_path):
    """At 144 dpi, so that a pixel is half a point. The letters are 12 points high."""
    page, font, places = Image.new("L", (512, 256), "white"), ImageFont.load_default(24), {}
    for index, line in enumerate(WORN_LINES):
        write(page, (40, 30 + 50 * index), line, 24)
        y = 30 + 50 * index + np.mean(font.getbbox(line)[1::2])
        for word in line.split():
            left, width = 40 + font.getlength(line[: line.index(word)]), font.getlength(word)
            places[word] = complex(left + width / 2 - 256, y - 128), width
    page = page.rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white")
    source, result = save(tmp_path / "scan.pdf", [scan(page, 144, 80)]), tmp_path / "result.pdf"
    weft("ocr", source, "--out", result, *MODELS, "--dpi=144", "--min-side=32")
    subprocess.run(["qpdf", "--check", result], check=True, capture_output=True)
    found = list(found_words(result))
    assert sorted(word for word, _ in found) == sorted(places)
    errors = []
    for word, (left, top, right, bottom) in found:
        middle, width = places[word]
        middle = middle * np.exp(-1j * np.radians(degrees)) + complex(*page.size) / 2
        errors.append(abs(complex(left + right, top + bottom) - middle) / 2)
        assert (bottom - top if degrees else right - left) == pytest.approx(width / 2, abs=6)
    print(f"{len(found)} words are at most {max(errors):.1f} points from their places")
    assert max(errors) < 3


def test_a_tiny_image(tmp_path):
    set_text((200, 48), ["Warp 42"]).reduce(3).save(tmp_path / "tiny.png")
    assert texts(read([tmp_path / "tiny.png"])[0]) == ["Warp 42"]


def test_a_line_longer_than_any_input(tmp_path):
    text = " ".join(f"thread number {number} crosses" for number in range(101, 116))
    width = int(ImageFont.load_default(28).getlength(text)) + 40
    set_text((width, 48), [text]).save(tmp_path / "strip.png")
    assert texts(read([tmp_path / "strip.png"], "--line")[0]) == [text]


def test_the_page_of_the_benchmark():
    assert weft("bench", "ocr-page", "--seconds=0.01", *MODELS).stdout.startswith("ocr-page")
