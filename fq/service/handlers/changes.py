"""Showing and reverting what runs changed."""

from dataclasses import asdict

from fq.protocol.changes import GetDiff, PlanUndo, Rewind, RewindReport, RunDiff, Undo, UndoReport
from fq.protocol.records import from_json
from fq.service.connection import Connection
from fq.service.handlers import sessions
from fq.workers import changes
from fq.workers.rewind import rewind_session
from fq.workspace.undo import Selection


def diff(connection: Connection, request: GetDiff) -> RunDiff:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return from_json(RunDiff, asdict(changes.diff_run(worker, run, caller.env)))


def plan_undo(connection: Connection, request: PlanUndo) -> UndoReport:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return from_json(
        UndoReport, asdict(changes.plan_undo(worker, [run], caller.env, Selection(**vars(request.selection))))
    )


def undo(connection: Connection, request: Undo) -> UndoReport:
    worker, caller = connection.worker, connection.caller
    run = changes.choose_run(worker, caller.workspace, request.run, request.session)
    return from_json(
        UndoReport,
        asdict(changes.undo_runs(worker, [run], caller.env, Selection(**vars(request.selection)), request.key)),
    )


def rewind(connection: Connection, request: Rewind) -> RewindReport:
    session, env = sessions.find(connection, request.session), connection.caller.env
    parts = {"files": request.files, "conversation": request.conversation}
    return from_json(
        RewindReport, asdict(rewind_session(connection.worker, session.id, request.turn, env, request.key, **parts))
    )
