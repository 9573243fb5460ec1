"""Formats whose fields have names: web access logs, RFC 5424 syslog and logfmt."""

import re
from collections import Counter
from collections.abc import Sequence

from fq.data.logs import levels
from fq.data.logs.layout import REST_OF_LINE, Layout, integer, text
from fq.data.logs.templates import masked_sql
from fq.data.logs.timestamps import Calendar, commonest_spelling, first_time
from fq.data.table import literal

QUOTED = r'(?:[^"\\]|\\.)*'
ACCESS_START = r"(?:(?P<virtual_host>[^ ]+) )??(?P<ip>[^ ]+(?:, [^ ]+)*) [^ ]+ (?P<user>[^ ]+) \["
ACCESS_END = rf'\] "(?P<request>{QUOTED})" (?P<status>\d{{3}}) (?P<bytes>\d+|-)'
ACCESS_CLIENT = rf'(?: "(?P<referrer>{QUOTED})" "(?P<user_agent>{QUOTED})")?'
SYSLOG_START = r"<(?P<priority>\d{1,3})>1 "
SYSLOG_END = (
    r" (?P<host>\S+) (?P<component>\S+) (?P<pid>\S+) (?P<message_id>\S+) "
    rf'(?P<structured_data>-|(?:\[(?:[^\]"]|"{QUOTED}")*\])+) ?'
)
KEY = r"[A-Za-z_@][\w.@/-]*"
VALUE = rf'"{QUOTED}"|[^ ]*'
PAIR = re.compile(rf"({KEY})=({VALUE})", re.ASCII)
PAIRS = re.compile(rf"(?:{KEY}=(?>{VALUE}) +)+{KEY}=(?>{VALUE}) *", re.ASCII)
MAX_KEYS = 60
TIME_KEYS = ("ts", "time", "timestamp", "t", "@timestamp", "datetime", "date")
LEVEL_KEYS = ("level", "lvl", "severity", "loglevel", "at")
MESSAGE_KEYS = ("msg", "message", "event")
RESERVED = ("line_number", "raw", "ts", "level", "message", "template_id", "template", "rowid", "fq_mask")


def is_access(line: str) -> bool:
    return bool(re.match(rf"{ACCESS_START}[^\]]+{ACCESS_END}", line))


def is_logfmt(line: str) -> bool:
    return bool(PAIRS.fullmatch(line))


def named_format(sample: Sequence[str], dates: Calendar) -> Layout | None:
    """The layout of the named format that at least a third of the lines are in."""
    for fits, build in (
        (is_access, _access),
        (re.compile(SYSLOG_START).match, _syslog),
        (is_logfmt, _logfmt),
    ):
        lines = [line for line in sample if fits(line)]
        if len(lines) * 3 >= len(sample) and (layout := build(lines, dates)):
            return layout
    return None


def _timed(start: str, end: str, lines: Sequence[str], dates: Calendar) -> tuple[str, str, list[str]] | None:
    """The pattern with the lines' time between `start` and `end`, the time's SQL, and notes on it."""
    spelling, _ = commonest_spelling([line[match.end() :] for line in lines if (match := re.match(start, line))])
    if not spelling:
        return None
    pattern = start + spelling.pattern + end
    found = [match for line in lines if (match := re.match(pattern, line, re.ASCII))]
    return (pattern, *dates.read(spelling, found)) if found else None


