"""One loaded table, and the few ways in which every check asks it something."""

from collections.abc import Sequence
from typing import Any

from fq.data.database import Connection, one
from fq.data.findings import Finding, Rows, Severity
from fq.data.table import Table, line_of, quote

EVIDENCE_ROWS = 10
EVIDENCE_COLUMNS = 12
CELL_CHARS = 600


class Source:
    def __init__(self, connection: Connection, table: Table) -> None:
        self.connection = connection
        self.table = table
        self.name = quote(table.name)
        self.noun = "line" if table.kind == "log" else "row"
        self.types: dict[str, str] = {row[0]: row[1] for row in self.fetch(f"DESCRIBE {self.name}")}

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def count(self, where: str) -> int:
        return int(one(self.connection, f"SELECT count(*) FROM {self.name} WHERE {where}"))

    def rows(self, where: str, limit: int = EVIDENCE_ROWS, *, about: str = "") -> Rows:
        """The first rows that match, led by their line. Of a wide table: the first columns, and `about`."""
        names = ["raw"] if self.table.kind == "log" else list(self.types)[:EVIDENCE_COLUMNS]
        if about and about not in names and self.table.kind != "log":
            names[-1] = about
        cells = ", ".join(f"left({quote(name)}::VARCHAR, {CELL_CHARS})" for name in names)
        first = f"SELECT rowid FROM {self.name} WHERE {where} ORDER BY rowid LIMIT {limit + 1}"
        ids = ", ".join(str(row[0]) for row in self.fetch(first)) or "NULL"
        found = self.fetch(
            f"SELECT {line_of(self.table)}::VARCHAR, {cells} FROM {self.name} WHERE rowid IN ({ids}) ORDER BY rowid"
        )
        return Rows(["line", *names], [list(row) for row in found[:limit]], more=len(found) > limit)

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
        )


def lines_of(evidence: Rows) -> list[int]:
    return [int(row[0]) for row in evidence.rows if row[0]]
