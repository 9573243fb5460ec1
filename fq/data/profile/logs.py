"""A log by its kinds of message: the errors, the rare ones, and odd lines within a common kind."""

import re
from collections import Counter

from fq.core.text import one_line
from fq.data.figures import counted, listed, number, share
from fq.data.findings import SEVERITIES, Chart, Finding, Profile, Severity, Template
from fq.data.profile.outliers import find_apart
from fq.data.profile.source import CELL_CHARS, Source
from fq.data.table import literal

TEMPLATES_READ = 50_000
TEMPLATES_KEPT = 3000
COMMONEST = 15
MOST_FINDINGS = 12  # of each sort; the tables of messages list the rest
TITLE_CHARS = 110

FATAL_LEVELS = "(?i)^(fatal|crit|emerg|alert|panic)"
ERROR_LEVELS = FATAL_LEVELS + "|^(err|severe)"
IS_ERROR = f"regexp_matches(level, '{ERROR_LEVELS}')"
_GRAVE_WORDS = re.compile(r"(?i)\b(panic|segfault|corrupt|out of memory|oom\b|deadlock|no space left|data loss)")
_BAD_WORDS = re.compile(
    r"(?i)\b(error|fail|denied|refus|unable|cannot|invalid|timed? ?out|killed|abort|unauthori|mismatch)|exception"
)
# Whatever holds a digit, or looks like a hash, varies from line to line.
_SHAPE = r"regexp_replace(raw, '[^ ]*[0-9][^ ]*|[a-f]{8,}', '', 'g')"
_TOOK = r"(?i)[ =:(]([0-9]+(?:\.[0-9]+)?) ?(ms|milliseconds)\b"


