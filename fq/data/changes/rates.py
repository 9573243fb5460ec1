"""Messages, values of a category, and traffic as a whole that start, stop or change their rate."""

import math
from dataclasses import replace

from fq.data.changes.arrays import Floats
from fq.data.changes.fields import Fields
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import LEAST_EVIDENCE, Interval
from fq.data.changes.rate_findings import rate_finding
from fq.data.changes.streams import (
    LEAST_ROWS,
    RateChange,
    changed_intervals,
    rows_of,
    streams_of,
)
from fq.data.findings import Finding, Template

MOST_CANDIDATES = 60
MOST_FINDINGS = 12
TOGETHER = 3  # this many messages that move at once are one finding


def rate_changes(grid: TimeGrid, fields: Fields, templates: list[Template]) -> tuple[list[Finding], str]:
    """The findings, and SQL for the rows of trouble that they account for."""
    [(total, _)] = grid.totals("0", "true", 1).values()
    streams = [stream for stream in streams_of(grid, total, fields, templates) if stream.counts.sum() >= LEAST_ROWS]
    # The more streams, the more of them chance will move.
    least = LEAST_EVIDENCE + math.log(len(streams) or 1)
    candidates = [
        RateChange(stream, interval) for stream in streams for interval in changed_intervals(grid, stream, total, least)
    ]
    falls = [c.interval for c in candidates if c.stream.where == "true" and not c.interval.rose]
    candidates = [c for c in candidates if not any(_is_life_before(c, fall, total) for fall in falls)]
    candidates.sort(key=lambda c: (c.stream.priority, -c.interval.evidence * (1.5 if c.stream.template else 1)))
    changes: list[RateChange] = []
    by_endpoint = any(category.is_from_template or category.name == "status" for category in fields.categories)
    for candidate in _joined(candidates, grid)[:MOST_CANDIDATES]:
        if by_endpoint and _mirrors_failure(candidate, changes):
            continue
        if len(changes) < MOST_FINDINGS and not _is_explained(grid, candidate, changes):
            changes.append(candidate)
    told = [f"(({rows_of(c)}) AND {_during(grid, c.interval)})" for c in changes if c.interval.rose]
    return [rate_finding(grid, change, total, fields.categories) for change in changes], " OR ".join(told) or "false"


def _joined(candidates: list[RateChange], grid: TimeGrid) -> list[RateChange]:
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


def _is_life_before(change: RateChange, fall: Interval, total: Floats) -> bool:
    """Once a service goes quiet, its ordinary messages seem to have been a rise that ended then."""
    own, part = change.interval, slice(change.interval.start, change.interval.stop)
    is_ordinary = (not own.start or own.inside < 5 * own.outside) and change.stream.counts[part].sum() < total[
        part
    ].sum() / 20
    return bool(own.rose and is_ordinary and abs(own.stop - fall.start) <= len(total) / 50)


def _mirrors_failure(change: RateChange, accepted: list[RateChange]) -> bool:
    """Where requests begin to fail, fewer of them succeed."""
    is_success = bool(change.stream.template) or change.stream.name.startswith("status ")
    failures = [other.interval for other in accepted if other.stream.is_trouble and other.interval.rose]
    return is_success and not change.interval.rose and any(map(change.interval.overlaps, failures))


def _is_explained(grid: TimeGrid, change: RateChange, accepted: list[RateChange]) -> bool:
    """Whether most of its extra or missing rows are those of changes that are already reported."""
    own = change.interval
    rivals = [c for c in accepted if c.interval.rose == own.rose and c.interval.overlaps(own)]
    if not rivals:
        return False
    shared = " OR ".join(f"({rows_of(rival)})" for rival in rivals)
    [(inside, everywhere)] = grid.source.fetch(
        f"SELECT count(*) FILTER ({_during(grid, own)}), count(*) FROM {grid.source.name} "
        f"WHERE {change.stream.where} AND ({shared})"
    )
    length = grid.weights[own.start : own.stop].sum()
    difference = inside / length - (everywhere - inside) / (grid.weights.sum() - length)
    return bool(difference / (own.inside - own.outside) >= 0.6)


def _during(grid: TimeGrid, interval: Interval) -> str:
    return grid.during(grid.time_of(interval.start), grid.time_of(interval.stop))
