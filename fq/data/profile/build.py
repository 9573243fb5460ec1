"""Put a table's profile together from the checks that suit it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import duckdb

from fq.core.text import one_line
from fq.data.changes.fields import fields_of
from fq.data.changes.grid import TimeGrid
from fq.data.changes.search import Changes, find_changes, overlap
from fq.data.figures import DAY, counted, listed
from fq.data.findings import Chart, ColumnProfile, Finding, Profile, by_severity
from fq.data.profile import columns, logs, outliers, quality
from fq.data.profile.trends import Series, TimeColumn
from fq.data.severity import IS_ERROR
from fq.data.source import LOG_COLUMNS, Source
from fq.data.table import quote

SAMPLE_ROWS = 5
MOST_CATEGORIES = 4
MOST_MEASURES = 6
_TOLD_OTHERWISE = {"level", "pid", "tid", "status", "file", "exception", "exception_message"}
_ADDS_UP = re.compile(r"(?i)amount|revenue|total|sales|cost|spend|profit|bytes|quantity|qty|units")
_AMOUNT = re.compile(r"[-<>]?\d+(?:\.\d+)? ?[A-Za-z/%]{0,7}")
_MONEY = re.compile(r"(?i)amount|revenue|total|sales|cost|spend")

# For each column, an SQL condition that leaves out its outliers.
Usual = dict[str, str]


def profile(source: Source, around: tuple[float, float] | None = None) -> Profile:
    """`around` is the period that the table covers, if that is known to be longer than that of its rows."""
    table, result, usual = source.table, Profile(source.table), Usual()
    is_log = table.kind == "log"
    for name in source.types:
        if not (is_log and name in LOG_COLUMNS):
            with _noting(result, f"column {name}"):
                result.columns.append(columns.describe(source, name))
    result.findings += quality.skipped_rows(source)
    if not table.rows:
        result.unchecked.append("anything, as it has no rows")
        return result
    times = [c for c in result.columns if c.kind == "time" and c.stats and (c.name == "ts" or not is_log)]
    source.time_column = min(times, key=lambda time: (time.nulls, time.name != "ts")).name if times else ""
    step = max(1, table.rows // SAMPLE_ROWS)
    result.sample = source.rows(f"rowid % {step} = 0", SAMPLE_ROWS)
    if is_log:
        with _noting(result, "the kinds of message"):
            logs.add_templates(source, result)
    for column in result.columns:
        with _noting(result, f"column {column.name}"):
            usual[column.name] = _check_column(source, result, column)
    changes = Changes()
    with _noting(result, "change over time"):
        changes = _add_changes(source, result, usual, around)
    with _noting(result, "the rows"):
        if is_log:
            result.findings += logs.message_findings(source, result, changes.told)
            result.charts += logs.level_chart(source) + _status_chart(result)
        else:
            result.charts += _breakdowns(source, result, usual)
            result.findings += quality.duplicate_rows(source, result.columns)
            result.findings += quality.missing_values(source, result.columns)
        result.checked.append(
            "errors, rare messages and outliers" if is_log else "outliers, duplicates and empty cells"
        )
    result.findings = by_severity(changes.findings + [f for f in result.findings if not _is_told(f, changes)])
    return result


def _is_told(finding: Finding, changes: Changes) -> bool:
    """Whether a change already tells of it, and better."""
    if finding.kind == "gap":
        of_all = (c for c in changes.findings if c.subject == "true" or c.end == finding.end)
        return any(change.kind != "started" and overlap(change, finding) for change in of_all)
    own = [change for change in changes.findings + changes.alongside if change.column == finding.column]
    if finding.kind == "trend":
        return any(change.kind not in ("spike", "spread") for change in own)
    if finding.kind not in ("outliers", "outliers in a group", "slow", "zero values") or not finding.start:
        return False
    first, last = (replace(finding, start=time, end=time) for time in (finding.start, finding.end))
    return finding.column in changes.sampled or all(any(overlap(c, edge) for c in own) for edge in (first, last))


@contextmanager
def _noting(result: Profile, what: str) -> Iterator[None]:
    """A check that DuckDB cannot finish is named in the report, and the others stand."""
    try:
        yield
    except (duckdb.DataError, duckdb.OutOfMemoryException, OverflowError) as error:
        result.unchecked.append(f"{what}, which failed: {one_line(str(error), 200)}")


def _check_column(source: Source, result: Profile, column: ColumnProfile) -> str:
    is_log, usual = source.table.kind == "log", "true"
    if is_log and column.name in source.table.roles.values() and column.name not in ("ts", "duration_ms"):
        return usual  # a copy of another column, or told of with the messages
    if column.stats and (column.kind == "time" or not column.is_key):
        found, usual = outliers.column_outliers(source, column)
        result.findings += [] if is_log and column.name == "duration_ms" else found
    if column in _measures(result):
        if not is_log:
            result.findings += outliers.group_outliers(source, column, _categories(result), usual)
        result.findings += outliers.odd_signs(source, column, usual)
        if chart := columns.histogram(source, column, usual):
            result.distributions.append(chart)
    if (column.kind == "text" or column.is_key) and not (is_log and column.name in _TOLD_OTHERWISE):
        result.findings += quality.odd_categories(source, column)
    if not is_log:
        result.findings += quality.text_among_numbers(source, column) + quality.repeated_keys(source, column)
    return usual


def _measures(result: Profile) -> list[ColumnProfile]:
    """The numeric columns that measure something, the likeliest to matter first."""
    found = [c for c in result.columns if c.kind == "number" and not c.is_key and c.distinct > 2 and c.stats]
    return sorted(found, key=lambda c: (not _MONEY.search(c.name), not _ADDS_UP.search(c.name)))


def _categories(result: Profile) -> list[ColumnProfile]:
    most = min(outliers.MOST_GROUPS, result.table.rows / 3)
    return [c for c in result.columns if c.kind == "text" and 1 < c.distinct <= most][: MOST_CATEGORIES * 2]


def _series(column: str, usual: Usual, *, may_add_up: bool = True) -> Series:
    """A measure's total where totals make sense, else its mean."""
    adds_up, condition = may_add_up and bool(_ADDS_UP.search(column)), usual.get(column, "true")
    value = columns.measure(column)
    name, function = ("Total", "sum") if adds_up else ("Mean", "avg")
    sql = f"{function}({value}) FILTER (isfinite({value}){'' if condition == 'true' else ' AND ' + condition})"
    return Series(f"{name} {column}", sql, adds_up, column, columns.caveat(condition))


