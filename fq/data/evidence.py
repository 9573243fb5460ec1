"""What a model is told about the data. With `share_rows` off, that is no cell and no line of it.

Whatever about a table reaches a model is worded here, so this is the one place to check for that.
"""

import json

from fq.core.text import one_line
from fq.data.figures import number
from fq.data.findings import Chart, Column, Finding, Profile, Query, Rows, Template, by_severity
from fq.data.report.outline import summary_of
from fq.data.table import quote

FINDING_ROWS = 3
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
            columns = ["line_number", "raw", "template_id", "template", *columns]
        lines.append(f"{quote(table.name)} ({table.kind}, {table.rows} rows): {', '.join(columns)}")
    return "\n".join(lines)


def pieces(profiles: list[Profile], queries: list[Query], *, share_rows: bool) -> list[str]:
    """Each piece of evidence as text that stands alone, the most telling first."""
    findings = by_severity([finding for profile in profiles for finding in profile.findings])
    first = [about_finding(finding, share_rows=share_rows) for finding in findings]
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


def about_column(column: Column, *, share_rows: bool) -> str:
    text = f"Column {quote(column.name)} {column.type}: {column.nulls} empty, {column.distinct} distinct"
    return f"{text}; {summary_of(column)}" if share_rows else text


def about_error(error: str, *, share_rows: bool) -> str:
    if share_rows or error.startswith(_ERRORS_WITHOUT_CELLS):
        return error
    return "The query failed on a value in the data, which is withheld. Try TRY_CAST, or a simpler query."


def as_text(rows: Rows) -> str:
    lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in [rows.columns, *rows.rows]]
    return "\n".join(lines) + ("\n(more rows follow)" if rows.more else "")


def _template(template: Template, share_rows: bool) -> str:
    where = f"line {template.first_line}" + (f" to {template.last_line}" if template.count > 1 else "")
    text = f"template_id {template.id} {template.level} x{template.count}, {where}"
    if not share_rows:
        return text
    return f"{text}: {one_line(template.example if template.rare else template.text, LINE_CHARS)}"


def _chart(chart: Chart) -> str:
    values = ["-" if value is None else number(value).replace(",", "") for value in chart.values]
    if chart.kind == "series":
        return f"{chart.title}, {chart.labels[0]} to {chart.labels[-1]}: {' '.join(values)}. {chart.note}"
    pairs = ", ".join(f"{label}={value}" for label, value in zip(chart.labels, values, strict=True))
    return f"{chart.title}: {pairs}. {chart.note}"
