"""Runs with their projects, and finding sessions."""

import os
import time
from collections.abc import Iterator
from itertools import islice

from fq.core.runs import Run, RunInput
from fq.core.text import one_line
from fq.protocol import overview as protocol
from fq.protocol.sessions import SessionSummary
from fq.service.connection import Connection
from fq.service.handlers.listing import summary_of
from fq.store import feed
from fq.store.tables import INNER_RUNS, RECENT_SESSIONS, REQUESTS, RUNS, SESSIONS, TRANSCRIPT, UNFINISHED
from fq.workers.changes.undo import has_changes
from fq.workers.worker import Worker

PAGE = 100
SEARCH_SECONDS = 0.5
EXCERPT_CHARS = 160


def card_of(worker: Worker, run: Run) -> protocol.RunCard:
    store = worker.store
    place = REQUESTS.get(store, run.id) or SESSIONS.get(store, run.session)
    return protocol.RunCard(
        **vars(summary_of(store, run)),
        kind=run.kind,
        workspace=place.project_folder if isinstance(place, RunInput) else place.workspace if place else "",
        changed_files=has_changes(worker, run),
        needs_environment=_needs_environment(worker, run),
    )


def _needs_environment(worker: Worker, run: Run) -> bool:
    family = [run, *(INNER_RUNS.get(worker.store, child) for child in run.child_runs.unfinished[:4])]
    return not run.finished and any(member and member.wait and member.wait.environment for member in family)


def get_overview(connection: Connection, request: protocol.GetOverview) -> protocol.Overview:
    worker, store, limit = connection.worker, connection.worker.store, max(0, request.limit)
    cursor = feed.latest(store)
    under_way = RUNS.get_many(store, [run_id for run_id, _ in UNFINISHED.items(store)])
    unfinished = {run.id: run for run in under_way if request.kind in ("", run.kind)}
    # One that has ended since the line above is listed once, and its change is announced anyway.
    older = (run for run in _runs_before(worker, request.before) if run.id not in unfinished)
    wanted = (run for run in older if run.finished and request.kind in ("", run.kind))
    finished = list(islice(wanted, limit + 1 if limit else 0))
    waiting, working, most = list[Run](), list[Run](), max(0, request.unfinished)
    for run in unfinished.values():
        (waiting if run.approvals or _needs_environment(worker, run) else working).append(run)
    return protocol.Overview(
        waiting=len(waiting),
        working=len(working),
        unfinished=[card_of(worker, run) for run in (*waiting[:most], *working[:most])],
        finished=[card_of(worker, run) for run in finished[:limit]],
        more=len(finished) > limit,
        cursor=cursor,
    )


def search_sessions(connection: Connection, request: protocol.SearchSessions) -> protocol.SessionMatches:
    words, found, last = request.query.casefold().split(), list[protocol.SessionMatch](), ""
    deadline = time.monotonic() + SEARCH_SECONDS
    for session in _recent(connection.worker, request.before):
        if last and (len(found) >= request.limit or time.monotonic() > deadline):
            return protocol.SessionMatches(sessions=found, next=last)
        if (excerpt := _match(connection.worker, session, words)) is not None:
            found.append(protocol.SessionMatch(**vars(session), excerpt=excerpt))
        last = session.last_run
    return protocol.SessionMatches(sessions=found, next="")


def list_projects(connection: Connection, request: protocol.ListProjects) -> list[str]:
    recent = (session.workspace for session in islice(_recent(connection.worker), 3 * PAGE))
    return list(filter(os.path.isdir, dict.fromkeys([connection.caller.workspace, *recent])))


def _runs_before(worker: Worker, before: str) -> Iterator[Run]:
    while page := RUNS.values(worker.store, reverse=True, before=before, limit=PAGE):
        yield from page
        before = page[-1].id


def _recent(worker: Worker, before: str = "") -> Iterator[SessionSummary]:
    while page := RECENT_SESSIONS.items(worker.store, reverse=True, before=before, limit=PAGE):
        yield from SESSIONS.get_many(worker.store, [session for _, session in page])
        before = page[-1][0]


def _match(worker: Worker, session: SessionSummary, words: list[str]) -> str | None:
    """An excerpt, which is empty if the title and project say it all. None if a word is missing."""
    heading = f"{session.title} {os.path.basename(session.workspace)}".casefold()
    if not (missing := [word for word in words if word not in heading]):
        return ""
    texts = [said.text for said in TRANSCRIPT.of(session.id).values(worker.store) if said.role != "tool"]
    whole = "\n".join(texts)
    folded = whole.casefold()
    if not all(word in folded for word in missing):
        return None
    start = max(0, folded.index(missing[0]) - EXCERPT_CHARS // 4)
    return "…" * bool(start) + one_line(whole[start:], EXCERPT_CHARS)
