"""Rows along their time column: charts, trends and gaps."""

import math
import statistics
from dataclasses import dataclass
from itertools import pairwise

from fq.data.figures import DAY, HOUR, MINUTE, counted, duration, listed, moment, number, share
from fq.data.findings import Chart, Finding, Severity
from fq.data.source import Source
from fq.data.table import quote

CHART_POINTS = 100
MOST_GAPS = 20  # more long pauses than this are the data's rhythm, such as nights
LEAST_GAP_SECONDS = 15
MONTH = 30.44 * DAY
_UNITS = {
    "second": (1, (1, 2, 5, 15, 30)),
    "minute": (MINUTE, (1, 2, 5, 15, 30)),
    "hour": (HOUR, (1, 3, 6, 12)),
    "day": (DAY, (1, 7)),
    "month": (MONTH, (1, 3)),
    "year": (12 * MONTH, (1, 10, 100, 10_000)),
}
# Each width of a bucket, in words that SQL also reads, and in seconds.
_WIDTHS = [(counted(n, unit).replace(",", ""), n * size) for unit, (size, ns) in _UNITS.items() for n in ns]


@dataclass
class Series:
    """What to work out for each stretch of time: an SQL aggregate and its name."""

    name: str
    sql: str
    adds_up: bool = True
    column: str = ""
    note: str = ""
    least_steadiness: float = 0.5  # the correlation with time that makes a trend


