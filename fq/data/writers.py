"""Writing a query's rows as they come, so that cell text stays text in a terminal and in a spreadsheet."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TextIO

from fq.core.text import harmless
from fq.data.load.stage import unused_name

Rows = Iterator[list[Any]]

# Column widths come from this many rows. A longer cell after them pushes its row out of line.
MEASURED_ROWS = 1000
MAX_PADDED_WIDTH = 80
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# JSON lets these through, but a terminal would obey them.
_OBEYED = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False, default=float).encode


def write_table(columns: list[str], rows: Rows, out: TextIO) -> None:
    first = list(islice(rows, MEASURED_ROWS))
    layout = []
    for name, *values in zip(columns, *first, strict=True):
        width = min(max(_width(_shown(value)) for value in (name, *values)), MAX_PADDED_WIDTH)
        layout.append((width, any(type(value) in (int, float, Decimal) for value in values)))
    for row in chain([columns, ["-" * width for width, _ in layout]], first, rows):
        cells = []
        for text, (width, is_number) in zip(map(_shown, row), layout, strict=True):
            padding = " " * (width - _width(text))
            cells.append(padding + text if is_number else text + padding)
        out.write("  ".join(cells).rstrip() + "\n")


def write_csv(columns: list[str], rows: Rows, out: TextIO) -> None:
    on_screen = out.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            value = "'" + value if value.startswith(_FORMULA_STARTS) else value
            return harmless(value) if on_screen else value
        return _json(value) if isinstance(value, bool | list | dict) else value

    plain = csv.writer(out, lineterminator="\n")
    # Left bare, a carriage return would start a new row in a spreadsheet.
    quoted = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([columns], rows):
        (quoted if "\\r" in repr(row) else plain).writerow(map(cell, row))


def write_json(columns: list[str], rows: Rows, out: TextIO) -> None:
    taken: set[str] = set()
    keys = [unused_name(name, taken) for name in columns]
    before = "["
    for row in rows:
        record = dict(zip(keys, row, strict=True))
        out.write(before + "\n" + (_exact(record) if Decimal in map(type, row) else _json(record)))
        before = ","
    out.write("[]\n" if before == "[" else "\n]\n")


WRITERS: dict[str, Callable[[list[str], Rows, TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "json": write_json,
}


def _json(value: Any) -> str:
    return _OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(value))


def _exact(record: dict[str, Any]) -> str:
    """A row as JSON, with every digit of its decimals."""
    pairs = ((_json(key), f"{value:f}" if type(value) is Decimal else _json(value)) for key, value in record.items())
    return "{" + ", ".join(map(": ".join, pairs)) + "}"


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else harmless(value).replace("\n", "␊").replace("\t", "␉")
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits beyond are the noise of binary fractions
    return "NULL" if value is None else _json(value) if isinstance(value, bool | list | dict) else str(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