def _access(lines: Sequence[str], dates: Calendar) -> Layout | None:
    if not (timed := _timed(ACCESS_START, ACCESS_END + ACCESS_CLIENT, lines, dates)):
        return None
    pattern, ts, notes = timed
    method, target, protocol = (f"nullif(split_part(part.request, ' ', {place}), '')" for place in (1, 2, 3))
    path = f"split_part({target}, '?', 1)"
    found = [match for line in lines if (match := re.match(pattern, line, re.ASCII))]
    columns = {
        "ts": ts,
        "level": "CASE WHEN part.status >= '500' THEN 'ERROR' WHEN part.status >= '400' THEN 'WARN' ELSE 'INFO' END",
        **({"virtual_host": text("virtual_host")} if any(match["virtual_host"] for match in found) else {}),
        "ip": "part.ip",
        "user": text("user"),
        "method": f"CASE WHEN {target} IS NOT NULL THEN {method} END",
        "path": path,
        "query": f"CASE WHEN contains({target}, '?') THEN {target}[strpos({target}, '?') + 1:] END",
        "protocol": protocol,
        "status": "try_cast(part.status AS INTEGER)",
        "bytes": integer("bytes"),
        "referrer": text("referrer"),
        "user_agent": text("user_agent"),
        **({"extra": f"nullif(trim({REST_OF_LINE}), '')"} if any(m.end() < len(m.string) for m in found) else {}),
        "message": "part.request || ' ' || part.status",
    }
    # What tells requests apart is the method, the start of the path and the status.
    route = masked_sql(f"regexp_replace({path}, '^((?:/[^/]*){{2}}/).+', '\\1<*>')")
    return Layout(pattern, columns, notes, f"coalesce({method} || ' ' || {route}, '<*>') || ' ' || part.status")


def _syslog(lines: Sequence[str], dates: Calendar) -> Layout | None:
    if not (timed := _timed(SYSLOG_START, SYSLOG_END, lines, dates)):
        return None
    pattern, ts, notes = timed
    columns = {
        "ts": ts,
        "level": levels.priority_sql(integer("priority")),
        **{name: text(name) for name in ("host", "component")},
        "pid": integer("pid"),
        **{name: text(name) for name in ("message_id", "structured_data")},
        "message": f"ltrim({REST_OF_LINE}, chr(65279))",
    }
    return Layout(pattern, columns, notes)


def _logfmt(lines: Sequence[str], dates: Calendar) -> Layout:
    rows = [dict(PAIR.findall(line)) for line in lines]
    keys = Counter(key for row in rows for key in row)
    pattern, columns, notes = f"{KEY}=", {}, list[str]()
    time_key = next((key for key in TIME_KEYS if any(first_time(row.get(key, "")) for row in rows)), None)
    start = rf'(?:{KEY}=(?:{VALUE}) +)*?{time_key}="?'
    if time_key and (timed := _timed(start, "", lines, dates)):
        timed_pattern, columns["ts"], notes = timed
        pattern = f"(?:{timed_pattern}|{pattern})"
        del keys[time_key]
    if level_key := next((key for key in LEVEL_KEYS if key in keys), None):
        columns["level"] = levels.normal_sql(_value_sql(level_key))
        del keys[level_key]
    messages = [_value_sql(key) for key in MESSAGE_KEYS if key in keys]
    for key, _ in keys.most_common(MAX_KEYS):
        if key not in ("msg", "message"):
            name = re.sub(r"\W", "_", key).lower()
            while name in RESERVED or name in columns:
                name += "_"
            columns[name] = _value_sql(key)
    if len(keys) > MAX_KEYS:
        notes.append(f"Only the {MAX_KEYS} commonest of {len(keys)} keys are columns; the rest are in raw.")
    other_pairs = f"trim(regexp_replace(raw, '(?:^| )(?:{time_key}|{level_key})=(?:{VALUE})', '', 'g'))"
    columns["message"] = f"coalesce({', '.join([*messages, other_pairs])})"
    return Layout(pattern, columns, notes, untyped=[name for name in columns if name not in RESERVED])


def _value_sql(key: str) -> str:
    # Quoted text is skipped whole, so that a `key=` inside a message is not taken for the key.
    pattern = rf'^(?:(?:[^"]|"{QUOTED}")*? )??{re.escape(key)}=({VALUE})'
    value = f"regexp_extract(raw, {literal(pattern)}, 1)"
    unquoted = f"coalesce(try({value}::JSON ->> '$'), trim({value}, '\"'))"
    return f"nullif(CASE WHEN starts_with({value}, '\"') THEN {unquoted} ELSE {value} END, '')"
