"""Conversations: listing, choosing, reading and deleting them."""

import base64
import shutil
from dataclasses import asdict
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.messages import Usage
from fq.core.runs import Run, Session
from fq.core.text import one_line
from fq.core.wire import new_id
from fq.graphs.mode_files import built_in_modes
from fq.memory.book import book_in
from fq.store import artefacts, sessions
from fq.store.records import Transaction
from fq.store.removal import forget_run
from fq.store.tables import (
    LAST_SESSION,
    NOTES,
    RECENT_SESSIONS,
    RUNS,
    SESSION_RUNS,
    SESSIONS,
    TRANSCRIPT,
    Json,
    runs_table,
)
from fq.workers import expiry, watching
from fq.workers.call import Call, Caller
from fq.workers.ops import following, runs
from fq.workers.ops.ask import model_name, new_request
from fq.workers.worker import Worker


def find(worker: Worker, caller: Caller, session_id: str) -> Session:
    """With no id: the window's session, else the project's last."""
    named = session_id or caller.env.get("FQ_SESSION") or LAST_SESSION.get(worker.store, caller.project) or ""
    if session := SESSIONS.get(worker.store, named):
        return session
    raise UsageError(
        f"There is no session {named!r} with a turn in it. `fq session show` lists them."
        if named
        else "This project has no session yet."
    )


def turns_of(worker: Worker, session: Session) -> list[Run]:
    members = SESSION_RUNS.of(session.id).items(worker.store)
    found = RUNS.get_many(worker.store, [run_id for run_id, kind in members if kind == "agent"])
    return sorted(found, key=lambda run: run.created)


def newest(call: Call, caller: Json, limit: int) -> Json:
    store = call.worker.store
    found = SESSIONS.get_many(store, RECENT_SESSIONS.values(store, reverse=True, limit=limit or -1))
    return {
        "sessions": list(map(vars, found)),
        "last": LAST_SESSION.get(store, Caller(**caller).project) or "",
    }


def details(call: Call, caller: Json, session_id: str = "", with_messages: bool = False) -> Json:
    worker = call.worker
    session = find(worker, Caller(**caller), session_id)
    turns = turns_of(worker, session)
    members = [
        runs_table(run_id).get(worker.store, run_id) for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store)
    ]
    costs = [run.spending.cost for run in members if run]
    messages = TRANSCRIPT.of(session.id).values(worker.store) if with_messages else []
    return {
        **vars(session),
        "turns": [runs.describe(worker, run) for run in turns],
        "usage": vars(sum((run.spending.usage for run in members if run), Usage())),
        "cost": None if None in costs else sum(filter(None, costs)),
        "todos": (NOTES.of(session.id).get(worker.store, "todos") or {}).get("todos", []),
        "artefacts": list(map(vars, artefacts.listed(worker.store, session.id))),
        "messages": [{**asdict(message), "echo": {}} for message in messages],
    }


def artefact(call: Call, digest: str) -> str:
    return base64.b64encode(artefacts.content(call.worker.store, digest)).decode()


def choose(call: Call, caller: Json, session_id: str = "") -> Json:
    """Make it the one that this window and `--continue` go on with. With no id, that is a new one."""
    client = Caller(**caller)
    session = find(call.worker, client, session_id) if session_id else None
    chosen = session_id or new_id()
    call.worker.records.transact(lambda tx: LAST_SESSION.put(tx, client.project, chosen))
    watching.tell_window(client.env, "session", chosen)
    return {"id": chosen, "title": session.title if session else ""}


def rename(call: Call, caller: Json, session_id: str, title: str) -> None:
    found = find(call.worker, Caller(**caller), session_id)

    def change(tx: Transaction) -> None:
        if session := SESSIONS.get(tx, found.id):
            session.title = one_line(title, 200)
            SESSIONS.put(tx, session.id, session)

    call.worker.records.transact(change)


def delete(call: Call, caller: Json, session_id: str, erase: bool = True) -> None:
    """`erase` also rewrites the files that still hold the deleted bytes, which takes longer."""
    from fq.tools.context import session_folder
    from fq.workspace.commands import Command, stop_all

    worker = call.worker
    session = find(worker, Caller(**caller), session_id)
    members = [run_id for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store)]
    for run_id in reversed(members):
        if (run := runs_table(run_id).get(worker.store, run_id)) and not (run.finished and run.execution.cleaned_up):
            runs.cancel(call, run_id)
    started = NOTES.of(session.id).get(worker.store, "commands") or {}
    stop_all([Command(Path(command["folder"])) for command in started.values()])
    for run_id in members:
        if run := runs_table(run_id).get(worker.store, run_id):
            forget_run(worker.records, run, keep_outcome=False)
            expiry.remove_files(worker.files_of(run), run_id)
    shutil.rmtree(session_folder(worker.state_dir, session.id), ignore_errors=True)
    book = book_in(worker.state_dir)
    book.forget_session(session.id)
    (worker.state_dir / "chat-history" / session.id).unlink(missing_ok=True)
    worker.records.transact(lambda tx: sessions.remove(tx, session, worker.host))
    if erase:
        book.erase_deleted()
        worker.store.erase_deleted()


def compact(call: Call, caller: Json, run_id: str, session_id: str, focus: str, follow: bool) -> Json:
    worker, client = call.worker, Caller(**caller)
    session, settings = find(worker, client, session_id), client.config.settings
    mode = next((run.mode for run in reversed(turns_of(worker, session)) if run.mode in built_in_modes()), "auto")
    run = Run(
        run_id,
        "compaction",
        mode,
        settings.queue or worker.host,
        f"compact {focus}".strip(),
        session=session.id,
    )
    run.model, run.concurrency.key = model_name(call, client), f"session:{session.id}"
    worker.launch(run, new_request(client).with_prompt(focus), client.environment)
    return following.follow(call, run_id)
