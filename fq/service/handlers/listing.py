"""Listing runs and approvals, once or live."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from fq.core.runs import Run, run_of
from fq.protocol.events import PendingApproval
from fq.protocol.runs import GetRun, ListApprovals, ListRuns, RunChanged, RunList, RunSummary, Watch
from fq.service.connection import Connection
from fq.store import approvals, feed
from fq.store.backends.base import Store
from fq.store.lifecycle import usage_of
from fq.store.tables import REQUESTS, RUNS, UNFINISHED
from fq.workers.delays import unserved

PAGE = 500


def list_runs(connection: Connection, request: ListRuns) -> RunList:
    worker, limit, status = connection.worker, max(0, request.limit), request.status
    page = limit + 1 if limit and not status else PAGE
    runs = _newest_first(worker.store, page, unfinished=status in ("queued", "running", "waiting"))
    found = list(islice((run for run in runs if status in (None, run.shown_status)), limit + 1 if limit else None))
    shown = found[: limit or None]
    queues = {run.queue for run in shown if run.status == "queued"}
    connection.remark(*filter(None, (unserved(worker, queue) for queue in queues)))
    return RunList(runs=[summary_of(worker.store, run) for run in shown], more=len(found) > len(shown))


def get_run(connection: Connection, request: GetRun) -> RunSummary:
    return summary_of(connection.worker.store, connection.worker.records.run(request.run))


def list_approvals(connection: Connection, request: ListApprovals) -> list[PendingApproval]:
    store = connection.worker.store
    runs = reversed(list(_newest_first(store, unfinished=True)))
    return [pending for run in runs for asked in run.approvals if (pending := pending_approval(store, [asked]))]


def watch(connection: Connection, request: Watch) -> None:
    store, cursor = connection.worker.store, request.cursor
    while True:
        if cursor is None:
            cursor = feed.latest(store)
            begun = takewhile(lambda run: run.created >= request.since, _newest_first(store, page=20))
            listed = {run.id: run for run in (*_newest_first(store, unfinished=True), *begun)}
            for number, run_id in enumerate(sorted(listed), 1):
                last = number == len(listed)
                connection.send(RunChanged(run=summary_of(store, listed[run_id]), cursor=cursor if last else None))
        with suppress(feed.ChangesMissed):
            _send_changes(connection, cursor)
        cursor = None


def summary_of(store: Store, run: Run) -> RunSummary:
    return RunSummary(
        id=run.id,
        status=run.shown_status,
        mode=run.mode,
        session=run.session or None,
        prompt=run.prompt,
        approval=pending_approval(store, run.approvals),
        model=run.model,
        queue=run.queue,
        created=round(run.created, 3),
        seconds=round((run.ended or time.time()) - run.created, 3),
        usage=usage_of(run),
        cost=run.spending.cost,
        error=run.error or None,
        worktree=run.worktree,
    )


def pending_approval(store: Store, ids: list[str]) -> PendingApproval | None:
    """The first of these."""
    approval = approvals.find(store, ids[0]) if ids else None
    if not approval:
        return None
    asked = REQUESTS.get(store, run_of(approval.id))
    return approvals.describe(approval).replace(workspace=asked.project_folder if asked else "")


def _send_changes(connection: Connection, cursor: int) -> None:
    store = connection.worker.store
    with feed.following(store, cursor) as read:
        while True:
            for number, change in read():
                if run := RUNS.get(store, change.run):
                    # The run may be further on by now, and its next change says so.
                    then = {"status": change.status, "approval": pending_approval(store, change.approvals)}
                    connection.send(RunChanged(run=summary_of(store, run).replace(**then), cursor=number))
            connection.check_wanted()


def _newest_first(store: Store, page: int = PAGE, *, unfinished: bool = False) -> Iterator[Run]:
    before = ""
    while True:
        bounds = {"before": before, "reverse": True, "limit": page}
        if unfinished:
            runs = RUNS.get_many(store, [run_id for run_id, _ in UNFINISHED.items(store, **bounds)])
        else:
            runs = RUNS.values(store, **bounds)
        if not runs:
            return
        yield from runs
        before = runs[-1].id
