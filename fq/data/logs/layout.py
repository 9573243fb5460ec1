"""One way in which lines are laid out, and the SQL that takes such lines apart."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from fq.data.table import literal, quote

GROUP_NAME = re.compile(r"\(\?P<(\w+)>")
QUOTED = r'(?:[^"\\]|\\.)*'
REST_OF_LINE = "substr(raw, length(part.head) + 1)"


@dataclass(frozen=True)
class TimeReading:
    """How to read a log's times."""

    sql: str
    offsets: frozenset[int]  # minutes east of UTC that the times state; empty if they state no zone
    notes: list[str] = field(default_factory=list)
    assumed: Literal["", "year", "day"] = ""  # what was taken from the file's date


@dataclass(frozen=True)
class LogField:
    """A named part of a line or record."""

    sql: str  # gives text, unless `typed`
    typed: bool = False  # the SQL gives the final value, so no type is to be found for it
    structure: Any = None  # its JSON type, as json_structure gives it
    nested: bool = False  # within another field: it may fill a standard column, but is no column itself


@dataclass
class LineLayout:
    """`pattern` matches the start of a line, and reads the same in Python and in DuckDB.

    The SQL in it may use `raw`, and `part.NAME` for each of the pattern's named groups. `part.head` is all that the
    pattern matched. A group that took no part is empty. Where no pattern can take a line apart, `parts` does.
    """

    pattern: str
    fields: dict[str, LogField] = field(default_factory=dict)
    time: TimeReading | None = None
    # SQL for any of level, message, status, duration, trace and template (one that needs no mining).
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    parts: str | None = None
    named: bool = False  # the fields' names say what they hold
    sources: dict[str, str] = field(default_factory=dict)  # by role, the field that fills it

    def parts_sql(self) -> str:
        names = ["head", *GROUP_NAME.findall(self.pattern)]
        return self.parts or f"regexp_extract(raw, {literal(f'^({self.pattern})')}, {names})"


def text(group: str) -> str:
    """SQL for a group's text, NULL where it is empty or a dash."""
    return f"nullif(nullif(part.{quote(group)}, ''), '-')"


def integer(group: str) -> str:
    return f"try_cast(nullif(part.{quote(group)}, '') AS BIGINT)"


def unnamed(pattern: str, but: Collection[str] = ()) -> str:
    """The pattern without its groups, so that it can appear a second time."""
    return GROUP_NAME.sub(lambda group: group[0] if group[1] in but else "(?:", pattern)


def let(name: str, value: str, sql: str) -> str:
    """SQL in which `name` stands for a value that is computed once. Inside CASE, DuckDB would repeat the work."""
    return f"list_transform([{value}], lambda {name}: {sql})[1]"


def first_of(choices: Collection[str]) -> str:
    return f"coalesce({', '.join(choices)})" if choices else "NULL"
