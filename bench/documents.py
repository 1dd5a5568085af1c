"""Measures `weft ocr` on the pages of scans.py, and prints a table.

accuracy  The order of the lines and the wrong characters, beside RapidOCR and Tesseract.
memory    The most memory that a PDF of 50 pages takes, and one of 500.
speed     Scanned A4 pages a second, from a PDF to its text.

The models are by default those in RapidOCR's wheel, so `make bench-documents` runs this in
.deps/published. With --det and --rec, `speed` needs only numpy, Pillow and Poppler, and with --scans
it needs fonts only the first time. Flags that it does not know go to `weft ocr`.
"""

import argparse
import bisect
import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scans import CHINESE, LATIN, Page, Point, a4_page, scanned, varied_page

ROOT = Path(__file__).parent.parent
DIFFERENT_PAGES = 10  # of a long PDF
MILD_NOISE = 4  # levels of grey
MOST_WRONG = 0.01  # of the characters of a page that is timed


class Piece(NamedTuple):
    """A line or a word, as a reader has found it."""

    text: str
    corners: list[Point]


def bundled_model(task: str) -> Path:
    package = importlib.util.find_spec("rapidocr")
    if not package or not package.origin:
        sys.exit(f"RapidOCR is not installed; give --{task}, or run this in .deps/published")
    return Path(package.origin).with_name("models") / f"PP-OCRv6_{task}_small.onnx"


def weft_command(options: argparse.Namespace, *arguments: str | Path) -> list[str | Path]:
    models = [f"--{task}={vars(options)[task] or bundled_model(task)}" for task in ("det", "rec")]
    return [options.weft, "ocr", *models, *options.flags, *arguments]


def read_with_weft(paths: list[Path], options: argparse.Namespace) -> Iterator[list[Piece]]:
    for row in subprocess.check_output(weft_command(options, "--json", *paths)).splitlines():
        yield [Piece(line["text"], line["box"]) for line in json.loads(row)["lines"]]


def read_with_rapidocr(paths: list[Path], _: argparse.Namespace) -> Iterator[list[Piece]]:
    settings = {"Global.log_level": "critical", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    engine = importlib.import_module("rapidocr").RapidOCR(params=settings)
    for result in map(engine, paths):
        yield list(map(Piece, result.txts, result.boxes.tolist()))


def read_with_tesseract(paths: list[Path], _: argparse.Namespace) -> Iterator[list[Piece]]:
    """It is told each page's language, and finds which way is up."""
    for path in paths:
        command = ["tesseract", str(path), "-", "--psm", "1", "-l", path.suffixes[0][1:], "tsv"]
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
        words = []
        for *fields, _score, text in (row.split("\t") for row in done.stdout.splitlines()[1:]):
            left, top, width, height = map(float, fields[6:])
            words.append(Piece(text, [(left + width / 2, top + height / 2)]))
        yield [word for word in words if word.text.strip()]


READERS = {"Weft": read_with_weft, "RapidOCR": read_with_rapidocr, "Tesseract": read_with_tesseract}


def edit_distance(first: str, second: str) -> int:
    steps = np.arange(len(second) + 1)
    row, letters = steps, np.array(list(second), str)
    for letter in first:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (letters != letter)))
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


def longest_rise(numbers: list[int]) -> int:
    ends: list[int] = []
    for number in numbers:
        place = bisect.bisect_left(ends, number)
        ends[place : place + 1] = [number]
    return len(ends)


class Score(NamedTuple):
    lines: int
    in_order: int  # a line that was not found is not
    characters: int
    edits: int  # once the pieces are put in their true order


def score(page: Page, pieces: list[Piece]) -> Score:
    """A piece belongs to the true line that is nearest to its middle."""
    boxes = np.array([line.box for line in page.lines])
    placed = []
    for piece in pieces:
        middle = np.mean([page.upright(corner) for corner in piece.corners], 0)
        gaps = np.maximum(np.maximum(boxes[:, :2] - middle, middle - boxes[:, 2:]), 0)
        placed.append((int(gaps.sum(1).argmin()), middle[0], piece.text))
    space = page.script.space
    truth = space.join(line.text for line in page.lines)
    found = space.join(word for *_, text in sorted(placed) for word in text.split())
    in_order = longest_rise([index for index, *_ in placed])
    return Score(len(page.lines), in_order, len(truth), edit_distance(found, truth))


def accuracy(folder: Path, options: argparse.Namespace) -> None:
    pages = [varied_page(options.seed + index) for index in range(options.pages or 30)]
    paths = []
    for index, page in enumerate(pages):
        paths.append(folder / f"{index}.{'eng' if page.script is LATIN else 'chi_sim'}.jpg")
        paths[-1].write_bytes(page.jpeg())
    groups = [[page.script is script for page in pages] for script in (LATIN, CHINESE)]
    groups.append([abs(page.degrees) < 45 and page.noise <= MILD_NOISE for page in pages])
    print(
        "| Reader | Lines in order | Character error | In Latin | In Chinese | Unturned, with little noise |"
    )
    print("|---" * 6 + "|")
    for name in options.readers:
        scores = np.array(list(map(score, pages, READERS[name](paths, options))))
        whole, *parts = (Score(*part.sum(0)) for part in [scores, *(scores[g] for g in groups)])
        errors = " | ".join(f"{part.edits / part.characters:.2%}" for part in [whole, *parts])
        print(f"| {name} | {whole.in_order / whole.lines:.1%} | {errors} |", flush=True)
    print(f"\n{len(pages)} pages have {whole.lines:,} lines and {whole.characters:,} characters.")


