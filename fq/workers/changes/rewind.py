"""Going back to before a turn of a session: its files, its conversation or both."""

from collections.abc import Mapping

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run
from fq.memory.database import memory_in
from fq.memory.history import HISTORY
from fq.protocol.changes import RewindReport, Selection
from fq.protocol.records import from_json, to_plain
from fq.store import idempotency
from fq.store.backends.base import numbered
from fq.store.notes import EXTRACTED, TODOS, UNDONE, Extracted, SavedTodo, TodoList
from fq.store.records import Transaction
from fq.store.tables import CONCURRENCY, RUNS, SESSION_RUNS, TRANSCRIPT, Json
from fq.tools.conversation import set_todos
from fq.workers.changes.undo import changed_the_project, has_changes, undo_runs
from fq.workers.worker import Worker


def rewind_session(
    worker: Worker,
    session_id: str,
    turn: int,
    env: Mapping[str, str],
    undo_id: str,
    selection: Selection,
    *,
    files: bool,
    conversation: bool,
) -> RewindReport:
    """Turns count from 1, and 0 is the last. A repeat with the same `undo_id` changes nothing more."""
    key = f"rewind:{undo_id}"

    def rewind() -> Json:
        dropped, changed = _since(worker, session_id, turn)
        report = RewindReport(prompt=dropped[0].prompt, undo=None)
        if files and (changed := [run for run in changed if run.id != undo_id]):
            report.undo = undo_runs(worker, changed, env, selection, undo_id)

        result: Json = to_plain(report)

        def drop(tx: Transaction) -> Json:
            _drop_turns(tx, session_id, dropped)
            return result

        if conversation:
            idempotency.transact_once(worker.records, key, drop)
            for run in dropped:
                memory_in(worker.files_of(run)).forget_turn(run.id)
        return result

    return from_json(RewindReport, idempotency.call_once(worker.records, key, rewind))


def files_to_rewind(worker: Worker, session_id: str, turn: int) -> list[Run]:
    return _since(worker, session_id, turn)[1]


def _since(worker: Worker, session_id: str, turn: int) -> tuple[list[Run], list[Run]]:
    """The turns from this one on, and the session's runs of any kind that have changed files since it began."""
    members = SESSION_RUNS.of(session_id).items(worker.store)
    runs = sorted(RUNS.get_many(worker.store, [run_id for run_id, _ in members]), key=lambda run: run.created)
    kinds = dict(members)
    turns = [run for run in runs if kinds[run.id] == "agent"]
    if not turns or not 0 <= turn <= len(turns):
        raise UsageError(f"The session has {len(turns)} turns.", "unknown_turn")
    if unfinished := CONCURRENCY.get(worker.store, f"session:{session_id}"):
        raise UsageError(f"Run {unfinished[0]} has not ended.", "run_unfinished", unfinished[0])
    dropped = turns[turn - 1 :]
    later = [run for run in runs if run.created >= dropped[0].created and has_changes(worker, run)]
    # A worktree's turns are rewound there. What was merged stays in the project, and has its own undo.
    return dropped, [run for run in later if not (run.worktree and changed_the_project(worker, run))]


def _drop_turns(tx: Transaction, session: str, dropped: list[Run]) -> None:
    if CONCURRENCY.get(tx, f"session:{session}"):
        raise UsageError("A new turn has begun. Wait for it, and try again.")
    for run in dropped:
        SESSION_RUNS.of(session).put(tx, run.id, "rewound")
    if (start := next((run.turn.start for run in dropped if run.turn.start is not None), None)) is None:
        return
    for key, _ in tx.store.scan(TRANSCRIPT.of(session).bucket, after=numbered(start - 1) if start else ""):
        TRANSCRIPT.of(session).delete(tx, key)
    history = HISTORY.get(tx, session)
    if history.first <= start:
        history.trimmed = min(history.trimmed, start)
        HISTORY.put(tx, session, history)
    else:  # its summaries tell of the dropped turns; the originals are summarised anew
        HISTORY.delete(tx, session)
    UNDONE.delete(tx, session)
    kept = TRANSCRIPT.of(session).values(tx.store, before=numbered(start))
    lists = [made.args for message in kept for made in message.calls if made.name == set_todos.name]
    TODOS.put(tx, session, next(filter(None, map(_checked_todos, reversed(lists))), TodoList()))
    if EXTRACTED.get(tx, session).until >= numbered(start):
        EXTRACTED.put(tx, session, Extracted(numbered(start - 1) if start else ""))


def _checked_todos(args: Json) -> TodoList | None:
    try:
        return TodoList([SavedTodo(todo.text, todo.status) for todo in set_todos.check(args)["todos"]])
    except FqError:  # the call was refused
        return None
