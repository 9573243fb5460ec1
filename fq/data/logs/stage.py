"""The temporary table in which a log is taken apart, one layer at a time: envelope, header, record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fq.data.database import Connection
from fq.data.logs import http, levels
from fq.data.logs.layout import LineLayout, LogField, first_of
from fq.data.logs.templates import FINISHED, mask_sql, tagged_sql
from fq.data.logs.tightening import parts_of
from fq.data.table import SkippedRows, literal

# What a line has before any layout is applied. `fq_local` says that `ts` states no zone, `fq_depth` counts the
# layouts that fitted, and `fq_ready` is a template that needs no mining.
_BARE = """raw AS fq_raw, NULL::TIMESTAMP AS ts, false AS fq_local, NULL::VARCHAR AS level, raw AS message,
    NULL::INTEGER AS status, NULL::DOUBLE AS duration_ms, NULL::VARCHAR AS fq_trace, NULL::VARCHAR AS fq_ready,
    0::TINYINT AS fq_depth"""
BLANK = r"fq_depth = 0 AND (fq_raw IS NULL OR regexp_full_match(fq_raw, '\s*'))"


@dataclass
class StagedLog:
    """A row for each line, in order, until entries are joined. A field's `sql` is its column here."""

    connection: Connection
    table: str
    line: str = "rowid + 1"  # SQL for a row's line number
    fields: dict[str, LogField] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    sources: set[tuple[str, str]] = field(default_factory=set)  # each role with each field that filled it
    offsets: set[int] = field(default_factory=set)  # of the zones that its times state
    assumed: str = ""  # "year" or "day", if the times lack that
    notes: list[str] = field(default_factory=list)
    skipped: list[SkippedRows] = field(default_factory=list)
    unread: str = ""
    has_pattern: bool = False  # --pattern fitted it
    field_names: list[str] = field(default_factory=list)  # all that an option could name

    @property
    def numbered_rows(self) -> str:
        """A relation of the rows, each with its `fq_line`."""
        return self.table if self.line == "fq_line" else f"(SELECT *, {self.line} AS fq_line FROM {self.table})"

    def rows(self, sql: str) -> list[Any]:
        return self.connection.execute(sql).fetchall()

    def rewrite(self, sql: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {self.table} AS {sql}")

    def start(self, layout: LineLayout, sample: Sequence[str], lines: str) -> None:
        """Stage a relation of `raw` lines, taken apart where they fit the layout."""
        self._apply(layout, sample, f"(SELECT raw, {_BARE} FROM {lines})", is_first=True)

    def unwrap(self, layout: LineLayout, sample: Sequence[str], where: str) -> None:
        """Take apart the messages of the rows that meet a condition. What they hold comes before their envelope."""
        if layout.time and not self.rows(f"SELECT 1 FROM {self.table} WHERE {where} AND ts IS NULL LIMIT 1"):
            layout.time = replace(layout.time, notes=[], assumed="")
        rows = f"(SELECT * EXCLUDE (fq_mask), CASE WHEN {where} THEN message END AS raw FROM {self.table})"
        self._apply(layout, sample, rows, is_first=False)

    def _apply(self, layout: LineLayout, sample: Sequence[str], rows: str, *, is_first: bool) -> None:
        found, time = layout.columns, layout.time
        message = found.get("message", "raw")
        if layout.parts:  # a record may keep its line's end and colours
            message = f"coalesce(regexp_replace({message}, '\\x1b\\[[0-9;]*[mK]|\\s+$', '', 'g'), raw)"
        columns = {
            "fq_raw": "fq_raw",
            "ts": "ts",
            "fq_local": "fq_local",
            "fq_outer": "level",
            "level": _where_fits(found.get("level", "NULL::VARCHAR"), "NULL"),
            "message": _where_fits(message, "message"),
            "status": _inner_first(found.get("status"), "status"),
            "duration_ms": _inner_first(found.get("duration"), "duration_ms"),
            "fq_trace": _inner_first(found.get("trace"), "fq_trace"),
            "fq_ready": _where_fits(f"{literal(FINISHED)} || {found.get('template', 'NULL')}", "fq_ready"),
            "fq_depth": "fq_depth + fq_fits::TINYINT",
            **self._field_columns(layout),
        }
        if time:  # an envelope's time stands, unless it lacks a zone that the record has
            is_better = "fq_fits AND (ts IS NULL OR fq_local)" if time.offsets else "fq_fits AND ts IS NULL"
            columns["ts"] = f"CASE WHEN {is_better} THEN coalesce({time.sql}, ts) ELSE ts END"
            columns["fq_local"] = f"CASE WHEN {is_better} THEN {not time.offsets} ELSE fq_local END"
            self.offsets |= time.offsets
            self.assumed = self.assumed or time.assumed
        parts = f"SELECT *, coalesce(part.head, '') <> '' AS fq_fits FROM ({parts_of(layout, sample, rows)})"
        taken = f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())}, fq_fits FROM ({parts})"
        if "status" not in found and any(map(http.mentions_status, sample)):
            taken = (
                f"SELECT * REPLACE (coalesce(status, {http.status_in_text_sql('message')}) AS status) FROM ({taken})"
            )
        level = _level_sql(is_weak=layout.sources.get("level") == "PRIORITY")
        level = level if is_first else _where_fits(level, "fq_outer")
        self.rewrite(
            f"SELECT * EXCLUDE (fq_outer, fq_fits) REPLACE ({level} AS level), {MASK} AS fq_mask FROM ({taken})"
        )
        self.roles |= {role: "" for role in found if role not in self.roles} | layout.sources
        self.sources |= set(layout.sources.items())
        self.field_names += layout.fields
        self.notes += [note for note in (*(time.notes if time else ()), *layout.notes) if note not in self.notes]

    def _field_columns(self, layout: LineLayout) -> dict[str, str]:
        """Fields are staged under numbers, so that no name can collide with the SQL around them."""
        columns = {own.sql: own.sql for own in self.fields.values()}
        for name, new in layout.fields.items():
            if new.nested:
                continue
            if old := self.fields.get(name):
                columns[old.sql] = _inner_first(f"({new.sql})::VARCHAR", f"{old.sql}::VARCHAR")
                self.fields[name] = LogField(
                    old.sql, structure=old.structure if old.structure == new.structure else None
                )
            else:
                self.fields[name] = replace(new, sql=f"f{len(self.fields)}")
                columns[self.fields[name].sql] = _where_fits(new.sql, "NULL")
        return columns


# A server error is another event than a success, in the same words or not.
MASK = (
    f"coalesce(fq_ready, CASE WHEN status >= 500 THEN {tagged_sql(mask_sql('message'), 'status')} "
    f"ELSE {mask_sql('message')} END)"
)


def _where_fits(sql: str, otherwise: str) -> str:
    return f"CASE WHEN fq_fits THEN {sql} ELSE {otherwise} END"


def _inner_first(inner: str | None, outer: str) -> str:
    return f"coalesce({_where_fits(inner, 'NULL')}, {outer})" if inner else outer


def _level_sql(*, is_weak: bool) -> str:
    """The journal calls all that a service prints INFO, so there the message knows better."""
    written = ["nullif(level, 'INFO')" if is_weak else "level", levels.announced_sql("message")]
    by_status = levels.of_status_sql("status")
    return first_of([*written, f"nullif({by_status}, 'INFO')", "level", "fq_outer", by_status])