def save_scans(images: list[Image.Image], count: int, path: Path) -> Path:
    """The images take turns, and each page has a JPEG of its own in the file."""
    first, *rest = (images[index % len(images)] for index in range(count))
    first.save(path, save_all=True, append_images=rest, resolution=200, quality=70)
    return path


def peak_mib(command: list[str | Path]) -> float:
    """Of the largest among the process and the programs that it runs. A child of this script would
    start with the script's own peak, so a small Python stands between them."""
    watcher = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    return int(subprocess.check_output([sys.executable, "-Sc", watcher, *command])) / 1024


def memory(folder: Path, options: argparse.Namespace) -> None:
    """The pages are slips of one line, so that they are quick and any growth stands out."""
    slip = varied_page(0).image.crop((200, 30, 800, 110))
    counts = [50, options.pages or 500]
    paths = [save_scans([slip], count, folder / f"{count}.pdf") for count in counts]
    print(f"| To | {counts[0]} pages, MiB | {counts[1]} pages, MiB | Growth |\n" + "|---" * 4 + "|")
    for suffix in ".txt", ".pdf":
        flags = ["--min-side=32", "--overwrite", f"--out={folder / 'out'}{suffix}"]
        few, many = (peak_mib(weft_command(options, path, *flags)) for path in paths)
        print(f"| `{suffix}` | {few:.1f} | {many:.1f} | {many / few - 1:.1%} |", flush=True)


def kept_a4_page(folder: Path, seed: int) -> tuple[Path, str]:
    """A page's picture and its text. It is not yet scanned, since noise does not compress."""
    picture, text = folder / f"{seed}.png", folder / f"{seed}.txt"
    if not text.exists():
        page = a4_page(seed)
        page.image.save(picture)
        text.write_text(" ".join(line.text for line in page.lines), "utf-8")
    return picture, text.read_text("utf-8")


def kept_scans(folder: Path, first_seed: int, count: int) -> tuple[Path, list[str]]:
    """A PDF, and the texts of its different pages. What the folder has is not made again."""
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(first_seed, first_seed + min(count, DIFFERENT_PAGES))
    pages = {seed: kept_a4_page(folder, seed) for seed in seeds}
    path = folder / f"{count}-from-{first_seed}.pdf"
    if not path.exists():
        images = [scanned(Image.open(png), MILD_NOISE, seed) for seed, (png, _) in pages.items()]
        save_scans(images, count, folder / "unfinished.pdf").rename(path)
    return path, [text for _, text in pages.values()]


def speed(folder: Path, options: argparse.Namespace) -> None:
    """A first short run leaves the compiled pipelines on the disk. Every page's text is checked."""
    count = options.pages or 500
    path, truths = kept_scans(options.scans or folder, options.seed, count)
    command = weft_command(options, path)
    subprocess.run([*command, f"--pages=1-{len(truths)}"], stdout=subprocess.DEVNULL, check=True)
    start = time.perf_counter()
    output = subprocess.check_output(command, text=True)
    seconds = time.perf_counter() - start
    texts = [" ".join(part.split("<==\n")[-1].split()) for part in output.split("\n==> ")]
    if len(texts) != count:
        sys.exit(f"it read {len(texts)} pages of {count}")
    for index, text in {(index % len(truths), text) for index, text in enumerate(texts)}:
        if edit_distance(text, truths[index]) > MOST_WRONG * len(truths[index]):
            sys.exit(f"page {index + 1} was read as: {text}")
    print("| A4 pages at 200 dpi | Seconds, with the start | Pages a second |\n|---|---|---|")
    print(f"| {count} | {seconds:.1f} | {count / seconds:.2f} |")


def main() -> None:
    measures = {measure.__name__: measure for measure in (accuracy, memory, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--weft", type=Path, default=ROOT / "build/weft")
    parser.add_argument("--det", type=Path, help="the detector's ONNX file")
    parser.add_argument("--rec", type=Path, help="the recognizer's")
    parser.add_argument("--scans", type=Path, help="a folder that keeps the pages of `speed`")
    parser.add_argument("--pages", type=int, help="30 for accuracy, and 500 for the others")
    parser.add_argument("--seed", type=int, default=0, help="that of the first page")
    parser.add_argument("--readers", nargs="+", choices=READERS, default=list(READERS))
    options, flags = parser.parse_known_args()
    options.flags = flags
    os.environ["PATH"] += os.pathsep + str(ROOT / ".deps/pdf/bin")
    with tempfile.TemporaryDirectory() as folder:
        measures[options.measure](Path(folder), options)


if __name__ == "__main__":
    main()
