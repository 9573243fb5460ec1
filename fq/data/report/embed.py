"""Parts of a stored report for another page. They need no inline style or script, only the stylesheet."""

from fq.data.findings import Report
from fq.data.report.html import fragment, stylesheet
from fq.data.report.outline import outline, timeline_blocks

__all__ = ["body_html", "stylesheet", "timeline_html"]


def body_html(report: Report) -> str:
    """The whole report."""
    return fragment(outline(report))


def timeline_html(report: Report) -> str:
    """Empty if nothing changed. Its links lead to the findings in `body_html`."""
    return fragment(blocks) if (blocks := timeline_blocks(report)) else ""
