"""Listing runs, and what a user can do to one."""

import time
from typing import Any

from fq.core.errors import UsageError
from fq.core.runs import Answer, Run, run_of
from fq.store import approvals, lifecycle
from fq.store.records import Transaction
from fq.store.tables import RUNS, UNFINISHED, Json
from fq.workers.call import Call
from fq.workers.delays import unserved
from fq.workers.worker import Worker
from fq.workspace import background

PAGE = 500


def newest(call: Call, limit: int, status: str = "") -> Json:
    """`limit` is 0 for all."""
    worker, found, before = call.worker, list[Run](), ""
    unfinished_only = status in ("queued", "running", "waiting")
    while not limit or len(found) <= limit:
        bounds = {"before": before, "reverse": True, "limit": limit + 1 if limit and not status else PAGE}
        if unfinished_only:
            page = RUNS.get_many(worker.store, [run_id for run_id, _ in UNFINISHED.items(worker.store, **bounds)])
        else:
            page = RUNS.values(worker.store, **bounds)
        if not page:
            break
        found += [run for run in page if status in ("", status_of(run))]
        before = page[-1].id
    shown = found[:limit] if limit else found
    queues = {run.queue for run in shown if run.status == "queued"}
    for notice in filter(None, (unserved(worker, queue) for queue in queues)):
        call.send({"notice": notice})
    return {"runs": [describe(worker, run) for run in shown], "more": len(found) > len(shown)}


def describe(worker: Worker, run: Run) -> Json:
    approval = approvals.find(worker.store, run.approvals[0]) if run.approvals else None
    return {
        "id": run.id,
        "status": status_of(run),
        "mode": run.mode,
        "session": run.session or None,
        "prompt": run.prompt,
        "approval": approval and {name: getattr(approval, name) for name in ("id", "tool", "args", "risk")},
        "model": run.model,
        "queue": run.queue,
        "created": round(run.created, 3),
        "seconds": round((run.ended or time.time()) - run.created, 3),
        "usage": vars(run.spending.usage),
        "cost": run.spending.cost,
        "error": run.error or None,
    }


def answer(call: Call, approval_id: str, **given: Any) -> Json:
    """Gives the run to follow, and from which event."""

    def change(tx: Transaction) -> Json:
        if tx.find(approval_id):
            pending = tx.run(approval_id).approvals
            hint = f"Its approval is {pending[0]}." if pending else "It waits for no approval."
            raise UsageError(f"{approval_id} is a run, not an approval. {hint}")
        unchanged = approvals.answer(tx, approval_id, Answer(**given))
        root = tx.run(tx.run(run_of(approval_id)).root)
        stored = approvals.find(tx, approval_id)
        agrees = bool(stored and stored.answer and stored.answer.approved == given["approved"])
        return {
            "run": root.id,
            "after": root.events - (not unchanged),
            "unchanged": unchanged,
            "agrees": agrees,
        }

    return call.worker.records.transact(change)


def be_strict(call: Call, run_id: str) -> None:
    call.worker.records.transact(lambda tx: approvals.be_strict(tx, tx.run(run_id)))


def cancel(call: Call, run_id: str) -> str:
    """Gives the status that the run had."""
    worker = call.worker

    def change(tx: Transaction) -> str:
        run = tx.run(run_id)
        was = run.status
        lifecycle.finish(tx, run, "cancelled")
        return was

    was = worker.records.transact(change)
    run = worker.records.run(run_id)
    if run.status == "cancelled" and worker.serves(run.queue):
        from fq.workers.cleanup import clean_up

        clean_up(worker, run)
    background.stop(worker.files_of(run), run=run.id)  # they outlive a run that is done
    return was


def steer(call: Call, run_id: str, text: str) -> bool:
    """False if the run is past taking more words."""

    def change(tx: Transaction) -> bool:
        run = tx.run(run_id)
        if run.finished or run.turn.closed or run.background:
            return False
        run.turn.steering.append(text)
        tx.emit(run, "steered", text=text)
        return True

    return call.worker.records.transact(change)


def status_of(run: Run) -> str:
    return "waiting" if run.approvals else "running" if run.wait and run.wait.children else run.status
