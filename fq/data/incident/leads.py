"""The rare lines just before a change, which may be its cause, and those just before its end."""

import math
import re
from dataclasses import dataclass

from fq.data.figures import HOUR, MINUTE, duration, moment, unix
from fq.data.findings import Finding, Profile, Severity
from fq.data.profile.logs import message_at
from fq.data.severity import at_least, at_most, rank, severity_of
from fq.data.source import Source

LEAST_WINDOW = 10 * MINUTE
WINDOW_SHARE = 0.02  # of the log's period
MOST_LINES = 20  # of one kind, for it to be rare
MOST_CHANCE = 0.3  # that one of its other lines would fall in the window
MOST_CANDIDATES = 200
CROWD = 12
MOST_LEADS = 3
MOST_ONSETS = 3
# Most outages follow something that somebody did.
_ACTION = re.compile(
    r"(?i)deploy|roll(ing|ed)?[ -]?(out|back)|releas|upgrad|migrat|\b(alter|drop|truncate|create index|vacuum)\b|config"
    r"|restart|reload|reboot|flag|enabl|disabl|switch|fail[- ]?over|promot|rotat|expired|revok|install|scal(ed|ing)"
    r"|stopp|shut(ting)? ?down|drain|evict|kill|revert|changed|updated|applied|\bset\b"
)
# What every host logs now and then.
_ROUTINE = re.compile(
    r"(?i)accepted (publickey|password)|session (opened|closed)|rotate log|logrotate|dhcp(request|ack)"
)


@dataclass
class LeadCandidate:
    profile: Profile
    line: int
    time: float
    where: str
    count: int
    score: float = 0


def add_leads(sources: dict[str, Source], profiles: list[Profile], usual_templates: set[int]) -> None:
    """`usual_templates` are those of the baseline."""
    changes = [f for p in profiles for f in p.findings if f.role == "change" and f.start and rank(f.severity) <= 2]
    spans = [span for profile in profiles if (span := sources[profile.table.name].span("true"))]
    if not changes or not spans:
        return
    window = max(LEAST_WINDOW, WINDOW_SHARE * max(end - start for start, end in spans))
    logs = [profile for profile in profiles if profile.templates]
    recoveries = []
    for group in _onsets(changes, window)[:MOST_ONSETS]:
        worst = min(group, key=lambda change: rank(change.severity))
        first, last = (unix(change.start or "") for change in (group[0], worst))
        found = _candidates(sources, logs, first - window, last, usual_templates)
        for candidate in found:
            ahead = min(abs(candidate.time - start) for start in (first, last) if start + 1 > candidate.time)
            candidate.score += 1 - min(1, ahead / window)
        found.sort(key=lambda candidate: -candidate.score)
        for candidate in found[:MOST_LEADS]:
            if candidate.score >= found[0].score - 2:
                follows = next(change for change in group if unix(change.start or "") + 1 > candidate.time)
                is_strong = candidate.score >= found[0].score - 0.75 and first - candidate.time <= HOUR
                limit: Severity = "high" if is_strong else "medium"
                _add(sources, candidate, at_most(worst.severity, limit), follows)
        recoveries.append(worst)
    for worst in recoveries:
        _add_remedy(sources, logs, worst, window / 4, usual_templates)


def _onsets(changes: list[Finding], window: float) -> list[list[Finding]]:
    """Changes that start one soon after another, the worst group first."""
    groups: list[list[Finding]] = []
    for change in sorted(changes, key=lambda change: change.start or ""):
        if groups and unix(change.start or "") - unix(groups[-1][-1].start or "") <= window:
            groups[-1].append(change)
        else:
            groups.append([change])
    return sorted(groups, key=lambda group: (min(rank(change.severity) for change in group), -len(group)))


