"""Starting a background analysis, and reading its findings."""

from dataclasses import replace

from fq.core.errors import FqError
from fq.data import evidence
from fq.protocol.wire import new_id
from fq.store.tables import REQUESTS, RUNS, SESSION_RUNS
from fq.tools.base import ToolInvocation, ToolResult, tool
from fq.tools.data.reports import analysis_of, report_of
from fq.tools.data.tables import matching_files


@tool("none", reads="paths")
def start_analysis(invocation: ToolInvocation, paths: list[str], question: str = "") -> ToolResult:
    """Start a thorough background analysis of files. It goes on after you answer."""
    context, run = invocation.context, invocation.context.run
    files = matching_files(context, paths)
    if "analysis" not in invocation.journal:
        invocation.record(analysis=new_id())
    new, request = analysis_of(
        invocation.journal["analysis"], run.queue, run.model, context.request, files, question, False, {}
    )
    context.launch(replace(new, session=context.leased.records.run(run.root).session), request)
    return ToolResult("", note=f"Started as run {new.id}. Tell the user: `fq attach {new.id}` follows it.")


@tool("none")
def analysis_status(invocation: ToolInvocation) -> str:
    """List this session's background analyses and how far they are."""
    store = invocation.context.leased.store
    ids = [
        run_id for run_id, kind in SESSION_RUNS.of(invocation.context.run.transcript).items(store) if kind == "analysis"
    ]
    lines = [
        f"{run.id} {run.status}, {run.child_runs.made - len(run.child_runs.unfinished)} "
        f"of {run.child_runs.planned} windows: {run.prompt}"
        for run in RUNS.get_many(store, ids)
    ]
    return "\n".join(lines) or "There are none."


@tool("none")
def analysis_report(invocation: ToolInvocation, run: str) -> str:
    """Read the findings of a finished analysis."""
    context, share = invocation.context, invocation.context.settings.send_raw_rows
    if SESSION_RUNS.of(context.run.transcript).get(context.leased.store, run) is None:
        request = REQUESTS.get(context.leased.store, run)
        if not request or request.workspace != context.request.workspace:
            raise FqError(f"This project has no analysis {run!r}. analysis_status lists them.")
    report = report_of(context.leased.store, context.leased.records.run(run))
    found = evidence.digest(report.profiles, report.findings, share_rows=share)
    return "\n".join([evidence.schema(report.profiles), report.summary if share else "", found])
