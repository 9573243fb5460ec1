"""Showing and reverting what runs changed. An undo is stored as a run, so that it can be undone in turn."""

import threading
import time
from dataclasses import replace

from fq.core.errors import FqError, UsageError
from fq.core.runs import Request, Run
from fq.memory.book import book_in
from fq.memory.history import HISTORY
from fq.nodes.changes import snapshots_of
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.table import numbered
from fq.store.tables import CONCURRENCY, NOTES, REQUESTS, RUNS, SESSION_RUNS, SESSIONS, STEPS, TRANSCRIPT, Json, Step
from fq.tools.conversation import set_todos
from fq.workers.call import Call, Caller
from fq.workers.ops import sessions
from fq.workers.worker import Worker
from fq.workspace import undo as undoing
from fq.workspace.snapshots import Snapshots, Span, gaps

SEARCHED_RUNS = 1000
_undoing = threading.Lock()


def diff(call: Call, caller: Json, run_id: str = "", session_id: str = "") -> Json:
    client = Caller(**caller)
    run = _target(call.worker, client, run_id, session_id)
    steps = _steps(call.worker, [run])
    return {"run": run.id, "diff": _snapshots(call.worker, client, run).diff(steps), "gaps": gaps(steps)}


def undo(call: Call, caller: Json, undo_id: str, run_id: str = "", session_id: str = "") -> Json:
    """The client names the undo, so that a repeated request does not undo it again."""
    client = Caller(**caller)
    with _undoing:
        if done := call.worker.records.transact(lambda tx: lifecycle.outcome(tx, undo_id)):
            return done
        return _revert(call.worker, client, undo_id, [_target(call.worker, client, run_id, session_id)])


def rewind(call: Call, caller: Json, undo_id: str, session_id: str, turn: int, files: bool, conversation: bool) -> Json:
    """Go back to before a turn, counted from 1. 0 is the last."""
    worker, client = call.worker, Caller(**caller)
    session = sessions.find(worker, client, session_id)
    turns = sessions.turns_of(worker, session)
    if not turns or not 0 <= turn <= len(turns):
        raise UsageError(f"The session has {len(turns)} turns. `fq session turns` lists them.")
    if unfinished := CONCURRENCY.get(worker.store, f"session:{session.id}"):
        raise UsageError(f"Run {unfinished[0]} has not ended. Wait for it, or `fq cancel {unfinished[0]}`.")
    dropped, outcome = turns[turn - 1 :], dict[str, object]()
    if files:
        members = RUNS.get_many(worker.store, [run_id for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store)])
        later = [
            run for run in members if run.created >= dropped[0].created and worker.store.count(STEPS.of(run.id).bucket)
        ]
        with _undoing:
            outcome = _revert(worker, client, undo_id, sorted(later, key=lambda run: run.created)) if later else {}
    if conversation:
        worker.records.transact(lambda tx: _drop_turns(tx, session.id, dropped))
        for run in dropped:
            book_in(worker.files_of(run)).forget_turn(run.id)
    return {**outcome, "prompt": dropped[0].prompt}


def _drop_turns(tx: Transaction, session: str, dropped: list[Run]) -> None:
    if CONCURRENCY.get(tx, f"session:{session}"):
        raise UsageError("A new turn has begun. Wait for it, and try again.")
    for run in dropped:
        SESSION_RUNS.of(session).put(tx, run.id, "rewound")
    if (start := next((run.turn.start for run in dropped if run.turn.start is not None), None)) is None:
        return
    for key, _ in tx.store.scan(TRANSCRIPT.of(session).bucket, after=numbered(start - 1) if start else ""):
        TRANSCRIPT.of(session).delete(tx, key)
    notes, history = NOTES.of(session), HISTORY.get(tx, session)
    if history.first <= start:
        history.trimmed = min(history.trimmed, start)
        HISTORY.put(tx, session, history)
    else:  # its summaries tell of the dropped turns; the originals are summarised anew
        notes.delete(tx, "history")
    notes.delete(tx, "undone")
    kept = TRANSCRIPT.of(session).values(tx.store, before=numbered(start))
    lists = [made.args for message in kept for made in message.calls if made.name == "set_todos"]
    notes.put(tx, "todos", next(filter(None, map(_checked_todos, reversed(lists))), {}))
    if (notes.get(tx, "extracted") or {}).get("until", "") >= numbered(start):
        notes.put(tx, "extracted", {"until": numbered(start - 1) if start else ""})


