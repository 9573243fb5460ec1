"""Markdown that reads well as it is, in a terminal, with charts drawn in block characters."""

import re

from rich.cells import cell_len, set_cell_size

from fq.core.text import harmless, one_line
from fq.data.figures import number
from fq.data.findings import Chart, Rows
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Heading, Paragraph

BAR_WIDTH = 28
PLOT_WIDTH = 56
PLOT_HEIGHT = 4
CELL_CHARS = 600
PADDED_TO = 40
# What could start a link, an image, HTML, code or emphasis. An underscore within a word cannot.
_MARKUP = re.compile(r"[\\`|~*]|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)(?:[#>=]|[-+](?!\d)))")


def to_markdown(blocks: list[Block]) -> str:
    return harmless("\n\n".join(filter(None, map(_block, blocks)))) + "\n"


def table(rows: Rows) -> str:
    grid = [list(map(_cell, rows.columns)), *(list(map(_cell, row)) for row in rows.rows)]
    widths = [min(PADDED_TO, max(3, *map(cell_len, column))) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [
        "| " + " | ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in grid
    ]
    return " |\n".join(lines) + " |" + (f"\n\nThe first {len(rows.rows)} rows." if rows.more else "")


def _block(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"{'#' * level} {_text(text)}"
        case Paragraph(text, is_aside):
            lines = [("> " if is_aside else "") + _text(line) for line in text.splitlines() if line.strip()]
            return "\n\n".join(lines)
        case Bullets(items):
            return "\n".join(f"- {_text(item)}" for item in items)
        case Code(text, language):
            return _fenced(text, language)
        case Card(severity, title, body):
            return "\n\n".join([f"### {severity.upper()}: {_text(title)}", *map(_block, body)])
        case Charts(charts):
            return "\n\n".join(_fenced(_chart(chart), "text") for chart in charts)
        case Rows():
            return table(block)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _text(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _escaped(" ".join(text.split())))


def _cell(text: str | None) -> str:
    return _escaped(one_line(text or "", CELL_CHARS))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _chart(chart: Chart) -> str:
    drawing = _bars(chart) if chart.kind == "bars" else _plot(chart)
    return "\n".join([one_line(chart.title, 200), *drawing, chart.note]).rstrip()


def _bars(chart: Chart) -> list[str]:
    values = [value or 0 for value in chart.values]
    labels = [one_line(label, 28) for label in chart.labels]
    width, longest = max(map(cell_len, labels)), max(map(abs, values)) or 1
    lines = []
    for label, value in zip(labels, values, strict=True):
        whole, eighths = divmod(max(1, round(abs(value) / longest * BAR_WIDTH * 8)), 8)
        bar = ("█" if value >= 0 else "░") * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
        lines.append(f"{set_cell_size(label, width)} {bar} {number(value)}")
    return lines


def _plot(chart: Chart) -> list[str]:
    known = [value for value in chart.values if value is not None]
    low, high = min([0, *known]), max([0, *known])
    # Anything above the floor gets at least an eighth of a cell, so that little differs from nothing.
    heights = [
        0 if value is None or value == low else max(1, round((value - low) / (high - low) * PLOT_HEIGHT * 8))
        for value in chart.values
    ]
    stretch = max(1, PLOT_WIDTH // len(heights))
    # The scale goes above, and not beside, so that the plot fits a narrow terminal.
    lines = [f"┌ {number(high)}" + (f", down to {number(low)}" if low else "")]
    for floor in reversed(range(0, PLOT_HEIGHT * 8, 8)):
        cells = "".join(" ▁▂▃▄▅▆▇█"[min(8, max(0, height - floor))] * stretch for height in heights)
        lines.append(f"│{cells}".rstrip())
    first, last = chart.labels[0], chart.labels[-1]
    return [*lines, f" {first} {last:>{max(0, len(heights) * stretch - len(first) - 1)}}"]
