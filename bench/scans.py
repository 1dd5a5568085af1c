"""Seeded pages whose true text is known, as a scanner leaves them."""

import io
import math
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Point = tuple[float, float]


class Script(NamedTuple):
    fonts: list[str]  # families, as fontconfig names them
    space: str
    sentences: list[str]
    titles: list[str]
    goods: list[str]
    header: list[str]


LATIN = Script(
    ["DejaVu Serif", "Liberation Serif", "Liberation Sans"],
    " ",
    [
        "The warp is wound on a beam and drawn through the heddles.",
        "A quick weaver makes about 60 passes in a minute.",
        "Linen breaks when the air is dry, so the shed is kept damp.",
        "In 1831 the mill had 214 looms, and a wheel of 40 feet.",
        "Each fleece is sorted, scoured and carded before it is spun.",
        "Why should a twill wear better than a plain weave?",
        "The dyer (who kept his recipes secret) bought madder and woad.",
        "Jacquard's cards let one worker do the job of two.",
        "Prices rose by 12% that winter; wages did not.",
        "Finished cloth is fulled, stretched on frames and then sheared.",
        "Le métier à tisser était déjà très répandu.",
        "Für grobes Tuch genügt ein schwächerer Faden.",
    ],
    ["How cloth is woven by hand", "Report of the Northern Mill", "Notes on wool and linen"],
    ["Raw silk", "Combed wool", "Flax", "Cotton yarn", "Indigo", "Alum", "Spare reeds"],
    ["Goods", "Weight", "Price", "Total"],
)
CHINESE = Script(
    ["WenQuanYi Micro Hei"],
    "",
    [
        "经线先卷在轴上，再一根一根穿过综片。",
        "熟练的工人每分钟可以投梭六十次。",
        "空气太干的时候麻线很容易断。",
        "这家工厂当年有214台织机和一座水车。",
        "羊毛要经过挑选、清洗和梳理才能纺成纱。",
        "斜纹布比平纹布更加结实耐用。",
        "染坊从南方买来蓝草和红花。",
        "那年冬天布价上涨而工资没有变化。",
        "织好的布还要放在木架上晾干。",
    ],
    ["手工织布的方法", "北方纺织厂年度报告", "关于羊毛和亚麻的笔记"],
    ["生丝", "精梳羊毛", "亚麻", "棉纱", "靛蓝染料", "明矾", "备用零件"],
    ["货物", "重量", "单价", "合计"],
)


class Line(NamedTuple):
    text: str
    box: tuple[float, float, float, float]  # left, top, right and bottom, before the page is turned


@cache
def load_font(family: str, size: int) -> ImageFont.FreeTypeFont:
    path = subprocess.check_output(["fc-list", f"{family}:weight=80:slant=0:width=100", "file"])
    if not path:
        raise SystemExit(f"the font {family} is not installed")
    return ImageFont.truetype(min(path.decode().splitlines()).rstrip(": "), size)


def scanned(image: Image.Image, noise: float, seed: int) -> Image.Image:
    """Blurred, unevenly lit and noisy."""
    pixels = np.array(image.filter(ImageFilter.GaussianBlur(noise / 20)), float)
    pixels *= np.linspace(1, 1 - noise / 60, image.width)
    pixels += np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@dataclass
