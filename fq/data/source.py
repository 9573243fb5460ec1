"""One loaded table, and the few ways in which every check asks it something."""

import re
from collections.abc import Sequence
from typing import Any

from fq.core.text import one_line
from fq.data.database import Connection, one
from fq.data.figures import iso
from fq.data.findings import Finding, Rows, Severity
from fq.data.table import Table, line_of, quote

EVIDENCE_ROWS = 10
EVIDENCE_COLUMNS = 12
CELL_CHARS = 600
# A log's profile tells of these by its templates, and not as columns.
LOG_COLUMNS = {"line_number", "raw", "message", "template", "template_id", "file_line"}
NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)")
KEY_NAME = re.compile(
    r"(?i:(^|[ _.-])(id|key|uuid|code|zip|postcode|pid|tid|port|status|year|phone|no|number))$|[a-z]I[dD]$"
)


class Source:
    def __init__(self, connection: Connection, table: Table) -> None:
        self.connection = connection
        self.table = table
        self.name = quote(table.name)
        self.noun = "line" if table.kind == "log" else "row"
        self.types: dict[str, str] = {row[0]: row[1] for row in self.fetch(f"DESCRIBE {self.name}")}
        self.message = "message::VARCHAR" if "message" in self.types else "raw"
        self.time_column = "ts" if table.kind == "log" else ""  # a table's is chosen when it is profiled

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def count(self, where: str) -> int:
        return int(one(self.connection, f"SELECT count(*) FROM {self.name} WHERE {where}"))

    def rows(self, where: str, limit: int = EVIDENCE_ROWS, *, about: str = "") -> Rows:
        """The first rows that match, led by their line. Of a wide table: the first columns, its time and `about`."""
        names = ["raw"] if self.table.kind == "log" else list(self.types)[:EVIDENCE_COLUMNS]
        if self.table.kind != "log":
            names += [name for name in dict.fromkeys([self.time_column, about]) if name and name not in names]
        cells = ", ".join(f"left({quote(name)}::VARCHAR, {CELL_CHARS})" for name in names)
        first = f"SELECT rowid FROM {self.name} WHERE {where} ORDER BY rowid LIMIT {limit + 1}"
        ids = ", ".join(str(row[0]) for row in self.fetch(first)) or "NULL"
        found = self.fetch(
            f"SELECT {line_of(self.table)}::VARCHAR, {cells} FROM {self.name} WHERE rowid IN ({ids}) ORDER BY rowid"
        )
        return Rows(["line", *names], [list(row) for row in found[:limit]], more=len(found) > limit)

    def iso(self, unix_time: float) -> str | None:
        return iso(unix_time, is_utc=self.table.zone not in ("", "unsettled"))

    def span(self, where: str) -> tuple[float, float] | None:
        """The Unix times of the first and last rows that match."""
        if not self.time_column:
            return None
        time = quote(self.time_column)
        [(first, last)] = self.fetch(
            f"SELECT epoch(min({time})), epoch(max({time})) FROM {self.name} WHERE isfinite({time}) AND ({where})"
        )
        return None if first is None else (first, last)

    def dated(self, finding: Finding) -> Finding:
        """The finding, with the times of its first and last rows."""
        if span := self.span(finding.subject):
            finding.start, finding.end = map(self.iso, span)
        return finding

    def root_exception(self, line: int) -> str:
        """A sentence, after a space, on the root exception of a log's entry. Empty if it has none."""
        if "exception" not in self.table.roles:
            return ""
        [(root,)] = self.fetch(
            f"SELECT concat_ws(': ', exception, nullif(exception_message, '')) "
            f"FROM {self.name} WHERE line_number = {line}"
        )
        return f" Root exception: {one_line(root, 200).rstrip('.')}." if root else ""

    def at_lines(self, lines: Sequence[int]) -> Rows:
        return self.rows(f"{line_of(self.table)} IN ({', '.join(map(str, lines)) or 'NULL'})")

    def finding(
        self, kind: str, severity: Severity, title: str, description: str, where: str, column: str = ""
    ) -> Finding:
        """A finding about the rows that match `where`, with the first of them as its evidence."""
        evidence = self.rows(where, about=column)
        return Finding(
            title,
            description,
            severity,
            self.table.name,
            kind,
            column,
            sql=f"SELECT * FROM {self.name} WHERE {where}",
            lines=lines_of(evidence),
            evidence=evidence,
            subject=where,
        )


def lines_of(evidence: Rows) -> list[int]:
    return [int(row[0]) for row in evidence.rows if row[0]]


def is_ordinary(number: str) -> str:
    """SQL for whether a number is finite, and small enough to be squared."""
    return f"abs({number}) < 1e100"
