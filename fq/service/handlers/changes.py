"""Showing, merging and reverting what runs changed."""

from fq.protocol.changes import (
    Discard,
    Discarded,
    GetDiff,
    ListWorktrees,
    MergeReport,
    MergeWorktree,
    PlanRewind,
    PlanUndo,
    Rewind,
    RewindReport,
    RunDiff,
    Selection,
    Undo,
    UndoReport,
    WorktreeInfo,
)
from fq.service.connection import Connection
from fq.service.handlers import sessions
from fq.workers.changes import undo as changes
from fq.workers.changes import worktrees
from fq.workers.changes.rewind import files_to_rewind, rewind_session


def diff(connection: Connection, request: GetDiff) -> RunDiff:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return changes.diff_run(worker, run, caller.env)


def plan_undo(connection: Connection, request: PlanUndo) -> UndoReport:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return changes.plan_undo(worker, [run], caller.env, request.selection)


def undo(connection: Connection, request: Undo) -> UndoReport:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return changes.undo_runs(worker, [run], caller.env, request.selection, request.key)


def rewind(connection: Connection, request: Rewind) -> RewindReport:
    session, env = sessions.find(connection, request.session), connection.caller.env
    parts = {"files": request.files, "conversation": request.conversation}
    return rewind_session(connection.worker, session.id, request.turn, env, request.key, request.selection, **parts)


def plan_rewind(connection: Connection, request: PlanRewind) -> UndoReport | None:
    worker, session = connection.worker, sessions.find(connection, request.session)
    runs = files_to_rewind(worker, session.id, request.turn)
    return changes.plan_undo(worker, runs, connection.caller.env, Selection()) if runs else None


def merge(connection: Connection, request: MergeWorktree) -> MergeReport:
    return worktrees.merge(connection.worker, request.run, request.key, connection.caller.env, resolve=request.resolve)


def discard(connection: Connection, request: Discard) -> Discarded:
    return worktrees.discard(connection.worker, request.run, connection.caller.env)


def list_worktrees(connection: Connection, request: ListWorktrees) -> list[WorktreeInfo]:
    return worktrees.list_all(connection.worker, connection.caller.env)
