"""The results of compare.py as a file, as tables in Markdown and as a chart in SVG."""

import json
import math
import sys
from html import escape
from pathlib import Path
from typing import TypedDict

MARK = "<!-- compare.py -->\n"
TITLES = {"compiled": "Beside torch.compile", "pytorch": "Beside eager PyTorch"}
OTHERS_TITLE = "Beside other WebGPU libraries"

# The chart, in pixels.
LABEL_WIDTH, PLOT_WIDTH, VALUE_WIDTH, NOTE_WIDTH = 380, 340, 50, 130
ROW_HEIGHT, BAR_HEIGHT, BASELINE, GAP = 20, 12, 14, 6
WIN_COLOUR, LOSS_COLOUR, RULE_COLOUR = "#2f6f9f", "#c2572b", "#999"


class Figure(TypedDict):
    name: str  # of a peer, or of what Weft ran on
    ms: float
    mib: float | None


class Row(TypedDict):
    """One peer and each host of Weft on one case, all from one run."""

    case: str  # a workload, and perhaps a colon and a precision
    library: str  # as --peers names it
    device: str
    peer: Figure
    weft: list[Figure]


def store(rows: list[Row], path: Path) -> None:
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")


def digits(value: float) -> str:
    """Three significant digits, but all those before the point."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio_of(row: Row, weft: Figure) -> float:
    return row["peer"]["ms"] / weft["ms"]


def fastest(row: Row) -> Figure:
    return min(row["weft"], key=lambda figure: figure["ms"])


def groups_of(rows: list[Row]) -> dict[str, list[Row]]:
    """Figures from different devices never share a table."""
    groups: dict[str, list[Row]] = {}
    for title in *TITLES.values(), OTHERS_TITLE:
        for row in rows:
            if TITLES.get(row["library"], OTHERS_TITLE) == title:
                groups.setdefault(f"{title}, on {row['device']}", []).append(row)
    return groups


def host_cell(row: Row, host: str) -> str:
    for figure in row["weft"]:
        if figure["name"] == host:
            ratio = ratio_of(row, figure)
            text = f"**{ratio:.2f}**" if ratio < 1 else digits(ratio)
            return f"{digits(figure['ms'])} ({text})"
    return ""


def table(rows: list[Row]) -> str:
    hosts = list(dict.fromkeys(figure["name"] for row in rows for figure in row["weft"]))
    has_memory = any(row["peer"]["mib"] for row in rows)
    heads = ["Workload", "Peer", "Peer, ms", *(f"Weft on {host}, ms (ratio)" for host in hosts)]
    lines = [heads + ["Peer, MiB", "Weft, MiB"] * has_memory]
    for row in rows:
        workload, _, precision = row["case"].partition(":")
        peer = row["peer"]
        cells = [f"`{workload}` {precision}".strip(), peer["name"], digits(peer["ms"])]
        cells += [host_cell(row, host) for host in hosts]
        memory = [f"{side['mib'] or 0:,.0f}" for side in (peer, row["weft"][0])]
        lines.append(cells + memory * has_memory)
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([head, "|---" * len(lines[0]) + "|", *body])


def tables(rows: list[Row]) -> str:
    return "\n\n".join(f"### {title}\n\n{table(group)}" for title, group in groups_of(rows).items())


def label(x: float, line: int, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{line * ROW_HEIGHT + BASELINE}" {style}>{escape(text)}</text>'


def chart(rows: list[Row]) -> str:
    """A bar for each row, from 1 to the ratio of Weft's fastest host, on a scale of logarithms."""
    powers = [math.log2(ratio_of(row, fastest(row))) for row in rows]
    low, high = math.floor(min(*powers, -1)), math.ceil(max(*powers, 1))
    end, width = 'text-anchor="end"', LABEL_WIDTH + PLOT_WIDTH + VALUE_WIDTH + NOTE_WIDTH

    def place(power: float) -> float:
        return LABEL_WIDTH + (power - low) / (high - low) * PLOT_WIDTH

    marks = [label(GAP, 0, "How many times as fast Weft is")]
    line = 1
    for title, group in groups_of(rows).items():
        marks.append(label(GAP, line := line + 1, title, 'font-weight="bold"'))
        for row in group:
            line += 1
            ratio = ratio_of(row, fastest(row))
            left, right = sorted((place(0), place(math.log2(ratio))))
            top = line * ROW_HEIGHT + (ROW_HEIGHT - BAR_HEIGHT) // 2
            box = f'x="{left:.1f}" y="{top}" width="{right - left:.1f}" height="{BAR_HEIGHT}"'
            name = f"{row['case'].replace(':', ' ')} beside {row['peer']['name']}"
            marks += [
                label(LABEL_WIDTH - GAP, line, name, end),
                f'<rect {box} fill="{WIN_COLOUR if ratio >= 1 else LOSS_COLOUR}"/>',
                label(right + GAP, line, f"{ratio:.2f}" if ratio < 1 else digits(ratio)),
                label(width - GAP, line, fastest(row)["name"], end),
            ]
    height = (line + 1) * ROW_HEIGHT + GAP
    for power in range(low, high + 1):
        marks.append(label(place(power), 1, f"{2**power:g}×", 'text-anchor="middle"'))
    marks.append(f'<path d="M{place(0):.1f} {2 * ROW_HEIGHT}V{height}" stroke="{RULE_COLOUR}"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *marks, "</svg>\n"])


def publish(rows: list[Row], page: Path) -> None:
    """Replaces what stands between the page's two marks. The chart goes beside the page."""
    parts = page.read_text(encoding="utf-8").split(MARK)
    if len(parts) != 3:
        sys.exit(f"{page} needs the line {MARK.strip()} before and after the place of the tables")
    picture = page.with_suffix(".svg")
    picture.write_text(chart(rows), encoding="utf-8")
    parts[1] = f"\n![The ratios of the tables below]({picture.name})\n\n{tables(rows)}\n\n"
    page.write_text(MARK.join(parts), encoding="utf-8")
