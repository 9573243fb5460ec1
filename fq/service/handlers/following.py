"""Sending a client a run's events, and telling it when the run needs a person."""

import time
from collections.abc import Callable

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run
from fq.protocol.events import EndEvent
from fq.protocol.records import from_json
from fq.protocol.runs import Follow, Outcome, Paused, StartRun, Unpaused
from fq.service import shell_notices
from fq.service.connection import Connection
from fq.service.handlers.listing import pending_approval
from fq.store.backends.base import numbered
from fq.store.lifecycle import usage_of
from fq.store.tables import EVENTS, REQUESTS, RUNS
from fq.workers.delays import run_ahead_of, why_delayed
from fq.workers.notifications import subscriptions
from fq.workers.worker import Worker

PAGE = 500
DELAY_SECONDS = 1.0
# Events that come faster than this go in batches, which spares the run's thread. A pause or an end goes at once.
BATCH_SECONDS = 0.025


def start(connection: Connection, request: StartRun, submit: Callable[[], None]) -> Outcome:
    """Submit a run unless an earlier try did, and follow it if that is wanted."""
    worker, caller = connection.worker, connection.caller
    if not RUNS.get(worker.store, request.key):
        subscriptions.subscribe(worker, request.key, caller.config.settings.notify, caller.env)
        try:
            submit()
        except UsageError:
            subscriptions.unsubscribe(worker, request.key)
            raise
    if request.follow:
        return follow(connection, Follow(run=request.key))
    return Outcome(run=request.key, status="queued")


def follow(connection: Connection, request: Follow) -> Outcome:
    worker, after = connection.worker, max(0, request.after)
    told: Paused | None = None
    said, started = "", time.monotonic()
    with (
        shell_notices.showing(worker, request.run),
        subscriptions.attached(worker, request.run),
        worker.store.signals.watching(f"run:{request.run}") as wait,
        worker.store.signals.watching(f"status:{request.run}") as wait_for_status,
    ):
        while True:
            run = worker.records.run(request.run)
            if request.events and after < run.events and (after := _send_events(connection, run, after)) > run.events:
                continue  # the record is older than the events
            if run.finished:
                shell_notices.mark_told(worker, run)
                subscriptions.unsubscribe_if_ended(worker, run)
                return _outcome_of(worker, run)
            if (pause := _pause_of(worker, run)) != told:
                shell_notices.mark_told(worker, run)
                connection.send((told := pause) or Unpaused())
            if pause and request.until_paused:
                usage, cost = usage_of(run), run.spending.cost
                return Outcome(run=run.id, status="waiting", approval=pause.approval, usage=usage, cost=cost)
            if not pause and time.monotonic() - started > DELAY_SECONDS:
                said = _explain_delay(connection, run, said)
            wait_for_status(BATCH_SECONDS)
            wait()
            connection.check_wanted()


def _outcome_of(worker: Worker, run: Run) -> Outcome:
    last = from_json(EndEvent, EVENTS.of(run.id).get(worker.store, numbered(run.events)) or {"type": run.status})
    return Outcome(
        run=run.id,
        status=run.status,
        answer=last.answer,
        value=last.value,
        verification=last.verification,
        error=last.error,
        code=last.code,
        usage=last.usage,
        cost=last.cost,
        seconds=last.seconds,
    )


def _pause_of(worker: Worker, run: Run) -> Paused | None:
    """What stands between the run and its next step, if that takes a person."""
    ahead = run_ahead_of(worker, run)
    run = ahead or run
    approval = pending_approval(worker.store, run.approvals)
    family = [run, *(worker.records.run(child) for child in run.child_runs.unfinished[:4])]
    if not approval and not any(member.wait and member.wait.environment for member in family):
        return None
    asked = REQUESTS.get(worker.store, run.id)
    return Paused(run=run.id, earlier=bool(ahead), approval=approval, workspace=asked.project_folder if asked else "")


def _send_events(connection: Connection, run: Run, after: int) -> int:
    store = connection.worker.store
    while after < run.events:
        rows = store.scan(EVENTS.of(run.id).bucket, after=numbered(after), limit=PAGE)
        if not rows:
            return run.events
        if int(rows[0][0]) > after + 1 and not REQUESTS.get(store, run.id):
            connection.remark("This run's events have expired (keep_days). Its session has the conversation.")
        connection.send_lines([event for _, event in rows])
        after = int(rows[-1][0])
    return after


def _explain_delay(connection: Connection, run: Run, said: str) -> str:
    if full := connection.worker.records.full:
        raise FqError(str(full), "store_full", run.id)
    if (reason := why_delayed(connection.worker, run)) and str(reason) != said:
        connection.remark(reason)
    return str(reason or said)
