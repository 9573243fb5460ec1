"""What an analysis makes of a plain table. A query gets the table as the file has it."""

import re
from datetime import UTC, datetime

from fq.data.database import one
from fq.data.load.log_tables import LOG_SIGNS
from fq.data.load.stage import Stage, unused_name
from fq.data.logs import levels
from fq.data.logs.timestamps import is_time
from fq.data.source import NUMBER_TYPE
from fq.data.table import Table, quote

SAMPLE_ROWS = 300
LEAST_TIMES = 12
_MESSAGE = re.compile(r"(?i)(?:^|[\W_])(?:message|msg|log|raw|content|text_?payload|body|line|text)$|[a-z]Message$")
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_MICROSECONDS = {"milliseconds": 1000, "seconds": 1_000_000, "minutes": 60_000_000}
_ELAPSED = re.compile(
    r"(?i)(?:(?:rel|relative|run|wall|elapsed)[ _]?)?(?:elapsed|(?:up)?time(?:stamp)?|ts?|(?=sec|min))(?:[ _]elapsed)?"
    r"[ _(\[]*(?:s|secs?|seconds?|(?P<milliseconds>ms|millis(?:econds)?)|(?P<minutes>min(?:ute)?s?))?"
    r"[)\]]?(?:[ _]elapsed)?"
)


def message_column(stage: Stage, table: Table) -> str | None:
    """The column with the messages, if the table is an export of a log: it has times, and levels or log lines."""
    step = table.rows // SAMPLE_ROWS + 1
    result = stage.connection.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {quote(table.name)} WHERE rowid % {step} = 0")
    names = stage.connection.table(quote(table.name)).columns if (rows := result.fetchall()) else []
    columns = {name: [row[place] for row in rows if row[place]] for place, name in enumerate(names)}
    columns = {name: values for name, values in columns.items() if len(values) * 2 > len(rows)}
    texts = [name for name, values in columns.items() if _MESSAGE.search(name) and any(" " in v for v in values)]
    if not texts or not any(all(map(is_time, values)) for values in columns.values()):
        return None
    message = max(texts, key=lambda name: sum(map(len, columns[name])))
    has_lines = sum(bool(re.search(LOG_SIGNS, value[:1000])) for value in columns[message]) * 2 > len(rows)
    return message if has_lines or any(_holds_levels(*column) for column in columns.items()) else None


def _holds_levels(name: str, values: list[str]) -> bool:
    if re.fullmatch(r"(?i)severity_?level|log_?level", name):
        return True
    return all(levels.is_level(value) and len(value) > 2 for value in values) and levels.any_routine(values)


def add_time_column(stage: Stage, table: Table, modified: float) -> None:
    """Where the time of day has a column of its own, add `ts`. With no date beside it, the day is the file's."""
    name = quote(table.name)
    types = {column: kind for column, kind, *_ in stage.rows(f"DESCRIBE {name}")}
    day = next((quote(column) for column, kind in types.items() if kind == "DATE"), None)
    named = (column for column, kind in types.items() if kind == "VARCHAR" and re.search(r"(?i)time|clock|^t$", column))
    clock = next((quote(column) for column in named if _holds_clock(stage, name, quote(column))), None)
    if not clock or stage.times.get(table.name) or table.unsettled:
        return
    time, rows = f"{clock}::TIME", f"(SELECT *, rowid AS fq_row FROM {name})"
    if day:
        origin = f"{day} and {clock} together"
    else:
        # The rows are in order, so the clock falls back only at midnight. Anything else is a length of time.
        rows = f"(SELECT *, epoch({time}) - epoch(lag({time}) OVER (ORDER BY fq_row)) AS fq_step FROM {rows})"
        if one(stage.connection, f"SELECT count(*) FROM {rows} WHERE fq_step BETWEEN -43200 AND -1"):
            return
        written = f"{datetime.fromtimestamp(modified, UTC):%F}"
        later = "count(*) FILTER (fq_step < 0) OVER (ORDER BY fq_row ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)"
        day, origin = f"(DATE '{written}' - ({later})::INT)", f"{clock}; going by the file's date, it ends on {written}"
    added = unused_name("ts", {column.lower() for column in types})
    kept = ", ".join(map(quote, types))
    stage.connection.execute(
        f"CREATE OR REPLACE TABLE {name} AS SELECT {kept}, {day} + {time} AS {added} FROM {rows} ORDER BY fq_row"
    )
    stage.times[table.name] = {added: set()}
    stage.notes.append(f'"{added}" is {origin}')


def read_elapsed_time(stage: Stage, table: Table) -> None:
    """Where the only clock is the time since the start, make it a time, on a date that no dated file will share."""
    name = quote(table.name)
    types = {column: kind for column, kind, *_ in stage.rows(f"DESCRIBE {name}")}
    if (
        table.rows < LEAST_TIMES
        or table.unsettled
        or any(kind.startswith(("TIMESTAMP", "DATE")) for kind in types.values())
    ):
        return
    for column, kind in types.items():
        if not NUMBER_TYPE.fullmatch(kind) or not (unit := _ELAPSED.fullmatch(column)):
            continue
        # Unlike how long each row took, a clock never falls back. Unlike such times when sorted, it runs evenly.
        value = f"{quote(column)}::DOUBLE"
        [(is_rising, evenness)] = stage.rows(
            f"SELECT bool_and(fq_t >= fq_last) AND max(abs(fq_t)) < 1e9, corr(fq_t, fq_row) FILTER (abs(fq_t) < 1e9) "
            f"FROM (SELECT {value} AS fq_t, rowid AS fq_row, lag({value}) OVER (ORDER BY rowid) AS fq_last FROM {name})"
        )
        if is_rising and (evenness or 0) >= 0.98:
            words = unit.lastgroup or "seconds"
            time = f"make_timestamp(({value} * {_MICROSECONDS[words]})::BIGINT) AS {quote(column)}"
            stage.connection.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT * REPLACE ({time}) FROM {name}")
            stage.notes.append(f"{quote(column)} is read as {words} since the start, which is shown as 1970-01-01")
            return


def _holds_clock(stage: Stage, table: str, column: str) -> bool:
    fits = f"regexp_full_match({column}, '{_CLOCK}') AND try_cast({column} AS TIME) NOT NULL"
    return bool(one(stage.connection, f"SELECT bool_and({fits}) FROM {table} WHERE {column} NOT NULL"))
