"""Changes in a sampled measure, such as a gauge read every minute, alone or for each host."""

from dataclasses import dataclass

import numpy as np

from fq.data.changes.anomalies import LEAST_POINTS, find_anomalies
from fq.data.changes.arrays import Floats
from fq.data.changes.bursts import HABITUAL_BURSTS
from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.locate import shown
from fq.data.changes.regimes import Anomaly
from fq.data.figures import DAY, HOUR, counted, fold, listed, moment, number, rounded
from fq.data.findings import Chart, Finding, Severity
from fq.data.results import line_chart
from fq.data.severity import is_load, is_strain, rank
from fq.data.source import is_ordinary

MOST_POINTS = 50_000
MOST_SERIES = 200
MOST_FINDINGS = 8
WORKING_DAY = (5 * HOUR, 18 * HOUR)  # the shortest and the longest, and likewise of a night
EVENING = 16 * HOUR
ZOOM = 15  # a chart shows this many times its event's length on each side


@dataclass
class Sampled:
    """One measure of one thing, in order of time."""

    name: str
    measure: TableField
    where: str
    words: str  # "where host is web-3"
    times: Floats
    values: Floats


def labels_of(grid: TimeGrid, measure: TableField, categories: list[TableField]) -> list[TableField] | None:
    """The categories that tell the measure's series apart, or None if its rows are events and not samples."""
    rows = f"FROM {grid.source.name} WHERE {grid.inside} AND {measure.sql} IS NOT NULL"
    if grid.source.table.kind == "log" and grid.source.fetch(f"SELECT count(DISTINCT template_id) {rows}")[0][0] > 1:
        return None
    for labels in ([], *([category] for category in categories), categories[:2], categories[:3], categories):
        key = f"hash({', '.join(label.sql for label in labels) or 0})"
        [(count, times, series, points)] = grid.source.fetch(
            f"SELECT count(*), approx_count_distinct({grid.time}), approx_count_distinct({key}), "
            f"approx_count_distinct(hash({grid.time}, {key})) {rows}"
        )
        if points < 0.6 * count or series > MOST_SERIES or count < series * LEAST_POINTS:
            continue
        if not labels and not categories and grid.source.table.kind != "log" and times >= 0.6 * count:
            return []
        # Samples come at a steady pace, which the first of them show.
        [(steady,)] = grid.source.fetch(
            f"SELECT avg((abs(fq_pause - fq_usual) < 0.2 * fq_usual)::INT) FROM "
            f"(SELECT fq_pause, median(fq_pause) OVER () AS fq_usual FROM "
            f"(SELECT fq_t - lag(fq_t) OVER (PARTITION BY fq_key ORDER BY fq_t) AS fq_pause FROM "
            f"(SELECT epoch({grid.time}) AS fq_t, {key} AS fq_key {rows} LIMIT 5000)))"
        )
        if (steady or 0) >= 0.8:
            return labels
    return None


