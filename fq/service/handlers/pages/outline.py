"""The recent sessions and one session's title and rewinds, cheap enough to be asked for every second."""

from fq.core.runs import Run
from fq.protocol.overview import GetOutline, Outline, SessionLink
from fq.protocol.sessions import SessionSummary
from fq.service.connection import Connection
from fq.store.tables import RECENT_SESSIONS, RUNS, SESSION_RUNS, SESSIONS

RECENT = 12
# A rewind drops a session's last turn, so it shows among the latest runs.
LATEST_RUNS = 100


def get_outline(connection: Connection, request: GetOutline) -> Outline:
    store = connection.worker.store
    recent = SESSIONS.get_many(store, RECENT_SESSIONS.values(store, reverse=True, limit=RECENT))
    last_runs = {run.id: run for run in RUNS.get_many(store, [session.last_run for session in recent])}
    named = SESSIONS.get(store, request.session)
    latest = SESSION_RUNS.of(named.id).items(store, reverse=True, limit=LATEST_RUNS) if named else []
    return Outline(
        recent=[_link(session, last_runs.get(session.last_run)) for session in recent],
        title=named.title if named else None,
        rewound=[run_id for run_id, kind in latest if kind == "rewound"],
    )


def _link(session: SessionSummary, last: Run | None) -> SessionLink:
    if not last or last.finished:
        return SessionLink(id=session.id, title=session.title, activity="")
    return SessionLink(id=session.id, title=session.title, activity="waiting" if last.approvals else "running")
