"""Every change of a run's status.

queued ─► running ─► done | failed | cancelled
   ▲───────┴► waiting ─┘ (back to queued when the wait is over)
"""

import os
import time
from typing import Any

from fq.core.messages import Usage
from fq.core.runs import Ending, Execution, Run, RunInput, Wait
from fq.protocol.events import (
    CancelledEvent,
    ChildEvent,
    DoneEvent,
    FailedEvent,
    ProgressEvent,
    QueuedEvent,
    ResumedEvent,
    RetryEvent,
    StepEvent,
    TokenUsage,
)
from fq.store.backends.base import numbered
from fq.store.records import Transaction
from fq.store.tables import CHECKPOINTS, CONCURRENCY, EVENTS, REQUESTS, SESSION_RUNS, Json

MAX_DEATHS = 3
HALTED = "Its workflow failed."
_END_EVENTS = {"done": DoneEvent, "failed": FailedEvent, "cancelled": CancelledEvent}


def submit(tx: Transaction, run: Run, request: RunInput) -> bool:
    """False if the run is already there, in which case nothing changes."""
    if tx.find(run.id):
        return False
    run = tx.add(run)
    run.created = time.time()
    run.worktree = os.path.basename(request.workspace) if request.project else run.worktree
    REQUESTS.put(tx, run.id, request)
    _take_concurrency_slot(tx, run)
    if run.session:
        SESSION_RUNS.of(run.session).put(tx, run.id, run.kind)
    if run.parent:
        parent = tx.run(run.parent)
        parent.child_runs.unfinished.append(run.id)
        parent.child_runs.made += 1
    tx.emit(run, QueuedEvent(mode=run.mode, model=run.model, session=run.session))
    tx.batch.durable = True
    return True


def claim(tx: Transaction, run_id: str, lease: str) -> Run | None:
    run = tx.run(run_id)
    if run.status != "queued" or run.concurrency.blocked:
        return None
    run.status, run.execution.lease = "running", lease
    return run


def release(tx: Transaction, run_id: str, lease: str, *, died: bool) -> None:
    """Take a run from the worker that holds this lease, and queue it for another."""
    run = tx.run(run_id)
    if run.execution.lease != lease:
        return
    run.execution.deaths += died
    if run.execution.deaths >= MAX_DEATHS:
        error = f"Its worker died {MAX_DEATHS} times in the same step."
        finish(tx, run, "failed", error=error)
        return
    run.status, run.execution.lease = "queued", ""
    reason = "Its worker died; another goes on." if died else "Another worker takes over."
    tx.emit(run, RetryEvent(reason=reason))


def is_over(run: Run, wait: Wait) -> bool:
    if wait.first_of:
        open_ids = [*run.child_runs.unfinished, *run.approvals]
        return not all(any(id.startswith(prefix) for id in open_ids) for prefix in wait.first_of)
    return not (
        wait.environment
        or wait.approval in run.approvals
        or (wait.children and run.child_runs.unfinished)
        or wait.until > time.time()
    )


def park(tx: Transaction, run: Run, wait: Wait) -> None:
    run = tx.run(run.id)
    run.status, run.execution.lease, run.wait = "waiting", "", wait
    _keep_last_checkpoint(tx, run)
    wake_if_due(tx, run)


def wake_if_due(tx: Transaction, run: Run) -> None:
    run = tx.run(run.id)
    if run.status == "waiting" and run.wait and is_over(run, run.wait):
        requeue(tx, run)


def requeue(tx: Transaction, run: Run) -> None:
    """Put a waiting or failed run back to work."""
    run = tx.run(run.id)
    if run.status == "failed":
        run.error, run.ended, run.execution, run.turn.closed = "", 0.0, Execution(), False
        _take_concurrency_slot(tx, run)
        tx.emit(run, ResumedEvent())
        if run.parent:
            _rejoin_parent(tx.run(run.parent), run)
    run.status, run.wait = "queued", None


