"""Requests to show and revert what runs changed."""

from dataclasses import asdict

from fq.store.tables import Json
from fq.workers import changes
from fq.workers.call import Call, Caller
from fq.workers.ops import sessions
from fq.workers.rewind import rewind_session
from fq.workspace.undo import Selection


def diff(call: Call, caller: Json, run_id: str = "", session_id: str = "") -> Json:
    client = Caller(**caller)
    run = changes.choose_run(call.worker, client.workspace, run_id, session_id)
    return asdict(changes.diff_run(call.worker, run, client.env))


def plan(call: Call, caller: Json, selection: Json, run_id: str = "", session_id: str = "") -> Json:
    client = Caller(**caller)
    run = changes.choose_run(call.worker, client.workspace, run_id, session_id)
    return asdict(changes.plan_undo(call.worker, [run], client.env, Selection(**selection)))


def undo(call: Call, caller: Json, undo_id: str, selection: Json, run_id: str = "", session_id: str = "") -> Json:
    client = Caller(**caller)
    run = changes.choose_run(call.worker, client.workspace, run_id, session_id)
    return asdict(changes.undo_runs(call.worker, [run], client.env, Selection(**selection), undo_id))


def rewind(call: Call, caller: Json, undo_id: str, session_id: str, turn: int, files: bool, conversation: bool) -> Json:
    client = Caller(**caller)
    session = sessions.find(call.worker, client, session_id)
    return asdict(
        rewind_session(call.worker, session.id, turn, client.env, undo_id, files=files, conversation=conversation)
    )
