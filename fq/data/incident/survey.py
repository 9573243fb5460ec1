"""Profile all the tables, and relate them to each other."""

from fq.data.database import Connection
from fq.data.findings import Profile, by_severity
from fq.data.incident.baseline import compare
from fq.data.incident.leads import add_leads
from fq.data.profile import build
from fq.data.severity import IS_ERROR
from fq.data.source import Source
from fq.data.table import Table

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
    current = [profile for profile in profiles if not profile.table.baseline]
    if baselines := [profile for profile in profiles if profile.table.baseline]:
        compare(sources, current, baselines)
    add_leads(sources, current, {template.id for profile in baselines for template in profile.templates})
    for profile in current:
        profile.findings = by_severity(profile.findings)
    return current


def _covered(source: Source, own: Period | None, others: list[Period]) -> Period | None:
    """An error log is silent while all is well, so it covers the period of the logs beside it."""
    if not own or source.table.zone == "unsettled":
        return None
    if source.count(f"{IS_ERROR} OR level = 'WARN'") < 0.8 * source.table.rows:
        return None
    overlapping = [period for period in others if period[0] <= own[1] and own[0] <= period[1]]
    return min(start for start, _ in overlapping) // 1, max(end for _, end in overlapping) // 1
