"""A change of rate as a finding: its exact times, its words and its severity."""

import math

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.bursts import is_bursty, is_usual_burst, is_usual_pause
from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import Interval
from fq.data.changes.locate import locate, shown
from fq.data.changes.streams import RateChange, RowStream, rows_of
from fq.data.figures import DAY, HOUR, MINUTE, counted, fold, listed, moment, rounded, share
from fq.data.findings import Finding, Severity
from fq.data.severity import FLOOD_LINES, MANY_FAILURES, at_least, severity_of
from fq.data.source import lines_of

_UNITS = ((1, "a second"), (MINUTE, "a minute"), (HOUR, "an hour"), (DAY, "a day"))


def rate_finding(grid: TimeGrid, change: RateChange, total: Floats, categories: list[TableField]) -> Finding:
    source, stream, interval = grid.source, change.stream, change.interval
    start, end = _times(grid, stream, interval)
    where = f"({rows_of(change)})" if change.others else stream.where
    during = grid.during(start, None if end is None else end + interval.rose)
    count, lines = source.count(f"{where} AND {during}"), source.count(during)
    kind, verb = _kind(stream, interval)
    unit, noun = next(
        u for u in _UNITS if max(interval.inside, interval.outside) * u[0] / grid.width >= 2 or u[0] == DAY
    )
    usual, now = (f"{rounded(rate * unit / grid.width, 2)} {noun}" for rate in (interval.outside, interval.inside))
    when = grid.when(start, end)
    sentences = {
        "started": f"{counted(count, source.noun)} {when}, {share(count, lines)} of all in that time, and none before.",
        "stopped": f"None {when}, against {usual} otherwise.",
        "rate change": f"{now} {when}, against {usual} otherwise. That is {share(count, lines)} of all.",
    }[kind]
    # A message always has its own component and endpoint, which tells nothing.
    telling = [c for c in categories if not stream.template or c.is_reason or (c.is_place and not c.is_from_template)]
    others = [category for category in telling if category.sql not in stream.where]
    if interval.rose:
        places = locate(source, others, f"{where} AND {during}", f"NOT ({during})", by_words=False)
    else:
        places = locate(source, others, f"{where} AND NOT ({during})", during, by_words=False)
    title = f"{verb}: {stream.name}"
    if change.others:
        title += f", and {counted(len(change.others), 'other message')}"
        sentences += f" With it: {listed([shown(other.stream.name, 60) for other in change.others], 4)}."
    elif places and (stream.is_trouble or not stream.template):
        title += f", mostly where {places[0].words}"
    sentences += source.root_exception(stream.template.first_line) if stream.template else ""
    description = " ".join([sentences, *(place.sentence for place in places)])
    seconds = (end or grid.end) - start
    if not interval.rose:
        severity = _severity_of_fall(grid, change, total, seconds, has_ended=end is not None)
    elif stream.is_failure:
        severity = _severity_of_failure(grid, change, total, count, lines, seconds)
    else:
        severity = _severity_of_rise(grid, change, total, count, lines, has_ended=end is not None)
    finding = source.finding(kind, severity, title, description, f"{where} AND {during}")
    finding.weight = math.log(1 + interval.evidence) + 3 * stream.is_trouble + len(change.others)
    if not finding.lines:  # the last ones before it stopped
        before = f"FROM {source.name} WHERE {where} AND {grid.time} < '{moment(start)}'"
        finding.evidence = source.rows(f"rowid IN (SELECT rowid {before} ORDER BY {grid.time} DESC LIMIT 3)")
        finding.lines = lines_of(finding.evidence)
    name = f"{source.noun.capitalize()}s" + ("" if stream.where == "true" else " of this kind")
    chart = grid.chart(name, "count(*)", where, start, end or grid.end, adds_up=True)
    return grid.as_change(finding, where, start, end, chart)


def _kind(stream: RowStream, interval: Interval) -> tuple[str, str]:
    if interval.rose and interval.start and not stream.counts[: interval.start].any():
        return "started", "Started"
    if not interval.inside:
        return "stopped", "Stopped"
    if not interval.outside:
        return "rate change", "Came back" if interval.start else "Only at first"
    return "rate change", fold(interval.outside, interval.inside).capitalize()


