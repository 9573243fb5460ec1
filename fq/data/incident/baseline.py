"""What is new, gone or different against files from a time when all was well."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from fq.data.changes.fields import Field, fields_of
from fq.data.changes.locate import shown
from fq.data.figures import DAY, HOUR, counted, fold, listed, rounded, share, unix
from fq.data.findings import Finding, Profile, Severity, Template
from fq.data.severity import at_least, at_most, is_failure, is_strain, is_trouble
from fq.data.source import NUMBER_TYPE, Source

MOST_FINDINGS = 8  # of each sort, for each table
LEAST_ROWS = 5
LEAST_FOLD = 2.5
LEAST_MEASURE_FOLD = 1.5
LEAST_SIGMAS = 4
MANY_FAILURES = 10
MOST_UNSHARED = 200
_WORD = re.compile(r"[^\W\d]\w+")


@dataclass
class Pair:
    now: Source
    then: Source
    profile: Profile
    baseline: Profile

    def __post_init__(self) -> None:
        # How many rows to expect for each of the baseline's: going by their totals, and by their periods.
        self.scales = [self.now.table.rows / self.then.table.rows]
        if (own := self.now.span("true")) and (other := self.then.span("true")) and other[1] > other[0]:
            self.scales.append((own[1] - own[0]) / (other[1] - other[0]))

    def differs(self, count: int, before: int) -> bool:
        """By both measures, and by more than chance."""
        low, high = before * min(self.scales), before * max(self.scales)
        if count > high:
            return count >= LEAST_FOLD * high and count - high >= LEAST_SIGMAS * math.sqrt(
                count + high * max(self.scales)
            )
        return (
            low >= LEAST_FOLD * count and low - count >= LEAST_SIGMAS / 2 * math.sqrt(count + low) and low >= LEAST_ROWS
        )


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
            profile.findings += [*_message_differences(pair, present), *_field_differences(pair)]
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
    known, added = {finding.subject: finding for finding in profile.findings}, 0
    told = " OR ".join(f"({f.subject})" for f in profile.findings if f.role == "change" and f.kind == "started")
    for template in profile.templates:
        if (template.id, template.level) in usual:
            continue
        severity = _severity(template, rose=True)
        if finding := known.get(template.where):
            finding.description = finding.description.replace(", as background", "") + " It is not in the baseline."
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
    changed = {finding.subject for finding in pair.profile.findings if finding.role == "change"}
    findings: list[Finding] = []
    for before in pair.baseline.templates:
        template = now.get(before.where)
        if (
            len(findings) == MOST_FINDINGS
            or before.where in changed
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
            pair.profile.findings = [other for other in pair.profile.findings if other.subject != template.where]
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


def _field_differences(pair: Pair) -> Iterator[Finding]:
    now, then = fields_of(pair.now, pair.profile.columns), fields_of(pair.then, pair.baseline.columns)
    own, theirs = pair.now.types, pair.then.types
    if pair.now.table.kind != "log" and own.keys() != theirs.keys():
        parts = {"New": own.keys() - theirs.keys(), "Gone": theirs.keys() - own.keys()}
        description = " ".join(f"{word}: {listed(sorted(names))}." for word, names in parts.items() if names)
        yield Finding("The columns differ from the baseline's", description, "medium", pair.now.table.name, "different")
    # A category with one value in a table is not among that table's own.
    in_both = {field.sql for field in then.measures + then.categories} & {
        field.sql for field in now.measures + now.categories
    }
    either = dict.fromkeys(Field(category.name, category.sql) for category in now.categories + then.categories)
    categories = [c for c in either if c.sql in in_both or (c.name in own and c.name in theirs)]
    for category in categories:
        # A log's other categories only repeat its messages.
        if pair.now.table.kind != "log" or (category.is_place and not category.is_from_template):
            yield from _value_differences(pair, category)
    groups = [Field("the message", "template"), *categories] if pair.profile.templates else categories
    changed = {finding.column for finding in pair.profile.findings if finding.kind == "level shift"}
    for measure in now.measures[:MOST_FINDINGS]:
        if (
            measure.sql in in_both or NUMBER_TYPE.fullmatch(theirs.get(measure.name, ""))
        ) and measure.name not in changed:
            yield from _measure_difference(pair, measure, groups)


def _value_differences(pair: Pair, category: Field) -> Iterator[Finding]:
    now, then = (
        dict(
            source.fetch(
                f"SELECT {category.sql}, count(*) FROM {source.name} "
                f"WHERE {category.sql} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2000"
            )
        )
        for source in (pair.now, pair.then)
    )
    if len(now.keys() ^ then.keys()) > max(4, len(now.keys() & then.keys())):
        return  # ids, which are new every day
    changed = {finding.subject for finding in pair.profile.findings if finding.role == "change"}
    for kind, source, own, other in (("new", pair.now, now, then), ("gone", pair.then, then, now)):
        values = [
            v for v, n in own.items() if v not in other and n >= 2 * LEAST_ROWS and category.equals(v) not in changed
        ]
        if values:
            title = f"{kind.capitalize()}: {category.name} {listed([shown(value) for value in values], 3)}"
            rows = counted(sum(own[value] for value in values), source.noun)
            description = f"{rows}, and none in the baseline." if kind == "new" else f"The baseline has {rows} of it."
            where = " OR ".join(map(category.equals, values[:20]))
            finding = source.finding(kind, "medium", title, description, where, category.name)
            yield source.dated(finding) if kind == "new" else finding


def _measure_difference(pair: Pair, measure: Field, groups: list[Field]) -> Iterator[Finding]:
    """The median, overall or in the group where it moved far more."""
    moved = []
    for group in (Field("", "''"), *groups):
        now, then = (
            {
                key: (count, quartiles)
                for key, count, quartiles in source.fetch(
                    f"SELECT {group.sql}, count(*), quantile_cont({measure.sql}, [0.25, 0.5, 0.75]) FROM {source.name} "
                    f"WHERE isfinite({measure.sql}) AND {group.sql} IS NOT NULL GROUP BY 1 "
                    f"HAVING count(*) >= {2 * LEAST_ROWS} ORDER BY 2 DESC, 1 LIMIT 200"
                )
            }
            for source in (pair.now, pair.then)
        )
        for key in sorted(now.keys() & then.keys()):
            (count, (low, value, high)), (before, (was_low, usual, was_high)) = now[key], then[key]
            step, spread = abs(value - usual), max(high - low, was_high - was_low)
            size = max(value, usual) / min(value, usual) if min(value, usual) > 0 else 1 + step / (spread or step or 1)
            is_sure = step > LEAST_SIGMAS * spread * math.sqrt(1 / count + 1 / before)
            if is_sure and (size >= LEAST_MEASURE_FOLD or (step > 3 * spread and size >= 1.1)):
                moved.append((size * (1 if group.name else 1.5), size, group, key, usual, value))
    if moved:
        _, size, group, key, usual, value = max(moved, key=lambda each: each[0])
        place = f" where {group.name} is {shown(key)}" if group.name else ""
        title = f"{measure.name} {fold(usual, value)} against the baseline{place}"
        is_worse = is_strain(measure.name) and value > usual
        severity: Severity = "high" if is_worse and size >= 3 else "medium" if is_worse or size >= 2 else "low"
        description = f"Its median is {rounded(value)}, and was {rounded(usual)}."
        where = group.equals(key) if group.name else f"{measure.sql} IS NOT NULL"
        yield pair.now.finding("different", severity, title, description, where, measure.name)
