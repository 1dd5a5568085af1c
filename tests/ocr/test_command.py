"""What `weft ocr` reads and prints."""

import json
import os
import random
import subprocess

import numpy as np
import pytest
from PIL import Image
from support import WEFT, assert_one_line, weft
from toy_models import BAND, HEIGHT, INKS, band_width, draw_page

# The second is lower than the first by less than a row, and left of it.
LINES = {(330, 40): "BG", (40, 46): "RGB", (60, 140): '"布\\', (40, 230): "KKRRGG"}
TEXTS = ["RGB", "BG", '"布\\', "KKRRGG"]
PAGE = draw_page((512, 320), LINES)


def texts(lines):
    return [line["text"] for line in lines]


def some_text(length, seed=0):
    return "".join(random.Random(seed).choices(list(INKS), k=length))


def assert_surrounds(box, x, y, width, height):
    """A box is its band, grown on each side by less than the band's height."""
    corners = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]])
    outwards = (np.array(box) - corners) * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    assert outwards.min() > 0 and outwards.max() < min(width, height), box


def test_text_and_json(ocr, tmp_path):
    path = tmp_path / 'a "page".png'
    PAGE.save(path)
    assert ocr(path).stdout == "".join(text + "\n" for text in TEXTS)
    result = json.loads(ocr(path, "--json").stdout)
    assert [result[key] for key in ("image", "page", "width", "height")] == [str(path), 1, 512, 320]
    assert texts(result["lines"]) == TEXTS
    places = {text: place for place, text in LINES.items()}
    for line in result["lines"]:
        assert 0.9 < line["score"] < 1 and line["angle"] == 0
        assert_surrounds(line["box"], *places[line["text"]], band_width(line["text"]), HEIGHT)


