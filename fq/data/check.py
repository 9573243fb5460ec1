"""Checking a model's claims against the tables: its figures come from running its SQL."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fq.core.text import one_line
from fq.data.database import Connection, one
from fq.data.figures import listed, number
from fq.data.findings import Finding, Rows
from fq.data.grounding import ungrounded
from fq.data.load.views import ALL_FILES
from fq.data.query import QueryError, run_query
from fq.data.results import READ_ROWS, abridge
from fq.data.source import CELL_CHARS, EVIDENCE_ROWS, Source, lines_of
from fq.data.table import Table

RESULT_ROWS = 30
SECONDS = 30
_PLACEHOLDER = re.compile(r"\{\{?([A-Za-z_]\w*)(?::[^{}]*)?\}\}?")


def select(connection: Connection, sql: str) -> Rows:
    """Far more rows than are shown, so that those that matter can be picked."""
    result = run_query(connection, sql, max_rows=READ_ROWS, seconds=SECONDS)
    return Rows(result.columns, [[_cell(value) for value in row] for row in result.rows], result.truncated)


def check(connection: Connection, tables: list[Table], claim: Finding) -> Finding:
    """The claim with its figures filled in and its rows fetched, or with the reason to doubt it."""
    checked, tree, doubt = replace(claim), {}, "" if claim.sql else "it came with no SQL."
    if claim.sql:
        try:
            checked.result = abridge(select(connection, claim.sql), RESULT_ROWS)
            tree = json.loads(one(connection, "SELECT json_serialize_sql(?)", [claim.sql]))
        except QueryError as error:
            doubt = f"its SQL failed: {one_line(str(error), 200)}"
    names = {node["table_name"].lower() for node in _nodes(tree) if node.get("type") == "BASE_TABLE"}
    read = [table for table in tables if table.name.lower() in names or (ALL_FILES in names and not table.baseline)]
    named = [table for table in tables if table.name.lower() == (_origin(checked.result) or claim.table).lower()]
    table = (named or read or tables)[0]
    cited = claim.lines or _lines_in(checked.result)
    source = Source(connection, table)
    checked.table, checked.evidence = table.name, source.at_lines(cited)
    checked.lines = lines_of(checked.evidence)
    if checked.lines and (span := source.span(f"line_number IN ({', '.join(map(str, checked.lines))})")):
        checked.start, checked.end = map(source.iso, span)
    checked.title, checked.description = (_filled(t, checked.result) for t in (claim.title, claim.description))
    if not doubt and not read:
        doubt = "its SQL reads none of the tables."
    checked.doubt = doubt or _doubt(claim, checked, tree)
    checked.verified = not checked.doubt
    return checked


def _doubt(claim: Finding, checked: Finding, tree: dict[str, Any]) -> str:
    result, words = checked.result, f"{claim.title}\n{claim.description}"
    if not result.rows:
        return "its SQL finds no rows."
    if absent := [str(line) for line in claim.lines if line not in checked.lines]:
        return f"the data has no line {listed(absent)}."
    columns, asked = [column.lower() for column in result.columns], _PLACEHOLDER.findall(words)
    if absent := [name for name in asked if name.lower() not in columns]:
        return f"its SQL gives no {listed(absent)}."
    if any(map(_is_made_up, (item for node in _nodes(tree) for item in node.get("select_list", [])))):
        return "its SQL states a figure instead of working it out."
    if not asked and all(cell in (None, "0", "false") for row in result.rows for cell in row):
        return "its SQL finds nothing."
    # A threshold that the SQL tests for may be named too.
    tests = [node.get(clause) for node in _nodes(tree) for clause in ("where_clause", "having", "filter")]
    sources = [str(node["value"]) for node in _nodes(tests) if isinstance(node.get("value"), str | int | float)]
    sources += [cell for row in result.rows + checked.evidence.rows for cell in row if cell]
    sources += [] if result.more else [str(len(result.rows))]
    if figures := ungrounded(_PLACEHOLDER.sub(" ", words), [*sources, checked.table, *result.columns]):
        return f"its SQL does not give {listed(figures)}."
    return ""


def _is_made_up(expression: dict[str, Any]) -> bool:
    """Whether a named result column is a bare number, such as `500 AS errors`."""
    nodes = list(_nodes(expression))
    only_constants = all(node["class"] in ("CONSTANT", "CAST") for node in nodes if "class" in node)
    is_text = any(node.get("id") == "VARCHAR" or node.get("kind") == "STRING" for node in nodes)
    return bool(expression.get("alias")) and only_constants and not is_text


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _nodes(child)


def _origin(result: Rows, row: int = 0) -> str:
    """The table that a row of `all_files` is from."""
    return (
        (result.rows[row][result.columns.index("from_table")] or "")
        if result.rows and "from_table" in result.columns
        else ""
    )


def _lines_in(result: Rows) -> list[int]:
    if "line_number" not in result.columns:
        return []
    rows = [row for index, row in enumerate(result.rows[:EVIDENCE_ROWS]) if _origin(result, index) == _origin(result)]
    cells = [row[result.columns.index("line_number")] or "" for row in rows]
    return [int(cell) for cell in cells if re.fullmatch("[0-9]{1,15}", cell)]


def _filled(text: str, result: Rows) -> str:
    first = dict(zip(map(str.lower, result.columns), result.rows[0], strict=True)) if result.rows else {}

    def figure(match: re.Match[str]) -> str:
        if match[1].lower() not in first:
            return "[?]"
        cell = first[match[1].lower()] or "nothing"
        # Whole numbers stay as they are, since they may be ids or years.
        return number(float(cell)) if re.fullmatch(r"-?[0-9]+\.[0-9]+", cell) else one_line(cell, 200)

    return _PLACEHOLDER.sub(figure, text)


def _cell(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, float):
        # Fifteen digits drop the noise of binary sums, and nothing else.
        return f"{value:.15g}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= CELL_CHARS else text[:CELL_CHARS] + "…"
