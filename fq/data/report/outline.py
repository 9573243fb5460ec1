"""What a report says, and in which order: the answer, the findings by severity, then each table."""

from collections import Counter
from pathlib import PurePath

from fq.core.text import one_line
from fq.data.figures import counted, listed, moment, number, share
from fq.data.findings import SEVERITIES, Column, Finding, Profile, Query, Report, Rows, Template
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Heading, Paragraph

FULL_FINDINGS = 15
EVIDENCE_ROWS = 3
QUERY_ROWS = 15
COMMON_MESSAGES = 10
TROUBLED_MESSAGES = 30
RARE_MESSAGES = 200
DISTRIBUTIONS = 6
LINE_CHARS = 240


def outline(report: Report) -> list[Block]:
    sources = listed(list(dict.fromkeys(PurePath(p.table.source).name for p in report.profiles)), 3)
    blocks: list[Block] = [Heading(1, f"Analysis of {sources}"), Paragraph(_overview(report))]
    blocks += [Paragraph(notice, is_aside=True) for notice in report.notices]
    if report.summary:
        blocks += [Heading(2, one_line(report.question, 200) or "Summary"), Paragraph(report.summary)]
        if report.summary_doubt:
            blocks.append(Paragraph(f"Not verified: {report.summary_doubt}", is_aside=True))
    blocks += _findings(report)
    if answered := [query for query in report.queries if not query.error]:
        blocks.append(Heading(2, "Queries"))
        blocks += [block for query in answered for block in _query(query)]
    for profile in report.profiles:
        blocks += _table(profile)
    return blocks + _coverage(report)


def size_of(profile: Profile) -> str:
    table = profile.table
    if table.kind == "log":
        size = f"{counted(table.rows, 'line')} of {counted(profile.template_count, 'kind')}"
    else:
        size = f"{counted(table.rows, 'row')} of {counted(len(profile.columns), 'column')}"
    return size + (f", {profile.period}" if profile.period else "")


def summary_of(column: Column) -> str:
    stats = column.stats
    if column.kind == "time" and stats:
        return f"{moment(stats['min'])} to {moment(stats['max'])}"
    if stats and not column.is_key:
        middle = ", ".join(f"{name} {number(stats[name])}" for name in ("median", "mean", "p99") if name in stats)
        return f"{number(stats['min'])} to {number(stats['max'])}; {middle}"
    if column.top and column.top[0][1] == 1:
        return "all different, such as " + one_line(column.top[0][0], 40)
    return ", ".join(f"{one_line(value, 30)} ({count:,})" for value, count in column.top[:4])


def _overview(report: Report) -> str:
    rows = sum(profile.table.rows for profile in report.profiles)
    size = f"{counted(rows, 'row')} in {len(report.profiles)} tables"
    if len(report.profiles) == 1:
        size = size_of(report.profiles[0])
    counts = Counter(finding.severity for finding in report.findings)
    tally = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
    if not report.findings:
        return f"{size}. Nothing stands out."
    return f"{size}. {counted(len(report.findings), 'finding')}: {tally}."


def _findings(report: Report) -> list[Block]:
    if not report.findings:
        return []
    logs = {profile.table.name for profile in report.profiles if profile.table.kind == "log"}
    several = len(report.profiles) > 1
    blocks: list[Block] = [Heading(2, "Findings")]
    blocks += [_card(finding, finding.table in logs, several) for finding in report.findings[:FULL_FINDINGS]]
    if rest := report.findings[FULL_FINDINGS:]:
        rows: list[list[str | None]] = [
            [finding.severity, _place(finding, several), _in_brief(finding)] for finding in rest
        ]
        blocks += [Heading(3, "Further findings"), Rows(["severity", "where", "finding"], rows)]
    return blocks


def _place(finding: Finding, with_table: bool) -> str:
    lines = ", ".join(map(str, finding.lines[:3])) + (", ..." if len(finding.lines) > 3 else "")
    where = f"line{'s' if len(finding.lines) > 1 else ''} {lines}" if lines else ""
    return f"{finding.table} {where}".strip() if with_table else where


def _in_brief(finding: Finding) -> str:
    doubt = "" if finding.verified else "(Unverified)"
    comment = f" The model adds: {finding.comment}" if finding.comment else ""
    # The doubt comes early, where cutting a long cell cannot remove it.
    return f"{doubt} {finding.title.rstrip('.')}. {finding.description}{comment}".strip()


