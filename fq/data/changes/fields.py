"""A table's measures and categories, those inside nested records included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from fq.data.findings import Profile, Template
from fq.data.severity import is_strain
from fq.data.source import KEY_NAME, LOG_COLUMNS, NUMBER_TYPE, Source
from fq.data.table import literal, quote

MOST_FIELDS = 300
MOST_VALUES = 300
MOST_CATEGORIES = 6
MOST_AMOUNTS = 8
LEAST_AMOUNT_LINES = 20
MOST_AMOUNT_LINES = 50_000  # a gauge is logged now and then, and each reading of it costs a regular expression
_NOT_CATEGORIES = re.compile(r"(?i)^(exception_message|pid|tid|thread\w*|protocol|extra)$|passw|secret|token|key")
_PLACE = re.compile(r"(?i)path|endpoint|route|ur[il]|host|server|service|node|pod|instance|region|zone|tenant|version")
_REASON = re.compile(r"(?i)(?:^|[\W_])(?:err|error|reason|cause)(?:[._](?:message|msg|type|code))?$")
_ENDPOINT = "left(template, -4)"
_AMOUNT = re.compile(
    r"(?ai)\b((?:\w+ )?\w*(?:depth|lag|backlog|usage|used|free|heap|memory|rss|cpu|load|connections|pending|active|idle"
    r"|waiting|queued|threads|goroutines|temperature|length|ratio)(?:_\w+)?)[ :=]+<\*>"
)
_PATH = re.compile(r"(?i)(path|ur[il]|endpoint)$")


@dataclass(frozen=True)
class TableField:
    name: str
    sql: str
    distinct: int = 0

    @property
    def is_place(self) -> bool:
        """Whether it names a part of a system, such as a host or an endpoint."""
        return bool(_PLACE.search(self.name))

    @property
    def is_endpoint(self) -> bool:
        return bool(_PATH.search(self.name))

    @property
    def is_reason(self) -> bool:
        """Whether it says what went wrong."""
        return bool(_REASON.search(self.name))

    @property
    def is_from_template(self) -> bool:
        return self.sql.startswith(_ENDPOINT)

    def equals(self, value: str) -> str:
        return f"{self.sql} = {literal(value)}"


@dataclass
class Fields:
    measures: list[TableField] = field(default_factory=list)
    categories: list[TableField] = field(default_factory=list)  # as text, the likeliest to place a fault first


def fields_of(source: Source, profile: Profile) -> Fields:
    table, found = source.table, Fields(list(islice(_quoted_amounts(source, profile.templates), MOST_AMOUNTS)))
    copies = {origin for origin in table.roles.values() if origin not in ("status", "duration_ms", "exception")}
    skipped = {*LOG_COLUMNS, "ts", "level", "file", *copies} if table.kind == "log" else set()
    keys = {column.name for column in profile.columns if column.is_key}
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
            found.measures += [TableField(name, f"{sql}::DOUBLE", distinct)] if distinct > 1 else []
        elif distinct > MOST_VALUES and _PATH.search(name):
            found.categories.append(
                TableField(name, rf"regexp_replace({sql}::VARCHAR, '\?.*|[^/]*\d\d[^/]*', '…', 'g')")
            )
        elif 1 < distinct <= min(MOST_VALUES, table.rows / 5) and not _NOT_CATEGORIES.search(name):
            is_amount = (
                distinct > 10 and source.count(rf"regexp_full_match({sql}::VARCHAR, '\s*\d+\.\d+')") > table.rows / 2
            )
            found.categories += [] if is_amount else [TableField(name, f"{sql}::VARCHAR", distinct)]
    found.measures.sort(key=lambda measure: (measure.name != "duration_ms", not is_strain(measure.name)))
    found.categories.sort(key=lambda c: (c.name != "status", not (c.is_place or c.is_reason), c.distinct))
    del found.categories[MOST_CATEGORIES:]
    return found


def _quoted_amounts(source: Source, templates: list[Template]) -> Iterator[TableField]:
    """Gauges in the words of a message, such as "queue depth 17"."""
    for template in sorted(templates, key=lambda template: -template.count):
        if not LEAST_AMOUNT_LINES <= template.count <= MOST_AMOUNT_LINES or "<*>" not in template.text:
            continue
        for match in _AMOUNT.finditer(template.text):
            name = match[1].lower()
            if name.replace(" ", "_") not in source.types and name.split()[-1] not in source.types:
                pattern = literal(rf"{match[1]}[ :=]+(-?[0-9]+(?:\.[0-9]+)?)")
                amount = f"try_cast(regexp_extract({source.message}, {pattern}, 1) AS DOUBLE)"
                yield TableField(name, f"(CASE WHEN template_id = {template.id} THEN {amount} END)")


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
    return (
        source.count("ends_with(template, printf(' %03d', greatest(status, 0))) AND status NOT NULL")
        >= 0.9 * source.table.rows
    )