class Page:
    image: Image.Image
    script: Script
    chance: random.Random
    family: str
    size: int  # of its running text, in pixels
    gutter: float = 2  # in that size, as is
    pitch: float = 1.4
    lines: list[Line] = field(default_factory=list)  # in reading order
    degrees: float = 0  # anticlockwise
    noise: float = 0
    middle: Point = (0, 0)

    def font(self, scale: float = 1) -> ImageFont.FreeTypeFont:
        return load_font(self.family, round(scale * self.size))

    def write(self, place: Point, text: str, anchor: str = "la", scale: float = 1) -> None:
        pen = ImageDraw.Draw(self.image)
        pen.text(place, text, 20, self.font(scale), anchor)
        self.lines.append(Line(text, pen.textbbox(place, text, self.font(scale), anchor)))

    def prose(self, width: float) -> Iterator[tuple[int, str]]:
        """Lines with their indents, without end."""
        while True:
            text = self.script.space.join(self.chance.sample(self.script.sentences, 3))
            indent, line = 2 * self.size, ""
            for word in re.findall(r"\S+ ?" if self.script.space else r"\d+|.\W?", text):
                if indent + self.font().getlength((line + word).strip()) > width:
                    yield indent, line.strip()
                    indent, line = 0, ""
                line += word
            yield indent, line

    def columns(self, left: float, right: float, top: float, count: int, rows: int) -> float:
        """Each of these gives the place of what follows it."""
        gutter, pitch = self.gutter * self.size, self.pitch * self.size
        width = (right - left - (count - 1) * gutter) / count
        for index, (indent, text) in zip(range(count * rows), self.prose(width), strict=False):
            column, row = divmod(index, rows)
            self.write((left + column * (width + gutter) + indent, top + row * pitch), text)
        return top + rows * pitch + self.size

    def table(self, left: float, right: float, top: float) -> float:
        pitch, is_ruled = 1.7 * self.size, self.chance.random() < 0.5
        rows = [self.script.header]
        for name in self.chance.sample(self.script.goods, 4):
            weight, price = self.chance.randrange(10, 400), self.chance.uniform(1, 90)
            rows.append([name, str(weight), f"{price:.2f}", f"{weight * price:,.2f}"])
        for name, *numbers in rows:
            self.write((left, top), name)
            for share, number in zip([0.5, 0.75, 1], numbers, strict=True):
                self.write((left + share * (right - left), top), number, "ra")
            top += pitch
            if is_ruled:
                rule = top - self.size / 4
                ImageDraw.Draw(self.image).line((left, rule, right, rule), 60)
        return top + self.size

    def wear(self, degrees: float, noise: float) -> None:
        self.degrees, self.noise = degrees, noise
        self.middle = self.image.width / 2, self.image.height / 2
        image = self.image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=245)
        self.image = scanned(image, noise, self.chance.getrandbits(32))

    def jpeg(self) -> bytes:
        data = io.BytesIO()
        self.image.save(data, "JPEG", quality=70)
        return data.getvalue()

    def upright(self, point: Point) -> Point:
        """Where a point of the worn image was at first."""
        x, y = point[0] - self.image.width / 2, point[1] - self.image.height / 2
        sine, cosine = math.sin(math.radians(self.degrees)), math.cos(math.radians(self.degrees))
        return self.middle[0] + x * cosine - y * sine, self.middle[1] + x * sine + y * cosine


def varied_page(seed: int) -> Page:
    """A title, columns, a table or a caption across them, more columns, and the page's number."""
    chance = random.Random(seed)
    script, count = CHINESE if seed % 10 in (2, 5, 9) else LATIN, 1 + seed % 3
    paper = Image.new("L", (1000, 900), 245)
    page = Page(paper, script, chance, chance.choice(script.fonts), chance.randint(17, 22))
    page.gutter, page.pitch = chance.uniform(1.2, 3), chance.uniform(1.25, 1.6)
    page.write((500, 50), chance.choice(script.titles), "ma", 1.6)
    top = page.columns(70, 930, 120, count, chance.randint(6, 9))
    if seed % 2:
        top = page.table(70, 930, top)
    else:
        page.write((500, top), next(page.prose(860))[1], "ma", 0.9)
        top += 2.5 * page.size
    page.columns(70, 930, top, count, chance.randint(4, 5))
    page.write((500, 840), str(10 + seed), "ma")
    turn = [0, 0, 0, 90, 0, 0, 180, 0, 0, 0, 270][seed % 11]
    page.wear(turn + [0, 7, -7, *[chance.uniform(-7, 7)] * 4][seed % 7], [0, 8, 16, 4][seed % 4])
    return page


def a4_page(seed: int) -> Page:
    """Full of 10-point text in one or two columns, at 200 dpi, and not yet scanned."""
    chance = random.Random(seed)
    page = Page(Image.new("L", (1654, 2339), 245), LATIN, chance, "DejaVu Sans", 28)
    page.write((827, 150), chance.choice(LATIN.titles), "ma", 1.6)
    page.columns(190, 1464, 260, 1 + seed % 2, 48)
    return page
