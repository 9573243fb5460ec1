"""Conversations: listing, choosing, reading and deleting them."""

from functools import partial

from fq.core.errors import UsageError
from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import one_line
from fq.graphs.mode_files import built_in_modes
from fq.protocol import sessions as protocol
from fq.protocol.events import TodoItem
from fq.protocol.runs import Outcome
from fq.service import shell_notices, worktree_sessions
from fq.service.connection import Connection
from fq.service.handlers import answers, following
from fq.service.handlers.ask import model_name, new_request
from fq.service.handlers.listing import summary_of
from fq.store import artefacts
from fq.store.lifecycle import usage_of
from fq.store.notes import TODOS
from fq.store.records import Transaction
from fq.store.tables import (
    LAST_SESSION,
    RECENT_SESSIONS,
    RUNS,
    SESSION_RUNS,
    SESSIONS,
    TRANSCRIPT,
    runs_table,
)
from fq.workers import expiry
from fq.workers.worker import Worker


def find(connection: Connection, session_id: str) -> protocol.SessionSummary:
    """With no id: the window's session, else the project's last."""
    worker, caller = connection.worker, connection.caller
    named = session_id or caller.env.get("FQ_SESSION") or LAST_SESSION.get(worker.store, caller.project) or ""
    if session := SESSIONS.get(worker.store, named):
        return session
    if not named:
        raise UsageError("This project has no session yet.")
    raise UsageError(f"There is no session {named!r} with a turn in it.", "unknown_session")


def turns_of(worker: Worker, session: protocol.SessionSummary) -> list[Run]:
    members = SESSION_RUNS.of(session.id).items(worker.store)
    found = RUNS.get_many(worker.store, [run_id for run_id, kind in members if kind == "agent"])
    return sorted(found, key=lambda run: run.created)


def list_sessions(connection: Connection, request: protocol.ListSessions) -> protocol.SessionList:
    store = connection.worker.store
    found = SESSIONS.get_many(store, RECENT_SESSIONS.values(store, reverse=True, limit=request.limit or -1))
    last = LAST_SESSION.get(store, connection.caller.project) or ""
    return protocol.SessionList(sessions=found, last=last, workspace=connection.caller.workspace)


def get_session(connection: Connection, request: protocol.GetSession) -> protocol.SessionDetails:
    worker = connection.worker
    session = find(connection, request.session)
    turns = turns_of(worker, session)
    members = [
        runs_table(run_id).get(worker.store, run_id) for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store)
    ]
    costs = [run.spending.cost for run in members if run]
    messages = TRANSCRIPT.of(session.id).values(worker.store) if request.with_messages else []
    return protocol.SessionDetails(
        **vars(session),
        turns=[summary_of(worker.store, run) for run in turns],
        usage=usage_of(*filter(None, members)),
        cost=None if None in costs else sum(filter(None, costs)),
        todos=[TodoItem(**vars(todo)) for todo in TODOS.get(worker.store, session.id).todos],
        artefacts=[protocol.ArtefactInfo(**vars(kept)) for kept in artefacts.listed(worker.store, session.id)],
        messages=list(map(_message_info, messages)),
    )


def _message_info(message: Message) -> protocol.MessageInfo:
    shown = {name: value for name, value in vars(message).items() if name != "echo"}
    return protocol.MessageInfo(**shown).replace(
        images=[protocol.ImageInfo(media_type=i.media_type, digest=i.digest, name=i.name) for i in message.images],
        calls=[protocol.CallInfo(**vars(call)) for call in message.calls],
    )


def get_artefact(connection: Connection, request: protocol.GetArtefact) -> bytes:
    return artefacts.content(connection.worker.store, request.digest)


def choose(connection: Connection, request: protocol.ChooseSession) -> protocol.ChosenSession:
    caller, chosen = connection.caller, request.session or request.key
    title = find(connection, request.session).title if request.session else ""
    connection.worker.records.transact(lambda tx: LAST_SESSION.put(tx, caller.project, chosen))
    shell_notices.tell_window(caller.env, "session", chosen)
    if caller.window and (left := caller.env.get("FQ_SESSION", chosen)) != chosen:
        end(connection, protocol.EndSession(session=left, reason="resume" if request.session else "clear"))
    return protocol.ChosenSession(id=chosen, title=title)


def end(connection: Connection, request: protocol.EndSession) -> str:
    worker = connection.worker
    has_hooks = any(hook["event"] in ("SessionStart", "SessionEnd") for hook in connection.caller.config.hooks)
    session = SESSIONS.get(worker.store, request.session) if has_hooks else None
    if not (session and (last := RUNS.get(worker.store, session.last_run))):
        return ""
    worktree_sessions.follow(connection, session.id)
    # It is named after the last turn, so that asking again starts nothing.
    run = Run(f"{last.id}.end", "session_end", "auto", last.queue, session=session.id)
    run.concurrency.key = f"session:{session.id}"
    worker.launch(run, new_request(connection.caller).with_prompt(request.reason), connection.caller.environment)
    return run.id if last.finished else ""


def rename(connection: Connection, request: protocol.RenameSession) -> None:
    found = find(connection, request.session)

    def change(tx: Transaction) -> None:
        if session := SESSIONS.get(tx, found.id):
            session.title, session.untitled = one_line(request.title, 200), False
            SESSIONS.put(tx, session.id, session)

    connection.commit(request, change)


def delete(connection: Connection, request: protocol.DeleteSession) -> None:
    worker, session = connection.worker, find(connection, request.session)
    members = [run_id for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store)]
    for run_id in reversed(members):
        if (run := runs_table(run_id).get(worker.store, run_id)) and not (run.finished and run.execution.cleaned_up):
            worker.records.transact(partial(answers.mark_cancelled, run_id=run_id))
            answers.end_processes(worker, run_id)
    expiry.remove_session(worker, session, erase=request.erase)


def compact(connection: Connection, request: protocol.Compact) -> Outcome:
    def submit() -> None:
        session = find(connection, request.session)
        worktree_sessions.follow(connection, session.id)
        worker, caller = connection.worker, connection.caller
        mode = next((run.mode for run in reversed(turns_of(worker, session)) if run.mode in built_in_modes()), "auto")
        queue, title = caller.config.settings.queue or worker.host, f"compact {request.focus}".strip()
        run = Run(request.key, "compaction", mode, queue, title, session=session.id)
        run.model, run.concurrency.key = model_name(connection, caller), f"session:{session.id}"
        worker.launch(run, new_request(caller).with_prompt(request.focus), caller.environment)

    return following.start(connection, request, submit)
