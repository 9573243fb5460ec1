"""What is new, gone or different against files from a time when all was well."""

import re
from collections.abc import Iterator
from itertools import product

from fq.data.figures import DAY, HOUR, counted, share, unix
from fq.data.findings import Finding, Profile, Severity, Template
from fq.data.incident.field_differences import field_differences
from fq.data.incident.pair import LEAST_ROWS, MOST_FINDINGS, Pair
from fq.data.severity import MANY_FAILURES, at_least, at_most, is_failure, is_trouble
from fq.data.source import Source

MOST_UNSHARED = 200
_NOT_IN_BASELINE = " It is not in the baseline."
_WORD = re.compile(r"[^\W\d]\w+")


def compare(sources: dict[str, Source], profiles: list[Profile], baselines: list[Profile]) -> None:
    usual = {(template.id, template.level) for baseline in baselines for template in baseline.templates}
    present = {template.id for profile in profiles for template in profile.templates}
    unmatched = list(baselines)
    for profile in profiles:
        source, baseline = sources[profile.table.name], _counterpart(profile, baselines)
        if baseline and profile.table.rows:
            unmatched = [other for other in unmatched if other is not baseline]
            pair = Pair(source, sources[baseline.table.name], profile, baseline)
            for own, theirs in _same_messages(profile, baseline):
                usual.add((own.id, own.level))
                present.add(theirs.id)
            _lessen_usual(pair)
            profile.findings += [*_message_differences(pair, present), *field_differences(pair)]
            profile.baselines.append(baseline.table.name)
            profile.checked.append(f"what is new, gone or different against {baseline.table.source}")
        else:
            profile.unchecked.append("differences from the baseline, which has no file like it")
        if any(other.templates for other in baselines):
            _add_new_messages(source, profile, usual)
    for baseline in unmatched:
        profiles[0].unchecked.append(f"differences from {baseline.table.source}, as no file is like it")


def _counterpart(profile: Profile, baselines: list[Profile]) -> Profile | None:
    """The baseline of the same name, or else the one that shares most messages or columns."""

    def likeness(other: Profile) -> tuple[bool, float]:
        own, theirs = ({str(t.id) for t in p.templates} or {c.name for c in p.columns} for p in (profile, other))
        return other.table.name == f"baseline_{profile.table.name}", len(own & theirs) / max(1, len(own | theirs))

    alike = [other for other in baselines if other.table.kind == profile.table.kind and other.table.rows]
    best = max(alike, key=likeness, default=None)
    return best if best and any(likeness(best)) else None


def _same_messages(profile: Profile, baseline: Profile) -> Iterator[tuple[Template, Template]]:
    """One message can have two templates, where the files' headers were taken apart differently."""

    def unshared(one: Profile, other: Profile) -> list[tuple[Template, set[str], set[str]]]:
        ids = {template.id for template in other.templates}
        own = sorted((t for t in one.templates if t.id not in ids), key=lambda t: -t.count)[:MOST_UNSHARED]
        return [(t, set(_WORD.findall(t.text)), set(_WORD.findall(t.example))) for t in own]

    for (own, words, line), (theirs, their_words, their_line) in product(
        unshared(profile, baseline), unshared(baseline, profile)
    ):
        if own.level == theirs.level and words and their_words and words <= their_line and their_words <= line:
            yield own, theirs


def _lessen_usual(pair: Pair) -> None:
    """What the baseline has too, at the same time of day or about as often, is no news."""
    counts = {t.where: (t.count, 0) for t in pair.profile.templates}
    counts |= {t.where: (counts[t.where][0], t.count) for t in pair.baseline.templates if t.where in counts}
    for finding in pair.profile.findings:
        if finding.role == "change":
            is_usual = any(_same_change(finding, other) for other in pair.baseline.findings)
        elif finding.subject in counts:
            count, before = counts[finding.subject]
            is_usual = bool(before) and not pair.differs(count, before)
        else:
            is_usual = finding.kind == "failing requests" and any(
                f.kind == finding.kind for f in pair.baseline.findings
            )
        if is_usual:
            finding.description += " The baseline has the same."
            finding.severity = at_most(finding.severity, "low")


def _same_change(finding: Finding, other: Finding) -> bool:
    if not (finding.start and other.start) or other.role != "change":
        return False
    apart = (unix(finding.start) - unix(other.start)) % DAY
    alike = len({(f.kind, f.subject, f.column, f.severity) for f in (finding, other)}) == 1
    return alike and min(apart, DAY - apart) <= HOUR / 2


def _add_new_messages(source: Source, profile: Profile, usual: set[tuple[int, str]]) -> None:
    added = 0
    told = " OR ".join(f"({f.subject})" for f in profile.findings if f.role == "change" and f.kind == "started")
    for template in profile.templates:
        if (template.id, template.level) in usual:
            continue
        severity = _severity(template, rose=True)
        if finding := next((known for known in profile.findings if known.watches(template.where)), None):
            description = finding.description.replace(", as background", "").removesuffix(_NOT_IN_BASELINE)
            finding.description = description + _NOT_IN_BASELINE
            finding.severity = at_least(finding.severity, severity)
        elif (
            added < MOST_FINDINGS
            and not template.rare
            and not (told and source.count(f"{template.where} AND ({told})"))
        ):
            added += 1
            description = f"{counted(template.count, 'line')}, and none in the baseline."
            title = f"New: {template.name}"
            profile.findings.append(source.dated(source.finding("new", severity, title, description, template.where)))


def _message_differences(pair: Pair, present: set[int]) -> list[Finding]:
    now = {template.where: template for template in pair.profile.templates}
    changes = [finding for finding in pair.profile.findings if finding.role == "change"]
    findings: list[Finding] = []
    for before in pair.baseline.templates:
        template = now.get(before.where)
        if (
            len(findings) == MOST_FINDINGS
            or any(change.watches(before.where) for change in changes)
            or not pair.differs(template.count if template else 0, before.count)
        ):
            continue
        name, usual = before.name, share(before.count, pair.then.table.rows)
        description = f"The baseline has {counted(before.count, 'line')} of it, {usual} of all."
        if template:
            rose = template.count > before.count * max(pair.scales)
            description = (
                f"{counted(template.count, 'line')}, {share(template.count, pair.now.table.rows)} of all. {description}"
            )
            title = f"{'More' if rose else 'Less'} often than in the baseline: {name}"
            finding = pair.now.finding("different", _severity(template, rose=rose), title, description, template.where)
            pair.profile.findings[:] = [other for other in pair.profile.findings if other.subject != template.where]
            findings.append(pair.now.dated(finding))
        elif before.id not in present:
            finding = pair.then.finding(
                "gone", _severity(before, rose=False), f"Gone: {name}", description, before.where
            )
            findings.append(finding)
    return findings


def _severity(template: Template, *, rose: bool) -> Severity:
    if rose and is_failure(template.level, template.text):
        return "high" if template.count >= MANY_FAILURES else "medium"
    if is_trouble(template.level, template.text):
        return "medium" if rose else "info"
    return "medium" if template.count >= LEAST_ROWS else "low"
