"""Rows along their time column: charts, trends, bursts and gaps."""

import math
import statistics
from dataclasses import dataclass
from itertools import groupby, pairwise

from fq.data.figures import DAY, HOUR, MINUTE, counted, duration, listed, moment, number, share
from fq.data.findings import Chart, Finding, Severity
from fq.data.profile.source import Source
from fq.data.table import quote

CHART_POINTS = 64
BURST_POINTS = 1500
MOST_BURSTS = 3
MOST_GAPS = 20  # more long pauses than this are the data's rhythm, such as nights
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


class Timeline:
    def __init__(self, source: Source, column: str, usual: str) -> None:
        """`usual` leaves out stray times, one of which would squeeze the rest into a single bucket."""
        self.source, self.column = source, column
        self.time = f"{quote(column)}::TIMESTAMP"
        self.rows = f"FROM {source.name} WHERE isfinite({quote(column)})"
        self.rows += "" if usual == "true" else f" AND {usual}"
        [(self.start, self.end, self.count, self.step, self.longest)] = source.fetch(
            f"SELECT min(at_), max(at_), sum(n), median(pause), "
            f"max_by([pause, at_], [pause, -at_], {MOST_GAPS + 1}) FILTER (pause IS NOT NULL) "
            f"FROM (SELECT at_, n, at_ - lag(at_) OVER (ORDER BY at_) AS pause "
            f"FROM (SELECT floor(epoch({self.time}))::BIGINT AS at_, count(*) AS n {self.rows} GROUP BY 1))"
        )

    @property
    def period(self) -> str:
        return f"{moment(self.start)} to {moment(self.end)}"

    def chart_and_trend(self, series: Series) -> tuple[Chart, list[Finding]]:
        width, seconds = self._width(CHART_POINTS)
        points = self._points(width, series.sql)
        values = [(value or 0) if series.adds_up else value for _, _, value in points]
        title = f"{series.name} per {width.removeprefix('1 ')}"
        chart = Chart(title, "series", [moment(start) for start, _, _ in points], values, series.note)
        unfilled = {
            "first": self.start - points[0][0],
            "last": points[-1][0] + seconds - self.end - self.step,
        }
        partial = [which for which, time in unfilled.items() if time > max(seconds * 0.15, self.step / 2)]
        if partial and series.adds_up:
            verb = "is" if len(partial) == 1 else "are"
            chart.note = f"{chart.note} The {' and '.join(partial)} {verb} partial.".strip()
        # A partial bucket would pass for a rise or a fall.
        whole = values["first" in partial : len(values) - ("last" in partial)]
        return chart, self._trend(series, title, width, [value for value in whole if value is not None])

    def bursts(self, noun: str, severity: Severity, where: str = "true") -> list[Finding]:
        """Stretches with far more of the rows that match `where` than a busy stretch usually has."""
        width, seconds = self._width(BURST_POINTS)
        points = self._points(width, f"count(*) FILTER ({where})")
        active = sorted(value or 0 for _, rows, value in points if rows)
        if len(active) < 10:
            return []
        busy = active[int(len(active) * 0.8)]
        threshold = 2 * busy + 5 * math.sqrt(busy) + 8
        ends = [start for start, _, _ in points[1:]] + [points[-1][0] + seconds]
        stretches = []
        for is_burst, run in groupby(range(len(points)), key=lambda i: (points[i][2] or 0) >= threshold):
            if is_burst:
                indexes = list(run)
                count = int(sum(points[i][2] or 0 for i in indexes))
                stretches.append((count, points[indexes[0]][0], ends[indexes[-1]], len(indexes)))
        findings = []
        for count, start, end, buckets in sorted(stretches, reverse=True)[:MOST_BURSTS]:
            title = f"Burst of {counted(count, noun)} in {duration(end - start)} from {moment(start)}"
            description = f"Such a stretch usually has {number(statistics.median(active) * buckets)}."
            during = f"{self.time} >= '{moment(start)}' AND {self.time} < '{moment(end)}'"
            during += "" if where == "true" else f" AND {where}"
            if self.source.table.kind == "log":
                description += self._commonest_template(during, count)
            findings.append(self.source.finding("burst", severity, title, description, during, self.column))
        return findings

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
        severity: Severity = "medium" if rate * pause >= 100 else "low"
        finding = self.source.finding("gap", severity, title, description, edges, self.column)
        finding.sql = (
            f"SELECT lag(t) OVER (ORDER BY t) AS before, t AS after "
            f"FROM (SELECT DISTINCT {second} AS t {self.rows}) "
            f"QUALIFY epoch(after - before) >= {gaps[-1][0]} ORDER BY after"
        )
        return [finding]

    def _width(self, most_points: int) -> tuple[str, float]:
        least = max((self.end - self.start) / most_points, self.step * 0.9)
        return next((width for width in _WIDTHS if width[1] >= least), _WIDTHS[-1])

    def _bucket(self, width: str) -> str:
        return f"time_bucket(INTERVAL '{width}', {self.time})"

    def _points(self, width: str, aggregate: str) -> list[tuple[float, int | None, float | None]]:
        """Each bucket's start, its number of rows and its aggregate, with nulls where it is empty."""
        return self.source.fetch(
            f"WITH filled AS (SELECT {self._bucket(width)} AS t, count(*) AS n, ({aggregate})::DOUBLE AS v "
            f"{self.rows} GROUP BY 1), "
            f"every AS (SELECT unnest(generate_series(min(t), max(t), INTERVAL '{width}')) AS t FROM filled) "
            f"SELECT epoch(t), n, if(isfinite(v), v, NULL) FROM every LEFT JOIN filled USING (t) ORDER BY t"
        )

    def _trend(self, series: Series, name: str, width: str, values: list[float]) -> list[Finding]:
        third = len(values) // 3
        if third < 3 or len(set(values)) == 1:
            return []
        early, late = statistics.fmean(values[:third]), statistics.fmean(values[-third:])
        steadiness = abs(statistics.correlation(range(len(values)), values))
        if early <= 0 or abs(late - early) < 0.2 * early or steadiness < max(0.5, 3 / math.sqrt(len(values))):
            return []
        title = f"{name} {'rose' if late > early else 'fell'} by {share(abs(late - early), early)}"
        description = (
            f"It averaged {number(early)} in the first third of the period and {number(late)} in the last. "
            f"{series.note}"
        ).strip()
        sql = f"SELECT {self._bucket(width)} AS start, {series.sql} AS value {self.rows} GROUP BY 1 ORDER BY 1"
        table = self.source.table.name
        return [Finding(title, description, "low", table, "trend", series.column, sql)]

    def _commonest_template(self, during: str, count: int) -> str:
        [(template, lines)] = self.source.fetch(
            f"SELECT left(any_value(template), 200), count(*) FROM {self.source.name} WHERE {during} "
            f"GROUP BY template_id ORDER BY 2 DESC, 1 LIMIT 1"
        )
        return f" {share(lines, count)} of them are: {template.replace('<*>', '…')}"
