"""The staging table, which holds a file's rows as text, and the list of the rows left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fq.core.text import one_line
from fq.data.database import Connection
from fq.data.table import LINES_SCHEMA, LISTED_LINES, SAMPLE_CHARS, SkippedRows, Table, quote

STAGE = "fq_load_stage"


@dataclass
class Stage:
    connection: Connection
    name: str
    source: str
    format: str
    notes: list[str] = field(default_factory=list)
    line: str = "fq_line"  # SQL for a staged row's line in the source
    unsettled: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, SkippedRows] = field(default_factory=dict)
    # By table, its columns of times, each with the offsets in minutes that its values state.
    times: dict[str, dict[str, set[int]]] = field(default_factory=dict)

    def rows(self, sql: str) -> list[Any]:
        return self.connection.execute(sql).fetchall()

    def skip(self, reason: str, lines: Sequence[int], sample: str = "", count: int | None = None) -> None:
        so_far = self.skipped.get(reason) or SkippedRows(reason, 0, [], one_line(sample, SAMPLE_CHARS))
        self.skipped[reason] = replace(
            so_far,
            count=so_far.count + (count or len(lines)),
            lines=sorted([*so_far.lines, *lines])[:LISTED_LINES],
        )

    def drop(self, reason: str, where: str, text: str = "''") -> None:
        """Take the rows that match out of the stage and report them. `text` is SQL for a row's text."""
        [(count, lines, sample)] = self.rows(
            f"SELECT count(*), min({self.line}, {LISTED_LINES}), arg_min({text}, {self.line}) "
            f"FROM {STAGE} WHERE {where}"
        )
        if count:
            self.skip(reason, lines, sample or "", count)
            self.connection.execute(f"DELETE FROM {STAGE} WHERE {where}")

    def publish(self, columns: Iterable[tuple[str, str]]) -> Table:
        """Make the table from (name, SQL) pairs."""
        selected = ", ".join(f"{sql} AS {quote(name)}" for name, sql in columns)
        self.connection.execute(f"CREATE OR REPLACE TABLE {quote(self.name)} AS SELECT {selected} FROM {STAGE}")
        [(count, first, last)] = self.rows(f"SELECT count(*), min({self.line}), max({self.line}) FROM {STAGE}")
        first_line = first or 1
        if count and last - first + 1 != count:
            first_line = None
            self.connection.execute(
                f"CREATE SCHEMA IF NOT EXISTS {LINES_SCHEMA}; "
                f"CREATE OR REPLACE TABLE {LINES_SCHEMA}.{quote(self.name)} AS "
                f"SELECT {self.line} AS fq_line FROM {STAGE}"
            )
        self.connection.execute(f"DROP TABLE {STAGE}")
        skipped = sorted(self.skipped.values(), key=lambda entry: entry.lines)
        return Table(
            self.name, self.source, self.format, "table", count, skipped, self.notes, first_line, self.unsettled
        )


def unused_name(name: str, taken: set[str]) -> str:
    """The name, or name_2 and so on, and mark it as taken. DuckDB ignores case, so `taken` is lower case."""
    candidate, number = name, 1
    while candidate.lower() in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate.lower())
    return candidate


def column_names(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    # A column called rowid would hide the one that line numbers are found by.
    taken = {"rowid", *reserved}
    tidy = (" ".join(name.replace("\0", "").split()) for name in names)
    # fq's own SQL keeps the prefix for its aliases.
    tidy = (f"_{name}" if name.lower().startswith("fq_") else name for name in tidy)
    return [unused_name(name or f"column{index}", taken) for index, name in enumerate(tidy, 1)]
