"""A table's measures and categories, those inside nested records included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fq.data.findings import Column
from fq.data.severity import is_strain
from fq.data.source import KEY_NAME, NUMBER_TYPE, Source
from fq.data.table import literal, quote

MOST_FIELDS = 300
MOST_VALUES = 300
MOST_CATEGORIES = 6
_LOG_COLUMNS = {"line_number", "raw", "ts", "level", "message", "template", "template_id", "file", "file_line"}
_NOT_CATEGORIES = re.compile(r"(?i)^(exception_message|pid|tid|thread\w*|protocol|extra)$")
_PLACE = re.compile(r"(?i)path|endpoint|route|ur[il]|host|server|service|node|pod|instance|region|zone|tenant|version")
_ENDPOINT = "left(template, -4)"
_PATH = re.compile(r"(?i)(path|ur[il]|endpoint)$")


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    distinct: int = 0

    @property
    def is_place(self) -> bool:
        """Whether it names a part of a system, such as a host or an endpoint."""
        return bool(_PLACE.search(self.name))

    @property
    def is_from_template(self) -> bool:
        return self.sql.startswith(_ENDPOINT)

    def equals(self, value: str) -> str:
        return f"{self.sql} = {literal(value)}"


@dataclass
class Fields:
    measures: list[Field] = field(default_factory=list)
    categories: list[Field] = field(default_factory=list)  # as text, the likeliest to place a fault first


def fields_of(source: Source, columns: list[Column]) -> Fields:
    table, found = source.table, Fields()
    copies = {origin for role, origin in table.roles.items() if origin not in (role, "duration_ms")}
    skipped = _LOG_COLUMNS | copies if table.kind == "log" else set()
    keys = {column.name for column in columns if column.is_key}
    relation = source.connection.sql(f"FROM {source.name}")
    leaves = [
        leaf
        for name, kind in zip(relation.columns, relation.types, strict=True)
        for leaf in _leaves(name, quote(name), kind)
        if leaf[0] not in skipped
    ][:MOST_FIELDS]
    if _has_request_templates(source):
        leaves = [("endpoint", _ENDPOINT, False), *(x for x in leaves if x[0] not in ("path", "method"))]
    if not leaves:
        return found
    [counts] = source.fetch(
        f"SELECT {', '.join(f'approx_count_distinct({sql})' for _, sql, _ in leaves)} FROM {source.name}"
    )
    for (name, sql, is_number), distinct in zip(leaves, counts, strict=True):
        if is_number and name not in keys and not KEY_NAME.search(name):
            found.measures += [Field(name, f"{sql}::DOUBLE", distinct)] if distinct > 1 else []
        elif distinct > MOST_VALUES and _PATH.search(name):
            found.categories.append(Field(name, rf"regexp_replace({sql}::VARCHAR, '\?.*|[^/]*\d\d[^/]*', '…', 'g')"))
        elif 1 < distinct <= min(MOST_VALUES, table.rows / 5) and not _NOT_CATEGORIES.search(name):
            is_amount = (
                distinct > 10 and source.count(rf"regexp_full_match({sql}::VARCHAR, '\s*\d+\.\d+')") > table.rows / 2
            )
            found.categories += [] if is_amount else [Field(name, f"{sql}::VARCHAR", distinct)]
    found.measures.sort(key=lambda measure: not is_strain(measure.name))
    found.categories.sort(key=lambda c: (c.name != "status", not c.is_place, c.distinct))
    del found.categories[MOST_CATEGORIES:]
    return found


def _leaves(name: str, sql: str, kind: Any) -> Iterator[tuple[str, str, bool]]:
    """Each number and text, with whether it is a number."""
    if kind.id == "struct":
        for child, child_kind in kind.children:
            yield from _leaves(f"{name}.{child}", f"{sql}[{literal(child)}]", child_kind)
    elif NUMBER_TYPE.fullmatch(str(kind)) or str(kind) in ("VARCHAR", "BOOLEAN"):
        yield name, sql, str(kind) not in ("VARCHAR", "BOOLEAN")


def _has_request_templates(source: Source) -> bool:
    """Whether each template is a method, a path with its ids masked, and a status."""
    if "status" not in source.table.roles:
        return False
    return source.count("ends_with(template, ' ' || status::VARCHAR)") >= 0.9 * source.table.rows
