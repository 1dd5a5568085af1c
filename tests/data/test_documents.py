"""HTML, DOCX, PDF and scans."""

import os
import shutil

import pytest
from mock_hub import serve
from pdfs import Page
from pdfs import save as save_pdf
from samples import assert_refused, left_out, save, shown, zipped
from support import SMALL, contents, make_text, read_log, train, weft
from toy_models import write_models

# ---- HTML ----

PAGES = {
    "paragraphs": (
        "<h1>A  <b>lo</b>om</h1>\r\n<p>One\r\ntwo<p>Three",
        "A loom\n\nOne two\n\nThree",
    ),
    "breaks": ("a<br>b<br/><br>c<ul><li>d<li>e</ul>f", "a\nb\n\nc\nd\ne\nf"),
    "entities": ("<p>&lt;p&gt; caf&eacute; &#24067; &notin; a & b", "<p> café 布 ∉ a & b"),
    "not shown": (
        "<title>t</title><style>p{}</style><script>'<p>'</script><nav><p>Home</nav><!-- c -->"
        + "<div hidden><p>no</div><template>no</template><img hidden>"
        + '<p style="color: red; display: none">no</p><b style>yes',
        "yes",
    ),
    "styles as Word and mail programs write them": (
        '<p style="COLOR: red;\r\n DISPLAY : NONE !important">no<p style="x-display:none;">yes',
        "yes",
    ),
    "buttons": ("<button>OK</button><button>Cancel</button>", "OK Cancel"),
    "code": ("a<pre>\nif x:\n  <i>y</i>\n\nz\n</pre>b", "a\n\nif x:\n  y\n\nz\n\nb"),
    "table": (
        "a<table><tr><th>b<th> <p>c</p> <tr><td></td> <td>d</td></tr></table>e",
        "a\n\nb\tc\n\td\n\ne",
    ),
    "cells of several paragraphs": (
        "a<table><tr><td><p>b</p> <p>c</p><td>d<br>e<br><td><ul><li>f<li>g</ul>"
        + "<tr><td><td><h3>h</h3>i<td>j</table>k",
        "a\n\nb c\td e\tf g\n\th i\tj\n\nk",
    ),
    "tables that lay out a page": (
        "<table><tr><td><p>a<p>b<tr><td>c<td><h1>d</h1>e<tr><td>f<td><pre>g\n h</pre>"
        + "<tr><td>i<td><p>j<p>k<table><tr><td>l<br>m<td>n<tr><td>o<td>p</table>q<p>r</table>",
        "a\n\nb\nc\td\n\ne\nf\tg\n h\ni\tj\n\nk\n\nl m\tn\no\tp\n\nq\n\nr",
    ),
    "after the end": ("<html><body>a</body></html><p>b", "a\n\nb"),
}


@pytest.mark.parametrize("name", PAGES)
def test_html_gives_the_text_that_it_shows(name, tmp_path):
    markup, text = PAGES[name]
    assert shown(save(tmp_path, "a.html", markup)) == text + "\n"


def test_html_that_names_no_encoding_is_read_as_a_browser_does(tmp_path):
    assert shown(save(tmp_path, "a.html", "<p>“café”".encode("cp1252"))) == "“café”\n"


@pytest.mark.parametrize(
    "data, flags",
    [
        ('<meta charset="koi8-r"><p>нить'.encode("koi8-r"), []),
        ('<meta charset="koi8-r"><p>нить'.encode(), []),
        ('<?xml version="1.0" encoding="utf-8"?><p>нить'.encode("utf-8-sig"), []),
        ("<p>нить".encode("utf-16"), []),
        ("<p>нить".encode("cp1251"), ["--encoding=windows-1251"]),
    ],
)
def test_html_in_any_encoding(data, flags, tmp_path):
    assert shown(save(tmp_path, "a.HTM", data), *flags) == "нить\n"


def test_html_is_known_in_a_pipe_and_is_text_on_request(tmp_path):
    page = "<!DOCTYPE html><p>Hi"
    assert shown("/dev/stdin", input=page.encode()) == "Hi\n"
    assert shown(save(tmp_path, "a.html", page), "--format=text") == page


# ---- DOCX ----

SPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>\n{''.join(runs)}</w:p>"


def docx(body, prolog="", name="document", **parts):
    members = {"[Content_Types].xml": "<Types/>"}
    for part, xml in (parts | {name: f"<w:body>{body}</w:body>"}).items():
        members[f"word/{part}.xml"] = f"{prolog}<w:{part} {SPACES}>{xml}</w:{part}>"
    return zipped(members)


