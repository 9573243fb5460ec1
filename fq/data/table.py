"""What loading takes and what it gives: options, tables, and the source rows left out."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from fq.core.errors import UsageError

# Holds, under a table's own name, its rows' line numbers when they do not simply count up.
LINES_SCHEMA = "fq_lines"
LISTED_LINES = 5
SAMPLE_CHARS = 200
MAX_COLUMNS = 5000


@dataclass(frozen=True)
class LoadOptions:
    """Answers to what a file leaves ambiguous. `None` means: find out from the file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None  # a line number; 0 says that there is no header
    sheet: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    timezone: tuple[str, ...] = ()  # each is ZONE or FILE=ZONE
    time_field: str | None = None
    level_field: str | None = None
    message_field: str | None = None
    status_field: str | None = None
    duration_field: str | None = None  # NAME or NAME:UNIT
    pattern: str | None = None  # a regular expression whose named groups are a log's fields


@dataclass(frozen=True)
class RotatedFile:
    """One of the files that make up a log."""

    path: str
    first_line: int  # the log's line number at which this file starts


@dataclass(frozen=True)
class SkippedRows:
    """Source rows that were left out for one reason, with the first few lines and the first one's text."""

    reason: str
    count: int
    lines: list[int]
    sample: str

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.lines)) + (", ..." if self.count > len(self.lines) else "")
        where = f"line {listed}" if self.count == 1 else f"{self.count:,} lines ({listed})"
        return f"skipped {where}: {self.reason}" + (f": {self.sample}" if self.sample else "")


@dataclass(frozen=True)
class Table:
    """A loaded table. Every source row is either one of its `rows` or counted in `skipped`."""

    name: str
    source: str
    format: str
    kind: Literal["table", "log"]
    rows: int
    skipped: list[SkippedRows] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first_line: int | None = 1  # None: the line numbers are in LINES_SCHEMA
    # Columns kept as text because they can be read in two ways, each with the note that says so.
    unsettled: dict[str, str] = field(default_factory=dict)
    # What a log has of time, level, message, status, duration and exception, each with the column it came from.
    roles: dict[str, str] = field(default_factory=dict)
    unread: str = ""  # why the file was not understood, if it was not
    zone: Literal["", "stated", "given", "inferred", "unsettled"] = ""
    zone_note: str = ""
    parts: list[RotatedFile] = field(default_factory=list)  # oldest first; empty for a single file
    baseline: bool = False

    def place(self, line: int) -> tuple[str, int]:
        """The file that a row's line number falls in, and the line within that file."""
        part = next((part for part in reversed(self.parts) if part.first_line <= line), RotatedFile(self.source, 1))
        return part.path, line - part.first_line + 1

    def is_from(self, files: Collection[str]) -> bool:
        """Whether these files hold all of the table: its own, or the archive that those are in."""
        paths = [PurePath(part.path) for part in self.parts] or [PurePath(self.source)]
        return all(any(str(outer) in files for outer in (path, *path.parents)) for path in paths)

    def unsettled_in(self, sql: str) -> str:
        """The problem with an ambiguous column that the SQL names. Kept as text, it sorts and compares wrongly."""
        named = (
            name for name in self.unsettled if re.search(rf"(?<!\w){re.escape(name)}(?![\w(])", sql, re.IGNORECASE)
        )
        return next((f"{self.name}: {self.unsettled[name]}" for name in named), "")


def zone_warning(tables: Collection[Table]) -> str:
    """What to say of logs that were loaded at different times, and so were never compared."""
    local = [table for table in tables if not table.zone and "time" in table.roles]
    if not local or not any(table.zone for table in tables):
        return ""
    names = ", ".join(quote(table.name) for table in local)
    return (
        f"The times in {names} state no zone, but others do, so their order may be hours off. "
        "Load all the files in one call, or pass --timezone."
    )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UsageError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer.")


def quote(identifier: str) -> str:
    """A table or column name, as SQL."""
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    """A string, as SQL."""
    return "'" + text.replace("'", "''") + "'"


def line_of(table: Table) -> str:
    """SQL for a row's line in its source, valid in a query that selects straight from the table.

    Where a format has no lines (Parquet, a JSON array), it is the row's position, from 1.
    """
    if table.kind == "log":
        return "line_number"
    if table.first_line is not None:
        return f"(rowid + {table.first_line})"
    # The inner query hides the side table's own rowid, so that `rowid` means the outer row's.
    lines = f"(SELECT rowid AS fq_row, fq_line FROM {LINES_SCHEMA}.{quote(table.name)})"
    return f"(SELECT fq_line FROM {lines} WHERE fq_row = rowid)"
