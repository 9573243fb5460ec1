"""Messages, values of a category, and traffic as a whole that start, stop or change their rate."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.fields import Field
from fq.data.changes.grid import Grid
from fq.data.changes.intervals import LEAST_EVIDENCE, Counts, Interval, find_intervals, recurs_daily
from fq.data.changes.locate import locate, shown
from fq.data.figures import DAY, HOUR, MINUTE, counted, fold, listed, moment, rounded, share
from fq.data.findings import Finding, Severity, Template
from fq.data.severity import IS_ERROR, at_least, is_failure, is_trouble, severity_of
from fq.data.source import lines_of
from fq.data.table import literal

MOST_MESSAGES = 400
MOST_VALUES = 30
MOST_CANDIDATES = 60
MOST_FINDINGS = 12
LEAST_ROWS = 5
LEAST_TICKS = 8
LEAST_FOLD = 2.5
MANY_FAILURES = 10
FLOOD_LINES = 500
TOGETHER = 3  # this many messages that move at once are one finding


@dataclass
class Stream:
    """Rows of one sort, counted in each bucket."""

    name: str
    where: str
    counts: Floats
    priority: int  # of two that tell the same, the lower is reported
    template: Template | None = None
    is_trouble: bool = False
    is_failure: bool = False


@dataclass
class RateChange:
    stream: Stream
    interval: Interval
    others: list["RateChange"] = field(default_factory=list)


def rate_changes(grid: Grid, categories: list[Field], templates: list[Template]) -> tuple[list[Finding], str]:
    """The findings, and SQL for the rows of trouble that they account for."""
    [(total, _)] = grid.totals("0", "true", 1).values()
    streams = [stream for stream in _streams(grid, total, categories, templates) if stream.counts.sum() >= LEAST_ROWS]
    # The more streams, the more of them chance will move.
    least = LEAST_EVIDENCE + math.log(len(streams) or 1)
    candidates = [
        RateChange(stream, interval) for stream in streams for interval in _intervals(grid, stream, total, least)
    ]
    candidates.sort(key=lambda c: (c.stream.priority, -c.interval.evidence * (1.5 if c.stream.template else 1)))
    changes: list[RateChange] = []
    by_endpoint = any(category.is_from_template or category.name == "status" for category in categories)
    for candidate in _joined(candidates, grid)[:MOST_CANDIDATES]:
        if by_endpoint and _mirrors_failure(candidate, changes):
            continue
        if len(changes) < MOST_FINDINGS and not _is_explained(grid, candidate, changes):
            changes.append(candidate)
    told = [f"(({_where(c)}) AND {_during(grid, c.interval)})" for c in changes if c.interval.rose]
    return [_finding(grid, change, total, categories) for change in changes], " OR ".join(told) or "false"


def _streams(grid: Grid, total: Floats, categories: list[Field], templates: list[Template]) -> Iterator[Stream]:
    by_endpoint = any(category.is_from_template for category in categories)
    yield Stream(f"all {grid.source.noun}s", "true", total, 2)
    for category in categories:
        for value, (counts, _) in grid.totals(category.sql, "true", MOST_VALUES).items():
            fails = bool(re.search("(?i)status|code|result|outcome", category.name) and _FAILED.fullmatch(value))
            troubled = fails or (category.name == "status" and value.startswith("4"))
            name = f"{category.name} {shown(value)}"
            priority = 0 if troubled and (by_endpoint or not templates) else 2
            yield Stream(name, category.equals(value), counts, priority, None, troubled, fails)
    if not templates:
        return
    watched = sorted(templates, key=lambda t: (not is_trouble(t.level, t.text), -t.count))
    watched = [template for template in watched if template.count >= LEAST_ROWS][:MOST_MESSAGES]
    levels = sorted({template.level for template in watched})
    place = f"list_position([{', '.join(map(literal, levels))}]::VARCHAR[], coalesce(level, '')) - 1"
    key = f"template_id::BIGINT * {len(levels)} + {place}"
    ids = ", ".join(str(template.id) for template in watched) or "NULL"
    counted_ = grid.totals(key, f"template_id IN ({ids})", 2 * MOST_MESSAGES)
    for template in watched:
        if found := counted_.get(str(template.id * len(levels) + levels.index(template.level))):
            words = template.level, template.text
            name, troubled = template.name, is_trouble(*words)
            yield Stream(name, template.where, found[0], 1 if troubled else 2, template, troubled, is_failure(*words))
    for counts, _ in grid.totals("0", IS_ERROR, 1).values():
        yield Stream("Errors of several kinds", IS_ERROR, counts, 3, None, True, True)


_FAILED = re.compile(r"(?i)5\d\d|err(or)?|fail(ed|ure)?|timeout")


def _intervals(grid: Grid, stream: Stream, total: Floats, least: float) -> Iterator[Interval]:
    found = find_intervals(stream.counts, grid.weights, Counts(), least)
    for interval in found or _missed_ticks(stream.counts):
        low, high = sorted((interval.inside, interval.outside))
        part = slice(interval.start, interval.stop)
        if high < LEAST_FOLD * low or high * grid.weights[part].sum() < LEAST_ROWS:
            continue
        if recurs_daily(interval, found, DAY / grid.width):
            continue
        # Trouble may build up slowly, if it outgrows the traffic. Anything else that drifts is the time of day.
        inside, outside = total[part].sum(), total.sum() - total[part].sum()
        own = stream.counts[part].sum()
        outgrows = own * outside >= LEAST_FOLD * (stream.counts.sum() - own) * inside and outside > 0
        if _has_edge(grid, stream.counts, interval) or (stream.is_trouble and interval.rose and outgrows):
            # Errors that only keep step with a surge of traffic are not a fault of their own.
            is_in_step = interval.rose and interval.outside and outside and not outgrows and own < inside / 2
            if not (is_in_step and stream.is_trouble):
                yield _to_its_end(grid, stream.counts, interval)


def _to_its_end(grid: Grid, counts: Floats, interval: Interval) -> Interval:
    """A rise that only eases, as with the traffic at night, has not ended."""
    if not interval.rose or not interval.start:
        return interval
    before = counts[: interval.start].sum() / grid.weights[: interval.start].sum()
    eased = max(interval.inside / 4, min(interval.inside, 3 * before))
    gains = Counts().gains(counts[interval.stop - 1 :], grid.weights[interval.stop - 1 :], eased, before)
    if (sums := np.cumsum(gains) - gains[0]).max() < LEAST_EVIDENCE:
        return interval
    return replace(interval, stop=interval.stop + int(np.argmax(sums)), outside=float(before))


def _missed_ticks(counts: Floats) -> list[Interval]:
    """A timer leaves nothing to chance, so a few missed ticks are telling."""
    ticks = np.flatnonzero(counts)
    if len(ticks) < LEAST_TICKS:
        return []
    pauses = np.diff(ticks, append=len(counts))
    usual, longest = float(np.median(pauses[:-1])), int(np.argmax(pauses))
    if (
        np.mean(np.abs(pauses[:-1] - usual) <= usual / 10 + (usual > 3)) < 0.85
        or pauses[longest] < (LEAST_ROWS + 1) * usual
    ):
        return []
    if np.sum(pauses > 2 * usual) > 2:
        return []
    start, rate = int(ticks[longest]) + 1, float(np.mean(counts[ticks])) / usual
    return [Interval(start, start + int(pauses[longest]) - 1, 0, rate, LEAST_EVIDENCE)]


def _has_edge(grid: Grid, counts: Floats, interval: Interval) -> bool:
    edge = interval.start or interval.stop
    enough = int(np.ceil(10 / max(interval.inside, interval.outside)))
    width = min(interval.stop - interval.start, max(grid.size // 48, enough))
    sides = slice(max(0, edge - width), edge), slice(edge, edge + width)
    low, high = sorted(counts[side].sum() / max(grid.weights[side].sum(), 1e-9) for side in sides)
    return bool(high >= 2.2 * low)


def _joined(candidates: list[RateChange], grid: Grid) -> list[RateChange]:
    """Many messages that move together, as when a service stops, make one change."""

    def together(one: RateChange, other: RateChange) -> bool:
        a, b = one.interval, other.interval
        slack = max(2, grid.size // 500, min(3 / max(b.inside, b.outside), (a.stop - a.start) / 10))
        same = (a.rose, one.stream.is_failure, one.stream.priority) == (
            b.rose,
            other.stream.is_failure,
            other.stream.priority,
        )
        return bool(one.stream.template and other.stream.template) and same and abs(a.start - b.start) <= slack

    joined, left = [], list(candidates)
    while left:
        first = left.pop(0)
        if len(others := [other for other in left if together(first, other)]) + 1 >= TOGETHER:
            first, left = replace(first, others=others), [c for c in left if not together(first, c)]
        joined.append(first)
    return joined


def _mirrors_failure(change: RateChange, accepted: list[RateChange]) -> bool:
    """Where requests begin to fail, fewer of them succeed."""
    is_success = bool(change.stream.template) or change.stream.name.startswith("status ")
    failures = [other.interval for other in accepted if other.stream.is_trouble and other.interval.rose]
    return is_success and not change.interval.rose and any(map(change.interval.overlaps, failures))


def _is_explained(grid: Grid, change: RateChange, accepted: list[RateChange]) -> bool:
    """Whether most of its extra or missing rows are those of changes that are already reported."""
    own = change.interval
    rivals = [c for c in accepted if c.interval.rose == own.rose and c.interval.overlaps(own)]
    if not rivals:
        return False
    shared = " OR ".join(f"({_where(rival)})" for rival in rivals)
    [(inside, everywhere)] = grid.source.fetch(
        f"SELECT count(*) FILTER ({_during(grid, own)}), count(*) FROM {grid.source.name} "
        f"WHERE {change.stream.where} AND ({shared})"
    )
    length = grid.weights[own.start : own.stop].sum()
    difference = inside / length - (everywhere - inside) / (grid.weights.sum() - length)
    return bool(difference / (own.inside - own.outside) >= 0.6)


def _where(change: RateChange) -> str:
    return " OR ".join(
        f"({each.stream.where})" if change.others else each.stream.where for each in (change, *change.others)
    )


def _during(grid: Grid, interval: Interval) -> str:
    return grid.during(grid.time_of(interval.start), grid.time_of(interval.stop))


def _finding(grid: Grid, change: RateChange, total: Floats, categories: list[Field]) -> Finding:
    source, stream, interval = grid.source, change.stream, change.interval
    start, end = _times(grid, stream, interval)
    where = f"({_where(change)})" if change.others else stream.where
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
    finding.weight = math.log(1 + interval.evidence) + 3 * stream.is_trouble
    if not finding.lines:  # the last ones before it stopped
        before = f"FROM {source.name} WHERE {where} AND {grid.time} < '{moment(start)}'"
        finding.evidence = source.rows(f"rowid IN (SELECT rowid {before} ORDER BY {grid.time} DESC LIMIT 3)")
        finding.lines = lines_of(finding.evidence)
    name = f"{source.noun.capitalize()}s" + ("" if stream.where == "true" else " of this kind")
    chart = grid.chart(name, "count(*)", where, start, end or grid.end, adds_up=True)
    return grid.as_change(finding, stream.where, start, end, chart)


_UNITS = ((1, "a second"), (MINUTE, "a minute"), (HOUR, "an hour"), (DAY, "a day"))


def _kind(stream: Stream, interval: Interval) -> tuple[str, str]:
    if interval.rose and interval.start and not stream.counts[: interval.start].any():
        return "started", "Started"
    if not interval.inside:
        return "stopped", "Stopped"
    return "rate change", fold(interval.outside, interval.inside).capitalize() if interval.outside else "Only at first"


def _times(grid: Grid, stream: Stream, interval: Interval) -> tuple[float, float | None]:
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


def _severity(grid: Grid, change: RateChange, count: int, lines: int, seconds: float, has_ended: bool) -> Severity:
    stream, interval = change.stream, change.interval
    if interval.rose and stream.is_failure:
        is_wide = count >= MANY_FAILURES and (count >= 0.01 * lines or count >= 10 * MANY_FAILURES)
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
