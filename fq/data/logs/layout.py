"""One way in which lines are laid out, and the SQL that takes such lines apart."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from fq.data.table import literal, quote

GROUP_NAME = re.compile(r"\(\?P<(\w+)>")


@dataclass(frozen=True)
class Layout:
    """`pattern` matches the start of a line, and reads the same in Python and in DuckDB.

    The SQL in `columns` and `template` may use `raw`, and `part.NAME` for each of the pattern's named
    groups. `part.head` is all that the pattern matched. A group that took no part is empty.
    """

    pattern: str
    columns: dict[str, str]
    notes: list[str] = field(default_factory=list)
    template: str | None = None  # for a format whose fields say what kind of event a line is
    untyped: list[str] = field(default_factory=list)  # text columns that may turn out to hold numbers

    def fits(self, line: str) -> bool:
        return bool(re.match(self.pattern, line, re.ASCII))

    def parts_sql(self) -> str:
        names = ["head", *GROUP_NAME.findall(self.pattern)]
        return f"regexp_extract(raw, {literal(f'^({self.pattern})')}, {names})"


REST_OF_LINE = "substr(raw, length(part.head) + 1)"


def text(group: str) -> str:
    """SQL for a group's text, NULL where it is empty or a dash."""
    return f"nullif(nullif(part.{quote(group)}, ''), '-')"


def integer(group: str) -> str:
    return f"try_cast(nullif(part.{quote(group)}, '') AS BIGINT)"


def unnamed(pattern: str, but: Collection[str] = ()) -> str:
    """The pattern without its groups, so that it can appear a second time."""
    return GROUP_NAME.sub(lambda group: group[0] if group[1] in but else "(?:", pattern)
