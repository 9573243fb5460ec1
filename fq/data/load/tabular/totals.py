"""Telling a row of totals from a row of data that happens to be called Total."""

import math
import re
from collections.abc import Sequence

from fq.data.load.stage import STAGE, Stage
from fq.data.load.tabular.header import Row, TableLayout

# With more than this many, Total is one of a column's categories.
MAX_TOTALS = 500
_SMALL_TABLE = range(6, 2000)  # in lines; with fewer, rows add up by chance
_WORD = "(?:grand |overall |sub[- ]?)?tota(?:l|ls|le|al|ux)|sum|summe|gesamt(?:summe)?|insgesamt|итого|合計|合计|总计"
_EXACT = re.compile(rf"(?i)(?:{_WORD})\s*:?")
_LABEL = rf"(?i)(?:{_WORD}|average|mean)(?:[ :(].*)?|.* totals?:?"


def total_lines(stage: Stage, layout: TableLayout, last_rows: Sequence[Row]) -> list[int]:
    """The lines of rows that are labelled as totals and either add up or lack what other rows have."""
    cells = ", ".join(f"c{index}" for index in range(len(layout.names)))
    found = stage.rows(
        f"SELECT {stage.line}, {cells} FROM {STAGE} "
        f"WHERE regexp_full_match(coalesce({cells}), '{_LABEL}') LIMIT {MAX_TOTALS + 1}"
    )
    rows = [Row(line, [cell or "" for cell in cells]) for line, *cells in found]
    if len(rows) > MAX_TOTALS:
        stage.notes.append(f"many rows are labelled as totals (first: line {rows[0].line}); they are loaded")
        return []
    rows = [row for row in rows if "number" in row.kinds.values()]
    at_end = {row.line for row in last_rows}
    evident = [row.line for row in rows if _is_evident(row, layout, row.line in at_end)]
    if len(last_rows) > 2 and _is_bare_numbers(last_rows[-1], layout):
        rows.append(last_rows[-1])
    if not rows and last_rows and last_rows[-1].line in _SMALL_TABLE and _adding_up(stage, layout, last_rows[-1:]):
        last = last_rows[-1]
        stage.notes.append(f"line {last.line} is loaded as data, but may be a total of the others: {last.text[:80]}")
    if len(evident) == len(rows):
        return evident
    totals = sorted({*evident, *_adding_up(stage, layout, rows)})
    for row in [row for row in rows if row.line not in totals and _is_plain_label(row)][:1]:
        stage.notes.append(f"line {row.line} is loaded as data, since it is not the sum of other rows: {row.text[:80]}")
    return totals


def _is_plain_label(row: Row) -> bool:
    return bool(_EXACT.fullmatch(next(iter(row.filled.values()))))


def _is_evident(row: Row, layout: TableLayout, at_end: bool) -> bool:
    label = next(iter(row.filled))
    if layout.kinds.get(label, "text") != "text":
        return True
    descriptive = {index for index, kind in layout.kinds.items() if kind != "number"} - {label}
    return at_end and _is_plain_label(row) and bool(descriptive) and not descriptive & row.kinds.keys()


def _is_bare_numbers(row: Row, layout: TableLayout) -> bool:
    return set(row.kinds.values()) == {"number"} and len(row.filled) < layout.usually_filled and 0 not in row.filled


def _adding_up(stage: Stage, layout: TableLayout, rows: Sequence[Row]) -> list[int]:
    """Those that, in some column, are the sum of the rows since the last of them, or of all other rows."""
    columns = [index for index, kind in layout.kinds.items() if kind == "number"][:20]
    numbers = [_number(f"c{index}", mark) for index in columns for mark in ".,"]
    if not numbers:
        return []
    # A candidate is a group of its own, with an odd number; the rows between candidates have the even ones.
    cases = " ".join(
        f"WHEN {stage.line} < {row.line} THEN {2 * i} WHEN {stage.line} = {row.line} THEN {2 * i + 1}"
        for i, row in enumerate(rows)
    )
    sums = ", ".join(f"coalesce(sum({number}), 0)" for number in numbers)
    query = f"SELECT CASE {cases} ELSE {2 * len(rows)} END, count(*), {sums} FROM {STAGE} GROUP BY 1"
    groups = {group: values for group, *values in stage.rows(query)}
    between = [values for group, values in groups.items() if group % 2 == 0]
    everything = [sum(column) for column in zip(*between, strict=True)]
    return [
        row.line
        for i, row in enumerate(rows)
        for parts in (groups.get(2 * i), everything)
        if parts and (parts[0] > 1 or _is_plain_label(row)) and _any_equal(groups[2 * i + 1][1:], parts[1:])
    ]


def _number(column: str, mark: str) -> str:
    """A cell as a number, before its column's spelling is known."""
    signed = f"regexp_replace({column}, '^[(−]|^(.*)-$', '-\\1')"
    loose = f"try_cast(replace(regexp_replace({signed}, '[^-0-9{mark}]', '', 'g'), ',', '.') AS DOUBLE)"
    return f"coalesce(try_cast({column} AS DOUBLE), {loose})" if mark == "." else loose


def _any_equal(totals: Sequence[float], sums: Sequence[float]) -> bool:
    # Published totals are often added up before the parts are rounded.
    return any(total and math.isclose(total, sum_, rel_tol=1e-3) for total, sum_ in zip(totals, sums, strict=True))
