"""A session's record, and the indexes that find the latest ones."""

import re
import time

from fq.core.errors import UsageError
from fq.core.runs import Run
from fq.core.text import one_line
from fq.protocol.sessions import SessionSummary
from fq.store import artefacts
from fq.store.approvals import project_key
from fq.store.records import Transaction
from fq.store.table import Reader
from fq.store.tables import LAST_SESSION, RECENT_SESSIONS, SESSION_TABLES, SESSIONS

TITLE_CHARS = 60


def check_id(session: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,63}", session):
        raise UsageError(f"{one_line(session, 80)!r} cannot be a session id. Use up to 64 letters, digits and . _ -")
    return session


def is_ephemeral(reader: Reader, session_id: str, *, asked: bool) -> bool:
    """A session's first turn settles it."""
    session = SESSIONS.get(reader, session_id)
    if session and asked and not session.ephemeral:
        raise UsageError(f"The session {session_id} is being kept, so no turn of it can be ephemeral. Start a new one.")
    return session.ephemeral if session else asked


def note_turn(tx: Transaction, run: Run, workspace: str, *, continuable: bool, ephemeral: bool = False) -> None:
    """If `continuable`, its session becomes the one that `--continue` goes on with."""
    now, title = time.time(), one_line(run.prompt, TITLE_CHARS)
    session = SESSIONS.get(tx, run.session) or SessionSummary(
        id=run.session, title=title, workspace=workspace, created=now, updated=now, last_run=run.id, untitled=True
    )
    RECENT_SESSIONS.delete(tx, session.last_run)
    session.workspace, session.updated, session.last_run = workspace, now, run.id
    if session.untitled and session.title.startswith("!"):  # a command says less than the prompt after it
        session.title = title
    session.ephemeral |= ephemeral
    SESSIONS.put(tx, session.id, session)
    if session.ephemeral:
        return
    RECENT_SESSIONS.put(tx, run.id, session.id)
    if continuable:
        LAST_SESSION.put(tx, project_key(run.origin.host, workspace), session.id)


def remove(tx: Transaction, session: SessionSummary, host: str) -> None:
    SESSIONS.delete(tx, session.id)
    RECENT_SESSIONS.delete(tx, session.last_run)
    if LAST_SESSION.get(tx, key := project_key(host, session.workspace)) == session.id:
        LAST_SESSION.delete(tx, key)
    artefacts.disown(tx, session.id)
    for table in SESSION_TABLES:
        table.of(session.id).drop(tx)
