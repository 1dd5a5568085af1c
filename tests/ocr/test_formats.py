"""What `weft ocr --format` writes."""

import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from pdfs import Page, found_words, save, scan
from PIL import ExifTags, Image, ImageOps
from support import assert_one_line, weft
from toy_models import HEIGHT, band_width, draw_page

LINES = {(40, 30): "RGB", (60, 120): '"布\\K'}
SCAN = draw_page((360, 192), LINES)
MARKUP = [
    "# <b>a</b> & *c* `d`",
    "[e](f) ![g](h) &amp; \\",
    "--- ~~i~~ _j_",
    "> k",
    "2031. A year",
    "+ l",
]


def run(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.fixture
def marked_up(tmp_path):
    page = Page().text(72, 50, "A <title> #", 24)
    for index, line in enumerate(MARKUP):
        page.text(72, 100 + 40 * index, line)
    page.lines(72, 400, ["a|b", "-1"]).lines(200, 400, ["<i>", "*"])
    page.lines(72, 500, ["•", "•"]).lines(90, 500, ["first", "- second"])
    return save(tmp_path / 'a"; --> <b>.pdf', [page, Page()])


def test_markdown_keeps_text_as_text(marked_up):
    markdown = weft("ocr", marked_up, "--format=markdown").stdout
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    body = ElementTree.fromstring("<body>" + re.sub("<!--.*?-->", "", html) + "</body>")
    assert [(part.tag, part.text) for part in body.iter() if (part.text or "").strip()] == [
        ("h2", "A <title> #"),
        *[("p", line) for line in MARKUP],
        *[("th", "a|b"), ("th", "<i>"), ("td", "-1"), ("td", "*")],
        *[("p", "first"), ("p", "- second")],
    ]
    assert len(body.findall("ul/li")) == 2


def test_hocr_and_json_have_the_same_words(marked_up, tmp_path):
    for name in "a.hocr", "a.json":
        weft("ocr", marked_up, "--out", tmp_path / name)
    hocr = ElementTree.parse(tmp_path / "a.hocr")
    first = json.loads((tmp_path / "a.json").read_text().splitlines()[0])
    words = [word for line in first["lines"] for word in line["words"]]
    assert [
        (word.text, word.get("title")) for word in hocr.iterfind(".//*[@class='ocrx_word']")
    ] == [
        (word["text"], "bbox {} {} {} {}; x_wconf 100".format(*word["box"][0], *word["box"][2]))
        for word in words
    ]
    assert [page.get("title").count(";") for page in hocr.iterfind(".//*[@class='ocr_page']")] == [
        3,
        3,
    ]
    for word, (_, box) in zip(words[:2], found_words(marked_up), strict=False):
        across = np.array(word["box"])[[0, 2], 0] * 72 / first["dpi"]
        assert across == pytest.approx(box[::2], abs=0.5)
    assert [block["kind"] for block in first["blocks"]].count("table") == 1


def test_a_word_has_the_box_of_its_characters(read):
    for (x, _), line in zip(LINES, read([SCAN])[0], strict=True):
        [word] = line["words"]
        ends = x + HEIGHT / 2, x + band_width(word["text"]) - HEIGHT / 2  # with half of each gap
        assert word["text"] == line["text"] and word["score"] == pytest.approx(
            line["score"], abs=1e-3
        )
        assert (word["box"][0][0], word["box"][1][0]) == pytest.approx(ends, abs=HEIGHT / 6)


def assert_words_lie_on_their_ink(path, page=1):
    """Poppler draws the page and finds its words. The one of pure colours must lie on its band."""
    run("qpdf", "--check", path)
    found = dict(found_words(path, page))
    assert sorted(found) == sorted(LINES.values())
    picture = path.with_suffix(".ppm")
    picture.write_bytes(
        run("pdftoppm", "-cropbox", "-r", "72", "-f", str(page), "-l", str(page), path)
    )
    pixels = np.array(Image.open(picture)).astype(int)
    rows, columns = np.nonzero((pixels.max(2) > 200) & (np.sort(pixels)[..., 1] < 60))  # R, G and B
    ink = np.array([[columns.min(), rows.min()], [columns.max(), rows.max()]])
    block = 2 * np.ptp(ink, axis=0).min()
    drawn = np.argwhere(pixels.min(2) < 220)[:, ::-1]
    band = drawn[((drawn > ink[0] - 1.2 * block) & (drawn < ink[1] + 1.2 * block)).all(1)]
    word = np.reshape(found["RGB"], (2, 2))
    assert word == pytest.approx(np.array([band.min(0), band.max(0)]), abs=0.7 * block)
    assert word.mean(0) == pytest.approx((band.min(0) + band.max(0)) / 2, abs=0.2 * block)


def test_a_searchable_pdf_looks_as_its_original(ocr, tmp_path):
    boxes = "/CropBox[9 20 500 270]/TrimBox[30 40 200 150]/UserUnit 2"
    pages = [scan(SCAN, 50, 95, f"/Rotate {turn}{boxes}") for turn in (0, 90, 180, 270)]
    pages[0].content = pages[0].content.replace(b"q ", b"").replace(b" Q", b"")
    source = save(tmp_path / "scan.pdf", [*pages, Page().text(72, 72, "own")])
    result = tmp_path / "searchable.pdf"
    ocr(source, "--out", result, "--dpi=50")
    for page in range(1, 5):
        assert_words_lie_on_their_ink(result, page)
    assert [text for text, _ in found_words(result, 5)] == ["own"]
    assert run("pdftoppm", "-r", "40", result) == run("pdftoppm", "-r", "40", source)
    assert (
        pages[0].images[0].split(b"stream\n")[1].removesuffix(b"\nendstream") in result.read_bytes()
    )
    assert_one_line(ocr(source, "--out", source, "--overwrite", status=1), "is an input")
    assert_one_line(ocr(source, result, "-o", tmp_path / "both.pdf", status=1), "one PDF")


def test_inherited_resources_are_kept(ocr, tmp_path):
    source, result = tmp_path / "scan.pdf", tmp_path / "searchable.pdf"
    data = save(source, [scan(SCAN, 50)]).read_bytes()
    resources = re.search(rb"/Resources.*?>>>>", data)[0]
    source.write_bytes(data.replace(resources, b"").replace(b"/Count", resources + b"/Count"))
    ocr(source, "--out", result, "--dpi=50")
    assert_words_lie_on_their_ink(result)


def test_a_pdf_that_needs_no_layer_is_copied(tmp_path):
    source = save(tmp_path / "a.pdf", [Page().text(72, 72, "own")])
    weft("ocr", source, "--out", tmp_path / "b.pdf")
    assert (tmp_path / "b.pdf").read_bytes() == source.read_bytes()


def test_images_become_pages_with_no_loss(ocr, tmp_path):
    (tmp_path / "in").mkdir()
    SCAN.save(tmp_path / "in/0.png")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
        stored = SCAN.copy()
        stored.info["exif"] = exif.tobytes()
        exif[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(stored).save(
            tmp_path / f"in/{orientation}.jpg", exif=exif, quality=95
        )
    result = tmp_path / "book.pdf"
    ocr(tmp_path / "in", "--out", result)
    for page in range(1, 10):
        assert_words_lie_on_their_ink(result, page)
    assert (tmp_path / "in/6.jpg").read_bytes() in result.read_bytes()
    run("pdfimages", "-l", "1", result, tmp_path / "out")
    assert Image.open(tmp_path / "out-000.ppm").tobytes() == SCAN.tobytes()


def test_right_to_left_words_come_back_from_a_searchable_pdf(ocr, tmp_path):
    (tmp_path / "dictionary.txt").write_text("\n".join("אבג\U00020000efg"))
    SCAN.save(tmp_path / "scan.png")
    flags = tmp_path / "scan.png", "--dict", tmp_path / "dictionary.txt"
    ocr(*flags, "--out", tmp_path / "a.pdf")
    assert weft("ocr", tmp_path / "a.pdf").stdout == ocr(*flags).stdout == "גבא\n\U00020000efg\n"


def test_a_second_layer_does_not_repeat_the_first(ocr, tmp_path):
    once, twice = tmp_path / "once.pdf", tmp_path / "twice.pdf"
    ocr(save(tmp_path / "scan.pdf", [scan(SCAN, 50)]), "--out", once, "--dpi=50")
    ocr(once, "--out", twice, "--dpi=40", "--force")
    assert list(found_words(twice)) == list(found_words(once))


def test_a_long_word_that_is_askew_stays_on_its_line(ocr, tmp_path):
    image = draw_page((842, 200), {(20, 88): "RGB" * 5}).rotate(6, fillcolor="white")
    image.save(tmp_path / "scan.png")
    ocr(tmp_path / "scan.png", "--out", tmp_path / "a.pdf")
    parts = sorted(found_words(tmp_path / "a.pdf"), key=lambda part: part[1])
    assert len(parts) > 1 and "".join(text for text, _ in parts) == "RGB" * 5
    for _, box in parts:
        x, y = np.reshape(box, (2, 2)).mean(0)
        assert y == pytest.approx(100 - (x - 421) * np.tan(np.radians(6)), abs=3)
