"""PDF files and folders in `weft ocr`: which pages are read how, and what is refused."""

import json
import os
import signal
import subprocess

import pytest
from pdfs import Page, save, scan
from support import TIMEOUT, WEFT, assert_one_line, weft
from toy_models import draw_page

SCAN = draw_page((320, 192), {(40, 30): "RGB", (60, 120): "KKR"})
PROSE = [
    "The warp is wound on a beam and then",
    "drawn through the heddles of the loom,",
    "one thread after another, so that each",
    "of them can be raised on its own.",
]


def pages_of(done):
    return [json.loads(row) for row in done.stdout.splitlines()]


def texts(page):
    return [line["text"] for line in page["lines"]]


def own_text(tmp_path, *pages):
    """With no models, which such pages do not need."""
    done = weft("ocr", save(tmp_path / "own.pdf", pages), "--format=text", "--det=missing.onnx")
    assert done.stderr == ""
    return done.stdout


def numbered(count):
    return [Page().text(72, 72, f"page {number + 1}") for number in range(count)]


def test_each_page_is_read_in_its_own_way(ocr, tmp_path):
    stamped = scan(SCAN, 20)
    stamped.content += b"1 g "  # the toy models would read black letters as K
    stamped.text(10, 680, "Scanned")
    broken = scan(SCAN, 20)
    broken.content = Page(*[700] * 2).lines(9, 60, ["ABCDEFGHIJ"] * 9, 50, font="Broken").content
    broken.content += scan(SCAN, 20).content
    pages = [Page().lines(72, 72, PROSE), scan(SCAN, 20), Page(), stamped, broken]
    path = save(tmp_path / "mixed.pdf", pages)
    found = pages_of(ocr(path, "--json"))
    assert [page["source"] for page in found] == ["own", "recognized", "own", *["recognized"] * 2]
    assert [texts(page) for page in found] == [PROSE, ["RGB", "KKR"], [], *[["RGB", "KKR"]] * 2]
    assert [found[1][key] for key in ("width", "height", "dpi")] == [1008, 605, 63]
    [forced] = pages_of(ocr(path, "--json", "--force", "--pages=1", "--dpi=36"))
    assert (forced["source"], forced["width"]) == ("recognized", 298)


@pytest.mark.parametrize("device", ["--backend=cpu", "--device=wgsl"])
def test_work_ahead_gives_each_page_its_own_text(device, ocr, tmp_path):
    """Pages are surveyed and drawn ahead, and on a GPU detected ahead, around any that are not."""
    words = [f"{number:06b}".translate(str.maketrans("01", "RG")) for number in range(60)]
    pages = [scan(draw_page((448, 128), {(40, 40): word}), 32) for word in words]
    expected = [[word] for word in words]
    pages[15], expected[15] = Page(), []
    pages[32], expected[32] = Page().lines(72, 72, PROSE), PROSE
    done = ocr(save(tmp_path / "long.pdf", pages), "--json", "--dpi=32", "--pages=1-20,23-", device)
    assert [texts(page) for page in pages_of(done)] == expected[:20] + expected[22:]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("name", ["out.txt", "out.pdf"])
