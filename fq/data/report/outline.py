"""What a report says, and in which order: the timeline, the answer, the findings, then each table."""

from collections import Counter
from pathlib import PurePath

from fq.core.text import one_line
from fq.data.figures import counted, listed, moment, number, share
from fq.data.findings import SEVERITIES, ColumnProfile, Finding, Profile, Query, Report, Rows, Template
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Events, Heading, Paragraph
from fq.data.results import abridge
from fq.data.table import Table

FULL_FINDINGS = 15
EVIDENCE_ROWS = 3
CLAIM_ROWS = 10
COMMON_MESSAGES = 10
TROUBLED_MESSAGES = 30
RARE_MESSAGES = 200
DISTRIBUTIONS = 6
LINE_CHARS = 240


def outline(report: Report) -> list[Block]:
    sources = listed(list(dict.fromkeys(PurePath(p.table.source).name for p in report.profiles)), 3)
    blocks: list[Block] = [Heading(1, f"Analysis of {sources}"), Paragraph(_overview(report))]
    unread = [f"{p.table.name} was not understood. {p.table.unread}" for p in report.profiles if p.table.unread]
    blocks += [Paragraph(notice, is_aside=True) for notice in (*unread, *report.notices)]
    blocks += _timeline(report)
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


def _timeline(report: Report) -> list[Block]:
    if not report.timeline:
        return []
    tables = {entry.table for entry in report.timeline}
    # A zone that is in doubt puts the whole order in doubt.
    told = [p.table for p in report.profiles if p.table.name in tables or p.table.zone == "unsettled"]
    notes = [table.zone_note for table in told if table.zone_note]
    if len(told) > 1 and not notes and not any(table.zone for table in told):
        notes.append("No file states a time zone, so all are taken to share one. If not, pass --timezone FILE=ZONE.")
    is_utc = all(entry.time.endswith("Z") for entry in report.timeline)
    return [
        Heading(2, "Timeline (UTC)" if is_utc else "Timeline"),
        Events(report.timeline, len(report.profiles) > 1, FULL_FINDINGS),
        *(Paragraph(note, is_aside=True) for note in notes),
    ]


def size_of(profile: Profile) -> str:
    table = profile.table
    if table.kind == "log":
        size = f"{counted(table.rows, 'line')} of {counted(profile.template_count, 'kind')}"
    else:
        size = f"{counted(table.rows, 'row')} of {counted(len(profile.columns), 'column')}"
    return size + (f", {profile.period}" if profile.period else "")


def summary_of(column: ColumnProfile) -> str:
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
        return f"{size}. {_no_findings(report.profiles)}"
    return f"{size}. {counted(len(report.findings), 'finding')}: {tally}."


def _no_findings(profiles: list[Profile]) -> str:
    """An all-clear goes no further than what was checked."""
    if any(profile.table.unread for profile in profiles):
        return "No findings, but that is no all-clear."
    checked, unchecked = (
        listed(list(dict.fromkeys(what for profile in profiles for what in getattr(profile, name))), 8, "; ")
        for name in ("checked", "unchecked")
    )
    if unchecked:
        return f"No findings in what could be checked{checked and f' ({checked})'}. Not checked: {unchecked}."
    return "Nothing stands out." + (checked and f" Checked: {checked}.")


def _findings(report: Report) -> list[Block]:
    if not report.findings:
        return []
    tables = {profile.table.name: profile.table for profile in report.profiles}
    several = len(report.profiles) > 1
    blocks: list[Block] = [Heading(2, "Findings")]
    blocks += [_card(f, index, tables.get(f.table), several) for index, f in enumerate(report.findings[:FULL_FINDINGS])]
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


def _card(finding: Finding, index: int, table: Table | None, with_table: bool) -> Card:
    body: list[Block] = [Paragraph(finding.description)] if finding.description else []
    if finding.kind == "model":
        verdict = "Its figures come from the SQL below." if finding.verified else f"Not verified: {finding.doubt}"
        body.append(Paragraph(f"Found by the model. {verdict}", is_aside=True))
    if finding.comment:
        body.append(Paragraph(f"The model adds: {finding.comment}"))
    evidence = finding.evidence.rows[:EVIDENCE_ROWS]
    if finding.chart:
        body.append(Charts([finding.chart], is_wide=True))
    if evidence and finding.evidence.columns == ["line", "raw"]:
        body.append(
            Code(
                "\n".join(f"{_line_in(table, line or '')}: {one_line(raw or '', LINE_CHARS)}" for line, raw in evidence)
            )
        )
    elif evidence:
        body.append(Rows(finding.evidence.columns, evidence))
    if finding.sql:
        body.append(Code(finding.sql, "sql"))
    if finding.result.rows:
        body.append(abridge(finding.result, CLAIM_ROWS))
    title = (f"{finding.table}: " if with_table else "") + finding.title
    return Card(finding.severity, title + ("" if finding.verified else " (unverified)"), body, index)


def _line_in(table: Table | None, line: str) -> str:
    """A line of a rotated log is named by its own file."""
    if not table or not table.parts or not line.isdigit():
        return line
    path, number_in_file = table.place(int(line))
    return f"{PurePath(path).name}:{number_in_file}"


def _query(query: Query) -> list[Block]:
    result: Block = query.result if query.result.rows else Paragraph("No rows.")
    return [Heading(3, query.title), Charts(query.charts), result, Code(query.sql, "sql")]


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
    return Rows(["count", "level", "first line", "message"], rows[:most], more=len(rows) > most)


def _coverage(report: Report) -> list[Block]:
    rows, coverage = sum(profile.table.rows for profile in report.profiles), report.coverage
    said = "No model was used."
    points = [
        f"{profile.table.name} was {words} {'; '.join(what)}."
        for profile in report.profiles
        for words, what in (("checked for", profile.checked), ("not checked for", profile.unchecked))
        if what and report.findings
    ]
    if coverage:
        shown = "the rows" if coverage.exhaustive else "the evidence from them"
        said = f"{coverage.model} was given {shown} in {counted(coverage.windows, 'window')}."
        points += [f"Not covered: {what}" for what in coverage.not_covered]
        points += [f'The query "{query.title}" failed: {query.error}' for query in report.queries if query.error]
    return [
        Heading(2, "Coverage"),
        Paragraph(f"SQL read every row ({rows:,}). {said}"),
        *([Bullets(points)] if points else []),
    ]
