"""A report as Markdown, HTML or JSON. `outline` decides what is said; the others, how it looks."""

import json

from fq.data.findings import Report, to_json
from fq.data.report.html import to_html
from fq.data.report.markdown import to_markdown
from fq.data.report.outline import outline


def render(report: Report, format: str) -> str:
    if format == "json":
        return json.dumps(to_json(report), indent=1) + "\n"
    return (to_html if format == "html" else to_markdown)(outline(report))