def test_docx_gives_the_text_with_its_changes_accepted(tmp_path):
    cells = "".join(f"<w:tc>{paragraph(run(text))}</w:tc>" for text in ("Flour", "", "2.40"))
    box = f"<w:txbxContent>{paragraph(run('Boxed'))}</w:txbxContent>"
    body = [
        paragraph(
            run("A lo"), run("om &amp; 布", '<w:vanish w:val="0"/>'), run("no", "<w:vanish/>")
        ),
        paragraph(),
        paragraph(
            f"<w:ins>{run('new')}</w:ins><w:del><w:r><w:br/><w:delText>old</w:delText></w:r></w:del>",
            "<w:r><w:instrText>PAGE</w:instrText><w:tab/><w:t>a</w:t><w:noBreakHyphen/>",
            "<w:t>b</w:t><w:br/><w:t>c</w:t></w:r>",
        ),
        f"<w:tbl><w:tr>{cells}</w:tr><w:tr>{cells}</w:tr></w:tbl>",
        paragraph(f"<w:r><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r>"),
    ]
    data = docx("".join(body), footnotes=paragraph(run("Note")), header1=paragraph(run("no")))
    expected = "A loom & 布\n\nnew\ta-b\nc\n\nFlour\t\t2.40\nFlour\t\t2.40\n\nBoxed\n\nNote\n"
    assert shown(save(tmp_path, "a.docx", data)) == expected
    assert shown("/dev/stdin", "--encoding=UTF-16LE", input=data) == expected
    assert shown(save(tmp_path, "b.docx", docx(paragraph(run("Hi")), name="document2"))) == "Hi\n"


def test_a_row_of_docx_stays_on_one_line(tmp_path):
    cells = [
        paragraph(run("Rye")) + paragraph() + paragraph(run("flour")),
        paragraph("<w:r><w:t>2</w:t><w:tab/><w:t>kg</w:t><w:br/><w:t>net</w:t></w:r>"),
        paragraph(run("2.40")) + paragraph(),
    ]
    row = "<w:tr>" + "".join(f"<w:tc>{cell}</w:tc>" for cell in cells) + "</w:tr>"
    data = docx(f"<w:tbl>{row * 2}</w:tbl>{paragraph(run('End'))}")
    assert shown(save(tmp_path, "a.docx", data)) == "Rye flour\t2 kg net\t2.40\n" * 2 + "\nEnd\n"


# ---- Refusals ----


def claiming_a_gigabyte(data):
    at = data.rindex(b"PK\x01\x02") + 24
    local = data.rindex(b"PK\x03\x04") + 22
    size = (2**30).to_bytes(4, "little")
    return data[:local] + size + data[local + 4 : at] + size + data[at + 4 :]