def _candidates(
    sources: dict[str, Source], logs: list[Profile], start: float, end: float, usual_templates: set[int]
) -> list[LeadCandidate]:
    found = []
    for profile in logs:
        source = sources[profile.table.name]
        if not (span := source.span("true")):
            continue
        during = f"ts >= '{moment(start)}' AND ts < '{moment(end + 1)}'"
        elsewhere = MOST_CHANCE * (span[1] - span[0]) / (end + 1 - start)
        told = [finding for finding in profile.findings if finding.role]
        untold = (t for t in profile.templates if not any(finding.watches(t.where) for finding in told))
        kinds = {(t.id, t.level): t for t in untold if not _ROUTINE.search(t.example)}
        rows = source.fetch(
            f"SELECT template_id, coalesce(level, ''), count(*) FILTER (ts < '{moment(start)}'), "
            f"arg_min(line_number, ts) FILTER ({during}), epoch(min(ts) FILTER ({during})) FROM {source.name} "
            f"GROUP BY template_id, level HAVING count(*) <= {MOST_LINES} AND count(*) FILTER ({during}) > 0 "
            f"AND count(*) FILTER (NOT ({during})) <= {max(2, elsewhere)!r} "
            f"ORDER BY count(*), 5 DESC LIMIT {MOST_CANDIDATES}"
        )
        # A program's start is all rare lines, and each of many rare lines says less.
        is_start, crowding = start <= span[0] and len(rows) > CROWD, math.log10(max(1, len(rows) / CROWD))
        for id_, level, earlier, line, time in rows:
            if (template := kinds.get((id_, level))) and not (is_start and template.severity in ("low", "info")):
                is_action = bool(_ACTION.search(template.example))
                # An odd request, or an error that comes now and then, is chance.
                if is_action or not (earlier or "status" in profile.table.roles):
                    words = {0: 2, 1: 2, 2: 0.5}.get(rank(severity_of(level, template.text, rare=True)), 0)
                    score = 1 / (1 + earlier) + max(words, 2 * is_action) - 2 * (id_ in usual_templates) - crowding
                    found.append(LeadCandidate(profile, line, time, template.where, template.count, score))
        for variant in profile.findings:
            if (
                variant.kind == "rare variant"
                and not variant.role
                and start <= unix(variant.start or "0001-01-01") <= end
            ):
                score = 0.5 + 2 * bool(_ACTION.search(variant.title))
                found.append(
                    LeadCandidate(profile, variant.lines[0], unix(variant.start or ""), variant.subject, 1, score=score)
                )
    return found


def _add(sources: dict[str, Source], candidate: LeadCandidate, severity: Severity, follows: Finding) -> None:
    ahead = unix(follows.start or "") - candidate.time
    when = f"{duration(ahead)} before" if ahead >= 1 else "just before"
    finding = _finding(sources, candidate, f"{when} a change in {follows.table}. It is a lead, not a proven cause")
    finding.role, finding.severity = "lead", at_least(finding.severity, severity)
    finding.title = f"Lead: {finding.title}"
    if finding.table != follows.table and "unsettled" in (
        sources[name].table.zone for name in (finding.table, follows.table)
    ):
        finding.title += " (if the files share a time zone)"
        finding.description += (
            " One of the two files states no time zone, so this order is not certain: see --timezone."
        )


def _add_remedy(
    sources: dict[str, Source], logs: list[Profile], change: Finding, window: float, usual_templates: set[int]
) -> None:
    if not change.end or not change.start:
        return
    start, end = unix(change.start), unix(change.end)
    found = _candidates(sources, logs, max(end - window, (start + end) / 2), end + window / 5, usual_templates)
    if actions := [candidate for candidate in found if candidate.score >= 2.2 and candidate.time > start]:
        best = min(actions, key=lambda candidate: abs(candidate.time - end))
        _finding(sources, best, f"as the change in {change.table} ends").role = "remedy"


def _finding(sources: dict[str, Source], candidate: LeadCandidate, why: str) -> Finding:
    """It takes the place of any finding on the same lines."""
    source, findings = sources[candidate.profile.table.name], candidate.profile.findings
    known = next((finding for finding in findings if finding.subject == candidate.where and not finding.role), None)
    rarity = "The only line of its kind" if candidate.count == 1 else f"One of {candidate.count} lines of its kind"
    description = f"{rarity}, at {moment(candidate.time)}, {why}.{source.root_exception(candidate.line)}"
    title, where = message_at(source, candidate.line), f"line_number = {candidate.line}"
    finding = source.dated(
        source.finding("rare message", known.severity if known else "low", title, description, where)
    )
    finding.subject, finding.weight = candidate.where, candidate.score
    findings[:] = [
        other for other in findings if other is not known and (other.role or other.lines != finding.lines)
    ] + [finding]
    return finding
