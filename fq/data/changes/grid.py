"""A table's period, cut into equal buckets."""

import math

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.figures import DAY, HOUR, MINUTE, ROUND_SECONDS, duration, moment
from fq.data.findings import Chart, Finding
from fq.data.source import Source
from fq.data.table import quote

MOST_BUCKETS = 3000
CHART_POINTS = 120


class TimeGrid:
    def __init__(self, source: Source, start: float, end: float, step: float) -> None:
        """`step` is the usual pause between one time and the next."""
        self.source, self.start, self.end, self.step = source, start, end, step
        self.time = quote(source.time_column) + (
            "" if source.types[source.time_column] == "TIMESTAMP" else "::TIMESTAMP"
        )
        # Times that are all whole minutes or days must not leave every other bucket empty.
        resolution = max(unit for unit in (1, MINUTE, HOUR, DAY) if unit == 1 or not (start % unit or step % unit))
        self.width = _round_up(max((end - start) / MOST_BUCKETS, resolution))
        self.origin = start - start % min(self.width, DAY)
        self.size = int((end - self.origin) // self.width) + 1
        self.bucket = f"floor((epoch({self.time}) - {self.origin!r}) / {self.width})::BIGINT"
        self.inside = self.during(start, end + 1)
        edges = np.clip(self.origin + np.arange(self.size + 1) * self.width, start, end + resolution)
        self.weights: Floats = np.diff(edges) / self.width  # the first and last bucket may be partial

    def time_of(self, bucket: int) -> float:
        return max(self.start, self.origin + bucket * self.width)

    def during(self, start: float, stop: float | None) -> str:
        after = f"{self.time} >= '{moment(start)}'"
        return after if stop is None else f"{after} AND {self.time} < '{moment(stop)}'"

    def totals(self, key: str, where: str, most: int, value: str = "1") -> dict[str, tuple[Floats, Floats]]:
        """For the `most` commonest keys: each bucket's number of values, and their sum."""
        rows = f"FROM {self.source.name} WHERE {self.inside} AND ({where})"
        keys = [
            found
            for (found,) in self.source.fetch(
                f"SELECT {key} AS fq_key {rows} AND {key} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {most}"
            )
        ]
        if not keys:
            return {}
        cells = self.source.connection.execute(
            f"SELECT list_position(?, fq_key) - 1 AS fq_place, fq_bucket, fq_n, fq_sum FROM "
            f"(SELECT {key} AS fq_key, {self.bucket} AS fq_bucket, count(*) AS fq_n, sum({value})::DOUBLE AS fq_sum "
            f"{rows} AND {key} IN (SELECT unnest(?)) GROUP BY 1, 2)",
            [keys, keys],
        ).fetchnumpy()
        counts, sums = np.zeros((2, len(keys), self.size))
        place = cells["fq_place"], cells["fq_bucket"]
        counts[place], sums[place] = cells["fq_n"], cells["fq_sum"]
        return {str(found): (counts[row], sums[row]) for row, found in enumerate(keys)}

    def chart(self, name: str, aggregate: str, where: str, start: float, end: float, *, adds_up: bool) -> Chart:
        """The aggregate over time around an event, with the event marked."""
        reach = max(12 * (end - start), 60 * self.width)
        first, last = max(self.start, start - reach), min(self.end, end + reach)
        rows = f"FROM {self.source.name} WHERE {self.during(first, last + 1)} AND ({where})"
        [(count,)] = self.source.fetch(f"SELECT count(*) {rows}")
        # Too fine a step would draw chance, and too coarse a one would blur the event.
        points = min(CHART_POINTS, max(60, count // 8, 4 * (last - first) / max(end - start, self.width)))
        width = _round_up(max((last - first) / points, self.width))
        first -= first % min(width, DAY)
        rows = f"FROM {self.source.name} WHERE {self.during(first, last + 1)} AND ({where})"
        found = dict(
            self.source.fetch(
                f"SELECT floor((epoch({self.time}) - {first!r}) / {width})::BIGINT, "
                f"({aggregate})::DOUBLE {rows} GROUP BY 1"
            )
        )
        times = [first + index * width for index in range(int((last - first) // width) + 1)]
        shown = [
            (time, found.get(index, 0 if adds_up else None))
            for index, time in enumerate(times)
            # A count of part of a bucket would pass for a fall.
            if (min(time + width, last + self.step) - max(time, self.start) >= 0.8 * width) or not adds_up
        ]
        title = f"{name} per {duration(width).removeprefix('1 ')}"
        return Chart(
            title, "series", [], [v for _, v in shown], times=[t + width / 2 for t, _ in shown], marks=[(start, end)]
        )

    def when(self, start: float, end: float | None) -> str:
        if end is None:
            return f"from {moment(start)} to the end ({duration(self.end + self.step - start)})"
        if end <= start:
            return f"at {moment(start)}"
        return f"from {moment(start)} to {moment(end)} ({duration(end - start)})"

    def as_change(self, finding: Finding, subject: str, start: float, end: float | None, chart: Chart) -> Finding:
        finding.role, finding.subject, finding.chart = "change", subject, chart
        finding.start, finding.end = self.source.iso(start), None if end is None else self.source.iso(end)
        return finding


def _round_up(seconds: float) -> int:
    return next((width for width in ROUND_SECONDS if width >= seconds), math.ceil(seconds / DAY) * DAY)