class TimeColumn:
    def __init__(self, source: Source, column: str, usual: str) -> None:
        """`usual` leaves out stray times, one of which would squeeze the rest into a single bucket."""
        self.source, self.column = source, column
        self.time = f"{quote(column)}::TIMESTAMP"
        self.rows = f"FROM {source.name} WHERE isfinite({quote(column)})"
        self.rows += "" if usual == "true" else f" AND {usual}"
        [(self.start, self.end, self.count, self.step, self.longest)] = source.fetch(
            f"SELECT min(fq_at), max(fq_at), sum(fq_n), median(pause), "
            f"max_by([pause, fq_at], [pause, -fq_at], {MOST_GAPS + 1}) FILTER (pause IS NOT NULL) "
            f"FROM (SELECT fq_at, fq_n, fq_at - lag(fq_at) OVER (ORDER BY fq_at) AS pause "
            f"FROM (SELECT floor(epoch({self.time}))::BIGINT AS fq_at, count(*) AS fq_n {self.rows} GROUP BY 1))"
        )

    @property
    def period(self) -> str:
        return f"{moment(self.start)} to {moment(self.end)}"

    def chart_and_trend(self, series: Series) -> tuple[Chart, list[Finding]]:
        width, seconds = self._width(CHART_POINTS)
        points = self._points(width, series.sql)
        # A sum over part of a bucket would pass for a rise or a fall.
        unfilled = self.start - points[0][0], points[-1][0] + seconds - self.end - self.step
        first, last = (time > max(seconds * 0.15, self.step / 2) for time in unfilled)
        if series.adds_up and len(points) > 4:
            points = points[first : len(points) - last]
        values = [(value or 0) if series.adds_up else value for _, value in points]
        title = f"{series.name} per {width.removeprefix('1 ')}"
        chart = Chart(title, "series", [], values, series.note, [start for start, _ in points])
        return chart, self._trend(series, title, width, [value for value in values if value is not None])

    def gaps(self) -> list[Finding]:
        """Pauses much longer than any that recurs, in which rows were to be expected."""
        rate = self.count / (self.end - self.start)
        is_regular = self.longest[-1][0] == self.step
        size = 0
        for index, ((pause, _), (shorter, _)) in enumerate(pairwise(self.longest), 1):
            missed = rate * (pause - self.step)
            if pause >= 2 * shorter and (missed >= 20 or (is_regular and len(self.longest) > MOST_GAPS)):
                size = index
        if not size:
            return []
        gaps = self.longest[:size]
        pause, end = gaps[0]
        title = f"No {self.source.noun}s between {moment(end - pause)} and {moment(end)} ({duration(pause)})"
        description = f"The longest ordinary pause is {duration(self.longest[size][0])}."
        if others := [f"{duration(pause)} until {moment(end)}" for pause, end in gaps[1:]]:
            description += f" Other gaps: {listed(others)}."
        second = f"date_trunc('second', {self.time})"
        edges = (
            f"rowid IN (SELECT max(rowid) FILTER ({second} = '{moment(end - pause)}') {self.rows} "
            f"UNION SELECT min(rowid) FILTER ({second} = '{moment(end)}') {self.rows})"
        )
        is_large = rate * pause >= (50 if self.source.table.kind == "log" else 100) and pause >= LEAST_GAP_SECONDS
        stands_alone = size <= 3 and pause >= 3 * self.longest[size][0]
        is_mostly_busy = sum(length for length, _ in gaps) < (self.end - self.start) / 4
        severity: Severity = "medium" if is_large and (stands_alone or is_mostly_busy) else "low"
        finding = self.source.finding("gap", severity, title, description, edges, self.column)
        # A log falls silent when its next line is due, and the cause may come after its last.
        due = round(min(1 / rate, pause / 2)) if self.source.table.kind == "log" else 0
        finding.start, finding.end = self.source.iso(end - pause + due), self.source.iso(end)
        finding.role = "change" if severity == "medium" else ""
        finding.sql = (
            f"SELECT lag(fq_t) OVER (ORDER BY fq_t) AS before, fq_t AS after "
            f"FROM (SELECT DISTINCT {second} AS fq_t {self.rows}) "
            f"QUALIFY epoch(after - before) >= {gaps[-1][0]} ORDER BY after"
        )
        return [finding]

    def _width(self, most_points: int) -> tuple[str, float]:
        least = max((self.end - self.start) / most_points, self.step * 0.9)
        return next((width for width in _WIDTHS if width[1] >= least), _WIDTHS[-1])

    def _bucket(self, width: str) -> str:
        return f"time_bucket(INTERVAL '{width}', {self.time})"

    def _points(self, width: str, aggregate: str) -> list[tuple[float, float | None]]:
        """Each bucket's start and its aggregate, with nulls where it is empty."""
        return self.source.fetch(
            f"WITH fq_filled AS (SELECT {self._bucket(width)} AS fq_t, ({aggregate})::DOUBLE AS fq_v "
            f"{self.rows} GROUP BY 1), "
            f"fq_every AS (SELECT unnest(generate_series(min(fq_t), max(fq_t), INTERVAL '{width}')) AS fq_t "
            f"FROM fq_filled) "
            f"SELECT epoch(fq_t), if(isfinite(fq_v), fq_v, NULL) "
            f"FROM fq_every LEFT JOIN fq_filled USING (fq_t) ORDER BY 1"
        )

    def _trend(self, series: Series, name: str, width: str, values: list[float]) -> list[Finding]:
        third = len(values) // 3
        if third < 3 or len(set(values)) == 1:
            return []
        early, late = statistics.fmean(values[:third]), statistics.fmean(values[-third:])
        steadiness = abs(statistics.correlation(range(len(values)), values))
        if (
            early <= 0
            or abs(late - early) < 0.2 * early
            or steadiness < max(series.least_steadiness, 3 / math.sqrt(len(values)))
        ):
            return []
        title = f"{name} {'rose' if late > early else 'fell'} by {share(abs(late - early), early)}"
        description = (
            f"It averaged {number(early)} in the first third of the period and {number(late)} in the last. "
            f"{series.note}"
        ).strip()
        sql = f"SELECT {self._bucket(width)} AS start, {series.sql} AS value {self.rows} GROUP BY 1 ORDER BY 1"
        table = self.source.table.name
        return [Finding(title, description, "low", table, "trend", series.column, sql)]