def test_a_name_that_is_not_utf8_is_still_json(ocr, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.png")
    PAGE.save(path)
    assert json.loads(ocr(path, "--json").stdout)["image"].endswith("caf\ufffd.png")


def test_standard_input(ocr, toys):
    assert ocr("-", input=(toys / "page.png").read_bytes()).stdout == "RGB\nKKR\n"


@pytest.mark.parametrize("with_classifier", [False, True])
def test_turned_pages_read_in_order(read, toys, with_classifier):
    flags = ["--cls", toys / "cls.onnx", "--no-retry"] if with_classifier else []
    angles = [0, 90, 180, 270]
    pages = read([PAGE.rotate(-angle, expand=True) for angle in angles], *flags)
    for angle, lines in zip(angles, pages, strict=True):
        assert texts(lines) == TEXTS
        assert {line["angle"] for line in lines} == {angle}


@pytest.mark.parametrize("angle", [90, 270])
@pytest.mark.parametrize("skew", [-6, 6])
def test_a_page_that_is_turned_and_askew(read, angle, skew):
    """Its long lines lean further than they are wide, and its shortest is square."""
    page = draw_page((640, 320), {(40, 60): "RGBKRGBKRGB", (40, 140): "BG"})
    page.paste(draw_page((72, HEIGHT), {(0, 0): "G"}).resize((36, 36)), (40, 220))
    [lines] = read([page.rotate(skew - angle, expand=True, fillcolor="white")])
    assert texts(lines) == ["RGBKRGBKRGB", "BG", "G"]
    assert {line["angle"] for line in lines} == {angle}


def test_a_box_within_another_is_not_turned_into_a_letter(read):
    """The tall mark is a G only if it is read upright. The corner's box takes in one of the two."""
    page = draw_page((896, 640), {(40, 30): "RGBKRGB"})
    page.paste(BAND, (120, 240, 280, 520))
    page.paste(BAND, (120, 460, 480, 520))
    for x in 320, 740:
        page.paste(BAND, (x, 270, x + 48, 414))
        page.paste(INKS["G"], (x + 19, 270, x + 28, 340))
    [lines] = read([page])
    assert texts(lines) == ["RGBKRGB", "G"] and lines[1]["box"][0][0] > 680


def test_no_retry_leaves_lines_upside_down(read):
    assert read([PAGE.rotate(180)], "--no-retry") == [[]]


def test_a_row_of_large_letters(read):
    assert texts(read([PAGE.resize((1536, 960), Image.Resampling.NEAREST)])[0]) == TEXTS


def test_tilted_lines(read):
    line = draw_page((448, 448), {(60, 212): "RGBKRG"})
    angles = [-30, -7, 2, 20]
    pages = read([line.rotate(angle, fillcolor="white") for angle in angles])
    for angle, lines in zip(angles, pages, strict=True):
        assert texts(lines) == ["RGBKRG"]
        across, up = np.subtract(lines[0]["box"][1], lines[0]["box"][0]) * [1, -1]
        assert np.degrees(np.arctan2(up, across)) == pytest.approx(angle, abs=1)


def test_boxes_of_a_reduced_page_are_in_its_own_pixels(read):
    page = draw_page((320, 192), {(40, 60): "RGB"}).resize((3200, 1920), Image.Resampling.NEAREST)
    [[line]] = read([page], "--max-side=320")
    assert line["text"] == "RGB"
    assert_surrounds(line["box"], 400, 600, 10 * band_width("RGB"), 10 * HEIGHT)


def test_small_print_on_a_large_page_is_read_beside_large(read):
    """The toy script has no thin strokes, so the top row of pixels gets some."""
    small = some_text(12)
    page = draw_page((480, 192), {(40, 30): "RGB"}).resize((4800, 1920), Image.Resampling.NEAREST)
    page.paste(draw_page((band_width(small), HEIGHT), {(0, 0): small}).reduce(4), (600, 1500))
    plain = page.copy()
    for x in range(100, 160, 3):
        page.putpixel((x, 0), (0, 0, 0))
    assert [texts(lines) for lines in read([page, plain])] == [["RGB", small], ["RGB"]]
    assert texts(read([page], "--max-side=2000")[0]) == ["RGB"]


def test_a_long_page_keeps_its_size_and_every_line(read):
    """It takes two windows of the detector, and some lines lie in their overlap."""
    lines = {(40, y): some_text(4, y) for y in range(40, 15000, 100)}
    assert texts(read([draw_page((320, 15100), lines)])[0]) == list(lines.values())


def test_a_line_longer_than_any_input(read):
    text = some_text(400)
    width = band_width(text)
    strip = draw_page((width, HEIGHT), {(0, 0): text})
    assert texts(read([strip], "--line")[0]) == [text]
    page = draw_page((width + 100, 512), {(50, 240): text})
    assert texts(read([page])[0]) == [text]


def test_tiny_and_blank_images(read):
    blank = [Image.new("RGB", size, "white") for size in [(1, 1), (1, 500), (2, 31), (64, 64)]]
    assert read(blank) == [[]] * len(blank)
    assert read(blank, "--line") == [[]] * len(blank)
    small = draw_page((band_width("RGB"), HEIGHT), {(0, 0): "RGB"}).reduce(3)
    [[line]] = read([small], "--line")
    assert line["text"] == "RGB"
    assert line["box"] == [[0, 0], [56, 0], [56, 8], [0, 8]]


def test_thresholds(read):
    assert read([PAGE], "--min-score=0.999") == [[]]
    assert read([PAGE], "--box-threshold=0.999") == [[]]
    assert texts(read([PAGE], "--min-score=0")[0]) == TEXTS


def test_a_small_budget_takes_smaller_windows(read):
    lines = {(40, y): some_text(4, y) for y in range(40, 3000, 100)}
    assert texts(read([draw_page((320, 3100), lines)], "--memory=16")[0]) == list(lines.values())


def test_one_bad_file_does_not_stop_the_rest(ocr, toys, tmp_path):
    good, bad = toys / "page.png", tmp_path / "bad.png"
    bad.write_bytes(good.read_bytes()[:200])
    (tmp_path / "empty").mkdir()
    done = ocr(tmp_path / "missing.png", good, bad, tmp_path / "empty", good, status=1)
    assert done.stdout == f"==> {good} <==\nRGB\nKKR\n\n==> {good} <==\nRGB\nKKR\n"
    errors = [line for line in done.stderr.splitlines() if line.startswith("weft: ")]
    assert len(errors) == 3
    assert "no PDF or image" in errors[0] and "missing.png" in errors[1] and "bad.png" in errors[2]


@pytest.mark.parametrize("bad", ["missing.png", "empty", "pages.tif"])
def test_a_result_that_lacks_pages_replaces_no_file(ocr, toys, tmp_path, bad):
    good, out = toys / "page.png", tmp_path / "all.txt"
    (tmp_path / "empty").mkdir()
    floats = Image.new("F", (9, 9))
    Image.open(good).save(tmp_path / "pages.tif", save_all=True, append_images=[floats])
    arguments = [good, tmp_path / bad, "--out", out, "--overwrite"]
    out.write_text("old")
    assert f"{out} is kept" in ocr(*arguments, status=1).stderr
    assert out.read_text() == "old"
    out.unlink()
    ocr(*arguments, status=1)
    assert "RGB" in out.read_text()


def test_the_file_behind_standard_input_is_not_replaced(toys, tmp_path):
    page = tmp_path / "page.png"
    page.write_bytes((toys / "page.png").read_bytes())
    with page.open() as source:
        command = [
            WEFT,
            "ocr",
            "-",
            "--line",
            "--rec",
            toys / "rec.onnx",
            "-o",
            page,
            "--overwrite",
        ]
        done = subprocess.run(command, stdin=source, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "it is an input" in done.stderr


def test_a_drawing_and_the_text_cannot_share_a_file(ocr, toys, tmp_path):
    done = ocr(toys / "page.png", "--out=a", "--draw=./a", cwd=tmp_path, status=1)
    assert "another output" in done.stderr
    assert (tmp_path / "a").read_text() == "RGB\nKKR\n"


def test_draw(ocr, toys, tmp_path):
    source, drawing = toys / "page.png", tmp_path / "boxes.png"
    lines = json.loads(ocr(source, "--json", "--draw", drawing).stdout)["lines"]
    changed = np.any(np.array(Image.open(drawing).convert("RGB")) != Image.open(source), axis=2)
    assert all(changed[y, x] for line in lines for x, y in line["box"])
    assert changed.mean() < 0.05
    ocr(source, source, "--draw", drawing)
    assert (tmp_path / "boxes-2.png").read_bytes() == drawing.read_bytes()

    before = drawing.read_bytes()
    assert "is an input" in ocr(drawing, "--draw", drawing, status=1).stderr
    assert drawing.read_bytes() == before
    assert "cannot write" in ocr(source, "--draw", tmp_path / "no/such.png", status=1).stderr


def test_a_full_disk_keeps_the_old_drawing(ocr, toys, tmp_path):
    drawing = tmp_path / "boxes.png"
    drawing.write_text("old")
    (tmp_path / "boxes.png.weft.tmp").symlink_to("/dev/full")
    done = ocr(toys / "page.png", "--draw", drawing, "--overwrite", status=1)
    assert f"cannot write {drawing}: No space left" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_under_standard_output_stops_the_reading(toys):
    models = ["--det", toys / "det.onnx", "--rec", toys / "rec.onnx", "--min-side=32"]
    with open("/dev/full", "w") as full:
        command = [WEFT, "ocr", toys / "page.png", "missing.png", *models]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("cannot write to standard output: No space left on device\n")
    assert "missing.png" not in done.stderr


@pytest.mark.parametrize(
    "arguments", [[], ["a.png", "--model=huge"], ["a.png", "--min-score=2"], ["a", "--max-side=1"]]
)
def test_wrong_calls(arguments):
    assert_one_line(weft("ocr", *arguments, status=2), "--help")


def test_mixed_precision(read, monkeypatch):
    monkeypatch.setenv("WEFT_DEVICE", "wgsl")  # since the CPU backend keeps f32
    assert texts(read([PAGE], "--precision=mixed")[0]) == TEXTS
