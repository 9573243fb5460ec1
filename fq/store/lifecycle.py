"""Every change of a run's status.

queued ─► running ─► done | failed | cancelled
   ▲───────┴► waiting ─┘ (back to queued when the wait is over)
"""

import time
from typing import Any

from fq.core.runs import Ending, Request, Run, Wait
from fq.store.records import Transaction
from fq.store.table import numbered
from fq.store.tables import CHECKPOINTS, EVENTS, LINES, REQUESTS, SESSION_RUNS, Json

MAX_DEATHS = 3


def submit(tx: Transaction, run: Run, request: Request) -> bool:
    """False if the run is already there, in which case nothing changes."""
    if tx.find(run.id):
        return False
    run.created = time.time()
    tx.runs[run.id] = run
    REQUESTS.put(tx, run.id, request)
    _join_line(tx, run)
    if run.session:
        SESSION_RUNS.of(run.session).put(tx, run.id, run.kind)
    if run.parent:
        parent = tx.run(run.parent)
        parent.children.append(run.id)
        parent.children_made += 1
    tx.emit(run, "queued", mode=run.mode, model=run.model, session=run.session)
    tx.batch.durable = True
    return True


def claim(tx: Transaction, run_id: str, lease: str) -> Run | None:
    run = tx.run(run_id)
    if run.status != "queued" or run.behind:
        return None
    run.status, run.lease = "running", lease
    return run


def release(tx: Transaction, run_id: str, lease: str, *, died: bool) -> None:
    """Take a run from the worker that holds this lease, and queue it for another."""
    run = tx.run(run_id)
    if run.lease != lease:
        return
    run.deaths += died
    if run.deaths >= MAX_DEATHS:
        error = f"Its worker died {MAX_DEATHS} times in the same step. `fq resume {run.id}` tries again."
        finish(tx, run, "failed", error=error)
        return
    run.status, run.lease = "queued", ""
    reason = "Its worker died; another goes on." if died else "Another worker takes over."
    tx.emit(run, "retry", reason=reason)


def is_over(run: Run, wait: Wait) -> bool:
    return not (
        wait.environment
        or wait.approval in run.approvals
        or (wait.children and run.children)
        or wait.until > time.time()
    )


def park(tx: Transaction, run: Run, wait: Wait) -> None:
    run.status, run.lease, run.wait = "waiting", "", wait
    wake_if_due(tx, run)


def wake_if_due(tx: Transaction, run: Run) -> None:
    if run.status == "waiting" and run.wait and is_over(run, run.wait):
        requeue(tx, run)


def requeue(tx: Transaction, run: Run) -> None:
    """Put a waiting or failed run back to work."""
    if run.status == "failed":
        run.error, run.ended, run.deaths, run.tidied, run.closed = "", 0.0, 0, False, False
        _join_line(tx, run)
        tx.emit(run, "resumed")
    run.status, run.wait = "queued", None


def finish(tx: Transaction, run: Run, status: Ending, **result: Any) -> None:
    """End a run with a last event, named after the status, that holds `result`. Its children end too."""
    if run.finished:
        return
    run.status, run.lease, run.wait, run.ended = status, "", None, time.time()
    run.error = result.get("error", "")
    for child in list(run.children):
        finish(tx, tx.run(child), "cancelled")
    pending, run.approvals = run.approvals, []
    if status != "failed":
        CHECKPOINTS.of(run.id).drop(tx)
    seconds = round(run.ended - run.created, 3)
    tx.emit(run, status, **result, usage=run.usage, cost=run.cost, seconds=seconds)
    _leave_line(tx, run)
    if run.parent:
        _tell_parent(tx, run, pending)
    tx.batch.durable = tx.batch.durable or status == "cancelled"


def outcome(tx: Transaction, run_id: str) -> Json | None:
    """The last event of a run that has finished."""
    run = tx.find(run_id)
    return EVENTS.of(run_id).get(tx, numbered(run.events)) if run and run.finished else None


def _tell_parent(tx: Transaction, child: Run, withdrawn: list[str]) -> None:
    parent = tx.run(child.parent)
    if child.id in parent.children:
        parent.children.remove(child.id)
    parent.approvals = [approval for approval in parent.approvals if approval not in withdrawn]
    parent.usage += child.usage
    parent.cost = None if parent.cost is None or child.cost is None else parent.cost + child.cost
    if not parent.finished:
        done = parent.children_made - len(parent.children)
        kind, total = (
            ("progress", parent.children_planned) if parent.children_planned else ("child", parent.children_made)
        )
        tx.emit(parent, kind, child=child.id, status=child.status, done=done, total=total)
        wake_if_due(tx, parent)


def _join_line(tx: Transaction, run: Run) -> None:
    if run.line:
        ahead = LINES.get(tx, run.line) or []
        run.behind = len(ahead) >= run.width
        LINES.put(tx, run.line, [*ahead, run.id])


def _leave_line(tx: Transaction, run: Run) -> None:
    if not run.line:
        return
    rest = [member for member in LINES.get(tx, run.line) or [] if member != run.id]
    if rest:
        LINES.put(tx, run.line, rest)
    else:
        LINES.delete(tx, run.line)
    for member in rest[: run.width]:
        tx.run(member).behind = False
