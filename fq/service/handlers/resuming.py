"""Putting a run that waits or has failed back to work."""

import os
from dataclasses import replace
from functools import partial

from fq.core.errors import UsageError
from fq.core.runs import Run
from fq.core.settings import Settings
from fq.protocol.runs import Position, Resume
from fq.service import shell_notices
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.service.handlers import workflows
from fq.service.handlers.ask import model_name
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.table import Reader
from fq.store.tables import REQUESTS, RUNS, SESSION_RUNS, SESSIONS, UNFINISHED, Json
from fq.workers import environments
from fq.workers.notifications import subscriptions
from fq.workers.worker import Worker

RESUMABLE_AMONG = 200
MENDABLE = {
    *("context_window", "max_output_tokens", "model_timeout", "model_retries", "thinking"),
    *("input_price", "output_price"),
}


def resume(connection: Connection, request: Resume) -> Position:
    worker, caller = connection.worker, connection.caller
    run = worker.records.run(request.run) if request.run else _resumable(worker, caller)
    run = worker.records.run(run.root)
    if run.status == "cancelled":
        raise UsageError(f"Run {run.id} was cancelled, and stays so.", "run_closed", run.session)
    if run.status == "done":
        return Position(run=run.id, after=0)
    if run.queue == run.origin.host != worker.host and (run.finished or (run.wait and run.wait.environment)):
        raise UsageError(f"Run {run.id} needs the keys of {run.origin.host}.", "wrong_host", run.id)
    if run.status != "failed" and "default_model" in caller.flags:
        raise UsageError(f"Run {run.id} has not failed, so it keeps its model. Leave out --model.")
    needs_keys = worker.is_origin_of(run) and (run.status == "failed" or not environments.load(run))
    if needs_keys:
        caller = _in_its_project(worker, caller, run)
    mended = _mended_settings(connection, caller) if run.status == "failed" else {}
    if run.kind == "workflow":
        workflows.remark_if_edited(connection, run)
    with worker.resuming(run):
        if needs_keys:
            environments.save(run, caller.environment)
            subscriptions.subscribe(worker, run.id, caller.config.settings.notify, caller.env)
        children = [child.id for child in worker.records.descendants(run)]
        position = connection.commit(request, partial(_put_back, run_id=run.id, children=children, mended=mended))
    shell_notices.watch(worker, run, caller.window)
    return position


def _resumable(worker: Worker, caller: Caller) -> Run:
    """The newest run that waits for a person or has failed; of this session if it has one."""
    unfinished = [run_id for run_id, _ in UNFINISHED.items(worker.store, reverse=True, limit=RESUMABLE_AMONG)]
    runs = [run for run in RUNS.get_many(worker.store, unfinished) if run.shown_status == "waiting"]
    runs += [run for run in RUNS.values(worker.store, reverse=True, limit=RESUMABLE_AMONG) if run.status == "failed"]
    runs = [run for run in runs if not _was_rewound(worker.store, run)]
    if not runs:
        raise UsageError("No run is waiting or has failed.", "nothing_to_resume")
    return next((run for run in runs if run.session == caller.env.get("FQ_SESSION")), runs[0])


def _was_rewound(reader: Reader, run: Run) -> bool:
    return SESSION_RUNS.of(run.session).get(reader, run.id) == "rewound"


def _in_its_project(worker: Worker, caller: Caller, run: Run) -> Caller:
    """The caller's variables, with the config of the run's own project."""
    request = REQUESTS.get(worker.store, run.id)
    if not request:
        raise UsageError(f"Run {run.id} has expired (keep_days). Ask again.")
    if not os.path.isdir(request.cwd):
        raise UsageError(f"The run's directory {request.cwd} no longer exists. Put it back, or cancel the run.")
    return Caller(caller.context.replace(cwd=request.cwd))


def _mended_settings(connection: Connection, caller: Caller) -> Json:
    """What a failure can ask the user to set. The policy and the rules stay as they were at the submit."""
    mended = {name: getattr(caller.config.settings, name) for name in caller.config.sources.keys() & MENDABLE}
    return mended | ({"default_model": model_name(connection, caller)} if "default_model" in caller.flags else {})


def _put_back(tx: Transaction, run_id: str, children: list[str], mended: Json) -> Position:
    run = tx.run(run_id)
    after = run.events
    if run.status == "failed" and run.kind == "agent" and run.turn.start is not None:
        session = SESSIONS.get(tx, run.session)
        if (session and session.last_run != run.id) or _was_rewound(tx, run):
            raise UsageError(f"The session of {run.id} has gone on without it.", "run_closed", run.session)
    if mended and run.status == "failed" and (request := REQUESTS.get(tx, run.id)):
        REQUESTS.put(tx, run.id, replace(request, settings=request.settings | mended))
        run.model = mended.get("default_model", run.model)
        if run.spending.cost is None and {"input_price", "output_price"} & mended.keys():
            run.spending.cost = Settings.model_validate(mended).price_of(run.spending.usage)
    for member in (run, *map(tx.run, children)):
        if (member is run and run.status == "failed") or (member.wait and member.wait.environment):
            lifecycle.requeue(tx, member)
    return Position(run=run_id, after=after)
