"""Markdown that reads well as it is, in a terminal."""

import re

from rich.cells import cell_len

from fq.core.text import harmless, one_line
from fq.data.figures import times_in_brief
from fq.data.findings import Rows
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Events, Heading, Paragraph
from fq.data.report.terminal_chart import draw
from fq.data.results import extent, for_display

CELL_CHARS = 600
PADDED_TO = 40
# What could start a link, an image, HTML, code or emphasis. An underscore within a word cannot.
_MARKUP = re.compile(r"[\\`|~*]|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)(?:[#>=]|[-+](?!\d)))")


def to_markdown(blocks: list[Block]) -> str:
    return harmless("\n\n".join(filter(None, map(_block, blocks)))) + "\n"


def table(rows: Rows) -> str:
    grid = [list(map(_cell, rows.columns)), *(list(map(_cell, row)) for row in for_display(rows).rows)]
    widths = [min(PADDED_TO, max(3, *map(cell_len, column))) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [
        "| " + " | ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in grid
    ]
    return " |\n".join(lines) + " |" + (f"\n\n{extent(rows)}" if rows.more else "")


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
            return "\n\n".join(_fenced("\n".join(draw(chart)), "text") for chart in charts)
        case Events():
            return _events(block)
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


def _events(events: Events) -> str:
    rows: list[list[str | None]] = [
        [time, entry.severity if entry.table else "", *([entry.table] if events.with_tables else []), entry.text]
        for time, entry in zip(times_in_brief([entry.time for entry in events.entries]), events.entries, strict=True)
    ]
    return table(Rows(["time", "severity", *(["table"] if events.with_tables else []), "what happened"], rows))
