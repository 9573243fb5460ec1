"""Sending a session's requests to its worktree."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run, RunInput
from fq.protocol.runs import Ask
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.store.notes import Topic
from fq.store.records import Transaction
from fq.store.tables import LAST_SESSION
from fq.workers.changes import worktrees
from fq.workspace.worktrees.record import path_of


@dataclass
class SessionWorktree:
    """It outlasts the worktree, which a later turn then makes anew."""

    id: str = ""
    project: str = ""
    host: str = ""


WORKTREE = Topic("worktree", SessionWorktree)


def follow(connection: Connection, session: str) -> None:
    """If the session has a worktree, the caller stands there for the rest of the request."""
    if session and (chosen := WORKTREE.get(connection.worker.store, session)).id:
        _enter(connection, session, chosen)


def follow_up(connection: Connection, asked: Ask) -> Ask:
    caller, session = connection.caller, asked.session or asked.key
    if asked.last_session:
        session = LAST_SESSION.get(connection.worker.store, caller.project) or ""
    follow(connection, session)
    return asked.replace(images=[os.path.join(caller.cwd, name) for name in asked.images])


def start(connection: Connection, run: Run, request: RunInput) -> RunInput:
    """Give the run's session a worktree, unless it has one. Gives the request as it is to run there."""
    worker, wanted = connection.worker, SessionWorktree(run.id, request.project_folder, connection.worker.host)

    def choose(tx: Transaction) -> SessionWorktree:
        WORKTREE.put(tx, run.session, chosen := known if (known := WORKTREE.get(tx, run.session)).id else wanted)
        return chosen

    chosen = worker.records.transact(choose)
    try:
        _enter(connection, run.session, chosen)
    except (FqError, OSError):
        if chosen == wanted:
            worker.records.transact(lambda tx: WORKTREE.delete(tx, run.session))
        raise
    caller = connection.caller
    settings = request.settings | caller.config.settings.model_dump(include={"allow", "ask", "deny"})
    return replace(request, cwd=caller.cwd, workspace=caller.workspace, project=chosen.project, settings=settings)


def _enter(connection: Connection, session: str, chosen: SessionWorktree) -> None:
    worker, caller = connection.worker, connection.caller
    if chosen.host != worker.host:
        raise UsageError(f"The session {session} works in a worktree on {chosen.host}. Go on with it there.")
    if not os.path.isdir(path_of(worker.state_dir, chosen.id)):
        connection.remark("Making a worktree from your present files.")
    worktree = worktrees.enter(worker, chosen.id, chosen.project, session, caller.env)
    cwd = Path(caller.cwd)
    if not cwd.is_relative_to(worktree.path):
        cwd = Path(worktree.path, cwd.relative_to(worktree.project) if cwd.is_relative_to(worktree.project) else "")
        where = f"{worktree.path}, on the branch {worktree.branch}"
        connection.remark(FqError(f"Working in {where}.", "in_worktree", worktree.id))
    nearest = next(folder for folder in (cwd, *cwd.parents) if folder.is_dir())
    connection.caller = Caller(caller.context.replace(cwd=str(nearest)))
