"""Starting an analysis, and fetching its report."""

import glob
import os

from fq.core.errors import UsageError
from fq.models.choice import NoModelError
from fq.protocol.runs import Analyze, GetReport, Outcome
from fq.service import shell_notices
from fq.service.connection import Connection
from fq.service.handlers import following
from fq.service.handlers.ask import model_name, new_request
from fq.tools.data.reports import analysis_of, report_of

_NO_MODEL = "No model is set up, so this is what SQL alone measured. To add one, run: fq doctor"


def analyze(connection: Connection, request: Analyze) -> Outcome:
    return following.start(connection, request, lambda: _submit(connection, request))


def _submit(connection: Connection, asked: Analyze) -> None:
    caller, worker, question = connection.caller, connection.worker, asked.question
    place, notices = new_request(caller), []
    if not asked.files:
        raise UsageError("There is nothing to analyse. Name a file.")
    for name in (*asked.files, *asked.baseline):
        if os.path.isdir(path := os.path.join(caller.cwd, name)):
            raise UsageError(f"{name} is a folder. Name its files, as in '{name.rstrip('/')}/*.csv'.")
        if not os.path.exists(path) and not next(glob.iglob(name, root_dir=caller.cwd, recursive=True), None):
            raise UsageError(f"No file matches {name} in {caller.cwd}.")
    try:
        model = "" if asked.no_model else model_name(connection, caller)
    except NoModelError:
        if asked.exhaustive or caller.config.settings.default_model:
            raise
        model, notices = "", [_NO_MODEL]
    if question and not model:
        notices.append("A question needs a model, so it was not answered. `fq sql` runs your own query.")
    queue = caller.config.settings.queue or worker.host
    run, request = analysis_of(
        asked.key, queue, model, place, [*asked.files], question, asked.exhaustive, {**asked.options}
    )
    request.payload.update(notices=notices, baseline=list(asked.baseline))
    connection.remark(*caller.config.notices, *notices)
    worker.launch(run, request, caller.environment)
    shell_notices.watch(worker, run, caller.window)


def report(connection: Connection, request: GetReport) -> str:
    from fq.data.report import render

    worker = connection.worker
    return render(report_of(worker.store, worker.records.run(request.run)), request.format)
