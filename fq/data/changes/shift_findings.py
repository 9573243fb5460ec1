"""A shift in a measure of events as a finding: its size, its times, its place and its severity."""

from dataclasses import dataclass

import numpy as np

from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import Interval
from fq.data.changes.locate import locate
from fq.data.figures import counted, fold, rounded
from fq.data.findings import Finding, Severity
from fq.data.severity import IS_ERROR, is_strain

LEAST_ROWS = 5
LEAST_FOLD = 1.8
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


def shift_finding(grid: TimeGrid, measure: TableField, shift: Shift, categories: list[TableField]) -> Finding | None:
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
