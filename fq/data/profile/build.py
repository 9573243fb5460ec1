"""Put a table's profile together from the checks that suit it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from fq.core.text import one_line
from fq.data.database import Connection
from fq.data.figures import counted
from fq.data.findings import Chart, Column, Profile, by_severity
from fq.data.profile import columns, logs, outliers, quality
from fq.data.profile.source import Source
from fq.data.profile.timeline import Series, Timeline
from fq.data.table import Table, quote

SAMPLE_ROWS = 5
MOST_CATEGORIES = 4
MOST_MEASURES = 6
# The profile of a log tells about these in its own way.
_LOG_COLUMNS = {"line_number", "raw", "message", "template", "template_id"}
_ADDS_UP = re.compile(r"(?i)amount|revenue|total|sales|cost|spend|profit|bytes|quantity|qty|units")
_MONEY = re.compile(r"(?i)amount|revenue|total|sales|cost|spend")

# For each column, an SQL condition that leaves out its outliers.
Usual = dict[str, str]


def profile(connection: Connection, table: Table) -> Profile:
    source, result, usual = Source(connection, table), Profile(table), Usual()
    is_log = table.kind == "log"
    for name in source.types:
        if not (is_log and name in _LOG_COLUMNS):
            with _noting(result, f"column {name}"):
                result.columns.append(columns.describe(source, name))
    result.findings += quality.skipped_rows(source)
    if not table.rows:
        return result
    step = max(1, table.rows // SAMPLE_ROWS)
    result.sample = source.rows(f"rowid % {step} = 0", SAMPLE_ROWS)
    if is_log:
        with _noting(result, "the messages"):
            logs.add_messages(source, result)
    for column in result.columns:
        with _noting(result, f"column {column.name}"):
            usual[column.name] = _check_column(source, result, column)
    with _noting(result, "the times"):
        _add_timeline(source, result, usual)
    with _noting(result, "the rows"):
        if is_log:
            result.charts += logs.level_chart(source) + _status_chart(result)
        else:
            result.charts += _breakdowns(source, result, usual)
            result.findings += quality.duplicate_rows(source, result.columns)
            result.findings += quality.missing_values(source, result.columns)
    result.findings = by_severity(result.findings)
    return result


@contextmanager
def _noting(result: Profile, what: str) -> Iterator[None]:
    """A check that DuckDB cannot finish is named in the report, and the others stand."""
    try:
        yield
    except (duckdb.DataError, duckdb.OutOfMemoryException, OverflowError) as error:
        result.notes.append(f"could not finish checking {what}: {one_line(str(error), 200)}")


def _check_column(source: Source, result: Profile, column: Column) -> str:
    is_log, usual = source.table.kind == "log", "true"
    if column.stats and (column.kind == "time" or not column.is_key):
        found, usual = outliers.column_outliers(source, column)
        result.findings += found
    if column in _measures(result):
        result.findings += outliers.group_outliers(source, column, _categories(result), usual)
        result.findings += outliers.odd_signs(source, column, usual)
        if chart := columns.histogram(source, column, usual):
            result.distributions.append(chart)
    if (column.kind == "text" or column.is_key) and not (is_log and column.name in ("level", "pid", "tid")):
        result.findings += quality.odd_categories(source, column)
    if not is_log:
        result.findings += quality.text_among_numbers(source, column) + quality.repeated_keys(source, column)
    return usual


def _measures(result: Profile) -> list[Column]:
    """The numeric columns that measure something, the likeliest to matter first."""
    found = [c for c in result.columns if c.kind == "number" and not c.is_key and c.distinct > 2 and c.stats]
    return sorted(found, key=lambda c: (not _MONEY.search(c.name), not _ADDS_UP.search(c.name)))


def _categories(result: Profile) -> list[Column]:
    most = min(outliers.MOST_GROUPS, result.table.rows / 3)
    return [c for c in result.columns if c.kind == "text" and 1 < c.distinct <= most][: MOST_CATEGORIES * 2]


def _series(column: Column, usual: Usual) -> Series:
    """A measure's total where totals make sense, else its mean."""
    adds_up, condition = bool(_ADDS_UP.search(column.name)), usual.get(column.name, "true")
    value = columns.measure(column.name)
    name, function = ("Total", "sum") if adds_up else ("Mean", "avg")
    sql = f"{function}({value}) FILTER (isfinite({value}){'' if condition == 'true' else ' AND ' + condition})"
    return Series(f"{name} {column.name}", sql, adds_up, column.name, columns.caveat(condition))


def _add_timeline(source: Source, result: Profile, usual: Usual) -> None:
    is_log = source.table.kind == "log"
    times = [c for c in result.columns if c.kind == "time" and c.stats and (c.name == "ts" or not is_log)]
    if not times:
        return
    column = min(times, key=lambda time: time.nulls)
    timeline = Timeline(source, column.name, usual.get(column.name, "true"))
    result.period = timeline.period
    if not timeline.longest:
        return
    every = [Series(f"{source.noun.capitalize()}s", "count(*)")]
    has_errors = is_log and source.count(logs.IS_ERROR) >= 10
    if has_errors:
        every.append(Series("Errors", f"count(*) FILTER ({logs.IS_ERROR})"))
    elif not is_log:
        every += [_series(measure, usual) for measure in _measures(result)[:MOST_MEASURES]]
    for index, series in enumerate(every):
        chart, trends = timeline.chart_and_trend(series)
        result.findings += trends
        if (index < 2 or trends) and len(set(chart.values)) > 1:
            result.charts.append(chart)
    errors = timeline.bursts("error", "high", logs.IS_ERROR) if has_errors else []
    result.findings += errors + timeline.bursts(source.noun, "low" if errors else "medium") + timeline.gaps()


def _breakdowns(source: Source, result: Profile, usual: Usual) -> list[Chart]:
    measures = _measures(result)
    series = _series(measures[0], usual) if measures else Series("Rows", "count(*)")
    charts = []
    for category in _categories(result)[:MOST_CATEGORIES]:
        groups = source.fetch(
            f"SELECT coalesce(left({quote(category.name)}::VARCHAR, 200), '(empty)'), {series.sql} "
            f"FROM {source.name} GROUP BY {quote(category.name)} HAVING isfinite({series.sql}) "
            f"ORDER BY 2 DESC, 1 LIMIT {columns.TOP_VALUES}"
        )
        top = f" (top {len(groups)} of {counted(category.distinct, 'value')})"
        title = f"{series.name} by {category.name}{top if category.distinct > columns.TOP_VALUES else ''}"
        if groups:
            labels, values = map(list, zip(*groups, strict=True))
            charts.append(Chart(title, "bars", labels, values, series.note))
    return charts


def _status_chart(result: Profile) -> list[Chart]:
    return [
        Chart("Lines by status", "bars", [value for value, _ in column.top], [n for _, n in column.top])
        for column in result.columns
        if column.name == "status" and column.distinct > 1
    ]