def test_an_interrupt_leaves_the_old_file_and_no_other(stop, name, toys, tmp_path):
    """The signal goes to Poppler's programs too, as a terminal sends it."""
    save(tmp_path / "long.pdf", [scan(SCAN, 20)] * 1000)
    (tmp_path / name).write_text("old")
    models = ["--det", toys / "det.onnx", "--rec", toys / "rec.onnx"]
    with subprocess.Popen(
        [WEFT, "ocr", "long.pdf", "--out", name, "--overwrite", *models],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        assert any(line.startswith(b"page ") for line in process.stderr)
        assert (tmp_path / f"{name}.weft.tmp").exists()
        os.killpg(process.pid, stop)
        assert b"damaged" not in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 128 + stop
    assert {path.name for path in tmp_path.iterdir()} == {"long.pdf", name}
    assert (tmp_path / name).read_text() == "old"


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_columns_headings_and_tables(turn, tmp_path):
    page = Page(entries=f"/Rotate {turn}").text(72, 80, "How cloth is woven on a hand loom", 20)
    page.lines(270, 120, ["shuttle, and the reed beats it up against", "the cloth."])
    page.lines(72, 120, PROSE).text(84, 170, "The weft then crosses it, and is car-")
    page.text(72, 182.5, "ried from one side to the other side in a")
    page.lines(282, 145, ["Wool is the easiest thread to weave."])
    page.lines(
        270,
        157.5,
        ["Linen breaks when the air is dry, and it", "is slow work to mend the ends of it all."],
    )
    page.text(
        72,
        215,
        "Figure 1. A caption that spans both of the columns of this page, from edge to edge",
    )
    for x, cells in (
        (72, ["Yarn", "Wool", "Raw silk"]),
        (200, ["Kg", "", "12"]),
        (300, ["Price", "2.40", "16.80"]),
    ):
        page.lines(x, 260, cells)
    assert own_text(tmp_path, page).split("\n\n") == [
        "How cloth is woven on a hand loom",
        " ".join(PROSE),
        (
            "The weft then crosses it, and is carried from one side to the other side in a shuttle, "
            "and the reed beats it up against the cloth."
        ),
        (
            "Wool is the easiest thread to weave. Linen breaks when the air is dry, and it is slow "
            "work to mend the ends of it all."
        ),
        "Figure 1. A caption that spans both of the columns of this page, from edge to edge",
        "Yarn\tKg\tPrice\nWool\t\t2.40\nRaw silk\t12\t16.80\n",
    ]


@pytest.mark.parametrize("gutter", [6, 10])
def test_columns_with_a_narrow_gutter(gutter, tmp_path):
    """All lines are 139 points wide, since Helvetica's digits and these letters are alike."""
    page, lines = Page(), [f"a bed and an open band{index:02} dug" for index in range(12)]
    width = 22 * 5.56 + 6 * 2.78
    for column in range(3):
        page.lines(60 + column * (width + gutter), 100, lines[4 * column : 4 * column + 4])
    assert weft("ocr", save(tmp_path / "a.pdf", [page])).stdout.splitlines() == lines


def test_a_centred_header_stays_with_its_table(tmp_path):
    page = Page().text(160, 100, "Yarn").text(380, 100, "Price")
    page.lines(72, 115, ["Silk", "Combed wool of the north"]).lines(330, 115, ["16.80", "2.40"])
    assert own_text(tmp_path, page) == "Yarn\tPrice\nSilk\t16.80\nCombed wool of the north\t2.40\n"


def test_contents_and_footnote_marks(tmp_path):
    entries = [f"Chapter {number} {'. ' * 30}{number}0" for number in (1, 2, 3)]
    page = Page().lines(72, 72, entries).text(72, 200, "A band").text(103.2, 195, "1", 7)
    done = weft("ocr", save(tmp_path / "a.pdf", [page]), "--format=markdown")
    assert done.stdout == "\n\n".join([*entries, "A band1\n"])


def hebrew(text):
    return "".join(chr(0x5D0 + ord(c) - ord("A")) if c.isupper() else c for c in text)


def test_right_to_left_columns(tmp_path):
    right, left = ([f"{c}BC DEF 12 GHK LMN OPQ RST" for c in firsts] for firsts in ("ABC", "DEF"))
    page = Page()
    for x, lines in (300, right), (100, left):
        page.lines(x, 100, [line[::-1].replace("21", "12") for line in lines], font="Hebrew")
    [found] = pages_of(weft("ocr", save(tmp_path / "hebrew.pdf", [page]), "--json"))
    assert texts(found) == [hebrew(line) for line in right + left]
    lefts = [word["box"][0][0] for word in found["lines"][0]["words"]]
    assert len(lefts) == 7 and lefts == sorted(lefts, reverse=True)


def test_pages(tmp_path):
    path = save(tmp_path / "long.pdf", numbered(70))
    found = pages_of(weft("ocr", path, "--json", "--pages", "69-, 5,-2,30-66,2,900"))
    numbers = [1, 2, 5, *range(30, 67), 69, 70]
    assert [(page["page"], *texts(page)) for page in found] == [(n, f"page {n}") for n in numbers]
    assert_one_line(weft("ocr", path, "--pages=71-", status=1), "ends at page 70")


@pytest.mark.parametrize(
    "flag", ["--pages=0", "--pages=3-2", "--pages=1,", "--pages=-", "--pages=a", "--format=pdf"]
)
def test_wrong_calls(flag):
    assert_one_line(weft("ocr", "a.pdf", flag, status=2), "--help")


def test_a_name_for_another_format_needs_a_format(tmp_path):
    path, out = save(tmp_path / "a.pdf", numbered(1)), tmp_path / "a.HTML"
    for name in out, tmp_path / "a.docx":
        assert_one_line(weft("ocr", path, "-o", name, status=2), name.name, "--format")
    assert os.listdir(tmp_path) == ["a.pdf"]
    weft("ocr", path, "-o", out, "--format=hocr")
    assert "ocr_page" in out.read_text()


def test_a_pipe_leaves_no_copy(tmp_path, monkeypatch):
    data = save(tmp_path / "a.pdf", numbered(1)).read_bytes()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert weft("ocr", "-", input=b"\xef\xbb\xbf\r\n" + data).stdout == "page 1\n"
    assert os.listdir(tmp_path) == ["a.pdf"]


def test_a_name_is_neither_a_flag_nor_an_address(tmp_path):
    (tmp_path / "fd:").mkdir()
    for name in "-v", "fd://0", "$(a) `b`; 'c' \"d\".pdf":
        save(tmp_path / name, numbered(1))
        assert weft("ocr", "--", name, cwd=tmp_path).stdout == "page 1\n"


def test_a_folder(ocr, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in "p10.png", "p2.PNG", ".hidden.png", "deep/a.tif":
        SCAN.save(tmp_path / "in" / name)
    save(tmp_path / "in/p3.pdf", [scan(SCAN, 20)])
    (tmp_path / "in/notes.txt").write_text("no image")
    (tmp_path / "in/circle").symlink_to(tmp_path / "in")
    done = ocr("in", "--json", cwd=tmp_path)
    names = ["deep/a.tif", "p2.PNG", "p3.pdf", "p10.png"]
    assert [page["image"] for page in pages_of(done)] == [f"in/{name}" for name in names]
    assert "Left out 2 in in, as no PDF or image: circle, notes.txt" in done.stderr

    ocr("in", "--out=in/text/", cwd=tmp_path)
    assert [(tmp_path / f"in/text/{name}.txt").read_text() for name in names] == ["RGB\nKKR\n"] * 4
    assert "already exists" in ocr("in/p3.pdf", "--out=in/text", cwd=tmp_path, status=1).stderr
    assert_one_line(ocr("in/text", cwd=tmp_path, status=1), "has no PDF or image")
    assert_one_line(ocr("in/deep", "in/deep/a.tif", "--out=new/", cwd=tmp_path, status=1), "both")


def test_a_page_that_fails_does_not_stop_the_rest(ocr, tmp_path):
    image = "/ColorSpace/DeviceGray/Filter/DCTDecode"
    faults = {
        "200000000": Page().image(f"/Width 30000/Height 30000{image}", b""),
        "lower dpi": Page(14400, 14400, content=b"0 0 9 9 re f"),
        "damaged": Page(200, 200).image(f"/Width 300/Height 300{image}", b"no JPEG"),
        "Syntax Error": Page(200, 200, content=b"[" * 100000),
        "10000 lines": Page(2000, 2000),
    }
    for column in range(52):
        faults["10000 lines"].lines(30 * column + 9, 9, ["x"] * 200, 4)
    pages = [*numbered(1), *faults.values(), scan(SCAN, 20)]
    done = ocr(save(tmp_path / "a.pdf", pages), "--json", status=1)
    assert [texts(page) for page in pages_of(done)] == [["page 1"], ["RGB", "KKR"]]
    errors = [line for line in done.stderr.splitlines() if line.startswith("weft: ")]
    for number, (cause, error) in enumerate(zip(faults, errors, strict=True), 2):
        assert f"a.pdf: page {number} of 7: " in error and cause in error


def test_a_page_that_unpacks_to_too_much_is_stopped(tmp_path):
    """Poppler keeps a copy of its state for each q, so these 4 kB would take gigabytes."""
    path = save(tmp_path / "a.pdf", [*numbered(1), Page(content=b"q " * 2_000_000)])
    assert path.stat().st_size < 6000
    done = weft("ocr", path, "--pages=2", status=1)
    assert_one_line(done, "page 2 of 2", "once unpacked", "limit of 1024 MiB of memory")


def test_a_damaged_page_that_has_text_gets_a_warning(tmp_path):
    pages = numbered(3)
    pages[1].content += b"nonsense"
    done = weft("ocr", save(tmp_path / "a.pdf", pages), "--json")
    assert len(pages_of(done)) == 3
    assert done.stderr.count("\n") == 1 and "page 2, may be damaged" in done.stderr


def test_a_scan_whose_jpeg_is_cut_short_gets_a_warning(ocr, tmp_path):
    path = save(tmp_path / "a.pdf", [scan(SCAN, 20, quality=95)] * 2)
    assert "damaged" not in ocr(path).stderr
    whole = path.read_bytes()
    end = whole.rindex(b"\xff\xd9") + 2
    path.write_bytes(whole[: end - 300] + bytes(300) + whole[end:])
    [warning] = [line for line in ocr(path).stderr.splitlines() if "damaged" in line]
    assert "page 2" in warning and "JPEG" in warning


def test_files_that_are_refused(tmp_path):
    path, other = save(tmp_path / "a.pdf", numbered(1)), tmp_path / "b.pdf"
    subprocess.run(["qpdf", "--encrypt", "user", "owner", "256", "--", path, other], check=True)
    assert_one_line(weft("ocr", other, status=1), "b.pdf", "encrypted", "qpdf --decrypt")
    subprocess.run(["qpdf", "--encrypt", "", "owner", "256", "--", path, other], check=True)
    assert weft("ocr", other).stdout == "page 1\n"
    other.write_bytes(path.read_bytes()[:400])
    assert_one_line(weft("ocr", other, "-o", tmp_path / "out.txt", status=1), "b.pdf", "damaged")
    assert sorted(os.listdir(tmp_path)) == ["a.pdf", "b.pdf"]
    assert_one_line(weft("ocr", save(other, [Page()] * 10001), status=1), "10001 pages")


def test_a_title_cannot_pass_for_a_count_of_pages(tmp_path):
    path = save(tmp_path / "a.pdf", numbered(2))
    path.write_bytes(path.read_bytes().replace(b"/Root", b"/Info<</Title(a\nPages: 1\n)>>/Root"))
    assert len(pages_of(weft("ocr", path, "--json"))) == 2


def test_a_stream_in_another_file_is_not_read(ocr, tmp_path):
    (tmp_path / "other").write_bytes(Page().text(72, 72, "private").content)
    path = save(tmp_path / "a.pdf", [scan(SCAN, 20)])
    outside = b"<</F(%s)/Length 0>>stream\n\nendstream" % bytes(tmp_path / "other")
    data = path.read_bytes().replace(b"/Contents 9 0 R", b"/Contents[9 0 R 99 0 R]")
    assert b"99 0 R" in data
    path.write_bytes(data.replace(b"xref\n0", b"99 0 obj\n%s\nendobj\nxref\n0" % outside))
    mend = ["--no-warn", "--warning-exit-0", "--stream-data=preserve", "--replace-input"]
    subprocess.run(["qpdf", *mend, path], check=True)
    assert b"other" in path.read_bytes()
    assert ocr(path).stdout == "RGB\nKKR\n"


def test_a_missing_program_is_named(ocr, toys, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_one_line(ocr(toys / "mixed.pdf", status=1), "pdfinfo is not installed", "poppler-utils")
    done = ocr(toys / "page.png", "-o", tmp_path / "a.pdf", status=1)
    assert "qpdf is not installed" in done.stderr and os.listdir(tmp_path) == []
