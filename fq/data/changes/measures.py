"""Shifts in a measure of events, such as each request's duration, overall and within each category."""

from collections.abc import Iterator

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.fields import TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.intervals import LEAST_EVIDENCE, Counts, Means, find_intervals, recurs_daily
from fq.data.changes.locate import shown
from fq.data.changes.shift_findings import LEAST_ROWS, Shift, shift_finding
from fq.data.figures import DAY, listed
from fq.data.findings import Finding, Template
from fq.data.severity import is_strain
from fq.data.source import is_ordinary

MOST_GROUPS = 30
MOST_TRIED = 8
MOST_FINDINGS = 3
TAIL = 0.98  # the quantile above which a value is among the highest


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
        if finding := shift_finding(grid, measure, shift, categories):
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
            # How long a refusal takes depends on who asks: a scanner's are instant.
            is_refusal = group.name == "status" and key.startswith("4")
            if counts.sum() < 3 * LEAST_ROWS or not deviations[key] or is_refusal:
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