def _checked_todos(args: Json) -> Json:
    try:
        return {"todos": [todo.model_dump() for todo in set_todos.check(args)["todos"]]}
    except FqError:  # the call was refused
        return {}


def _revert(worker: Worker, client: Caller, undo_id: str, targets: list[Run]) -> Json:
    first = targets[0]
    if unfinished := next((run for run in targets if not run.finished), None):
        raise UsageError(f"Run {unfinished.id} has not ended. Wait for it, or `fq cancel {unfinished.id}`.")
    request = _request(worker, first)
    if any(_request(worker, run).workspace != request.workspace for run in targets):
        raise UsageError("These turns changed more than one project. Undo each with `fq undo RUN`.")
    outcome = undoing.undo(_snapshots(worker, client, first), _steps(worker, targets))
    result = {"undid": first.id, **vars(outcome), "steps": len(outcome.steps)}
    if not outcome.steps:
        return result
    reverted = [*outcome.restored, *outcome.removed][:50]
    record = Run(undo_id, "undo", "undo", first.queue, f"undo {first.id}", session=first.session)
    record.origin.host, record.origin.state_dir, now = first.origin.host, first.origin.state_dir, time.time_ns()

    def store(tx: Transaction) -> None:
        run = replace(record)
        if lifecycle.submit(tx, run, Request(request.cwd, request.workspace, request.settings)):
            for number, (before, after) in enumerate(outcome.steps):
                STEPS.of(undo_id).put(tx, numbered(number), Step(before, after, host=worker.host, began=now, ended=now))
            lifecycle.finish(tx, run, "done", answer=f"Reverted {', '.join(reverted)}.", **result)
            if SESSIONS.get(tx, run.session):  # the next turn tells the model
                earlier = (NOTES.of(run.session).get(tx, "undone") or {}).get("files", [])
                NOTES.of(run.session).put(tx, "undone", {"files": sorted({*earlier, *reverted})})

    worker.records.transact(store)
    return result


def _target(worker: Worker, client: Caller, run_id: str, session_id: str) -> Run:
    if run_id:
        return worker.records.run(worker.records.run(run_id).root)
    for before in range(0, SEARCHED_RUNS, 100):
        for run in RUNS.values(worker.store, reverse=True, limit=before + 100)[before:]:
            changed = session_id in ("", run.session) and worker.store.count(STEPS.of(run.id).bucket)
            if changed and run.origin.host == worker.host and _request(worker, run).workspace == client.workspace:
                return run
    raise UsageError(f"No recent run {'of this session ' * bool(session_id)}has changed files in {client.workspace}.")


def _request(worker: Worker, run: Run) -> Request:
    if not (request := REQUESTS.get(worker.store, run.id)):
        raise UsageError(f"The snapshots of run {run.id} have expired (keep_days).")
    return request


def _snapshots(worker: Worker, client: Caller, run: Run) -> Snapshots:
    return snapshots_of(worker.files_of(run), _request(worker, run).workspace, client.env)


def _steps(worker: Worker, runs: list[Run]) -> list[Span]:
    steps = [(run, step) for run in runs for step in STEPS.of(run.id).values(worker.store) if step.after]
    for run, step in steps:
        if step.host != worker.host:
            raise UsageError(f"Run {run.id} has its snapshots on {step.host}. Use fq there, and name the run.")
    return [Span(step.before, step.after, step.began, step.ended) for _, step in steps]
