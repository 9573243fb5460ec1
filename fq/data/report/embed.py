"""Parts of a stored report for another page. They need no inline style or script, only the stylesheet."""

from fq.data.findings import Report
from fq.data.report.html import fragment, stylesheet
from fq.data.report.outline import outline

__all__ = ["body_html", "stylesheet"]


def body_html(report: Report) -> str:
    """The whole report."""
    return fragment(outline(report))
