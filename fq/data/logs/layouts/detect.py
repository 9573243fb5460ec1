"""Tell a text log from a table that happens to have a column of times."""

import csv
import re
from collections import Counter

from fq.data.logs import levels, traces
from fq.data.logs.layouts.access import is_access
from fq.data.logs.layouts.formats import DIRECTIVE, SERVICE, is_logfmt
from fq.data.logs.lines import COLOUR
from fq.data.logs.timestamps import first_time

JUDGED_LINES = 300
JUDGED_CHARS = 2000
TIME = "\x02"
LEVEL = re.compile(levels.IN_LINE)
LEVEL_FIRST = re.compile(rf"(?:{LEVEL.pattern}|{levels.WORD}:|{levels.LETTER}/\w)")


def looks_like_log(sample: str) -> bool:
    """Whether the start of a file reads as log lines, and not as a table or as JSON."""
    lines = [line[:JUDGED_CHARS] for line in COLOUR.sub("", sample.lstrip("\ufeff")).splitlines() if line.strip()]
    # The lines that continue entries can outnumber them.
    if any(_is_entry(line) for line in lines[:JUDGED_LINES] if not line[0].isspace()):
        lines = [line for line in lines if not traces.is_continuation(line)]
    lines = lines[:JUDGED_LINES]
    if any(re.match(DIRECTIVE, line) for line in lines[:10]):
        return True
    if sum(bool(re.match(SERVICE + r'\{"', line)) for line in lines) * 2 > len(lines):
        return True
    if sum(bool(re.match(r'\s*(?:\[\s*)?\{|\s*"[^"]*":|\["', line)) for line in lines) * 2 >= len(lines):
        return False
    if sum((is_access(line) and "] " in line) or is_logfmt(line) for line in lines) * 2 > len(lines):
        return True
    entries = [line for line in lines if _is_entry(line)]
    if len(entries) * 4 < len(lines):
        return False
    above = lines[: lines.index(entries[0])]
    return not any(_is_table(above, entries, separator) for separator in ",;\t|")


def _is_entry(line: str) -> bool:
    return bool(LEVEL_FIRST.match(line) or (first_time(line) and re.search(r"[^\W\d_]{2}", _without_time(line))))


def _without_time(line: str) -> str:
    match = first_time(line)
    return line[: match.start()] + TIME + line[match.end() :] if match else line


def _is_table(above: list[str], entries: list[str], separator: str) -> bool:
    """A table has a row of names above its rows, or else rows of one width with no level and no sentence."""

    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]

    rows = [cells(_without_time(line)) for line in entries]
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    if width < 2:
        return False
    # In `10:00:00,200` the end may be milliseconds or the next cell.
    widths = Counter(map(len, rows)) | Counter(len(cells(line)) for line in entries)
    time_has_cell = sum(any(cell == TIME for cell in row) for row in rows) * 2 > len(rows)
    for names in map(cells, above):
        if len(names) > 1 and widths[len(names)] > len(rows) * (0.3 if time_has_cell else 0.9):
            return True
    has_levels = sum(bool(LEVEL.search(line)) for line in entries) * 2 > len(entries)
    words_at_end = sum(len(row[-1].split()) for row in rows) / len(rows)
    is_prose = words_at_end >= (1.5 if separator == "|" else 3)
    stands_alone = time_has_cell or sum(" " not in row[0].strip() for row in rows) == len(rows)
    return stands_alone and count >= len(rows) * 0.9 and not has_levels and not is_prose
