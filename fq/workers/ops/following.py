"""Sending a client a run's events, and telling it when the run needs a person."""

import time

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.store import approvals
from fq.store.table import numbered
from fq.store.tables import EVENTS, REQUESTS, Json
from fq.workers import watching
from fq.workers.call import Call
from fq.workers.delays import run_ahead_of, why_delayed
from fq.workers.worker import Worker

PAGE = 500
UNSERVED_SECONDS = 1.0


def follow(call: Call, run_id: str, after: int = 0) -> Json:
    """Returns the run's last event once it has ended."""
    worker = call.worker
    watching.FOLLOWED.append(run_id)
    try:
        with worker.store.signals.watching(f"run:{run_id}") as wait:
            told: Json | None = None
            said, started = "", time.monotonic()
            while True:
                run = worker.records.run(run_id)
                after = _send_events(call, run, after)
                if after > run.events:
                    continue  # the record is older than the events
                if run.finished:
                    watching.mark_told(worker, run)
                    return EVENTS.of(run_id).get(worker.store, numbered(run.events)) or {}
                if (pause := pause_of(worker, run)) != told:
                    watching.mark_told(worker, run)
                    call.send({"pause": (told := pause)})
                if not pause and time.monotonic() - started > UNSERVED_SECONDS:
                    said = _explain_delay(call, run, said)
                wait()
                call.check_wanted()
    finally:
        watching.FOLLOWED.remove(run_id)
        watching.report_changes(worker)


def pause_of(worker: Worker, run: Run) -> Json | None:
    """What stands between the run and its next step, if that takes a person."""
    if ahead := run_ahead_of(worker, run):
        run = ahead
    about = {"run": run.id, "earlier": ahead is not None}
    if run.approvals and (approval := approvals.find(worker.store, run.approvals[0])):
        return {**about, "approval": approvals.describe(approval), "more": len(run.approvals) - 1}
    family = [run, *(worker.records.run(child) for child in run.child_runs.unfinished[:4])]
    return about if any(member.wait and member.wait.environment for member in family) else None


def _send_events(call: Call, run: Run, after: int) -> int:
    while after < run.events:
        rows = call.worker.store.scan(EVENTS.of(run.id).bucket, after=numbered(after), limit=PAGE)
        if not rows:
            return run.events
        if int(rows[0][0]) > after + 1 and not REQUESTS.get(call.worker.store, run.id):
            call.send({"notice": "This run's events have expired (keep_days). Its session has the conversation."})
        call.send_lines([event for _, event in rows])
        after = int(rows[-1][0])
    return after


def _explain_delay(call: Call, run: Run, said: str) -> str:
    worker = call.worker
    if worker.records.full:
        raise FqError(f"{worker.records.full} The run goes on then: `fq attach {run.id}`.")
    reason = why_delayed(worker, run)
    if reason and reason != said:
        call.send({"notice": reason})
    return reason or said
