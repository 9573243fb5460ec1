"""A change of rate as a finding: its exact times, its words and its severity."""

import math

from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import Interval
from fq.data.changes.locate import locate, shown
from fq.data.changes.streams import RateChange, RowStream, rows_of
from fq.data.figures import DAY, HOUR, MINUTE, counted, fold, listed, moment, rounded, share
from fq.data.findings import Finding, Severity
from fq.data.severity import at_least, severity_of
from fq.data.source import lines_of

MANY_FAILURES = 10
FLOOD_LINES = 500
_UNITS = ((1, "a second"), (MINUTE, "a minute"), (HOUR, "an hour"), (DAY, "a day"))


def rate_finding(grid: TimeGrid, change: RateChange, categories: list[TableField]) -> Finding:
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
    telling = [c for c in categories if not stream.template or (c.is_place and not c.is_from_template)]
    others = [category for category in telling if category.sql not in stream.where]
    if interval.rose:
        places = locate(source, others, f"{where} AND {during}", f"NOT ({during})", by_words=False)
    else:
        places = locate(source, others, f"{where} AND NOT ({during})", during, by_words=False)
    title = f"{verb}: {stream.name}"
    if change.others:
        title += f", and {counted(len(change.others), 'other message')}"
        sentences += f" With it: {listed([shown(other.stream.name, 60) for other in change.others], 4)}."
    elif places and not stream.template:
        title += f", mostly where {places[0].words}"
    sentences += source.root_exception(stream.template.first_line) if stream.template else ""
    description = " ".join([sentences, *(place.sentence for place in places)])
    severity = _severity(grid, change, count, lines, (end or grid.end) - start, end is not None)
    finding = source.finding(kind, severity, title, description, f"{where} AND {during}")
    finding.weight = math.log(1 + interval.evidence) + 3 * stream.is_trouble + len(change.others)
    if not finding.lines:  # the last ones before it stopped
        before = f"FROM {source.name} WHERE {where} AND {grid.time} < '{moment(start)}'"
        finding.evidence = source.rows(f"rowid IN (SELECT rowid {before} ORDER BY {grid.time} DESC LIMIT 3)")
        finding.lines = lines_of(finding.evidence)
    name = f"{source.noun.capitalize()}s" + ("" if stream.where == "true" else " of this kind")
    chart = grid.chart(name, "count(*)", where, start, end or grid.end, adds_up=True)
    return grid.as_change(finding, stream.where, start, end, chart)


def _kind(stream: RowStream, interval: Interval) -> tuple[str, str]:
    if interval.rose and interval.start and not stream.counts[: interval.start].any():
        return "started", "Started"
    if not interval.inside:
        return "stopped", "Stopped"
    return "rate change", fold(interval.outside, interval.inside).capitalize() if interval.outside else "Only at first"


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


def _severity(grid: TimeGrid, change: RateChange, count: int, lines: int, seconds: float, has_ended: bool) -> Severity:
    stream, interval = change.stream, change.interval
    if interval.rose and stream.is_failure:
        is_wide = count >= MANY_FAILURES and (count >= 0.01 * lines or count >= 10 * MANY_FAILURES)
        rest = (stream.counts.sum() - count) / max(1, grid.source.table.rows - lines)
        # In a log of nothing but errors, their share cannot rise.
        is_wide &= interval.inside >= 4 * interval.outside and (count >= 3 * rest * lines or rest > 0.2)
        # A thin stream that runs for much of the log is the day's traffic, unless it is new or far up.
        if seconds > (grid.end - grid.start) / 5 and count < 0.05 * lines:
            is_wide &= bool(interval.start) and interval.inside >= 10 * interval.outside
        words = severity_of(stream.template.level, stream.template.text, rare=True) if stream.template else "medium"
        return at_least("high" if is_wide else "medium", words)
    if stream.is_trouble:
        return "medium" if interval.rose else "low"
    if grid.source.table.kind != "log":
        return "medium"
    if not interval.rose:
        is_outage = stream.where == "true" and interval.inside <= interval.outside / 5
        lost = interval.outside * seconds / grid.width
        return "high" if is_outage and lost >= 100 and has_ended and seconds < 4 * HOUR else "medium"
    # A harmless message that comes and goes is a job at work, unless it floods the log.
    is_flood = count >= FLOOD_LINES and count >= lines / 2
    return "medium" if interval.start and (is_flood or not has_ended) else "low"
