"""Look for every kind of change that a table can have."""

from dataclasses import dataclass, field

import numpy as np

from fq.data.changes.anomalies import LEAST_POINTS
from fq.data.changes.fields import Fields, TableField
from fq.data.changes.grid import TimeGrid
from fq.data.changes.measures import measure_changes
from fq.data.changes.metrics import MOST_POINTS, WORKING_DAY, Sampled, labels_of, metric_changes, series_of
from fq.data.changes.rates import rate_changes
from fq.data.changes.streams import MOST_MESSAGES
from fq.data.figures import DAY, HOUR, counted, listed, unix
from fq.data.findings import Chart, Finding, Profile
from fq.data.severity import is_load, is_strain, rank

MOST_EVENT_MEASURES = 12


@dataclass
class Changes:
    findings: list[Finding] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    alongside: list[Finding] = field(default_factory=list)  # those that another finding mentions
    told: str = "false"  # SQL for the rows that the findings account for
    # The measures whose every row was seen as a point in time, which leaves no outlier to be found.
    sampled: set[str] = field(default_factory=set)


def find_changes(grid: TimeGrid, fields: Fields, profile: Profile) -> Changes:
    """Also notes in the profile what was checked."""
    table, changes = grid.source.table, Changes()
    if table.rows < LEAST_POINTS or grid.size < LEAST_POINTS:
        profile.unchecked.append("change over time, for which it has too few times")
        return changes
    samples, events = _add_measures(grid, fields, profile, changes)
    _excuse_busy_hours(changes.findings)
    if samples:
        profile.checked.append(f"spikes, shifts, drifts, spread, stuck values and daily cycles in {listed(samples)}")
    if events:
        profile.checked.append(f"shifts in {listed(events)}")
    has_holes = any(column.nulls for column in profile.columns if column.name in samples)
    if table.kind == "log" or events or fields.categories or has_holes or not samples:
        found, changes.told = rate_changes(grid, fields, profile.templates)
        changes.findings = [f for f in changes.findings if not (f.column in events and _is_side_effect(grid, f, found))]
        changes.findings += _missed_cycles(grid, found) + found
        kinds = sum(not template.rare for template in profile.templates)
        watched = [f"{counted(min(kinds, MOST_MESSAGES), 'kind')} of message"] if profile.templates else []
        watched += [f"each {category.name}" for category in fields.categories]
        profile.checked.append(
            f"starts, stops and changes of rate of {listed([f'all {grid.source.noun}s', *watched], 8)}"
        )
    return changes


def _add_measures(grid: TimeGrid, fields: Fields, profile: Profile, changes: Changes) -> tuple[list[str], list[str]]:
    """Gives the names of those that were read as samples, and of those read as events."""
    table = grid.source.table
    samples, events, skipped = list[str](), list[str](), list[str]()
    labels: list[TableField] | None = None
    for index, measure in enumerate(fields.measures):
        if table.kind == "log" or not index:  # a table's columns share their rows
            is_duration = table.kind == "log" and measure.name == "duration_ms"
            labels = None if is_duration else labels_of(grid, measure, fields.categories)
        found: list[Finding] = []
        if labels is None and len(events) == MOST_EVENT_MEASURES:
            skipped.append(measure.name)
        elif labels is None or (fields.categories and not labels and len(events) < MOST_EVENT_MEASURES):
            found = measure_changes(grid, measure, fields.categories, profile.templates)
            events.append(measure.name)
            if labels is None and table.rows <= MOST_POINTS:
                found += [
                    new for new in _erratic_or_stuck(grid, measure) if not any(overlap(new, old) for old in found)
                ]
        if labels is not None:
            every = series_of(grid, measure, labels)
            sampled, chart = metric_changes(grid, every)
            found += [new for new in sampled if not any(overlap(new, known) for known in found)]
            changes.charts += [chart] if chart else []
            samples.append(measure.name)
            if table.kind != "log" and table.rows <= MOST_POINTS * len(every) and len(labels) == len(fields.categories):
                changes.sampled.add(measure.name)
        for new in found:
            if twin := next((old for old in changes.findings if labels is None and _moves_with(new, old)), None):
                twin.description += f" Likewise, {new.title.partition(' where ')[0]}."
                changes.alongside.append(new)
            else:
                changes.findings.append(new)
    if skipped:
        profile.unchecked.append(
            f"change over time in {listed(skipped)}, beyond the first {MOST_EVENT_MEASURES} measures"
        )
    return samples, events


def _excuse_busy_hours(findings: list[Finding]) -> None:
    """What is up for just the hours that the traffic is up follows the traffic."""
    rises = [(f, unix(f.start), unix(f.end)) for f in findings if f.start and f.end and " rose " in f.title]
    for load, start, end in rises:
        if is_load(load.column) and end - start >= WORKING_DAY[0]:
            for finding, first, last in rises:
                if finding.severity == "high" and abs(first - start) + abs(last - end) <= HOUR:
                    finding.severity = "medium"
                    finding.description += f" {load.column} is up for the same hours."


def _moves_with(new: Finding, old: Finding) -> bool:
    """A slow request is slow in each of its timings, which is one change."""
    is_alike = (new.kind, new.subject) == (old.kind, old.subject) and rank(new.severity) >= rank(old.severity)
    return is_alike and new.column != old.column and is_strain(new.column) and overlap(new, old)


def _erratic_or_stuck(grid: TimeGrid, measure: TableField) -> list[Finding]:
    """Events read one after the other show these, which their mean does not."""
    found, _ = metric_changes(grid, series_of(grid, measure, []))
    return [finding for finding in found if finding.kind in ("spread", "stuck value") and finding.severity == "medium"]


def _is_side_effect(grid: TimeGrid, finding: Finding, rates: list[Finding]) -> bool:
    """A field seems stuck or erratic when one of the messages that carry it stops or starts."""
    apart = (abs(unix(finding.start) - unix(rate.start)) for rate in rates if finding.start and rate.start)
    return finding.kind in ("spread", "stuck value") and any(gap <= (grid.end - grid.start) / 50 for gap in apart)


def _missed_cycles(grid: TimeGrid, known: list[Finding]) -> list[Finding]:
    """Days without their usual traffic, which a change of rate cannot tell from a night."""
    if grid.end - grid.start < 4 * DAY or grid.width > HOUR:
        return []
    [(counts, _)] = grid.totals("0", "true", 1).values()
    together = HOUR // grid.width
    hours = len(counts) // together
    values = counts[: hours * together].reshape(hours, together).sum(axis=1)[1:]
    times = grid.origin + HOUR * np.arange(1.0, hours)
    if values.mean() < 10:
        return []
    name = f"The hourly number of {grid.source.noun}s"
    found, _ = metric_changes(grid, [Sampled(name, TableField("", ""), "true", "", times, values)])
    return [new for new in found if new.kind == "missed cycle" and not any(overlap(new, old) for old in known)]


def overlap(one: Finding, other: Finding) -> bool:
    # ISO times sort as text, and "z" after them all.
    return (one.start or "") <= (other.end or "z") and (other.start or "") <= (one.end or "z")
