"""Find the fields that hold the time, level, message, status and duration, by their names and their values."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fq.core.errors import UsageError
from fq.data.logs import durations, http, levels
from fq.data.logs.layout import LineLayout, LogField, first_of
from fq.data.logs.time_reading import Calendar
from fq.data.logs.timestamps import is_time
from fq.data.table import LoadOptions

# Each role's usual names, in words, likeliest first. A nested field goes by the end of its path.
_TIME = ("ts", "timestamp", "time", "asctime", "datetime", "t", "time millis", "date")
_MESSAGE = (
    *("message", "msg", "rendered message", "m", "message template", "mt", "log", "short message", "text payload"),
    *("body", "line", "text", "raw", "event", "content", "string value"),
)
_TRACE = ("stack trace", "stacktrace", "stack", "traceback", "exc info", "exception", "exc", "x", "thrown", "error")
_TIME_WORD = re.compile(r"\b(?:time\w*|ts|date\w*|at|start\w*|created|epoch|t)\b")
_LEVEL_WORD = re.compile(r"\b(?:(?:log)?level(?:name|no)?|severity|lvl|sev|priority)\b|^[ls]$")
_STATUS_WORD = re.compile(r"status|\b(?:code|response)$")
_DETAIL = re.compile(r"\b(?:err|error|exception|upstream|origin|target|sub|substatus|win32|request|headers)\b")


@dataclass
class FieldSample:
    name: str
    sql: str
    values: list[str]  # from a sample, none empty

    @cached_property
    def words(self) -> str:
        """`http.statusCode` is `http status code`."""
        return _words(self.name)

    def place_in(self, names: Sequence[str]) -> int | None:
        last = _words(self.name.rpartition(".")[2])
        return next((place for place, name in enumerate(names) if name in (self.words, last)), None)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(value)) for value in self.values) >= max(1, len(self.values) * 0.8)


def asked_for(options: LoadOptions) -> dict[str, str]:
    """By role, the field that the user named."""
    named = {
        "time": options.time_field,
        "level": options.level_field,
        "message": options.message_field,
        "status": options.status_field,
        "duration": _duration_option(options)[0],
    }
    return {role: name for role, name in named.items() if name}


def assign_roles(layout: LineLayout, samples: Mapping[str, list[str]], options: LoadOptions, dates: Calendar) -> None:
    """Fill in the standard columns that the user named, and those that the layout leaves open."""
    plain = {name: field for name, field in layout.fields.items() if not isinstance(field.structure, dict)}
    fields = [FieldSample(name, f"({field.sql})::VARCHAR", samples[name]) for name, field in plain.items()]
    fields.sort(key=lambda field: field.name.count("."))
    asked = {
        role: [field for field in fields if field.name.lower() == name.lower()]
        for role, name in asked_for(options).items()
    }

    def choose(role: str, find: Callable[[list[FieldSample]], list[FieldSample]]) -> list[FieldSample]:
        is_open = layout.named and not (layout.time if role == "time" else role in layout.columns)
        free = [field for field in fields if field.name not in layout.sources.values()]
        chosen = asked.get(role) or (find(free) if is_open else [])
        if chosen:
            layout.sources[role] = chosen[0].name
        return chosen

    if times := choose("time", _times):
        readings = [dates.read_field(field.name, field.sql, field.values) for field in times]
        alike = [reading.sql for reading in readings if bool(reading.offsets) == bool(readings[0].offsets)]
        layout.time = replace(readings[0], sql=first_of(alike))
    if found := choose("level", _levels):
        layout.columns["level"] = first_of([levels.of_field_sql(f.sql, f.words, f.values) for f in found])
    if found := choose("status", _statuses):
        layout.columns["status"] = first_of([f"try_cast({field.sql} AS INTEGER)" for field in found])
    if found := choose("duration", _durations):
        _add_duration(layout, found[0], _duration_option(options)[1] if asked.get("duration") else None)
    elif "template" in layout.columns and (counts := [f.name for f in fields if _is_unnamed_count(f)]):
        layout.notes.append(f"if {' or '.join(counts)} is the duration, pass --duration-field NAME:UNIT")
    if found := choose("message", _messages):
        layout.columns["message"] = first_of([f"nullif({field.sql}, '')" for field in found])
        layout.columns.pop("template", None)
    if layout.named:
        _add_request(layout, fields)
        if "message" not in layout.columns and (found := choose("message", _sentences)):
            layout.columns["message"] = found[0].sql
        _add_trace(layout, fields)
        _convert_durations(layout, fields)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name)).lower()


def _ranked(fields: list[FieldSample], rank: Callable[[FieldSample], int | None]) -> list[FieldSample]:
    ranks = [(found, place) for place, field in enumerate(fields) if (found := rank(field)) is not None]
    return [fields[place] for _, place in sorted(ranks)]


def _times(fields: list[FieldSample]) -> list[FieldSample]:
    """Several only if they have the usual names, as where two loggers write to one file."""
    times = [field for field in fields if field.mostly(is_time)]
    if usual := _ranked([field for field in times if "." not in field.name], lambda field: field.place_in(_TIME)):
        return usual
    named = [field for field in times if _TIME_WORD.search(field.words)]
    written = [field for field in times if field.mostly(lambda value: ":" in value)]
    return sorted(named or written, key=lambda field: -len(field.values))[:1]


def _levels(fields: list[FieldSample]) -> list[FieldSample]:
    def rank(field: FieldSample) -> int | None:
        is_named, is_nested = _LEVEL_WORD.search(field.words), "." in field.name
        if field.mostly(lambda value: levels.is_level(value) and (is_named or len(value) > 2)):
            # A record's own level counts for more than its envelope's.
            return 1 - is_nested if is_named else 2 if levels.any_routine(field.values) else None
        if is_named and len(field.words) > 1 and not is_nested:
            return 4 if field.name == "PRIORITY" else None if field.words == "priority" else 3
        return None

    return _ranked(fields, rank)


def _statuses(fields: list[FieldSample]) -> list[FieldSample]:
    found = [field for field in fields if _STATUS_WORD.search(field.words) and http.are_statuses(field.values)]
    return [field for field in found if not _DETAIL.search(field.words)] or found[:1]


def _durations(fields: list[FieldSample]) -> list[FieldSample]:
    filled = sorted((field for field in fields if field.values), key=lambda field: -len(field.values))
    return _ranked(filled, lambda field: durations.rank(field.words, field.values))


def _is_unnamed_count(field: FieldSample) -> bool:
    return field.name.startswith("field_") and field.mostly(str.isdecimal) and len(set(field.values)) > 2


def _messages(fields: list[FieldSample]) -> list[FieldSample]:
    def rank(field: FieldSample) -> int | None:
        place = field.place_in(_MESSAGE)
        if place is None or (place > 1 and field.mostly(lambda value: re.fullmatch(r"[\d.]+", value))):
            return None
        if "." in field.name and _DETAIL.search(field.words):
            return 100 if place <= 1 else None
        return place

    return _ranked(fields, rank)


def _sentences(fields: list[FieldSample]) -> list[FieldSample]:
    """With no usual name to go by, the message is the field that most records fill with words."""
    found = [field for field in fields if field.mostly(lambda value: re.search(r"^[^{].*[a-z] [a-z]", value))]
    return sorted(found, key=lambda field: -len(field.values))[:1]


def _duration_option(options: LoadOptions) -> tuple[str, str | None]:
    name, colon, unit = (options.duration_field or "").rpartition(":")
    if colon and unit not in durations.MILLISECONDS:
        raise UsageError(f"--duration-field does not know the unit {unit!r}. Use ns, us, ms or s.")
    return (name, unit) if colon else (unit, None)


def _add_duration(layout: LineLayout, field: FieldSample, unit: str | None) -> None:
    if not unit:
        unit, is_guess = durations.unit_of(field.words, field.values)
        if is_guess and not durations.is_written_out(field.words, field.values):
            layout.notes.append(
                f'duration_ms takes "{field.name}" to be in {unit}; if not, pass --duration-field {field.name}:UNIT'
            )
    layout.columns["duration"] = durations.milliseconds_sql(field.sql, unit)


def _add_trace(layout: LineLayout, fields: list[FieldSample]) -> None:
    if found := _ranked(fields, lambda field: field.place_in(_TRACE)):
        layout.columns["trace"] = first_of([f"CASE WHEN contains({f.sql}, chr(10)) THEN {f.sql} END" for f in found])


def _convert_durations(layout: LineLayout, fields: list[FieldSample]) -> None:
    for field in fields:
        is_column = field.values and not layout.fields[field.name].nested
        if is_column and durations.is_written_out(field.words, field.values):
            layout.fields[field.name] = LogField(durations.milliseconds_sql(field.sql), typed=True)
            layout.notes.append(f'"{field.name}" is in milliseconds')


def _add_request(layout: LineLayout, fields: list[FieldSample]) -> None:
    """Give a record of a request its `method` and `path`, and a message if it has none."""

    def holding(pattern: str, name: str = "") -> str | None:
        fitting = (f for f in fields if re.search(name, f.words) and f.mostly(re.compile(pattern).match))
        return next((field.sql for field in fitting), None)

    if "status" not in layout.columns or "template" in layout.columns:
        return
    if request := holding(f"{http.METHOD} {http.TARGET}", "^(?!message|msg|log)"):
        parts = http.request_fields(request)
    elif target := holding(http.TARGET, r"\b(?:path|uri|url|route|endpoint|request|target)\b"):
        method = holding(f"{http.METHOD}$")
        parts = {**({"method": LogField(method, typed=True)} if method else {}), **http.target_fields(target)}
        request = f"concat_ws(' ', {method or 'NULL'}, {target})"
    else:
        return
    layout.fields |= {name: parts[name] for name in ("method", "path") if name in parts and name not in layout.fields}
    status, method = layout.columns["status"], parts["method"].sql if "method" in parts else "NULL"
    is_bare = f"{status} NOT NULL AND {layout.columns.get('message', 'NULL')} IS NULL"
    layout.columns["template"] = f"CASE WHEN {is_bare} THEN {http.template_sql(method, parts['path'].sql, status)} END"
    layout.columns["message"] = first_of([layout.columns.get("message", "NULL"), f"{request} || ' ' || {status}"])
