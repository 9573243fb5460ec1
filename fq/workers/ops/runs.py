"""Listing runs, and what a user can do to one."""

import os
import time
from dataclasses import replace
from functools import partial
from typing import Any

from fq.core.errors import UsageError
from fq.core.runs import Answer, Environment, Run, run_of
from fq.store import approvals, lifecycle
from fq.store.records import Transaction
from fq.store.tables import INNER_RUNS, REQUESTS, RUNS, SESSIONS, UNFINISHED, Json
from fq.workers import environments, watching
from fq.workers.call import Call, Caller
from fq.workers.ops.following import unserved
from fq.workers.worker import Worker

PAGE = 500
RESUMABLE_AMONG = 200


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
        found += [run for run in page if status in ("", _status(run))]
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
        "status": _status(run),
        "mode": run.mode,
        "session": run.session or None,
        "prompt": run.prompt,
        "approval": approval and {name: getattr(approval, name) for name in ("id", "tool", "args", "risk")},
        "model": run.model,
        "queue": run.queue,
        "created": round(run.created, 3),
        "seconds": round((run.ended or time.time()) - run.created, 3),
        "usage": vars(run.usage),
        "cost": run.cost,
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
        from fq.workers.tidy import tidy

        tidy(worker, run)
    return was


def resume(call: Call, caller: Json, run_id: str = "") -> Json:
    """Give a run fresh keys, and put it back to work if it had failed or lacked them."""
    worker, client = call.worker, Caller(**caller)
    run = worker.records.run(run_id) if run_id else _resumable(worker, client)
    run = worker.records.run(run.root)
    if run.status == "cancelled":
        raise UsageError(
            f"Run {run.id} was cancelled, and stays so. Ask again in its session: --session {run.session}."
        )
    if run.status == "done":
        return {"run": run.id, "after": 0}
    if run.queue == run.host != worker.host and (run.finished or (run.wait and run.wait.environment)):
        raise UsageError(f"Run {run.id} needs the keys of {run.host}. Run `fq resume {run.id}` there.")
    with worker.resuming(run):
        if worker.is_origin_of(run) and (run.status == "failed" or not environments.load(run)):
            environments.save(run, _fresh_environment(worker, client, run))
        children = [child.id for child in INNER_RUNS.get_many(worker.store, run.children)]
        after = worker.records.transact(partial(_put_back, run_id=run.id, children=children))
    watching.watch(worker, run, client.window)
    return {"run": run.id, "after": after}


def steer(call: Call, run_id: str, text: str) -> bool:
    """False if the run is past taking more words."""

    def change(tx: Transaction) -> bool:
        run = tx.run(run_id)
        if run.finished or run.closed or run.background:
            return False
        run.steering.append(text)
        tx.emit(run, "steered", text=text)
        return True

    return call.worker.records.transact(change)


def _status(run: Run) -> str:
    return "waiting" if run.approvals else "running" if run.wait and run.wait.children else run.status


def _resumable(worker: Worker, client: Caller) -> Run:
    """The newest run that waits for a person or has failed; of this session if it has one."""
    unfinished = [run_id for run_id, _ in UNFINISHED.items(worker.store, reverse=True, limit=RESUMABLE_AMONG)]
    runs = [run for run in RUNS.get_many(worker.store, unfinished) if _status(run) == "waiting"]
    runs += [run for run in RUNS.values(worker.store, reverse=True, limit=RESUMABLE_AMONG) if run.status == "failed"]
    if not runs:
        raise UsageError("No run is waiting or has failed. `fq runs` lists them all.")
    return next((run for run in runs if run.session == client.env.get("FQ_SESSION")), runs[0])


def _fresh_environment(worker: Worker, client: Caller, run: Run) -> Environment:
    """The client's variables, with the config of the run's own project."""
    request = REQUESTS.get(worker.store, run.id)
    if not request:
        raise UsageError(f"Run {run.id} has expired (keep_days). Ask again.")
    if not os.path.isdir(request.cwd):
        raise UsageError(f"The run's directory {request.cwd} no longer exists. Put it back, or cancel the run.")
    return replace(client, cwd=request.cwd).environment


def _put_back(tx: Transaction, run_id: str, children: list[str]) -> int:
    run = tx.run(run_id)
    after = run.events
    if run.status == "failed" and run.kind == "agent" and run.start is not None:
        session = SESSIONS.get(tx, run.session)
        if session and session.last_run != run.id:
            raise UsageError(f"The session of {run.id} has gone on since. Ask again: --session {run.session}.")
    for member in (run, *map(tx.run, children)):
        if (member is run and run.status == "failed") or (member.wait and member.wait.environment):
            lifecycle.requeue(tx, member)
    return after
