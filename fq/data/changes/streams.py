"""Rows of one sort counted over time, and the stretches in which their rate is not their usual one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.bursts import without_stray_burst
from fq.data.changes.fields import Fields
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import LEAST_EVIDENCE, Counts, Interval, find_intervals, recurs_daily
from fq.data.changes.locate import shown
from fq.data.figures import DAY
from fq.data.findings import Template
from fq.data.severity import IS_ERROR, is_failure, is_trouble
from fq.data.table import literal

MOST_MESSAGES = 400
MOST_VALUES = 30
LEAST_ROWS = 5
LEAST_TICKS = 8
LEAST_FOLD = 2.5
# As a category's name, `=` and its value.
_FAILED = re.compile(
    r"(?i).*(?:status|code|result|outcome|state).*=(?:5\d\d|fail(?:ed|ure)?|timeout|unavailable|internal|data_?loss"
    r"|deadline_?exceeded|resource_?exhausted)|.*=(?:err|error|fatal)|(?:.*[\W_])?(?:success|ok)=false"
)
_REFUSED = re.compile(r"status=(?:4\d\d|0|-1)")


@dataclass
class RowStream:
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
    stream: RowStream
    interval: Interval
    others: list["RateChange"] = field(default_factory=list)


def streams_of(grid: TimeGrid, total: Floats, fields: Fields, templates: list[Template]) -> Iterator[RowStream]:
    by_endpoint = any(category.is_from_template for category in fields.categories)
    yield RowStream(f"all {grid.source.noun}s", "true", total, 2)
    for category in fields.categories:
        for value, (counts, _) in grid.totals(category.sql, "true", MOST_VALUES).items():
            fails = bool(_FAILED.fullmatch(f"{category.name}={value}"))
            troubled = fails or bool(_REFUSED.fullmatch(f"{category.name}={value}"))
            name = f"{category.name} {shown(value)}"
            priority = 0 if troubled and (by_endpoint or not templates) else 2
            # A log's other categories, such as the logger, mostly repeat its messages.
            priority += bool(templates) and not (troubled or category.is_place)
            yield RowStream(name, category.equals(value), counts, priority, None, troubled, fails)
    if not templates:
        for measure in fields.measures[:MOST_VALUES]:
            for counts, _ in grid.totals("0", where := f"{measure.sql} IS NULL", 1).values():
                yield RowStream(f"rows with no {measure.name}", where, counts, 2)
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
            yield RowStream(
                name, template.where, found[0], 1 if troubled else 2, template, troubled, is_failure(*words)
            )
    for counts, _ in grid.totals("0", IS_ERROR, 1).values():
        yield RowStream("Errors of several kinds", IS_ERROR, counts, 3, None, True, True)


def changed_intervals(grid: TimeGrid, stream: RowStream, total: Floats, least: float) -> Iterator[Interval]:
    found = find_intervals(stream.counts, grid.weights, Counts(), least)
    found = [interval.as_early_rise(grid.size) for interval in found] if stream.is_failure else found
    found = [without_stray_burst(stream.counts, one) if one.rose else one for one in found]
    for interval in found or _missed_ticks(stream.counts):
        low, high = sorted((interval.inside, interval.outside))
        part = slice(interval.start, interval.stop)
        if high < LEAST_FOLD * low or high * grid.weights[part].sum() < LEAST_ROWS:
            continue
        if recurs_daily(interval, found, DAY / grid.width):
            continue
        # Against the other rows: what only keeps step with the traffic is not a change of its own.
        own, others = stream.counts[part].sum(), total[part].sum() - stream.counts[part].sum()
        own_outside, others_outside = stream.counts.sum() - own, total.sum() - stream.counts.sum() - others
        gain = (own + 0.5) / (own_outside + 0.5) * (others_outside + 0.5) / (others + 0.5)
        is_silence = others_outside >= own_outside / 4 > 0 and not own + others
        expected = own * others_outside / (others + 0.5)
        is_chance = interval.rose and others > own and expected - own_outside < 3 * np.sqrt(expected)
        if is_silence or is_chance or (others_outside > own_outside > 0 and 1 / 1.8 < gain < 1.8):
            continue
        # Trouble may build up slowly. Anything else that drifts is the time of day.
        if _has_edge(grid, stream.counts, interval) or (stream.is_trouble and interval.rose and gain >= 4):
            whole = _to_its_end(grid, stream.counts, interval)
            yield interval if any(other is not interval and whole.overlaps(other) for other in found) else whole


def _to_its_end(grid: TimeGrid, counts: Floats, interval: Interval) -> Interval:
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


def _has_edge(grid: TimeGrid, counts: Floats, interval: Interval) -> bool:
    edge = interval.start or interval.stop
    enough = int(np.ceil(10 / max(interval.inside, interval.outside)))
    width = min(interval.stop - interval.start, max(grid.size // 48, enough))
    sides = slice(max(0, edge - width), edge), slice(edge, edge + width)
    low, high = sorted(counts[side].sum() / max(grid.weights[side].sum(), 1e-9) for side in sides)
    return bool(high >= 2.2 * low)


def rows_of(change: RateChange) -> str:
    return " OR ".join(
        f"({each.stream.where})" if change.others else each.stream.where for each in (change, *change.others)
    )
