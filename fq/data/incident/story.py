"""One order for the findings of all the tables, and the timeline from the first change to recovery."""

import math

from fq.data.figures import MINUTE, counted, duration, unix
from fq.data.findings import Finding, TimelineEntry, by_severity
from fq.data.severity import rank

HEADLINES = 5
MOST_ENTRIES = 25
TOGETHER = 5 * MINUTE
RELATED = 90 * MINUTE


def in_order(findings: list[Finding]) -> list[Finding]:
    """The few that tell the story, by time, and then the rest by severity."""
    rest = by_severity(sorted(findings, key=lambda finding: (not finding.role, -finding.weight)))
    changes = [
        finding for finding in rest if finding.role == "change" and finding.start and rank(finding.severity) <= 2
    ]
    # A story does not push aside something graver that has no part in it.
    if not changes or rank(changes[0].severity) > max(1, rank(rest[0].severity)):
        return rest
    worst = changes[0]
    near = [change for change in changes if _are_related(change, worst)]
    # A harmless job is a suspect if it starts just before the trouble.
    jobs = [f for f in rest if f.role == "change" and rank(f.severity) > 2 and not f.column]
    near += [job for job in jobs if _seconds_apart(job, worst) <= TOGETHER]
    first = min(near, key=_place_in_time)
    leads = [
        finding for finding in rest if finding.role == "lead" and any(_are_related(finding, c) for c in (first, worst))
    ]
    # The same trouble often shows in several files, so each sort of it comes once before any comes twice.
    sorts = {(bool(c.column), c.kind == "stopped"): c for c in reversed(near) if rank(c.severity) <= 1}
    grave = [f for f in rest if not f.role and f.verified and rank(f.severity) <= 1 and _are_related(f, worst)]
    wanted = [worst, *leads[:1], *sorts.values(), first, *leads[1:2], *grave[:1], *near]
    headlines = list({id(finding): finding for finding in wanted}.values())[:HEADLINES]
    headlines.sort(key=_place_in_time)
    return headlines + [finding for finding in rest if not any(finding is headline for headline in headlines)]


def timeline(findings: list[Finding]) -> list[TimelineEntry]:
    """Of findings in report order. Empty if nothing changed."""
    changes = [finding for finding in findings if finding.role == "change" and finding.start]
    notable = [change for change in changes if rank(change.severity) <= 2] or changes
    changes = [change for change in changes if any(_seconds_apart(change, other) <= TOGETHER for other in notable)]
    if not changes:
        return []

    def belongs(finding: Finding) -> bool:
        if finding.role:
            return finding.role != "change" or any(finding is change for change in changes)
        during = any((change.start or "") <= (finding.start or "") <= (change.end or "z") for change in changes)
        is_event = finding.kind in ("rare message", "rare variant", "repeated trouble", "new")
        return is_event and rank(finding.severity) <= (2 if during and finding.kind != "repeated trouble" else 1)

    told = [(index, finding) for index, finding in enumerate(findings) if finding.start and belongs(finding)]
    told = sorted(told[:MOST_ENTRIES], key=lambda pair: _place_in_time(pair[1]))
    entries = [TimelineEntry(f.start or "", f.title + _lasting(f), f.table, f.severity, index) for index, f in told]
    entries += _recoveries([finding for _, finding in told if finding.role == "change" and finding.kind != "spike"])
    return sorted(entries, key=lambda entry: entry.time.rstrip("Z"))


def _seconds_apart(one: Finding, other: Finding) -> float:
    return abs(unix(one.start) - unix(other.start)) if one.start and other.start else math.inf


def _are_related(one: Finding, change: Finding) -> bool:
    """Whether it starts at about the same time as the change, leads up to it, or is grave and falls within it."""
    if not one.start or not change.start:
        return False
    start, end = unix(change.start), unix(change.end) if change.end else math.inf
    if unix(one.start) > start:
        return unix(one.start) <= (end if rank(one.severity) <= 1 else start) + TOGETHER
    if one.role != "change":
        return _seconds_apart(one, change) <= RELATED
    return not one.end or unix(one.end) + TOGETHER >= start


def _place_in_time(finding: Finding) -> tuple[str, bool]:
    return (finding.start or "").rstrip("Z"), finding.role != "lead"


def _lasting(finding: Finding) -> str:
    if finding.role != "change" or not finding.start or finding.start == finding.end:
        return ""
    return f" (for {duration(unix(finding.end) - unix(finding.start))})" if finding.end else " (to the end of the data)"


def _recoveries(changes: list[Finding]) -> list[TimelineEntry]:
    """One for each group of changes that overlap. They come in order of their starts."""
    groups: list[list[Finding]] = []
    for change in (change for change in changes if change.end):
        if groups and (change.start or "") <= max(other.end or "" for other in groups[-1]):
            groups[-1].append(change)
        else:
            groups.append([change])
    entries = []
    for group in groups:
        end = max(change.end or "" for change in group)
        lasting = sum(not change.end and (change.start or "") <= end for change in changes)
        text = f"Back to normal, {duration(unix(end) - unix(group[0].start or ''))} after it began"
        entries.append(
            TimelineEntry(end, text + (f", but for {counted(lasting, 'lasting change')}" if lasting else ""))
        )
    return entries
