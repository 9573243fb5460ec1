"""Load a text log: a row for each line, with the fields of its header and its template."""

import os
from datetime import UTC, datetime
from pathlib import Path

from fq.data.database import Connection, one
from fq.data.logs import levels
from fq.data.logs.formats import named_format
from fq.data.logs.header import infer_header
from fq.data.logs.layout import Layout
from fq.data.logs.lines import Lines, open_lines
from fq.data.logs.templates import FINISHED, create_with_templates, mask_sql
from fq.data.logs.tightening import parts_of
from fq.data.logs.timestamps import Calendar
from fq.data.table import LISTED_LINES, Skipped, Table, literal, quote

_STAGE = "fq_log_lines"
_BLANK = r"raw IS NULL OR regexp_full_match(raw, '\s*')"
_NO_HEADER = Layout("", {"message": "raw"}, ["The lines have no time or level that fq recognises."])
_NUMBERS = {"BIGINT": r"-?(?:0|[1-9]\d{0,17})", "DOUBLE": r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?"}


def load_log(connection: Connection, path: Path, name: str, source: str, date_order: str | None = None) -> Table:
    """Load a UTF-8 file as the table `name`."""
    dates = Calendar(datetime.fromtimestamp(os.stat(source).st_mtime, UTC).replace(tzinfo=None), date_order)
    with open_lines(path, source) as lines:
        layout = (
            lines.sample and (named_format(lines.sample, dates) or infer_header(lines.sample, dates))
        ) or _NO_HEADER
        connection.execute(f"CREATE OR REPLACE TEMP TABLE {_STAGE} AS {_taken_apart(layout, lines)}")
    try:
        blank = _lines_where(connection, "fq_blank")
        other = _lines_where(connection, "NOT fq_blank AND NOT fq_fits")
        typed = "".join(f" REPLACE ({', '.join(casts)})" for casts in [_number_casts(connection, layout)] if casts)
        rows = (
            f"(SELECT rowid + 1 AS line_number, * EXCLUDE (fq_blank, fq_fits){typed} FROM {_STAGE} WHERE NOT fq_blank)"
        )
        create_with_templates(connection, name, rows)
    finally:
        connection.execute(f"DROP TABLE IF EXISTS temp.{_STAGE}")
    notes = list(layout.notes)
    if other[0] and layout is not _NO_HEADER:
        notes.append(f"lines without the usual header are kept, with no time: {other[0]:,}, from line {other[1][0]}")
    count = one(connection, f"SELECT count(*) FROM {quote(name)}")
    return Table(name, source, "log", "log", count, [Skipped("blank", *blank, "")] if blank[0] else [], notes)


def _taken_apart(layout: Layout, lines: Lines) -> str:
    """A line that does not fit, such as one of a stack trace, is all message."""
    otherwise = {"level": levels.announced_sql("raw"), "message": "raw"}
    fields = {"ts": "NULL::TIMESTAMP", "level": "NULL::VARCHAR", **layout.columns}
    columns = [
        f"CASE WHEN fq_fits THEN {sql} ELSE {otherwise.get(name, 'NULL')} END AS {quote(name)}"
        for name, sql in fields.items()
    ]
    ready = (
        f"CASE WHEN fq_fits THEN {literal(FINISHED)} || {layout.template} END AS fq_ready, " if layout.template else ""
    )
    mask = mask_sql("message")
    parts = f"SELECT *, coalesce(part.head, '') <> '' AS fq_fits FROM ({parts_of(layout, lines.sample, lines.sql)})"
    taken = f"SELECT raw, {', '.join(columns)}, {ready}fq_fits, NOT fq_fits AND ({_BLANK}) AS fq_blank FROM ({parts})"
    if layout.template:
        return f"SELECT * EXCLUDE (fq_ready), coalesce(fq_ready, {mask}) AS fq_mask FROM ({taken})"
    return f"SELECT *, {mask} AS fq_mask FROM ({taken})"


def _lines_where(connection: Connection, condition: str) -> tuple[int, list[int]]:
    """How many there are, and the first few."""
    sql = f"SELECT count(*), min(rowid + 1, {LISTED_LINES}) FROM {_STAGE} WHERE {condition}"
    count, first = connection.execute(sql).fetchall()[0]
    return count, first or []


def _number_casts(connection: Connection, layout: Layout) -> list[str]:
    casts = []
    for column in map(quote, layout.untyped):
        for kind, pattern in _NUMBERS.items():
            misfit = f"SELECT 1 FROM {_STAGE} WHERE NOT regexp_full_match({column}, '{pattern}') LIMIT 1"
            if not connection.execute(misfit).fetchall():
                casts.append(f"{column}::{kind} AS {column}")
                break
    return casts
