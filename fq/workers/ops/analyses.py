"""Starting an analysis, and fetching its report."""

import glob
import os
from collections.abc import Sequence

from fq.core.errors import UsageError
from fq.models.choice import NoModelError
from fq.store.tables import RUNS, Json
from fq.tools.reports import analysis_of, report_of
from fq.workers import watching
from fq.workers.call import Call, Caller
from fq.workers.ops import following
from fq.workers.ops.ask import model_name, new_request

_NO_MODEL = "No model is set up, so this is what SQL alone measured. To add one, run: fq doctor"


def submit(call: Call, caller: Json, run_id: str, follow: bool = False, **given: object) -> Json:
    if not RUNS.get(call.worker.store, run_id):
        _submit(call, Caller(**caller), run_id, **given)  # type: ignore[arg-type]
    return following.follow(call, run_id) if follow else {}


def _submit(
    call: Call,
    caller: Caller,
    run_id: str,
    files: list[str],
    question: str,
    exhaustive: bool,
    no_model: bool,
    options: Json,
    baseline: Sequence[str] = (),
) -> None:
    place, notices = new_request(caller), []
    for name in (*files, *baseline):
        if os.path.isdir(path := os.path.join(caller.cwd, name)):
            raise UsageError(f"{name} is a folder. Name its files, as in '{name.rstrip('/')}/*.csv'.")
        if not os.path.exists(path) and not next(glob.iglob(name, root_dir=caller.cwd, recursive=True), None):
            raise UsageError(f"No file matches {name} in {caller.cwd}.")
    try:
        model = "" if no_model else model_name(call, caller)
    except NoModelError:
        if exhaustive or caller.config.settings.default_model:
            raise
        model, notices = "", [_NO_MODEL]
    if question and not model:
        notices.append("A question needs a model, so it was not answered. `fq sql` runs your own query.")
    queue = caller.config.settings.queue or call.worker.host
    run, request = analysis_of(run_id, queue, model, place, files, question, exhaustive, options)
    request.payload.update(notices=notices, baseline=list(baseline))
    for notice in (*caller.config.notices, *notices):
        call.send({"notice": notice})
    call.worker.launch(run, request, caller.environment)
    watching.watch(call.worker, run, caller.window)


def report(call: Call, run_id: str, format: str) -> str:
    from fq.data.report import render

    return render(report_of(call.worker.store, call.worker.records.run(run_id)), format)
