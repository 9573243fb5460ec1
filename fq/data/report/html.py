"""One HTML page that needs nothing else: no scripts, and charts as inline SVG."""

import re
from html import escape
from importlib.resources import files

from fq.core.text import harmless
from fq.data.figures import times_in_brief
from fq.data.findings import Chart, Rows, Severity
from fq.data.report.blocks import Block, Bullets, Card, Charts, Code, Events, Heading, Paragraph
from fq.data.report.svg import WIDE, WIDTH, svg
from fq.data.results import extent, for_display

# Should text ever slip through as markup, the browser would still run and fetch nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_PAGE_STYLE = """:root { color-scheme: light dark; }
main { max-width: 62rem; margin: 0 auto; padding: 1rem .75rem 4rem; }
"""
_FIGURE = re.compile(r"-?[\d,.]+( \(.*%\))?")


def to_html(blocks: list[Block]) -> str:
    title = next(block.text for block in blocks if isinstance(block, Heading))
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{harmless(escape(title))}</title>\n<style>\n{_PAGE_STYLE}{stylesheet()}</style>\n</head>\n"
        f"<body>\n<main>\n{fragment(blocks)}\n</main>\n</body>\n</html>\n"
    )


def fragment(blocks: list[Block]) -> str:
    return harmless('<div class="report">\n' + "\n".join(map(_block, blocks)) + "\n</div>")


def stylesheet() -> str:
    """Its rules reach only into a `fragment`, or a chart."""
    return files(__package__).joinpath("report.css").read_text(encoding="utf-8")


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
        case Card(severity, title, body, index):
            heading = f"<h3>{_badge(severity)}{escape(title)}</h3>"
            start = f'<section class="card {severity}" id="finding-{index + 1}">'
            return f"{start}{heading}{''.join(map(_block, body))}</section>"
        case Charts(charts, is_wide):
            figures = "".join(_chart(chart, WIDE if is_wide else WIDTH) for chart in charts)
            return f'<div class="charts{" wide" if is_wide else ""}">{figures}</div>'
        case Events():
            return _events(block)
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

    body = "\n".join([line("th", list(rows.columns)), *(line("td", row) for row in for_display(rows).rows)])
    more = f'<p class="aside">{extent(rows)}</p>' if rows.more else ""
    return f'<div class="scroll"><table>{body}</table></div>{more}'


def _chart(chart: Chart, width: int) -> str:
    note = f'<p class="aside">{escape(chart.note)}</p>' if chart.note else ""
    return f"<figure><figcaption>{escape(chart.title)}</figcaption>{svg(chart, width)}{note}</figure>"


def _events(events: Events) -> str:
    items = []
    for time, entry in zip(times_in_brief([entry.time for entry in events.entries]), events.entries, strict=True):
        text = escape(entry.text)
        if entry.finding is not None and entry.finding < events.linked:
            text = f'<a href="#finding-{entry.finding + 1}">{text}</a>'
        table = f'<span class="aside">{escape(entry.table)}:</span> ' if events.with_tables and entry.table else ""
        kind, badge = (entry.severity, _badge(entry.severity)) if entry.table else ("recovery", "")
        items.append(f'<li class="{kind}"><time>{escape(time)}</time><span>{badge}{table}{text}</span></li>')
    return f'<ol class="timeline">{"".join(items)}</ol>'


def _badge(severity: Severity) -> str:
    return f'<span class="badge">{severity}</span> '
