"""Choose the layout of a log's lines, or of the records inside its messages."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fq.data.database import Connection
from fq.data.logs import traces
from fq.data.logs.layout import LineLayout, unnamed
from fq.data.logs.layouts import formats
from fq.data.logs.layouts.access import access_layout, is_access
from fq.data.logs.layouts.header import infer_header
from fq.data.logs.layouts.json_records import OBJECT_START, json_layout
from fq.data.logs.layouts.roles import assign_roles
from fq.data.logs.time_reading import Calendar
from fq.data.logs.timestamps import ANY_TIME
from fq.data.table import LoadOptions, literal

JUDGED_CHARS = 1000
JUDGED_VALUES = 300
# How a message starts if it is a record of its own, by kind. Each kind is taken apart separately.
RECORD_STARTS = {
    "json": OBJECT_START,
    "logfmt": rf"(?:{formats.KEY}=(?:{formats.VALUE}) +){{2,}}{formats.KEY}=(?:{formats.VALUE}) *$",
    "access": rf"[^ ]+ [^ ]+ [^ ]+ \[{ANY_TIME}\] ",
    "timed": rf"(?:[\[IWEF]|[A-Z], \[|[A-Z]{{4,7}} +\[?|\[[A-Za-z]+\] )?{ANY_TIME}[\] |,\t]",
}
# In JSON or after a syslog header, a request is left for a later layer.
_WRAPPED_REQUEST = re.compile(r'\{\s*"|^[A-Z][a-z]{2} +\d.*?: \S+ - \S+ \[')
_FORMATS: list[tuple[Callable[[str], object], Callable[[Sequence[str], Calendar], LineLayout | None], float]] = [
    (re.compile(formats.RUNTIME, re.ASCII).match, formats.runtime_layout, 0.5),
    (re.compile(rf"(?!(?i:info|warn|error|debug)\b){unnamed(formats.SERVICE)}").match, formats.service_layout, 0.7),
    (re.compile(formats.SYSLOG_START).match, formats.syslog_layout, 1 / 3),
    (re.compile(formats.RUBY, re.ASCII).match, formats.ruby_layout, 1 / 3),
    (formats.is_logfmt, formats.logfmt_layout, 1 / 3),
    (lambda line: is_access(line) and not _WRAPPED_REQUEST.search(line), access_layout, 1 / 3),
]


@dataclass(frozen=True)
class Recogniser:
    connection: Connection
    options: LoadOptions
    dates: Calendar

    def layout_of(self, sample: Sequence[str], lines: str) -> LineLayout | None:
        """`lines` is a relation of all the `raw` lines that `sample` is from."""
        starts = [line[:JUDGED_CHARS] for line in sample]
        entries = [line for line in starts if not traces.is_continuation(line)] or starts
        if sum(bool(re.match(OBJECT_START, line)) for line in entries) * 3 >= len(entries):
            layout = json_layout(self.connection, lines)
        else:
            layout = self._text_layout(entries)
        return layout and self.with_roles(layout, sample)

    def users_layout(self, sample: Sequence[str]) -> LineLayout | None:
        """The layout that --pattern gives, if it fits any of the lines."""
        if not self.options.pattern:
            return None
        layout = formats.pattern_layout(self.connection, self.options.pattern)
        fitting = f"SELECT 1 FROM {relation_of(sample)} WHERE ({layout.parts}).head <> '' LIMIT 1"
        return self.with_roles(layout, sample) if self.connection.execute(fitting).fetchall() else None

    def with_roles(self, layout: LineLayout, sample: Sequence[str]) -> LineLayout:
        if layout.fields and (layout.named or self.options != LoadOptions()):
            lists = (f"list(({field.sql})::VARCHAR)" for field in layout.fields.values())
            spread = sample[:: len(sample) // JUDGED_VALUES + 1]
            parts = f"SELECT raw, {layout.parts_sql()} AS part FROM {relation_of(spread)}"
            [found] = self.connection.execute(
                f"SELECT {', '.join(lists)} FROM ({parts}) WHERE part.head <> ''"
            ).fetchall()
            values = ([value for value in column or [] if value and value != "-"] for column in found)
            assign_roles(layout, dict(zip(layout.fields, values, strict=True)), self.options, self.dates)
        return layout

    def _text_layout(self, sample: Sequence[str]) -> LineLayout | None:
        for fits, build, share in _FORMATS:
            if not any(map(fits, sample[:: len(sample) // JUDGED_VALUES + 1])):
                continue
            lines = [line for line in sample if fits(line)]
            if len(lines) >= len(sample) * share and (layout := build(lines, self.dates)):
                return layout
        return infer_header(sample, self.dates)


def relation_of(lines: Sequence[str]) -> str:
    """SQL for a relation of these `raw` lines."""
    return f"""(SELECT unnest(from_json({literal(json.dumps(list(lines)))}, '["VARCHAR"]')) AS raw)"""
