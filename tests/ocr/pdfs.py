"""PDF files for tests, in the fonts that every reader has. Places are in points from the top left."""

import io
import subprocess
import zlib
from dataclasses import dataclass, field

HELVETICA = b"/Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
# What the capitals of a font stand for, by its name. Those of "Broken" are for private use.
CAPITALS = {"Hebrew": 0x5D0, "Broken": 0xE000}


def stream(entries, data):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries.encode(), len(data), data)


@dataclass
class Page:
    width: float = 595
    height: float = 842
    entries: str = ""  # more of its dictionary
    content: bytes = b""
    images: list = field(default_factory=list)

    def text(self, x, y, text, size=10, font="Latin", matrix="1 0 0 1"):
        place = f"BT /{font} {size} Tf {matrix} {x} {self.height - y} Tm"
        self.content += f"{place} <{text.encode('cp1252').hex()}> Tj ET\n".encode()
        return self

    def lines(self, x, y, lines, size=10, **options):
        for index, line in enumerate(lines):
            self.text(x, y + 1.25 * size * index, line, size, **options)
        return self

    def image(self, entries, data):
        """One that fills the page."""
        place = f"q {self.width} 0 0 {self.height} 0 0 cm /I{len(self.images)} Do Q\n"
        self.content += place.encode()
        self.images.append(stream(f"/Subtype/Image/BitsPerComponent 8{entries}", data))
        return self


def scan(image, dpi=200, quality=None, entries=""):
    """A page that is a Pillow image, as a JPEG if it has a quality."""
    data = io.BytesIO()
    if quality:
        image.save(data, "JPEG", quality=quality)
    else:
        data.write(zlib.compress(image.tobytes()))
    return Page(image.width * 72 / dpi, image.height * 72 / dpi, entries).image(
        f"/Width {image.width}/Height {image.height}/Filter/{'DCT' if quality else 'Flate'}Decode"
        f"/ColorSpace/Device{'Gray' if image.mode == 'L' else 'RGB'}",
        data.getvalue(),
    )


def save(path, pages):
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", None]

    def add(body):
        objects.append(body)
        return f"{len(objects)} 0 R"

    fonts = "/Latin " + add(b"<<%s>>" % HELVETICA)
    for name, first in CAPITALS.items():
        table = add(stream("", b"1 beginbfrange <41> <5A> <%04X> endbfrange" % first))
        fonts += f"/{name} " + add(b"<<%s/ToUnicode %s>>" % (HELVETICA, table.encode()))
    kids = []
    for page in pages:
        images = "".join(f"/I{index} {add(image)}" for index, image in enumerate(page.images))
        entries = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 {page.width} {page.height}]{page.entries}"
        entries += f"/Resources<</Font<<{fonts}>>/XObject<<{images}>>>>"
        content = add(stream("/Filter/FlateDecode", zlib.compress(page.content)))
        kids.append(add(f"<<{entries}/Contents {content}>>".encode()))
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()
    with open(path, "wb") as file:
        file.write(b"%PDF-1.4\n")
        table = [b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)]
        for number, body in enumerate(objects, 1):
            table.append(b"%010d 00000 n \n" % file.tell())
            file.write(b"%d 0 obj\n%s\nendobj\n" % (number, body))
        end = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
        file.write(b"".join(table) + end % (len(objects) + 1, file.tell()))
    return path


def found_words(path, page=1):
    """Each word that pdftotext finds, with its left, top, right and bottom."""
    command = ["pdftotext", "-tsv", "-cropbox", "-f", str(page), "-l", str(page), path, "-"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert done.stderr == ""
    for row in done.stdout.splitlines():
        if row.startswith("5"):
            *fields, _, text = row.split("\t")
            left, top, width, height = map(float, fields[6:])
            yield text, (left, top, left + width, top + height)
