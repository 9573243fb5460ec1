"""A query's whole result as a file, in which text stays text in a spreadsheet."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from fq.data.database import Connection
from fq.data.query import QueryError, guarded, plain_rows
from fq.data.table import literal
from fq.data.writers import write_csv

SECONDS = 300
SHEET_ROWS = 1_048_576
CELL_CHARS = 32_767
EXACT_DIGITS = 15  # of a spreadsheet's numbers


def export(connection: Connection, sql: str, path: Path, format: str) -> int:
    """Write csv, parquet or xlsx, and give the number of rows. No other file can be read or written."""
    connection.execute(f"SET allowed_paths = [{literal(str(path))}]")
    with guarded(connection, sql, SECONDS) as relation:
        if format == "parquet":
            copy = f"COPY (FROM query({literal(sql)})) TO {literal(str(path))} (FORMAT parquet, USE_TMP_FILE false)"
            return int(connection.execute(copy).fetchall()[0][0])
        count = 0

        def rows() -> Iterator[list[Any]]:
            nonlocal count
            for row in plain_rows(relation):
                count += 1
                yield row

        if format == "xlsx":
            _write_workbook(relation, rows(), path)
        else:
            with path.open("w", encoding="utf-8", newline="") as out:
                write_csv(relation.columns, rows(), out)
        return count


def _write_workbook(relation: duckdb.DuckDBPyRelation, rows: Iterator[list[Any]], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        day, time = (book.add_format({"num_format": f"yyyy-mm-dd{clock}"}) for clock in ("", " hh:mm:ss"))
        styles = [
            day if kind.id == "date" else time if kind.id.startswith("timestamp") else None for kind in relation.types
        ]
        for column, name in enumerate(relation.columns):
            sheet.set_column(column, column, max(len(name) + 2, 20 if styles[column] is time else 12))
            sheet.write_string(0, column, name, bold)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows, 1):
            if number == SHEET_ROWS:
                raise QueryError(
                    f"A sheet holds {SHEET_ROWS:,} rows, and the result has more. Save it as CSV or Parquet."
                )
            for column, value in enumerate(row):
                if value is not None:
                    _write_cell(sheet, number, column, value, styles[column])


def _write_cell(sheet: Any, row: int, column: int, value: Any, date_style: Any) -> None:
    """By its type, and never by its looks, which could be those of a formula or a link."""
    if date_style and value[:4].isdigit() and value[4] == "-" and date(1900, 3, 1).isoformat() <= value:
        sheet.write_datetime(row, column, datetime.fromisoformat(value), date_style)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, float) or (isinstance(value, int | Decimal) and _is_exact(value)):
        sheet.write_number(row, column, value)
    else:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
        if len(text) > CELL_CHARS:
            raise QueryError(f"A cell holds {CELL_CHARS:,} characters, and row {row:,} has more. Use left(), or CSV.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, unless it comes in parts.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)


def _is_exact(value: int | Decimal) -> bool:
    return Decimal(f"{value:.{EXACT_DIGITS}g}") == value and abs(value) < 10**EXACT_DIGITS
