"""An analysis of uploaded files, its report for a page, and a query over its files."""

import shutil
import tempfile
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.stop import Stop
from fq.policy import secrets
from fq.protocol.events import ResultRows
from fq.protocol.reports import AnalyzeUploads, GetReportBody, GetReportStyle, QueryAnalysis
from fq.protocol.runs import Outcome
from fq.runtime.context import run_folder
from fq.service.attachments import save_uploads
from fq.service.connection import Connection
from fq.service.handlers import analyses
from fq.store.tables import REQUESTS
from fq.tools.data.reports import report_of

SHOWN_ROWS = 200


def analyze_uploads(connection: Connection, request: AnalyzeUploads) -> Outcome:
    # The run's own folder goes when its report is written, and a later query needs these.
    folder = run_folder(connection.worker.state_dir, f"{request.key}.uploads")
    try:
        saved = [str(path) for path in save_uploads(request.uploads, folder)]
        return analyses.analyze(connection, request.replace(files=[*saved, *request.files]))
    except UsageError:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def body(connection: Connection, request: GetReportBody) -> str:
    from fq.data.report import embed

    worker = connection.worker
    return embed.body_html(report_of(worker.store, worker.records.run(request.run)))


def style(connection: Connection, request: GetReportStyle) -> str:
    from fq.data.report import embed

    return embed.stylesheet()


def query(connection: Connection, request: QueryAnalysis) -> ResultRows:
    from fq.data.child import run_job
    from fq.data.findings import Query
    from fq.data.table import Table

    worker = connection.worker
    run, asked = worker.records.run(request.run), REQUESTS.get(worker.store, request.run)
    if run.kind != "analysis" or not asked:
        raise UsageError(f"Run {run.id} is not an analysis.", "no_report", run.id)
    redact = secrets.redactor_for([connection.caller.env], [asked.workspace, asked.cwd], worker.state_dir).json
    given = asked.payload
    files = {"patterns": given["files"], "baseline": given.get("baseline", []), "options": given["options"]}
    with tempfile.TemporaryDirectory(prefix="fq-query-") as folder:
        database, stop = Path(folder, "data.duckdb"), Stop()
        run_job("load", list[Table], database, stop, redact, cwd=asked.cwd, for_analysis=True, **files)
        queries = [Query("", request.sql)]
        [done] = run_job("query", list[Query], database, stop, redact, queries=queries, max_rows=SHOWN_ROWS)
    if done.error:
        raise UsageError(done.error)
    return ResultRows(columns=done.result.columns, rows=done.result.rows, more=done.result.more)