def add_messages(source: Source, profile: Profile) -> None:
    rare_at = max(1, min(10, source.table.rows // 2000))
    templates = _templates(source, profile, rare_at)
    rare = [template for template in templates if template.rare]
    troubled = [template for template in templates if not template.rare and template.severity != "info"]
    profile.templates = templates
    # Where much of a log is one of a kind, being so is no news by itself.
    is_telling = profile.rare_count <= max(MOST_FINDINGS, source.table.rows / 200)
    notable = [template for template in rare if is_telling or template.severity != "low"]
    profile.findings += [_about(source, template) for template in notable[:MOST_FINDINGS]]
    profile.findings += _rare_variants(source, rare_at) + _slow_lines(source)
    for place, template in enumerate(troubled[:MOST_FINDINGS]):
        if template.severity != "low" or place < 5:
            profile.findings.append(_about(source, template))


def level_chart(source: Source) -> list[Chart]:
    levels = source.fetch(
        f"SELECT coalesce(level, '(none)'), count(*) FROM {source.name} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
    )
    chart = Chart("Lines by level", "bars", [level for level, _ in levels], [count for _, count in levels])
    return [chart] if len(levels) > 1 else []


def severity_of(level: str, text: str, *, rare: bool) -> Severity:
    if re.search(FATAL_LEVELS, level):
        return "critical"
    if _GRAVE_WORDS.search(text):
        return "high"
    if re.search(ERROR_LEVELS, level):
        return "high" if rare else "medium"
    if level.lower().startswith("warn") or _BAD_WORDS.search(text):
        return "medium" if rare else "low"
    return "low" if rare else "info"


def _templates(source: Source, profile: Profile, rare_at: int) -> list[Template]:
    """The most telling templates first. One that is logged at several levels counts once for each."""
    rows = source.fetch(
        f"WITH kinds AS (SELECT template_id, level, count(*) AS n, min(line_number) AS first, "
        f"max(line_number) AS last FROM {source.name} WHERE template_id IS NOT NULL GROUP BY ALL), "
        f"read AS (SELECT *, count(*) OVER () AS kinds, count(*) FILTER (n <= {rare_at}) OVER () AS rare "
        f"FROM kinds ORDER BY {IS_ERROR} DESC NULLS LAST, n DESC, first LIMIT {TEMPLATES_READ}) "
        f"SELECT read.template_id, left(template, {CELL_CHARS}), coalesce(read.level, ''), n, first, last, "
        f"left(raw, {CELL_CHARS}), kinds, rare FROM read JOIN {source.name} ON line_number = first"
    )
    templates = []
    for id_, text, level, count, first, last, example, *totals in rows:
        profile.template_count, profile.rare_count = totals
        rare = count <= rare_at
        severity = severity_of(level, text, rare=rare)
        if severity == "medium" and count >= source.table.rows * 0.05:
            severity = "high"
        templates.append(Template(id_, text, level, count, first, last, example, severity, rare))
    novelty = _novelty(templates)
    templates.sort(key=lambda t: (SEVERITIES.index(t.severity), -t.count, -novelty[t.id], t.first_line))
    commonest = sorted(templates[TEMPLATES_KEPT:], key=lambda template: -template.count)[:COMMONEST]
    return templates[:TEMPLATES_KEPT] + commonest


def _novelty(templates: list[Template]) -> dict[int, float]:
    """How unlike the others each template's words are, so that a true one-off outranks look-alikes."""
    words = {template.id: set(re.findall(r"[^\W\d]{3,}", template.text.lower())) for template in templates}
    uses = Counter(word for own in words.values() for word in own)
    return {id_: sum(1 / uses[word] for word in own) for id_, own in words.items()}


def _about(source: Source, template: Template) -> Finding:
    level = f"level = {literal(template.level)}" if template.level else "level IS NULL"
    where = f"template_id = {template.id} AND {level}"
    times = "once" if template.count == 1 else f"{template.count:,} times"
    text = _message(source, template.first_line) if template.count == 1 else template.wording
    title = f"{template.level} {times}: {one_line(text, TITLE_CHARS)}"
    title = title if template.level else f"Logged{title}"
    [(first, last)] = source.fetch(
        f"SELECT date_trunc('second', min(ts))::VARCHAR, date_trunc('second', max(ts))::VARCHAR "
        f"FROM {source.name} WHERE {where}"
    )
    when = "" if not first else f", at {first}" if first == last else f", from {first} to {last}"
    if template.count == 1:
        description = f"The only line of its kind among {source.table.rows:,}{when}."
    else:
        description = f"{share(template.count, source.table.rows)} of the lines{when}."
    kind = "rare message" if template.rare else "repeated trouble"
    return source.finding(kind, template.severity, title, description, where)


def _message(source: Source, line: int) -> str:
    text = "coalesce(nullif(message::VARCHAR, ''), raw)" if "message" in source.types else "raw"
    [(message,)] = source.fetch(f"SELECT left({text}, {CELL_CHARS}) FROM {source.name} WHERE line_number = {line}")
    return str(message)


def _rare_variants(source: Source, rare_at: int) -> list[Finding]:
    """Lines whose words differ from all the rest of their template, which a wildcard would otherwise hide."""
    variants = source.fetch(
        f"SELECT first, n, total FROM (SELECT min(line_number) AS first, count(*) AS n, "
        f"sum(n) OVER kind AS total, count(*) FILTER (n <= {rare_at * 3}) OVER kind AS scarce "
        f"FROM {source.name} WHERE contains(template, '<*>') GROUP BY template_id, hash({_SHAPE}) "
        f"WINDOW kind AS (PARTITION BY template_id)) "
        f"WHERE n <= {rare_at} AND scarce <= 5 AND total >= 100 * scarce * n "
        f"ORDER BY n / total, first LIMIT {MOST_FINDINGS * 2}"
    )
    findings: list[Finding] = []
    for first, count, total in variants:
        message = _message(source, first)
        title = f"Unusual wording: {one_line(message, TITLE_CHARS)}"
        description = f"Its words are those of {counted(count, 'line')} among {total:,} of this kind."
        severity = severity_of("", message, rare=True)
        findings.append(source.finding("rare variant", severity, title, description, f"line_number = {first}"))
    return findings


def _slow_lines(source: Source) -> list[Finding]:
    """Durations far beyond those of the same template."""
    took = f"try_cast(regexp_extract(raw, '{_TOOK}', 1) AS DOUBLE)"
    findings: list[Finding] = []
    for apart in find_apart(source, took, "template_id", "contains(raw, 'ms') OR contains(raw, 'millis')"):
        if apart.values[0] < 5 * apart.next_in or len(findings) == MOST_FINDINGS:
            continue
        values = listed([number(value) for value in apart.values], 3)
        description = (
            f"Took {values} ms. Other lines of this kind take at most {number(apart.next_in)} ms, "
            f"and half take {number(apart.median)} ms or less."
        )
        finding = source.finding(
            "slow", "medium", "", description, f"template_id = {apart.group} AND {apart.where(took)}"
        )
        finding.title = f"Far slower than usual: {one_line(_message(source, finding.lines[0]), TITLE_CHARS)}"
        findings.append(finding)
    return findings
