"""Charting a query's result, and saving it as a file."""

import os
from pathlib import Path
from typing import Annotated

from fq.core.errors import FqError
from fq.data import evidence, results
from fq.data.findings import Chart, Query
from fq.data.report.blocks import Block, Charts, Code, Heading
from fq.data.report.html import to_html
from fq.data.report.svg import WIDE, svg
from fq.data.report.terminal_chart import draw
from fq.runtime.context import RunContext
from fq.tools.base import ToolInvocation, ToolResult, tool, with_files
from fq.tools.data.tables import query_failure, run_sql
from fq.workspace.files import atomic
from fq.workspace.files.opening import explained

PAGE_ROWS = 100
MODEL_ROWS = 20
FORMATS = ("csv", "parquet", "xlsx", "html")


@tool("none")
def plot_query(
    invocation: ToolInvocation, sql: Annotated[str, "A SELECT of a time or a label, then numbers"], title: str = ""
) -> ToolResult:
    """Show the user a chart of a query: lines over time, or bars."""
    context = invocation.context
    query = _whole(context, sql, title)
    if query.error:
        return query_failure(context, query.error)
    charts = _charts(query)
    rows = evidence.as_text(results.abridge(query.result, MODEL_ROWS)) if context.settings.send_raw_rows else ""
    note = "The user sees the chart, so do not draw it again. save_query with a .html path saves it as a page."
    drawn = [{"title": chart.title, "lines": draw(chart), "svg": svg(chart, WIDE)} for chart in charts]
    result = ToolResult(rows, note=note, shown={"charts": drawn})
    return with_files(result, [(f"chart-{context.run.id}-{invocation.slot}.html", "text/html", _page(query, charts))])


@tool("workspace", writes="path")
def save_query(
    invocation: ToolInvocation,
    sql: Annotated[str, "One DuckDB SELECT"],
    path: Annotated[str, "A new .csv, .parquet or .xlsx file, or .html for its chart"],
) -> ToolResult:
    """Save all the rows of a query's result."""
    context, target = invocation.context, invocation.context.path(path).resolve()
    if (format := target.suffix[1:].lower()) not in FORMATS:
        raise FqError(f"{path} must end in .csv, .parquet, .xlsx or .html.")
    _check_new(target, path)
    staged = atomic.staged_path(target, f"{context.run.id}-{invocation.slot}")
    with explained("write", target):
        atomic.make_folder(target.parent, context.environment.umask)
        try:
            query = _write(context, sql, staged, format)
            if query.error:
                return query_failure(context, query.error)
            staged.chmod(0o666 & ~context.environment.umask)
            _check_new(target, path)
            os.replace(staged, target)
        finally:
            staged.unlink(missing_ok=True)
    return ToolResult("", note=f"Saved {query.result.total:,} rows to {path}.")


def _check_new(target: Path, path: str) -> None:
    if os.path.lexists(target):
        raise FqError(f"{path} exists, and a result never replaces a file. Choose another name.")


def _write(context: RunContext, sql: str, staged: Path, format: str) -> Query:
    if format != "html":
        return run_sql(context, "export", sql, path=staged, format=format)
    query = _whole(context, sql, "")
    if not query.error:
        staged.write_bytes(_page(query, _charts(query)))
        query.result.total = len(query.result.rows)
    return query


def _whole(context: RunContext, sql: str, title: str) -> Query:
    query = run_sql(context, "query", sql, max_rows=results.READ_ROWS)
    query.title = title
    return query


def _charts(query: Query) -> list[Chart]:
    rows = query.result
    if rows.more:
        raise FqError(f"The result has over {len(rows.rows):,} rows. Aggregate it, for example with time_bucket().")
    if not (charts := results.charts_of(rows, query.title)):
        raise FqError("There is nothing to chart. Select a time or a label first, then at least one number.")
    return charts


def _page(query: Query, charts: list[Chart]) -> bytes:
    rows = results.abridge(query.result, PAGE_ROWS)
    blocks: list[Block] = [
        Heading(1, query.title or charts[0].title),
        Charts(charts, is_wide=True),
        Code(query.sql, "sql"),
        rows,
    ]
    return to_html(blocks).encode()
