"""Formats with known fields: container prefixes, RFC 5424, Ruby, logfmt, W3C columns, a user's pattern."""

import re
from collections import Counter
from collections.abc import Sequence

import duckdb

from fq.core.errors import UsageError
from fq.data.database import Connection
from fq.data.logs import levels
from fq.data.logs.layout import QUOTED, REST_OF_LINE, LineLayout, LogField, integer, let, text, unnamed
from fq.data.logs.time_reading import Calendar
from fq.data.logs.timestamps import ISO, commonest_spelling
from fq.data.table import literal

SYSLOG_START = r"<(?P<priority>\d{1,3})>1 "
SYSLOG_END = (
    r" (?P<host>\S+) (?P<component>\S+) (?P<pid>\S+) (?P<message_id>\S+) "
    rf'(?P<structured_data>-|(?:\[(?:[^\]"]|"{QUOTED}")*\])+) ?'
)
# What a container runtime, Compose (`api-1  | `) and kubectl (`[pod/api-5f/app] `) put before a program's line.
RUNTIME = rf"{ISO.pattern} (?P<stream>stdout|stderr) [FP](?: |$)"
SERVICE = r"(?:(?P<service>[A-Za-z][\w.-]*[-_]\d+|[a-z][\w.-]* ) *\||\[(?P<pod>pod/[^\] ]+)\])(?: |$)"
RUBY = (
    rf"[A-Z], \[{ISO.pattern} *#(?P<pid>\d+)\] +(?P<level>[A-Z]+) -- (?P<component>[^ ]*): ?"
    r"(?:\[(?P<request_id>[0-9a-f-]{8,})\] ?)?"
)
KEY = r"[A-Za-z_@][\w.@/-]*"
VALUE = rf'"{QUOTED}"|[^ ]*'
PAIR = re.compile(rf"({KEY})=({VALUE})", re.ASCII)
PAIRS = re.compile(rf"(?:{KEY}=(?>{VALUE}) +)+{KEY}=(?>{VALUE}) *", re.ASCII)
_PAIR_OR_TEXT = rf'{KEY}=(?:{VALUE})|"{QUOTED}"'
MAX_KEYS = 60
DIRECTIVE = r"#[Ff]ields:?[ \t]"
_REGEX_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P?<([A-Za-z_]\w*)>|\((?!\?)", re.DOTALL)


def is_logfmt(line: str) -> bool:
    return bool(PAIRS.fullmatch(line))


def runtime_layout(lines: Sequence[str], dates: Calendar) -> LineLayout:
    time = dates.read(ISO, [match for line in lines if (match := re.match(RUNTIME, line, re.ASCII))])
    return LineLayout(RUNTIME, {"stream": LogField(text("stream"), typed=True)}, time, {"message": REST_OF_LINE})


def service_layout(_lines: Sequence[str], _dates: Calendar) -> LineLayout:
    service = LogField(f"coalesce(trim({text('service')}), {text('pod')})", typed=True)
    return LineLayout(SERVICE, {"service": service}, columns={"message": REST_OF_LINE})


def ruby_layout(lines: Sequence[str], dates: Calendar) -> LineLayout:
    """Ruby's own logger, and the request's id that Rails adds."""
    time = dates.read(ISO, [match for line in lines if (match := re.match(RUBY, line, re.ASCII))])
    fields = {"pid": integer("pid"), "component": text("component"), "request_id": text("request_id")}
    columns = {"level": levels.normal_sql("part.level"), "message": REST_OF_LINE}
    return LineLayout(RUBY, {name: LogField(sql, typed=True) for name, sql in fields.items()}, time, columns)


def syslog_layout(lines: Sequence[str], dates: Calendar) -> LineLayout | None:
    spelling, _ = commonest_spelling([line.partition(" ")[2] for line in lines])
    pattern = SYSLOG_START + (spelling or ISO).pattern + SYSLOG_END
    if not spelling or not (found := [match for line in lines if (match := re.match(pattern, line, re.ASCII))]):
        return None
    names = ("host", "component", "pid", "message_id", "structured_data")
    fields = {name: LogField(integer(name) if name == "pid" else text(name), typed=True) for name in names}
    columns = {"level": levels.priority_sql(integer("priority")), "message": f"ltrim({REST_OF_LINE}, chr(65279))"}
    return LineLayout(pattern, fields, dates.read(spelling, found), columns)


def logfmt_layout(lines: Sequence[str], _dates: Calendar) -> LineLayout:
    keys = Counter(key for line in lines for key in dict(PAIR.findall(line)))
    common = [key for key, _ in keys.most_common(MAX_KEYS)]
    # One pass cuts a line into pairs, so that a `key=` inside quoted text is not taken for a key.
    pairs = f"regexp_extract_all(raw, {literal(_PAIR_OR_TEXT)})"
    values = (f"list_filter(fq_pairs, lambda pair: pair ^@ {literal(f'{key}=')})[1]" for key in common)
    cells = ", ".join(f"substr({value}, {len(key) + 2})" for key, value in zip(common, values, strict=True))
    found = f"list_transform([{cells}], lambda fq_value: {_unquoted_sql('fq_value')})"
    parts = f"{{head: regexp_extract(raw, '^{KEY}='), cells: {let('fq_pairs', pairs, found)}}}"
    fields: dict[str, LogField] = {}
    for place, key in enumerate(common, 1):
        name = re.sub(r"\W", "_", key).lower()
        while name in fields:
            name += "_"
        fields[name] = LogField(f"nullif(part.cells[{place}], '')")
    notes = [f"Only the {MAX_KEYS} commonest of {len(keys)} keys are columns; the rest are in raw."]
    return LineLayout("", fields, notes=notes if len(keys) > MAX_KEYS else [], parts=parts, named=True)


def _unquoted_sql(value: str) -> str:
    unquoted = f"coalesce(try({value}::JSON ->> '$'), trim({value}, '\"'))"
    return f"CASE WHEN starts_with({value}, '\"') THEN {unquoted} ELSE {value} END"


def columns_layout(directive: str, separator: str) -> LineLayout:
    """Bare columns under a `#Fields:` line, as IIS, CloudFront and Zeek write them."""
    names = [re.sub(r"\W+", "_", name).strip("_").lower() for name in directive.split()[1:]]
    cells = f"string_split(rtrim(raw), {literal(separator)})"
    parts = f"{{head: CASE WHEN len({cells}) = {len(names)} AND NOT raw ^@ '#' THEN '#' END, cells: {cells}}}"
    fields = {name: LogField(f"nullif(part.cells[{place}], '-')") for place, name in enumerate(names, 1)}
    if "date" in fields and "time" in fields:  # the W3C's format has them in UTC
        fields["ts"] = LogField(f"{fields['date'].sql} || 'T' || {fields['time'].sql} || 'Z'", nested=True)
    return LineLayout("", fields, parts=parts, named=True)


def pattern_layout(connection: Connection, pattern: str) -> LineLayout:
    """The user's own. Its named groups are the fields, and what follows its end is the message."""
    names: list[str] = []

    def renamed(token: re.Match[str]) -> str:
        if token[1]:
            names.append(token[1])
            return f"(?P<g{len(names)}>"
        return "(?:" if token[0] == "(" else token[0]

    layout = LineLayout(_REGEX_TOKEN.sub(renamed, pattern), named=True)
    try:
        connection.execute(f"SELECT regexp_matches('', {literal(unnamed(layout.pattern))})")
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].removeprefix("Invalid Input Error: ")
        raise UsageError(f"--pattern is not a regular expression in RE2's syntax: {cause}") from None
    if not names:
        raise UsageError("--pattern has no named group. Name each field, as in '(?P<time>\\S+) (?P<level>\\w+) '.")
    layout.parts = layout.parts_sql()
    layout.fields = {name: LogField(text(f"g{place}")) for place, name in enumerate(names, 1)}
    layout.fields.setdefault("message", LogField(f"nullif(ltrim({REST_OF_LINE}), '')", nested=True))
    return layout
