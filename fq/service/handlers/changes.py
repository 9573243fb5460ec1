"""Showing and reverting what runs changed."""

from fq.protocol.changes import GetDiff, PlanUndo, Rewind, RewindReport, RunDiff, Undo, UndoReport
from fq.service.connection import Connection
from fq.service.handlers import sessions
from fq.workers import changes
from fq.workers.rewind import rewind_session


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
    return rewind_session(connection.worker, session.id, request.turn, env, request.key, **parts)