REFUSED = {
    "deep.html": ("<div>" * 1001 + "a", "limit of 1000"),
    "blank.html": ("<script>a</script>", "holds no text"),
    "wrong.html": (b'<meta charset="shift_jis"><p>a\x81\x20\xff\xffb', "damaged"),
    "deep.docx": (docx("<w:p>" * 1000 + "</w:p>" * 1000), "limit of 1000"),
    "large.docx": (claiming_a_gigabyte(docx("")), "limit of 256 MiB"),
    "unclosed.docx": (docx(paragraph(run("a")) + "<w:p>"), "damaged"),
    "cut.docx": (docx(paragraph(run("a")))[:-30], "damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(508), "is encrypted"),
    "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(508), "save it as DOCX"),
    "Thumbs.db": (b"\xd0\xcf\x11\xe0" + bytes(508), "is binary"),
    "note.rtf": (r"{\rtf1\ansi{\fonttbl{\f0 Times;}}\f0 Hello\par}", "save it as DOCX"),
    "saved.mhtml": ("MIME-Version: 1.0\n\n<p class=3D'a'>caf=C3=A9", "save it as HTML"),
    "other.docx": (zipped({"a.txt": "a"}), "not a Word document"),
    "cut.pdf": (b"%PDF-1.7\n", "damaged"),
    "a.png": (b"\x89PNG\0", "--ocr"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_document_is_refused(name, tmp_path):
    data, cause = REFUSED[name]
    assert_refused(save(tmp_path, name, data), cause)


def test_a_document_leads_to_no_file_and_no_address(tmp_path):
    other = save(tmp_path, "other.txt", "elsewhere")
    with serve({}, {}) as server:
        for target in (other.as_uri(), f"{server.url}/a/b/resolve/main/c"):
            dtd = f'<!DOCTYPE a SYSTEM "{target}" [<!ENTITY e SYSTEM "{target}">]>'
            assert_refused(save(tmp_path, "a.docx", docx(paragraph(run("&e;")), dtd)), "DTD")
            page = f'{dtd}<p>&e;<iframe src="{target}"></iframe><img src="{target}">'
            assert shown(save(tmp_path, "a.html", page)) == "]>\n\n&e;\n"
        assert server.asked == []


# ---- PDF and scans ----

OWN = "The warp is wound on a beam and drawn through the heddles.\n\nFlour\t2.40\nHoney\t6.80\n"
SCANNED = "RGB\n\nKKR\n"


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("toys"))


@pytest.fixture
def models(toys, cache):
    """Toys in the cache of downloads, in the place of the tiny models."""
    folder = cache / "hub/PaddlePaddle"
    for task, name in (("det", "published_det.onnx"), ("rec", "rec.onnx")):
        save(folder, f"PP-OCRv6_tiny_{task}_onnx/inference.onnx", (toys / name).read_bytes())
    return folder


def test_scans_are_named_and_then_read_once(toys, models, tmp_path, cache):
    for name in ("mixed.pdf", "page.png"):
        shutil.copy(toys / name, tmp_path)
    done = weft("tokenize", tmp_path, "--text", "--cache", cache)
    assert done.stdout == OWN
    assert left_out(done) == [
        f"{tmp_path}/mixed.pdf has scans on 1 of its 3 pages, which are read only with --ocr",
        f"{tmp_path}/page.png is an image, which is read only with --ocr",
    ]
    assert left_out(weft("tokenize", tmp_path)) == left_out(done)

    flags = ["--ocr-model=tiny", "--cache", cache]
    assert shown(tmp_path, *flags) == f"{OWN}\n{SCANNED}{SCANNED}"
    for path in (cache / "weft-tokens").glob("*.text"):
        path.write_bytes(path.read_bytes().replace(b"KKR", b"BAD"))
    assert shown(tmp_path, *flags) == f"{OWN}\n{SCANNED}{SCANNED}"
    shutil.rmtree(models)
    assert shown(tmp_path, *flags) == f"{OWN}\n{SCANNED}{SCANNED}"
    # With no models, a folder's scans are an error and are not left out.
    assert "HF_HUB_OFFLINE" in weft("tokenize", tmp_path, "--ocr", status=1).stderr


def test_the_cached_text_is_private_and_does_not_pile_up(toys, tmp_path, monkeypatch):
    monkeypatch.delenv("WEFT_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    old = save(tmp_path, f"weft-tokens/{'0' * 16}.text", "unused for years")
    os.utime(old, (0, 0))
    assert shown(toys / "mixed.pdf") == OWN
    [kept] = old.parent.glob("*.text")
    assert kept != old and old.parent.stat().st_mode & 0o077 == 0


def test_a_pdf_needs_poppler(toys, tmp_path):
    done = weft("tokenize", toys / "mixed.pdf", env=os.environ | {"PATH": str(tmp_path)}, status=1)
    assert "mixed.pdf cannot be read" in done.stderr and "poppler" in done.stderr


def test_a_run_learns_from_a_mixed_folder_and_resumes(toys, models, tmp_path):
    folder, words = tmp_path / "papers", make_text(60).splitlines()
    save(folder, "a.html", "".join(f"<p>{line}" for line in words))
    save(folder, "b.docx", docx("".join(paragraph(run(line)) for line in words)))
    save(folder, "c.zip", zipped({"mixed.pdf": (toys / "mixed.pdf").read_bytes()}))
    save_pdf(folder / "d.pdf", [Page().lines(72, 100, ["warp weft loom thread"] * 30)])
    shutil.copy(toys / "page.png", folder / "e.png")
    for number in range(12):
        save(folder, f"f{number:02}.bin", b"\0")
    flags = [*SMALL, "--ocr-model=tiny", "--steps=60", "--lr=0.01", "--warmup=5"]
    done = train(folder, tmp_path / "whole", *flags)
    assert "in 5 files, with 12 left out" in done.stderr
    assert left_out(done)[10:] == ["2 more, which `weft tokenize` names"]
    assert len(left_out(weft("tokenize", folder, "--ocr-model=tiny"))) == 12
    losses = [row["loss"] for row in read_log(tmp_path / "whole") if "loss" in row]
    assert losses[-1] < 0.6 * losses[0]

    train(folder, tmp_path / "halves", *flags, "--until=30")
    train(folder, tmp_path / "halves", "--resume")
    weights = [contents(tmp_path / name)["model.safetensors"] for name in ("whole", "halves")]
    assert weights[0] == weights[1]
