"""Profile all the tables, and relate them to each other."""

from fq.data.database import Connection
from fq.data.figures import MINUTE, duration, moment
from fq.data.findings import Finding, Profile, by_severity
from fq.data.incident.baseline import compare
from fq.data.incident.leads import add_leads
from fq.data.profile import build
from fq.data.severity import IS_ERROR
from fq.data.source import Source
from fq.data.table import Table

BUSY_LINES = 100
Period = tuple[float, float]


def survey(connection: Connection, tables: list[Table]) -> list[Profile]:
    """A profile for each table that is not a baseline."""
    sources = {table.name: Source(connection, table) for table in tables}
    periods = {name: source.span("true") for name, source in sources.items()}
    profiles = []
    for table in tables:
        others = [periods[t.name] for t in tables if t.baseline == table.baseline and t.zone != "unsettled"]
        around = _covered(sources[table.name], periods[table.name], [period for period in others if period])
        profiles.append(build.profile(sources[table.name], around))
        if not around and table.zone != "unsettled":
            profiles[-1].findings += _early_end(sources[table.name], periods[table.name], [p for p in others if p])
    current = [profile for profile in profiles if not profile.table.baseline]
    if baselines := [profile for profile in profiles if profile.table.baseline]:
        compare(sources, current, baselines)
    add_leads(sources, current, {template.id for profile in baselines for template in profile.templates})
    for profile in current:
        profile.findings = by_severity(profile.findings)
    return current


def _early_end(source: Source, own: Period | None, others: list[Period]) -> list[Finding]:
    """A busy log that ends long before those that began with it."""
    if not own or own[0] == own[1] or source.table.rows < BUSY_LINES:
        return []
    start, end = own
    latest = max(last for first, last in others if abs(first - start) <= (end - start) / 10)
    if latest - end < max(5 * MINUTE, (end - start) / 10, BUSY_LINES * (end - start) / source.table.rows):
        return []
    title = f"Stopped: no lines after {moment(end)}"
    description = f"Other files go on for {duration(latest - end)}. It fell silent, or its copy was taken earlier."
    finding = source.finding("stopped", "medium", title, description, f"ts >= '{moment(end)}'")
    finding.role, finding.start = "change", source.iso(end)
    return [finding]


def _covered(source: Source, own: Period | None, others: list[Period]) -> Period | None:
    """An error log is silent while all is well, so it covers the period of the logs beside it."""
    if not own or source.table.zone == "unsettled":
        return None
    if source.count(f"{IS_ERROR} OR level = 'WARN'") < 0.8 * source.table.rows:
        return None
    overlapping = [period for period in others if period[0] <= own[1] and own[0] <= period[1]]
    return min(start for start, _ in overlapping) // 1, max(end for _, end in overlapping) // 1