def finish(tx: Transaction, run: Run, status: Ending, **result: Any) -> None:
    """End a run with a last event, named after the status, that holds `result`. Its children end too."""
    run = tx.run(run.id)
    if run.finished:
        return
    run.status, run.execution.lease, run.wait, run.ended = status, "", None, time.time()
    run.error = result.get("error", "")
    for child in list(run.child_runs.unfinished):
        if status == "failed" and tx.run(child).step:  # a resume takes it up again, with its journal
            finish(tx, tx.run(child), "failed", error=HALTED)
        else:
            finish(tx, tx.run(child), "cancelled")
    pending, run.approvals = run.approvals, []
    if status == "failed":
        _keep_last_checkpoint(tx, run)
    else:
        CHECKPOINTS.of(run.id).drop(tx)
    seconds = round(run.ended - run.created, 3)
    tx.emit(run, _END_EVENTS[status](**result, usage=usage_of(run), cost=run.spending.cost, seconds=seconds))
    _free_concurrency_slot(tx, run)
    if run.parent:
        _tell_parent(tx, run, pending, result.get("answer", ""))
    tx.batch.durable = tx.batch.durable or status == "cancelled"


def usage_of(*runs: Run) -> TokenUsage:
    """Their tokens together, as clients are told of them."""
    return TokenUsage(**vars(sum((run.spending.usage for run in runs), Usage())))


def outcome(tx: Transaction, run_id: str) -> Json | None:
    """The last event of a run that has finished."""
    run = tx.find(run_id)
    return EVENTS.of(run_id).get(tx, numbered(run.events)) if run and run.finished else None


def _keep_last_checkpoint(tx: Transaction, run: Run) -> None:
    """A resume needs no other. A key is a namespace, a checkpoint's id, and for one of its writes a third part."""
    table = CHECKPOINTS.of(run.id)
    keys = [key for key, _ in tx.store.scan(table.bucket)]
    last = max((key for key in keys if key.count(" ") == 1), default="")
    for key in keys:
        if not key.startswith(last):
            table.delete(tx, key)


def _tell_parent(tx: Transaction, child: Run, withdrawn: list[str], answer: str) -> None:
    parent = tx.run(child.parent)
    if child.id in parent.child_runs.unfinished:
        parent.child_runs.unfinished.remove(child.id)
    for above in tx.ancestors(child):
        above.approvals = [approval for approval in above.approvals if approval not in withdrawn]
    parent.spending.usage += child.spending.usage
    parent.spending.cost = (
        None
        if parent.spending.cost is None or child.spending.cost is None
        else parent.spending.cost + child.spending.cost
    )
    if not parent.finished:
        done = parent.child_runs.made - len(parent.child_runs.unfinished)
        if child.step:
            _count_item(tx, parent, child)
        elif total := parent.child_runs.planned:
            tx.emit(parent, ProgressEvent(child=child.id, status=child.status, done=done, total=total))
        else:
            ended = ChildEvent(child=child.id, status=child.status, done=done, total=parent.child_runs.made)
            tx.emit(parent, ended.replace(answer=answer, error=child.error))
        wake_if_due(tx, parent)


def _count_item(tx: Transaction, workflow: Run, item: Run) -> None:
    if item.step_items:
        done = item.step_items - len(CONCURRENCY.get(tx, item.concurrency.key) or [])
        tx.emit(workflow, StepEvent(step=item.step, status="running", done=done, total=item.step_items))


def _rejoin_parent(parent: Run, child: Run) -> None:
    """Its bill will be added again, whole, when it ends."""
    parent.child_runs.unfinished.append(child.id)
    paid, own = vars(parent.spending.usage), vars(child.spending.usage)
    parent.spending.usage = Usage(**{name: paid[name] - own[name] for name in paid})
    if parent.spending.cost is not None:
        parent.spending.cost -= child.spending.cost or 0


def _take_concurrency_slot(tx: Transaction, run: Run) -> None:
    if run.concurrency.key:
        ahead = CONCURRENCY.get(tx, run.concurrency.key) or []
        run.concurrency.blocked = len(ahead) >= run.concurrency.limit
        CONCURRENCY.put(tx, run.concurrency.key, [*ahead, run.id])


def _free_concurrency_slot(tx: Transaction, run: Run) -> None:
    if not run.concurrency.key:
        return
    rest = [member for member in CONCURRENCY.get(tx, run.concurrency.key) or [] if member != run.id]
    if rest:
        CONCURRENCY.put(tx, run.concurrency.key, rest)
    else:
        CONCURRENCY.delete(tx, run.concurrency.key)
    # A step's items share one limit, so only the last within it can be blocked. Reading the others, which are at work,
    # would make this commit conflict with each of theirs.
    for member in rest[run.concurrency.limit - 1 if run.step else 0 : run.concurrency.limit]:
        tx.run(member).concurrency.blocked = False
