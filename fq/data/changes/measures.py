"""Shifts in a measure of events, such as each request's duration, overall and within each category."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import LEAST_EVIDENCE, Counts, Interval, Means, find_intervals, recurs_daily
from fq.data.changes.locate import locate, shown
from fq.data.figures import DAY, counted, fold, listed, rounded
from fq.data.findings import Finding, Severity, Template
from fq.data.severity import IS_ERROR, is_strain
from fq.data.source import is_ordinary

MOST_GROUPS = 30
MOST_TRIED = 8
MOST_FINDINGS = 3
LEAST_ROWS = 5
LEAST_FOLD = 1.8
TAIL = 0.98
# A change in a few of the rows shows only in the tail. Each needs so many rows.
QUANTILES = (
    (0.5, "median", LEAST_ROWS),
    (0.9, "90th percentile", 40),
    (0.95, "95th percentile", 100),
    (0.99, "99th percentile", 400),
)


@dataclass
class Shift:
    interval: Interval
    where: str = "true"
    words: str = ""  # "where host is web-3"
    by: str = ""  # the category


def measure_changes(
    grid: TimeGrid, measure: TableField, categories: list[TableField], templates: list[Template]
) -> list[Finding]:
    shifts = sorted(
        _shifts(grid, measure, categories, templates),
        key=lambda shift: -shift.interval.evidence * (1 if shift.by else 1.05),
    )
    shifts += _tail_shifts(grid, measure, templates) if is_strain(measure.name) else []
    findings: list[Finding] = []
    for _ in range(MOST_TRIED):
        if not shifts or len(findings) == MOST_FINDINGS:
            break
        shift = shifts.pop(0)
        if finding := _finding(grid, measure, shift, categories):
            alike = [
                s.words
                for s in shifts
                if s.by == shift.by and s.interval.overlaps(shift.interval) and s.where != shift.where
            ]
            finding.description += f" It also moved {listed(list(dict.fromkeys(alike)), 3)}." if alike else ""
            findings.append(finding)
            # Beside a long rise, the rest looks like a fall.
            shifts = [other for other in shifts if other.interval.rose or not shift.interval.rose]
            shifts = [other for other in shifts if not other.interval.overlaps(shift.interval)]
    return findings


def _shifts(
    grid: TimeGrid, measure: TableField, categories: list[TableField], templates: list[Template]
) -> Iterator[Shift]:
    source, valid = grid.source, is_ordinary(measure.sql)
    [(low, mean, rising)] = source.fetch(
        f"SELECT min({measure.sql}), avg({measure.sql}), corr({measure.sql}, rowid) FROM {source.name} WHERE {valid}"
    )
    if low is None or ((rising or 0) > 0.98 and not is_strain(measure.name)):  # a counter or a clock
        return
    # Durations and sizes vary by factors, so their logarithms are compared.
    value = f"ln({measure.sql} + {0 if low > 0 else mean / 100!r})" if low >= 0 and mean else measure.sql
    is_quoted = _is_quoted(grid, measure)
    groups = [
        *([] if is_quoted else [TableField("", "0"), *categories]),
        *([TableField("message", "template_id")] if templates else []),
    ]
    for group in groups:
        if group.name == "message" and any(category.is_from_template for category in categories):
            continue
        deviations = dict(
            source.fetch(
                f"SELECT ({group.sql})::VARCHAR, stddev_pop({value}) FROM {source.name} WHERE {valid} GROUP BY 1"
            )
        )
        totals = grid.totals(group.sql, valid, MOST_GROUPS, value)
        least = LEAST_EVIDENCE + np.log(len(totals) * len(groups) or 1)
        for key, (counts, sums) in totals.items() if is_quoted or len(totals) > 1 or not group.name else ():
            if counts.sum() < 3 * LEAST_ROWS or not deviations[key]:
                continue
            found = find_intervals(sums / _noise(counts, sums, deviations[key]), counts, Means(), least)
            found = [interval.as_early_rise(grid.size) for interval in found] if is_strain(measure.name) else found
            for interval in found:
                if recurs_daily(interval, found, DAY / grid.width):
                    continue
                if group.name == "message":
                    yield Shift(interval, f"template_id = {key}", _in_message(templates, key), group.name)
                elif group.name:
                    yield Shift(interval, group.equals(key), f"where {group.name} is {shown(key)}", group.name)
                else:
                    yield Shift(interval)


def _tail_shifts(grid: TimeGrid, measure: TableField, templates: list[Template]) -> Iterator[Shift]:
    """Where the highest values gather. They hardly move a mean if they are few among values of all sizes."""
    source, valid, groups = grid.source, is_ordinary(measure.sql), {"true": ""}
    if _is_quoted(grid, measure):
        rows = source.fetch(f"SELECT template_id FROM {source.name} WHERE {valid} GROUP BY 1 ORDER BY count(*) DESC, 1")
        groups = {f"template_id = {id_}": _in_message(templates, str(id_)) for (id_,) in rows[:MOST_TRIED]}
    for where, words in groups.items():
        scope = f"{valid} AND {where}"
        [(limit,)] = source.fetch(f"SELECT quantile_cont({measure.sql}, {TAIL}) FROM {source.name} WHERE {scope}")
        if limit is None:
            continue
        for counts, high in grid.totals("0", scope, 1, f"({measure.sql} > {limit!r})::INT").values():
            found = find_intervals(high, counts, Counts())
            rises = (one for one in found if one.rose and not recurs_daily(one, found, DAY / grid.width))
            yield from (Shift(rise, where, words, words and "message") for rise in rises)


def _in_message(templates: list[Template], id_: str) -> str:
    wording = next((template.headline for template in templates if str(template.id) == id_), id_)
    return f'in "{shown(wording)}"'


def _is_quoted(grid: TimeGrid, measure: TableField) -> bool:
    """Whether it is a duration read from the words of messages. Those of different messages are not of one thing."""
    roles, name = grid.source.table.roles, grid.source.name
    if measure.name != "duration_ms" or roles.get("duration") != "" or "status" in roles:
        return False
    return not grid.source.fetch(
        f"SELECT contains(raw, 'duration_ms') FROM {name} WHERE duration_ms IS NOT NULL LIMIT 1"
    )[0][0]


def _noise(counts: Floats, sums: Floats, deviation: float) -> float:
    """The deviation of one value, judged from neighbouring buckets, which a shift hardly affects."""
    sizes = counts[counts > 0]
    steps = np.diff(sums[counts > 0] / sizes) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
    return max(float(np.sqrt(np.mean(steps))), deviation / 20) if len(steps) >= 10 else deviation


@dataclass
class QuantileShift:
    """How far a quantile of the measure moved in `rows` rows."""

    quantile: float
    name: str
    rows: int
    usual: float
    now: float
    size: float


def _step(grid: TimeGrid, value: str, scope: str, during: str, *, rose: bool) -> QuantileShift | None:
    """The median tells it best, unless the tail moved far more. None if neither moved enough."""
    quantiles = f"quantile_cont({value}, {[quantile for quantile, _, _ in QUANTILES]})"
    [(rows, inside, outside)] = grid.source.fetch(
        f"SELECT count(*) FILTER ({during}), {quantiles} FILTER ({during}), {quantiles} FILTER (NOT ({during})) "
        f"FROM {grid.source.name} WHERE {scope}"
    )
    if not inside or not outside:
        return None
    steps = [
        QuantileShift(quantile, name, rows, usual, now, _size(usual, now, outside))
        for (quantile, name, least), usual, now in zip(QUANTILES, outside, inside, strict=True)
        if rows >= least and (now > usual) == rose and (rose or quantile == 0.5)
    ]
    best = max(steps, key=lambda step: step.size / (4 * step.quantile - 1), default=None)
    return best if best and best.size >= LEAST_FOLD * (1 if best.quantile == 0.5 else 1.5) else None


def _finding(grid: TimeGrid, measure: TableField, shift: Shift, categories: list[TableField]) -> Finding | None:
    source, interval, value = grid.source, shift.interval, measure.sql
    group = "" if shift.where == "true" else f" AND {shift.where}"
    scope, during = f"isfinite({value}){group}", grid.during(grid.time_of(interval.start), grid.time_of(interval.stop))
    if not (step := _step(grid, value, scope, during, rose=interval.rose)):
        return None
    halfway = (step.usual * step.now) ** 0.5 if min(step.usual, step.now) > 0 else (step.usual + step.now) / 2
    affected = f"{value} {'>' if interval.rose else '<'} {halfway:.6g}{group} AND {during}"
    rows, span = source.count(affected), source.span(affected)
    if not span or rows < LEAST_ROWS * (1 if interval.rose else 4):
        return None
    start, last = span
    later, end = source.span(f"{scope} AND {grid.during(last + 1, None)}"), None
    if later and grid.end - last > 3 * (last - start) / rows:
        end = later[0] if step.quantile == 0.5 else last
    others = [category for category in categories if category.name not in (shift.by, "status")]
    places = locate(source, others, affected, f"{scope} AND NOT ({during})", by_words=source.table.kind == "log")
    moved, reached = _stages(grid, value, f"{affected} AND {grid.during(start, start + (last - start) / 8 + 1)}", step)
    narrower = f"where {places[0].words}" if places and shift.by in ("", "message") else ""
    title = " ".join(filter(None, [measure.name, moved, shift.words, narrower])).rstrip(",")
    figures = f"Its {step.name} went from {rounded(step.usual)} to {reached} {grid.when(start, end)}"
    description = " ".join([f"{figures}, over {counted(step.rows, source.noun)}.", *(p.sentence for p in places)])
    severity = _severity(measure, step.size, rows, rose=interval.rose)
    if severity == "high" and (kind := _changed_mix(grid, value, categories, affected, during)):
        severity, description = "medium", f"{description} No {kind} got slower: slow ones became more common."
    finding = source.finding("level shift", severity, title, description, affected, measure.name)
    finding.weight = float(np.log(1 + interval.evidence))
    name, aggregate = f"{step.name.capitalize()} of {measure.name}", f"quantile_cont({value}, {step.quantile})"
    chart = grid.chart(name, aggregate, scope, start, end or grid.end, adds_up=False)
    return grid.as_change(finding, shift.where, start, end, chart)


def _changed_mix(grid: TimeGrid, value: str, categories: list[TableField], affected: str, during: str) -> str:
    """What a kind of row is called, if the affected rows are only of kinds that are new or always like this."""
    source = grid.source
    if endpoint := next((category for category in categories if category.is_endpoint), None):
        noun, kind = "endpoint", endpoint.sql
    elif source.table.kind == "log" and "status" not in source.table.roles:
        noun, kind = "kind of message", "template_id"
    else:
        return ""
    # What fails or warns is no ordinary work, even if it is new.
    is_trouble = f"coalesce({IS_ERROR} OR level = 'WARN', false)" if source.table.kind == "log" else "false"
    [(slower, rows)] = source.fetch(
        f"SELECT sum(fq_rows) FILTER (fq_trouble OR fq_now > {LEAST_FOLD} * fq_usual), sum(fq_rows) FROM "
        f"(SELECT count(*) FILTER ({affected}) AS fq_rows, mode({is_trouble}) FILTER ({affected}) AS fq_trouble, "
        f"median({value}) FILTER ({affected}) AS fq_now, median({value}) FILTER (NOT ({during})) AS fq_usual "
        f"FROM {source.name} GROUP BY {kind})"
    )
    return noun if (slower or 0) < rows / 2 else ""


def _stages(grid: TimeGrid, value: str, onset: str, step: QuantileShift) -> tuple[str, str]:
    """How it moved and to what. It often gets worse as it goes on, and the first stage is the one to explain."""
    [(rows, early)] = grid.source.fetch(f"SELECT count(*), median({value}) FROM {grid.source.name} WHERE {onset}")
    whole = fold(step.usual, step.now)
    if rows < LEAST_ROWS or not 0 < step.usual < early < step.now / 3:
        return whole, rounded(step.now)
    moved = f"{fold(step.usual, early)}, then {whole.removeprefix('rose ')},"
    return moved, f"{rounded(early)} and then {rounded(step.now)}"


def _size(usual: float, now: float, quantiles: list[float]) -> float:
    """The factor between them. Around zero, where factors mean nothing, the step against the usual range."""
    if min(usual, now) > 0:
        return max(usual, now) / min(usual, now)
    return min(100, 1 + abs(now - usual) / (quantiles[-1] - quantiles[0] or abs(now - usual) / 4 or 1))


def _severity(measure: TableField, size: float, rows: int, *, rose: bool) -> Severity:
    if rose and is_strain(measure.name):
        return "high" if size >= 4 and rows >= 2 * LEAST_ROWS else "medium"
    return "medium" if size >= 3 and not is_strain(measure.name) else "low"
