"""One HTML page that needs nothing else: no scripts, and charts as inline SVG."""

import re
from html import escape
from importlib.resources import files

from fq.core.text import harmless
from fq.data.figures import number
from fq.data.findings import Chart, Rows
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Heading, Paragraph

# Should text ever slip through as markup, the browser would still run and fetch nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_FIGURE = re.compile(r"-?[\d,.]+( \(.*%\))?")


def to_html(blocks: list[Block]) -> str:
    title = next(block.text for block in blocks if isinstance(block, Heading))
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    body = harmless("\n".join(map(_block, blocks)))
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{harmless(escape(title))}</title>\n<style>\n{style}</style>\n</head>\n"
        f"<body>\n<main>\n{body}\n</main>\n</body>\n</html>\n"
    )


def _block(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"<h{level}>{escape(text)}</h{level}>"
        case Paragraph(text, is_aside):
            return f'<p class="{"aside" if is_aside else "text"}">{escape(text)}</p>'
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"
        case Code(text, language):
            return f'<pre class="{language}">{escape(text)}</pre>'
        case Card(severity, title, body):
            heading = f'<h3><span class="badge">{severity}</span> {escape(title)}</h3>'
            return f'<section class="card {severity}">{heading}{"".join(map(_block, body))}</section>'
        case Charts(charts):
            return f'<div class="charts">{"".join(map(_chart, charts))}</div>'
        case Rows():
            return _table(block)


def _table(rows: Rows) -> str:
    classes = [
        ' class="figure"' if all(_FIGURE.fullmatch(row[index] or "0") for row in rows.rows) else ""
        for index in range(len(rows.columns))
    ]

    def line(tag: str, cells: list[str | None]) -> str:
        pairs = zip(cells, classes, strict=True)
        return "<tr>" + "".join(f"<{tag}{kind}>{escape(cell or '')}</{tag}>" for cell, kind in pairs) + "</tr>"

    body = "\n".join([line("th", list(rows.columns)), *(line("td", row) for row in rows.rows)])
    more = f'<p class="aside">The first {len(rows.rows)} rows.</p>' if rows.more else ""
    return f'<div class="scroll"><table>{body}</table></div>{more}'


def _chart(chart: Chart) -> str:
    drawing = _bars(chart) if chart.kind == "bars" else _plot(chart)
    note = f'<p class="aside">{escape(chart.note)}</p>' if chart.note else ""
    return f"<figure><figcaption>{escape(chart.title)}</figcaption>{drawing}{note}</figure>"


def _bars(chart: Chart) -> str:
    values = [value or 0 for value in chart.values]
    longest = max(map(abs, values)) or 1
    rows = "".join(
        f'<span title="{escape(label)}">{escape(label)}</span>'
        f'<i class="{"below" if value < 0 else "above"}" style="width:{abs(value) / longest:.1%}"></i>'
        f"<b>{number(value)}</b>"
        for label, value in zip(chart.labels, values, strict=True)
    )
    return f'<div class="bars">{rows}</div>'


def _plot(chart: Chart) -> str:
    known = [value for value in chart.values if value is not None]
    low, high = min([0, *known]), max([0, *known])
    scale = 100 / ((high - low) or 1)
    columns = "".join(
        f'<rect x="{index + 0.08}" width="0.84" y="{min(99, (high - max(value, 0)) * scale):.2f}" '
        f'height="{max(1, abs(value) * scale):.2f}"><title>{escape(label)}: {number(value)}</title></rect>'
        for index, (label, value) in enumerate(zip(chart.labels, chart.values, strict=True))
        if value
    )
    return (
        f'<div class="plot"><div class="scale"><span>{number(high)}</span><span>{number(low)}</span></div>'
        f'<svg viewBox="0 0 {len(chart.values)} 100" preserveAspectRatio="none" role="img" '
        f'aria-label="{escape(chart.title)}">{columns}</svg>'
        f'<div class="range"><span>{escape(chart.labels[0])}</span><span>{escape(chart.labels[-1])}</span></div>'
        "</div>"
    )
