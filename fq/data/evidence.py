"""What a model is told about the data. With `share_rows` off, that is no cell and no line of it.

Whatever about a table reaches a model is worded here, so this is the one place to check for that.
"""

import json

from fq.core.text import one_line
from fq.data import results
from fq.data.figures import moment, number, unix
from fq.data.findings import Chart, ColumnProfile, Finding, Profile, Query, Rows, Template
from fq.data.incident import story
from fq.data.report.outline import summary_of
from fq.data.table import quote

FINDING_ROWS = 3
DIGEST_FINDINGS = 25
COMMONEST = 15
LINE_CHARS = 400
# Other errors, such as a failed conversion, quote the cell at fault.
_ERRORS_WITHOUT_CELLS = (
    "Parser Error",
    "Binder Error",
    "Catalog Error",
    "Only a single",
    "A query ",
    "The query ",
)


def schema(profiles: list[Profile]) -> str:
    lines = []
    for profile in profiles:
        table, columns = profile.table, [f"{quote(c.name)} {c.type}" for c in profile.columns]
        if table.kind == "log":
            columns = ["line_number", "raw", "message", "template_id", "template", *columns]
        lines.append(f"{quote(table.name)} ({table.kind}, {table.rows} rows): {', '.join(columns)}")
        lines += [f"{quote(name)}: the same from a good period, to compare with" for name in profile.baselines]
    if len(profiles) > 1 and "all_files" not in (profile.table.name.lower() for profile in profiles):
        lines.insert(0, "all_files: the rows of all these tables by column name, with from_table")
    return "\n".join(lines)


def pieces(profiles: list[Profile], queries: list[Query], *, share_rows: bool) -> list[str]:
    """Each piece of evidence as text that stands alone, the most telling first."""
    findings = story.in_order([finding for profile in profiles for finding in profile.findings])
    first = about_timeline(findings, share_rows=share_rows)
    first += [about_finding(finding, share_rows=share_rows) for finding in findings]
    if share_rows:
        first += [f"Query {q.title!r}: {q.sql}\n{as_text(q.result)}" for q in queries if not q.error]
    rest: list[tuple[int, str]] = []
    for profile in profiles:
        name = f"[{profile.table.name}]"
        commonest = sorted(profile.templates, key=lambda template: -template.count)[:COMMONEST]
        first += [f"{name} {_template(template, share_rows)}" for template in commonest]
        first += [f"{name} {about_column(column, share_rows=share_rows)}" for column in profile.columns]
        if share_rows:
            first += [f"{name} {_chart(chart)}" for chart in profile.charts]
            first.append(f"{name} Evenly spaced rows:\n{as_text(profile.sample)}")
        others = [template for template in profile.templates if template not in commonest]
        rest += [(rank, f"{name} {_template(t, share_rows)}") for rank, t in enumerate(others)]
    # Taking each table's next in turn keeps one noisy log from crowding out the others.
    return first + [text for _, text in sorted(rest, key=lambda ranked: ranked[0])]


def digest(profiles: list[Profile], findings: list[Finding], *, share_rows: bool) -> str:
    """The timeline, the first findings and what was checked, for a tool's result."""
    told = [about_finding(finding, share_rows=share_rows) for finding in findings[:DIGEST_FINDINGS]]
    timeline, checks = about_timeline(findings, share_rows=share_rows), about_checks(profiles, share_rows=share_rows)
    return "\n".join([*timeline, *(told or ["No findings."]), *checks])


def about_timeline(findings: list[Finding], *, share_rows: bool) -> list[str]:
    """One piece, or none. Times are values too, so without `share_rows` it gives only the order."""
    lines = []
    for entry in story.timeline(findings):
        if share_rows:
            origin = f" [{entry.table}] {entry.severity}:" if entry.table else ""
            lines.append(f"{moment(unix(entry.time))}{origin} {entry.text}")
        else:
            lines.append(
                "recovery" if entry.finding is None else about_finding(findings[entry.finding], share_rows=False)
            )
    return ["\n".join(["Timeline:", *lines])] if lines else []


def about_checks(profiles: list[Profile], *, share_rows: bool) -> list[str]:
    """What an absence of findings does and does not mean."""
    lines = []
    for profile in profiles:
        table = profile.table
        lines.append(f"[{table.name}] Checked: {'; '.join(profile.checked) or 'nothing'}.")
        if table.unread:
            lines.append(f"[{table.name}] Not understood, so give no all-clear. {table.unread if share_rows else ''}")
        if table.zone == "unsettled":
            lines.append(f"[{table.name}] Its time zone is unknown, so claim no order between it and other tables.")
        # After a colon comes DuckDB's error, which may quote a cell.
        lines += [
            f"[{table.name}] Not checked: {what if share_rows else what.split(':')[0]}." for what in profile.unchecked
        ]
    return lines


def about_finding(finding: Finding, *, share_rows: bool) -> str:
    start = f"[{finding.table}] {finding.severity}{'' if finding.verified else ', unverified'}:"
    if not share_rows:
        column = f" in column {quote(finding.column)}" if finding.column else ""
        return f"{start} {finding.kind}{column}" + (f", lines {finding.lines}" if finding.lines else "")
    text = f"{start} {finding.title}. {finding.description} {finding.comment}".strip()
    if finding.sql:
        text += f"\nSQL: {finding.sql}"
    if rows := finding.evidence.rows[:FINDING_ROWS]:
        text += "\n" + as_text(Rows(finding.evidence.columns, rows))
    return text


def about_column(column: ColumnProfile, *, share_rows: bool) -> str:
    text = f"Column {quote(column.name)} {column.type}: {column.nulls} empty, {column.distinct} distinct"
    return f"{text}; {summary_of(column)}" if share_rows else text


def about_error(error: str, *, share_rows: bool) -> str:
    if share_rows or error.startswith(_ERRORS_WITHOUT_CELLS):
        return error
    return "The query failed on a value in the data, which is withheld. Try TRY_CAST, or a simpler query."


def as_text(rows: Rows) -> str:
    lines = [
        f"({row} left out)" if isinstance(row, int) else json.dumps(row, ensure_ascii=False, separators=(",", ":"))
        for row in [rows.columns, *results.with_gaps(rows)]
    ]
    return "\n".join(lines) + (f"\n({results.extent(rows)})" if rows.more else "")


def _template(template: Template, share_rows: bool) -> str:
    where = f"line {template.first_line}" + (f" to {template.last_line}" if template.count > 1 else "")
    text = f"template_id {template.id} {template.level} x{template.count}, {where}"
    if not share_rows:
        return text
    return f"{text}: {one_line(template.example if template.rare else template.text, LINE_CHARS)}"


def _chart(chart: Chart) -> str:
    values = ["-" if value is None else number(value).replace(",", "") for value in chart.values]
    if chart.times:
        shown = results.abridge(Rows(["", ""], [[moment(t), v] for t, v in zip(chart.times, values, strict=True)]), 16)
        return f"{chart.title}: " + ", ".join(f"{time}={value}" for time, value in shown.rows)
    if chart.kind == "series":
        return f"{chart.title}, {chart.labels[0]} to {chart.labels[-1]}: {' '.join(values)}. {chart.note}"
    pairs = ", ".join(f"{label}={value}" for label, value in zip(chart.labels, values, strict=True))
    return f"{chart.title}: {pairs}. {chart.note}"
