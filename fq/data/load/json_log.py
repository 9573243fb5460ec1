"""JSON lines that are a log: they get the columns that every log has, and their other lines are kept."""

from collections.abc import Iterable, Mapping

from fq.data.load.columns import Column
from fq.data.load.stage import STAGE, Stage
from fq.data.logs import levels
from fq.data.logs.templates import add_templates
from fq.data.table import Table, quote

RESERVED = ("line_number", "raw", "ts", "level", "template_id", "template")
_TIME_KEYS = ("ts", "timestamp", "@timestamp", "time", "asctime", "datetime", "@t", "t", "timemillis", "date")
_JOURNAL_TIME = "__realtime_timestamp"
_LEVEL_KEYS = ("level", "severity", "levelname", "log.level", "loglevel", "log_level", "lvl", "@l")
_MESSAGE_KEYS = ("message", "msg", "@m", "@mt", "log", "short_message")
# Bunyan and pino number their levels.
_LEVELS = {"10": "TRACE", "20": "DEBUG", "30": "INFO", "40": "WARN", "50": "ERROR", "60": "FATAL"}


def is_log(keys: Iterable[str]) -> bool:
    """A message with a time or a level; or an `event` with both, as structlog writes."""
    names = {key.lower() for key in keys}
    time, level = (bool(names.intersection(group)) for group in ((*_TIME_KEYS, _JOURNAL_TIME), _LEVEL_KEYS))
    return (bool(names.intersection(_MESSAGE_KEYS)) and (time or level)) or ("event" in names and time and level)


def publish_log(stage: Stage, fields: Mapping[str, Column]) -> Table:
    """`fields` holds the typed columns by key, in the order of the stage's own."""
    texts = {key.lower(): f"c{index}" for index, key in enumerate(fields)}
    typed = {key.lower(): column for key, column in fields.items()}
    times = [_timestamp(texts[key], typed[key]) for key in (*_TIME_KEYS, _JOURNAL_TIME) if key in texts]
    columns = [
        ("line_number", "fq_line"),
        ("raw", "raw"),
        ("ts", f"coalesce({', '.join([*times, 'NULL::TIMESTAMP'])})"),
        ("level", _level(texts)),
        *((column.name, column.sql) for key, column in fields.items() if key.lower() not in ("ts", "level")),
    ]
    [(count, line)] = stage.rows(f"SELECT count(*), min(fq_line) FROM {STAGE} WHERE other")
    if count:
        stage.notes.append(f"lines that are not JSON are kept, in raw: {count:,}, from line {line}")
    table = stage.publish(columns, kind="log")
    messages = [f"{quote(typed[key].name)}::VARCHAR" for key in (*_MESSAGE_KEYS, "event") if key in typed]
    add_templates(stage.connection, stage.name, f"coalesce({', '.join(messages)}, raw)")
    return table


def _level(texts: Mapping[str, str]) -> str:
    keys = [*_LEVEL_KEYS, *(["s"] if {"t", "c"} <= texts.keys() else [])]  # MongoDB's
    given = f"coalesce({', '.join([texts[key] for key in keys if key in texts] + ['NULL::VARCHAR'])})"
    numbered = " ".join(f"WHEN '{number}' THEN '{name}'" for number, name in _LEVELS.items())
    choices = [f"CASE {given} {numbered} ELSE {levels.normal_sql(given)} END"]
    if {_JOURNAL_TIME, "priority"} <= texts.keys():
        choices.append(levels.priority_sql(f"try_cast({texts['priority']} AS BIGINT)"))
    choices += [levels.announced_sql(texts[key]) for key in _MESSAGE_KEYS if key in texts]
    return f"coalesce({', '.join(choices)})"


def _timestamp(text: str, column: Column) -> str:
    types = {reading.type for reading in column.readings.values()}
    if types & {"DATE", "TIMESTAMP"} and column.sql != text:
        return f"({column.sql})::TIMESTAMP"
    # A count since 1970 tells its unit by its size: seconds, milliseconds, microseconds or nanoseconds.
    number = f"try_cast({text} AS DOUBLE)"
    unit = f"CASE WHEN {number} < 1e11 THEN 1e6 WHEN {number} < 1e14 THEN 1e3 WHEN {number} < 1e17 THEN 1 ELSE 1e-3 END"
    since_1970 = f"try(make_timestamp(({number} * {unit})::BIGINT))"
    written = f"""CASE WHEN {text} ^@ '{{"$date"' THEN split_part({text}, '"', 4) ELSE {text} END"""
    return f"CASE WHEN {number} > 1e8 THEN {since_1970} ELSE try_cast({written} AS TIMESTAMPTZ)::TIMESTAMP END"