def _times(grid: TimeGrid, stream: RowStream, interval: Interval) -> tuple[float, float | None]:
    """To the second where the rows tell. The end is None if the change outlasts the data."""
    start, stop = grid.time_of(interval.start), grid.time_of(interval.stop)
    pause = grid.width / max(interval.inside, interval.outside)
    span = grid.source.span
    if interval.rose:
        start, stop = span(f"{stream.where} AND {grid.during(start, stop)}") or (start, stop)
    elif not interval.inside:
        before = span(f"{stream.where} AND {grid.during(grid.start, start)}")
        after = span(f"{stream.where} AND {grid.during(stop, None)}")
        # It stopped when the next one was due.
        start, stop = round(before[1] + pause) if before else start, after[0] if after else grid.end
    return start, None if grid.end - stop <= max(grid.width, 3 * pause * interval.rose) else stop


def _severity_of_failure(
    grid: TimeGrid, change: RateChange, total: Floats, count: int, lines: int, seconds: float
) -> Severity:
    """`count` of the `lines` in that time are its own."""
    stream, interval = change.stream, change.interval
    is_wide = count >= MANY_FAILURES and (count >= 0.01 * lines or count >= 10 * MANY_FAILURES)
    rest = (stream.counts.sum() - count) / max(1, grid.source.table.rows - lines)
    # In a log of nothing but errors, their share cannot rise.
    is_wide &= interval.inside >= 4 * interval.outside and (count >= 3 * rest * lines or rest > 0.2)
    # A thin stream that runs for much of the log is the day's traffic, unless it is new or far up.
    if seconds > (grid.end - grid.start) / 5 and count < 0.05 * lines:
        is_wide &= bool(interval.start) and interval.inside >= 10 * interval.outside
        # Nor is it new if it starts and ends with the working day.
        hour = max(1, HOUR // grid.width)
        before, after = total[max(0, interval.start - hour) : interval.start], total[interval.stop :][:hour]
        is_wide &= not (len(after) and max(before.sum(), after.sum()) < lines * HOUR / seconds / 2)
    is_wide &= not is_usual_burst(stream.counts, interval)
    # A few errors within seconds are a hiccup, in a log of hours.
    is_wide &= seconds >= min(MINUTE, (grid.end - grid.start) / 200) or count >= 5 * MANY_FAILURES
    words = severity_of(stream.template.level, stream.template.text, rare=True) if stream.template else "medium"
    return at_least("high" if is_wide else "medium", words)


def _severity_of_rise(
    grid: TimeGrid, change: RateChange, total: Floats, count: int, lines: int, *, has_ended: bool
) -> Severity:
    stream, interval = change.stream, change.interval
    if stream.name.startswith("status ") and stream.is_trouble:
        # A scanner's refusals come on top of the usual requests. In an outage they take their place.
        length = interval.stop - interval.start
        usual = (
            total[max(0, interval.start - length) : interval.start].sum() * length / min(length, interval.start or 1)
        )
        return "high" if count >= max(5 * MANY_FAILURES, lines / 10) and lines - usual < count / 2 else "medium"
    is_habit = is_bursty(total[: interval.start])
    if stream.is_trouble or grid.source.table.kind != "log":
        return "low" if is_habit and count < FLOOD_LINES and stream.counts[: interval.start].any() else "medium"
    # A harmless message that comes and goes is a job at work, unless it floods the log.
    is_flood = count >= FLOOD_LINES and count >= lines / 2
    is_lasting = not has_ended and interval.stop - interval.start > 2
    return "medium" if interval.start and (is_flood or is_lasting) and not is_habit else "low"


def _severity_of_fall(
    grid: TimeGrid, change: RateChange, total: Floats, seconds: float, *, has_ended: bool
) -> Severity:
    stream, interval = change.stream, change.interval
    if stream.is_trouble or is_usual_pause(stream.counts, interval):
        return "low"
    usual = sum(each.interval.outside for each in (change, *change.others))
    is_everything = usual >= 0.8 * np.delete(total, slice(interval.start, interval.stop)).mean()
    is_outage = grid.source.table.kind == "log" and is_everything and interval.inside <= interval.outside / 5
    lost = usual * seconds / grid.width
    return "high" if is_outage and lost >= 100 and has_ended and seconds < 4 * HOUR else "medium"