def _card(finding: Finding, is_log: bool, with_table: bool) -> Card:
    body: list[Block] = [Paragraph(finding.description)] if finding.description else []
    if finding.kind == "model":
        verdict = "Its figures come from the SQL below." if finding.verified else f"Not verified: {finding.doubt}"
        body.append(Paragraph(f"Found by the model. {verdict}", is_aside=True))
    if finding.comment:
        body.append(Paragraph(f"The model adds: {finding.comment}"))
    evidence = finding.evidence.rows[:EVIDENCE_ROWS]
    if evidence and is_log:
        body.append(Code("\n".join(f"{line}: {one_line(raw or '', LINE_CHARS)}" for line, raw in evidence)))
    elif evidence:
        body.append(Rows(finding.evidence.columns, evidence))
    if finding.sql:
        body.append(Code(finding.sql, "sql"))
    if finding.result.rows:
        body.append(_first(finding.result, EVIDENCE_ROWS))
    title = (f"{finding.table}: " if with_table else "") + finding.title
    return Card(finding.severity, title + ("" if finding.verified else " (unverified)"), body)


def _first(rows: Rows, count: int) -> Rows:
    return Rows(rows.columns, rows.rows[:count], rows.more or len(rows.rows) > count)


def _query(query: Query) -> list[Block]:
    result: Block = _first(query.result, QUERY_ROWS) if query.result.rows else Paragraph("No rows.")
    return [Heading(3, query.title), result, Code(query.sql, "sql")]


def _table(profile: Profile) -> list[Block]:
    table = profile.table
    blocks: list[Block] = [
        Heading(2, f"Table {table.name}"),
        Paragraph(f"From {table.source} ({table.format}): {size_of(profile)}."),
    ]
    if remarks := [*map(str, table.skipped), *table.notes, *profile.notes]:
        blocks.append(Bullets(remarks))
    blocks.append(Charts(profile.charts + profile.distributions[:DISTRIBUTIONS]))
    blocks += _messages(profile)
    rows: list[list[str | None]] = [
        [
            column.name,
            column.type,
            f"{column.nulls:,} ({share(column.nulls, table.rows)})" if column.nulls else "0",
            f"{column.distinct:,}",
            summary_of(column),
        ]
        for column in profile.columns
    ]
    return [*blocks, Heading(3, "Columns"), Rows(["column", "type", "empty", "distinct", "values"], rows)]


def _messages(profile: Profile) -> list[Block]:
    common = sorted((t for t in profile.templates if not t.rare), key=lambda template: -template.count)
    troubled = [t for t in profile.templates if not t.rare and t.severity != "info"]
    rare = [t for t in profile.templates if t.rare][:RARE_MESSAGES]
    blocks: list[Block] = []
    if troubled:
        blocks += [Heading(3, "Errors and warnings"), _counts(troubled, TROUBLED_MESSAGES)]
    if rare:
        rows: list[list[str | None]] = [[str(t.first_line), f"{t.count:,}", t.example] for t in rare]
        cut = f" (the first {len(rare):,} of {profile.rare_count:,})" if profile.rare_count > len(rare) else ""
        blocks += [Heading(3, f"Rare messages{cut}"), Rows(["line", "count", "first example"], rows)]
    if common:
        blocks += [Heading(3, "Commonest messages"), _counts(common, COMMON_MESSAGES)]
    return blocks


def _counts(templates: list[Template], most: int) -> Rows:
    rows: list[list[str | None]] = [[f"{t.count:,}", t.level, str(t.first_line), t.wording] for t in templates]
    return _first(Rows(["count", "level", "first line", "message"], rows), most)


def _coverage(report: Report) -> list[Block]:
    rows = sum(profile.table.rows for profile in report.profiles)
    said = f"SQL read every row ({rows:,})."
    coverage = report.coverage
    if coverage is None:
        return [Heading(2, "Coverage"), Paragraph(f"{said} No model was used.")]
    shown = "the rows" if coverage.exhaustive else "the evidence from them"
    blocks: list[Block] = [
        Heading(2, "Coverage"),
        Paragraph(f"{said} {coverage.model} was given {shown} in {counted(coverage.windows, 'window')}."),
    ]
    missed = [f"Not covered: {what}" for what in coverage.not_covered]
    missed += [f'The query "{query.title}" failed: {query.error}' for query in report.queries if query.error]
    return [*blocks, Bullets(missed)] if missed else blocks
