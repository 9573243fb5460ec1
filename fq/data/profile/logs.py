"""A log by its kinds of message: the errors, the rare ones, and odd lines within a common kind."""

import re
from collections import Counter

from fq.core.text import one_line
from fq.data.figures import MINUTE, counted, listed, moment, number, share
from fq.data.findings import HEADLINE_CHARS, Chart, Finding, Profile, Template
from fq.data.profile.outliers import find_apart
from fq.data.severity import FLOOD_LINES, IS_ERROR, SOME_TROUBLE, is_error, rank, severity_of, with_zero_tallies
from fq.data.source import CELL_CHARS, Source
from fq.data.table import literal

TEMPLATES_READ = 50_000
TEMPLATES_KEPT = 3000
COMMONEST = 15
MOST_FINDINGS = 12  # of each sort; the tables of messages list the rest
STEADY_LINES = 10
FLOOD_PER_MINUTE = 4
FAILING_SHARE = 0.1  # of all requests: too many for background, however steady
_STATUS = re.compile(r" \[?([45]\d\d)\]?$")
# Whatever holds a digit, or looks like a hash, varies from line to line.
_VARIES = "[^ ]*[0-9][^ ]*|[a-f]{8,}"


def add_templates(source: Source, profile: Profile) -> None:
    """The most telling templates first. One that is logged at several levels counts once for each."""
    rare_at = _rare_at(source)
    rows = source.fetch(
        f"WITH fq_kinds AS (SELECT template_id, level, count(*) AS n, min(line_number) AS first, "
        f"max(line_number) AS last FROM (SELECT template_id, level, line_number FROM {source.name}) "
        f"WHERE template_id IS NOT NULL GROUP BY ALL), "
        f"fq_read AS (SELECT *, count(*) OVER () AS kinds, count(*) FILTER (n <= {rare_at}) OVER () AS rare "
        f"FROM fq_kinds ORDER BY {IS_ERROR} DESC NULLS LAST, n DESC, first LIMIT {TEMPLATES_READ}) "
        f"SELECT template_id, left(template, {CELL_CHARS}), coalesce(level, ''), n, first, last, "
        f"left(raw, {CELL_CHARS}), kinds, rare "
        f"FROM fq_read JOIN (SELECT line_number, template, raw FROM {source.name}) ON line_number = first"
    )
    templates, zeroed = [], _always_zero(source, {id_: text for id_, text, *_ in rows})
    for id_, text, level, count, first, last, example, *totals in rows:
        profile.template_count, profile.rare_count = totals
        rare, text = count <= rare_at, zeroed.get(id_, text)
        templates.append(
            Template(id_, text, level, count, first, last, example, severity_of(level, text, rare=rare), rare)
        )
    novelty = _novelty(templates)
    templates.sort(key=lambda t: (rank(t.severity), not is_error(t.level), -t.count, -novelty[t.id], t.first_line))
    commonest = sorted(templates[TEMPLATES_KEPT:], key=lambda template: -template.count)[:COMMONEST]
    profile.templates = templates[:TEMPLATES_KEPT] + commonest


def _always_zero(source: Source, texts: dict[int, str]) -> dict[int, str]:
    """The templates whose count of errors is 0 on every line, with that 0 in place of its wildcard."""
    zeroed = {id_: new for id_, text in texts.items() if (new := with_zero_tallies(text)) != text}
    found = source.fetch(
        f"SELECT template_id FROM {source.name} WHERE template_id IN ({', '.join(map(str, zeroed)) or 'NULL'}) "
        f"GROUP BY 1 HAVING bool_and(regexp_matches({source.message}, '\\b0\\b') "
        f"AND NOT regexp_matches({source.message}, {literal(SOME_TROUBLE)}))"
    )
    return {id_: zeroed[id_] for (id_,) in found}


def message_findings(source: Source, profile: Profile, told: str) -> list[Finding]:
    """`told` is SQL for the lines that are already part of a change."""
    counts = {
        (id_, level or ""): count
        for id_, level, count in source.fetch(
            f"SELECT template_id, level, count(*) FROM {source.name} WHERE {told} GROUP BY 1, 2"
        )
    }
    untold = [t for t in profile.templates if counts.get((t.id, t.level), 0) < t.count / 2]
    # Where much of a log is one of a kind, being so is no news by itself.
    is_telling = profile.rare_count <= min(max(MOST_FINDINGS, source.table.rows / 200), source.table.rows / 3)
    rare = [t for t in untold if t.rare and (is_telling or t.severity != "low")][:MOST_FINDINGS]
    troubled = [t for t in untold if not t.rare and t.severity != "info"][:MOST_FINDINGS]
    repeated = [about(source, template) for template in troubled]
    return [
        *(about(source, template) for template in rare),
        *_rare_variants(source),
        *_slow_lines(source),
        *_failing_requests(source, told),
        *(finding for place, finding in enumerate(repeated) if finding.severity != "low" or place < 5),
    ]


def level_chart(source: Source) -> list[Chart]:
    levels = source.fetch(
        f"SELECT coalesce(level, '(none)'), count(*) FROM {source.name} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
    )
    chart = Chart("Lines by level", "bars", [level for level, _ in levels], [count for _, count in levels])
    return [chart] if len(levels) > 1 else []


