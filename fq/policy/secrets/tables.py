"""The cells under a heading such as `password`, in CSV and in the tables that database clients print."""

import re
from collections.abc import Iterator

from fq.policy.secrets.assignments import GUTTER
from fq.policy.secrets.values import Span, is_secret_value, kind_of_name

_HEADING = re.compile(rb"(?:pass|pwd|secret|token|key)\w{0,20}+\"? *+(?:[,\t|;]|\]?\r?\n)")
_NAMES = re.compile(r"(?:[ \"]*+(?:[A-Za-z][\w -]{0,40}+)?[ \"]*+[,\t|;])++[ \"]*+(?:[A-Za-z][\w -]*+)?[ \"\r]*+")
# An analysis numbers its rows, and writes each as a JSON array.
_START = rf"(?:(?:\[\w+\] line: |\d+: )?\[|{GUTTER}\ufeff?)"
_ROW = re.compile(rf"\n{_START}([^\n]*)")
_GUTTER = re.compile(_START)
_LONGEST_HEADER = 2000


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    position, lower = 0, plain.lower()
    while heading := _HEADING.search(lower, position):
        start = max(text.rfind("\n", position, heading.start()) + 1, position)
        position = text.find("\n", heading.start())
        if position < 0:
            return
        header = _GUTTER.sub("", text[start:position], 1).removesuffix("]")
        if len(header) < _LONGEST_HEADER and _NAMES.fullmatch(header) and _is_header(header):
            cells, position = _cells_below(text, position, header)
            yield from cells


def _is_header(line: str) -> bool:
    """Not a list of names in code or prose, which has a space after each comma."""
    return (
        "|" in line
        or (line.startswith('"') and line.endswith('"'))
        or not (", " in line or line.startswith((" ", "\t")) or line.rstrip().endswith((",", ";")))
    )


def _cells_below(text: str, position: int, header: str) -> tuple[list[Span], int]:
    delimiter = re.escape(max(",\t|;", key=header.count))
    cell = re.compile(rf'(?:^|{delimiter}) *+(?:"((?:[^"]|"")*+)"|([^{delimiter}]*+))')
    kinds = [kind_of_name((name[1] or name[2] or "").strip()) for name in cell.finditer(header)]
    spans = []
    while any(kinds) and (row := _ROW.match(text, position)):
        cells = list(cell.finditer(row[1]))
        if row[1].strip("-+=|: \r") or not row[1].strip():
            if len(cells) != len(kinds):
                break
            for kind, found in zip(kinds, cells, strict=True):
                value, start = found[found.lastindex or 0].rstrip(), row.start(1) + found.start(found.lastindex or 0)
                if is_secret_value(kind, value) and " " not in value:
                    spans.append(Span(start, start + len(value), "password" if kind == "password" else "token"))
        position = row.end()
    return spans, position