def series_of(grid: TimeGrid, measure: TableField, labels: list[TableField]) -> list[Sampled]:
    source = grid.source
    rows = f"FROM {source.name} WHERE {grid.inside} AND {is_ordinary(measure.sql)}"
    key = f"[{', '.join(label.sql for label in labels)}]::VARCHAR[]"
    groups = source.fetch(f"SELECT hash({key}), any_value({key}), count(*) {rows} GROUP BY 1 ORDER BY 2")
    if not groups:
        return []
    time, value = f"epoch({grid.time})", f"avg({measure.sql})"
    width = (grid.end - grid.start) / min(MOST_POINTS, 20 * MOST_POINTS // len(groups))
    is_thinned = max(count for *_, count in groups) * width > grid.end - grid.start
    cells = source.connection.execute(
        f"SELECT hash({key}) AS fq_key, min({time}) AS fq_t, {value} AS fq_v {rows} "
        f"GROUP BY 1, {f'floor({time} / {width!r})' if is_thinned else time} ORDER BY 1, 2"
    ).fetchnumpy()
    found = []
    for hashed, values, _ in groups:
        own = slice(*(np.searchsorted(cells["fq_key"], np.uint64(hashed), side) for side in ("left", "right")))
        pairs = list(zip(labels, values, strict=True))
        where = " AND ".join(f"{c.sql} IS NULL" if v is None else c.equals(v) for c, v in pairs) or "true"
        words = " and ".join(f"{label.name} is {shown(v)}" for label, v in pairs if v is not None)
        series = Sampled(
            measure.name, measure, where, words and f"where {words}", cells["fq_t"][own], cells["fq_v"][own]
        )
        found.append(_as_rate(series))
    return found


def metric_changes(grid: TimeGrid, every: list[Sampled]) -> tuple[list[Finding], Chart | None]:
    """The findings on one measure's series, and a chart of the whole of a single one."""
    found = [(series, anomaly) for series in every for anomaly in find_anomalies(series.times, series.values)]
    lesser = [(series, anomaly) for series, anomaly in found if anomaly.is_lesser]
    # Among many series, some anomaly is always the largest of its own.
    left = [(s, a) for s, a in found if not a.is_lesser and (len(every) <= 3 or a.score >= 0.5)]
    left.sort(key=lambda pair: (rank(_severity(*pair)), -pair[1].score))
    findings: list[Finding] = []
    while left and len(findings) < MOST_FINDINGS:
        (series, anomaly), *left = left
        alike = [pair for pair in left if pair[0] is not series and _coincide((series, anomaly), pair)]
        left = [pair for pair in left if not any(pair is other for other in alike)]
        findings.append(_finding(grid, series, anomaly, [other for other, _ in alike], len(every)))
    if findings and len(every) == 1 and lesser:
        times = [moment(series.times[anomaly.start]) for series, anomaly in lesser]
        findings[0].description += f" Lesser departures: {listed(times)}."
    if len(every) != 1 or len(every[0].values) < 2:
        return findings, None
    chart = line_chart(every[0].name, every[0].times.tolist(), every[0].values.tolist())
    chart.marks = [mark for finding in findings if finding.chart for mark in finding.chart.marks]
    return findings, chart


def _as_rate(series: Sampled) -> Sampled:
    """A counter only ever rises, apart from restarts, so it is its pace that can change."""
    steps = np.diff(series.values)
    is_restart = series.values[1:] < series.values[:-1] / 2
    if (
        len(steps) > LEAST_POINTS
        and np.mean(steps > 0) > 0.5
        and np.all((steps >= 0) | is_restart)
        and is_restart.mean() < 0.01
    ):
        pauses = np.diff(series.times)
        series.values = (steps * np.median(pauses) / pauses)[~is_restart]
        series.name, series.times = f"The rise of {series.name} per sample", series.times[1:][~is_restart]
        series.values = np.round(series.values, 9)
    return series


def _coincide(*pairs: tuple[Sampled, Anomaly]) -> bool:
    (a, b), (c, d) = ((series.times[anomaly.start], series.times[anomaly.stop - 1]) for series, anomaly in pairs)
    same_way = len({(anomaly.shape, anomaly.value > anomaly.usual) for _, anomaly in pairs}) == 1
    return same_way and min(b, d) - max(a, c) >= 0.5 * max(b - a, d - c)


def _finding(grid: TimeGrid, series: Sampled, anomaly: Anomaly, alike: list[Sampled], of: int) -> Finding:
    times, name = series.times, series.name
    start, last = float(times[anomaly.start]), float(times[anomaly.stop - 1])
    after = float(times[anomaly.stop]) if anomaly.stop < len(times) else None
    end = last if anomaly.shape == "spike" else after
    usual, value, when = rounded(anomaly.usual), rounded(anomaly.value), grid.when(start, end)
    title, description = {
        "spike": (
            f"{name} {'spiked' if anomaly.value > anomaly.usual else 'dipped'} to {number(anomaly.value)}",
            f"That was {when}. It is usually about {usual}.",
        ),
        "level shift": (
            f"{name} {fold(anomaly.usual, anomaly.value)}, from {usual} to {value}",
            f"It averaged {value} {when}, where {usual} is usual.",
        ),
        "drift": (
            f"{name} {'climbed' if anomaly.value > anomaly.usual else 'sank'} steadily, from {usual} to {value}",
            f"It was level before, and drifted {when}.",
        ),
        "spread": (
            f"{name} became {'more erratic' if anomaly.value > anomaly.usual else 'steadier'}",
            f"It moved by {value} from one sample to the next {when}, against {usual} otherwise.",
        ),
        "stuck value": (
            f"{name} was stuck at {number(anomaly.value)}",
            f"It is the same in {counted(anomaly.stop - anomaly.start, 'sample')} {when}, "
            f"and moved around {usual} before.",
        ),
        "missed cycle": (
            f"{name} missed its daily {'rise' if anomaly.value < anomaly.usual else 'fall'}",
            f"It averaged {value} {when}, where {usual} is usual at that time of day.",
        ),
    }[anomaly.shape]
    if alike:
        title += f", in {len(alike) + 1} of {of} series"
        description += f" That is {series.words}. The same happened {listed([other.words for other in alike], 3)}."
    elif series.words:
        title += f" {series.words}"
    where = grid.during(start, last + 1 if after is None else max(after, last + 1))
    where += "" if series.where == "true" else f" AND {series.where}"
    finding = grid.source.finding(
        anomaly.shape, _severity(series, anomaly), title, description, where, series.measure.name
    )
    finding.weight = 4 * anomaly.score
    reach = max(ZOOM * (anomaly.stop - anomaly.start), 150)
    near = slice(max(0, anomaly.start - reach), anomaly.stop + reach)
    chart = line_chart(f"{name} {series.words}".strip(), times[near].tolist(), series.values[near].tolist())
    chart.marks = [(start, last if end is None else end)]
    return grid.as_change(finding, series.where, start, end, chart)


def _severity(series: Sampled, anomaly: Anomaly) -> Severity:
    usual, value = abs(anomaly.usual), abs(anomaly.value)
    size = max(usual, value) / max(min(usual, value), 1e-300)
    if anomaly.score < 0.5 and anomaly.reach < 2:
        return "low"
    if anomaly.shape in ("stuck value", "missed cycle"):
        return "medium"
    if anomaly.shape == "spread":
        return "medium" if value >= 3 * usual else "low"
    is_worse = is_strain(series.measure.name) and value > usual
    if (
        (is_load(series.measure.name) and value > usual)
        or _is_day_or_night(series, anomaly)
        or _is_habit(series, anomaly)
    ):
        return "medium" if size >= (1.5 if anomaly.shape == "spike" else 1.25) else "low"
    if anomaly.shape == "spike":
        # A lone value this far out is more likely a wrong entry than a passing load.
        return (
            "high" if anomaly.reach >= 10 and not is_strain(series.measure.name) else "medium" if size >= 1.5 else "low"
        )
    if anomaly.score >= 0.5 and anomaly.stop - anomaly.start >= 5 and size >= (3 if is_worse else 10):
        return "high"
    return "medium" if size >= 1.25 else "low"


def _is_habit(series: Sampled, anomaly: Anomaly) -> bool:
    """Whether it goes as far again and again all through the series, as with a job every few hours."""
    reached = (series.values - anomaly.usual) / (anomaly.value - anomaly.usual or 1) >= 0.6
    starts = np.flatnonzero(np.diff(reached.astype(int), prepend=0) > 0)
    quarters = np.unique(starts * HABITUAL_BURSTS // len(reached))
    # A brief peak now and then does not excuse a long stay up there.
    return len(quarters) == HABITUAL_BURSTS and 2 * reached[anomaly.start : anomaly.stop].sum() < reached.sum()


def _is_day_or_night(series: Sampled, anomaly: Anomaly) -> bool:
    """Whether a level lasts for office hours or for a night. One day cannot show whether it is daily."""
    start, last = series.times[[anomaly.start, anomaly.stop - 1]]
    if anomaly.shape != "level shift" or not WORKING_DAY[0] <= last - start <= WORKING_DAY[1]:
        return False
    if anomaly.value < anomaly.usual:
        return not HOUR <= start % DAY < EVENING
    # A queue is as long as the day is busy, but latency and errors need not be.
    is_harm = is_strain(series.measure.name.lower().replace("queue", "")) or series.measure.name.endswith("Ms")
    return anomaly.stop < len(series.times) and not is_harm