def about(source: Source, template: Template) -> Finding:
    times = "once" if template.count == 1 else f"{template.count:,} times"
    text = message_at(source, template.first_line) if template.count == 1 else template.headline
    title = f"{template.level or 'Logged'} {times}: {text}"
    first, last = span = source.span(template.where) or (0, 0)
    when = (
        ""
        if not any(span)
        else f", at {moment(first)}"
        if last - first < 1
        else f", from {moment(first)} to {moment(last)}"
    )
    severity = template.severity
    if template.count == 1:
        description = f"The only line of its kind among {source.table.rows:,}{when}."
    else:
        description = f"{share(template.count, source.table.rows)} of the lines{when}."
    if any(span) and _is_throughout(source, template.where, STEADY_LINES):
        is_flood = is_error(template.level) and _is_flood(source, template, last - first)
        description += " It runs through the whole log" + ("." if is_flood else ", as background.")
        severity = "medium" if is_flood else severity_of(template.level, template.text, rare=False)
    elif (status := _STATUS.search(template.text)) and _is_scattered(source, template, status[1]):
        description += f" Status {status[1]} comes now and then through the whole log, as background."
        severity = severity_of(template.level, template.text, rare=False)
    elif is_error(template.level) or severity == "medium":
        severity = severity_of(template.level, template.text, rare=True)
    kind = "rare message" if template.rare else "repeated trouble"
    return source.dated(
        source.finding(kind, severity, title, description + source.root_exception(template.first_line), template.where)
    )


def message_at(source: Source, line: int) -> str:
    """With its root exception, if it has one."""
    text = f"left(coalesce(nullif({source.message}, ''), raw), {CELL_CHARS})"
    exception = "exception" if "exception" in source.table.roles else "NULL"
    [(message, root)] = source.fetch(f"SELECT {text}, {exception} FROM {source.name} WHERE line_number = {line}")
    return one_line(message, HEADLINE_CHARS) + (f" [{root}]" if root else "")


def _rare_at(source: Source) -> int:
    return max(1, min(10, source.table.rows // 2000))


def _is_throughout(source: Source, where: str, least_lines: int) -> bool:
    [(count, own, whole)] = source.fetch(
        f"SELECT count(*), max(line_number) - min(line_number), "
        f"(SELECT max(line_number) - min(line_number) FROM {source.name}) FROM {source.name} WHERE {where}"
    )
    return bool(count >= least_lines and own >= whole / 2)


def _is_scattered(source: Source, template: Template, status: str) -> bool:
    """A few failures on each endpoint are one background, though each is rare."""
    is_few = "status" in source.table.roles and template.count < STEADY_LINES
    return is_few and _is_throughout(source, f"status = {status}", STEADY_LINES // 2)


def _is_flood(source: Source, template: Template, seconds: float) -> bool:
    """Too much for background. A short log may well lie wholly within an outage."""
    least = min(FLOOD_LINES, FLOOD_PER_MINUTE * seconds / MINUTE)
    return template.count >= max(least, FAILING_SHARE * source.table.rows)


def _novelty(templates: list[Template]) -> dict[int, float]:
    """How unlike the others each template's words are, so that a true one-off outranks look-alikes."""
    words = {template.id: set(re.findall(r"[^\W\d]{3,}", template.text.lower())) for template in templates}
    uses = Counter(word for own in words.values() for word in own)
    return {id_: sum(1 / uses[word] for word in own) for id_, own in words.items()}


def _failing_requests(source: Source, told: str) -> list[Finding]:
    if "status" not in source.table.roles:
        return []
    failed, requests = source.count(f"status >= 500 AND ({told}) IS NOT TRUE"), source.count("status IS NOT NULL")
    if failed < max(STEADY_LINES, FAILING_SHARE * requests):
        return []
    title = f"{share(failed, requests)} of the requests fail with a 5xx status"
    description = f"{failed:,} of {requests:,}, with no start or end within the log."
    return [source.dated(source.finding("failing requests", "high", title, description, "status >= 500", "status"))]


def _rare_variants(source: Source) -> list[Finding]:
    """Lines whose words differ from all the rest of their template, which a wildcard would otherwise hide."""
    rare_at = _rare_at(source)
    variants = source.fetch(
        f"SELECT first, n, total FROM (SELECT min(line_number) AS first, count(*) AS n, "
        f"sum(n) OVER kind AS total, count(*) FILTER (n <= {rare_at * 3}) OVER kind AS scarce "
        f"FROM (SELECT line_number, template_id, "
        f"hash(regexp_replace({source.message}, '{_VARIES}', '', 'g')) AS shape FROM {source.name} "
        f"WHERE contains(template, '<*>')) GROUP BY template_id, shape WINDOW kind AS (PARTITION BY template_id)) "
        f"WHERE n <= {rare_at} AND scarce <= 5 AND total >= 100 * scarce * n "
        f"ORDER BY n / total, first LIMIT {MOST_FINDINGS * 2}"
    )
    findings: list[Finding] = []
    for first, count, total in variants:
        message = message_at(source, first)
        description = f"Its words are those of {counted(count, 'line')} among {total:,} of this kind."
        severity = severity_of("", message, rare=True)
        finding = source.finding(
            "rare variant", severity, f"Unusual wording: {message}", description, f"line_number = {first}"
        )
        findings.append(source.dated(finding))
    return findings


def _slow_lines(source: Source) -> list[Finding]:
    """Durations far beyond those of the same template."""
    findings: list[Finding] = []
    for apart in find_apart(source, "duration_ms", "template_id") if "duration" in source.table.roles else []:
        if apart.values[0] < 5 * apart.next_in or len(findings) == MOST_FINDINGS:
            continue
        values = listed([number(value) for value in apart.values], 3)
        description = (
            f"Took {values} ms. Other lines of this kind take at most {number(apart.next_in)} ms, "
            f"and half take {number(apart.median)} ms or less."
        )
        where = f"template_id = {apart.group} AND {apart.where('duration_ms')}"
        finding = source.finding("slow", "low" if findings else "medium", "", description, where, "duration_ms")
        finding.title = f"Far slower than usual: {message_at(source, finding.lines[0])}"
        findings.append(source.dated(finding))
    return findings