def _add_changes(source: Source, result: Profile, usual: Usual, around: tuple[float, float] | None) -> Changes:
    is_log = source.table.kind == "log"
    time = source.time_column and TimeColumn(source, source.time_column, usual.get(source.time_column, "true"))
    if time:
        result.period = time.period
    if not time or not time.longest:
        reason = next(iter(source.table.unsettled.values()), "it has no times")
        result.unchecked.append(f"change over time, as {'it has only one time' if time else reason}")
        return Changes()
    start, end = around or (time.start, time.end)
    grid = TimeGrid(source, start, end, time.step)
    changes = find_changes(grid, fields_of(source, result), result)
    result.findings += time.gaps()
    if texts := [] if is_log else [column.name for column in result.columns if _holds_amounts(column)]:
        result.unchecked.append(f"change over time in {listed(texts)}, whose amounts were loaded as text")
    result.charts += sorted(changes.charts, key=lambda chart: not chart.marks)[:MOST_MEASURES]
    every = [] if changes.sampled else [Series(f"{source.noun.capitalize()}s", "count(*)")]
    if is_log and source.count(IS_ERROR) >= 10:
        every.append(Series("Errors", f"count(*) FILTER ({IS_ERROR})"))
    for measure in _measures(result)[:MOST_MEASURES]:
        series = _series(measure.name, usual, may_add_up=not is_log and measure.name not in changes.sampled)
        # A gauge wanders, so only a steady climb is a trend.
        every.append(replace(series, least_steadiness=0.9) if is_log or changes.sampled else series)
    for index, series in enumerate(every):
        chart, trends = time.chart_and_trend(series)
        # Within a day, more or less traffic is the time of day.
        result.findings += trends if series.column or time.end - time.start > 3 * DAY else []
        if series.note:  # a chart shows what a trend must leave out
            chart, _ = time.chart_and_trend(_series(series.column, {}, may_add_up=series.adds_up))
        if (index < 2 or trends) and len(set(chart.values)) > 1 and not (changes.charts and series.column):
            result.charts.append(chart)
    return changes


def _holds_amounts(column: ColumnProfile) -> bool:
    is_varied = column.kind == "text" and not column.is_key and column.distinct > columns.TOP_VALUES
    return is_varied and sum(bool(_AMOUNT.fullmatch(value)) for value, _ in column.top) * 2 > len(column.top)


def _breakdowns(source: Source, result: Profile, usual: Usual) -> list[Chart]:
    measures = _measures(result)
    series = _series(measures[0].name, usual) if measures else Series("Rows", "count(*)")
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
