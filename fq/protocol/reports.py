"""Analyses, for a page."""

from collections.abc import Mapping

from fq.protocol.events import ResultRows
from fq.protocol.frames import Request
from fq.protocol.runs import Analyze


class AnalyzeUploads(Analyze):
    """These are analysed with `files`, and kept for as long as the run is."""

    uploads: Mapping[str, bytes]  # by file name


class GetReportBody(Request[str]):
    """HTML with no script and no inline style."""

    run: str


class GetReportStyle(Request[str]):
    """The CSS for a report's body, and for the charts in tools' results."""


class QueryAnalysis(Request[ResultRows]):
    """Load the analysis's files again, as they are now, and run one SELECT on them."""

    run: str
    sql: str
