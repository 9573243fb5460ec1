"""Describing schedules, and whether anything will be there to fire them."""

import os
from collections.abc import Sequence
from functools import cache

from fq.core.locks import is_locked
from fq.protocol import schedules as protocol
from fq.protocol.schedules import ScheduledRun, ScheduleInfo
from fq.protocol.wire import service_path
from fq.service.connection import Connection
from fq.store import schedules
from fq.store.backends.base import Store
from fq.store.schedules import SCHEDULES, Schedule
from fq.store.tables import RUNS
from fq.workers.delays import unserved
from fq.workers.schedules import cron
from fq.workers.sweeper import living_workers


def list_schedules(connection: Connection, request: protocol.ListSchedules) -> list[ScheduleInfo]:
    store = connection.worker.store
    return describe(connection, [schedules.find(store, request.id)] if request.id else SCHEDULES.values(store))


def describe(connection: Connection, listed: Sequence[Schedule]) -> list[ScheduleInfo]:
    @cache
    def warning(host: str, queue: str) -> str:
        return _why_it_may_not_fire(connection, host, queue)

    return [
        ScheduleInfo(
            id=schedule.id,
            cron=schedule.cron,
            timezone=schedule.timezone,
            when=cron.in_words(schedule.cron),
            prompt=schedule.prompt,
            workflow=schedule.workflow,
            inputs=schedule.inputs,
            worktree=schedule.worktree,
            cwd=schedule.cwd,
            host=schedule.origin.host,
            state=schedule.state,
            next=schedule.next if (active := schedule.state == "active") else None,
            next_local=cron.on_the_clock(schedule.next, schedule.timezone) if active else "",
            last=_last_run(connection.worker.store, schedule),
            failures=schedule.failures,
            skipped=schedule.skipped,
            warning=warning(schedule.origin.host, schedule.queue) if active else "",
        )
        for schedule in listed
    ]


def _last_run(store: Store, schedule: Schedule) -> ScheduledRun | None:
    if not (last := schedule.last):
        return None
    if last.run and (run := RUNS.get(store, last.run)):
        return ScheduledRun(at=last.at, run=run.id, status=run.shown_status, error=run.error)
    status = "queued" if last.status in ("taken", "submitted") else last.status
    return ScheduledRun(at=last.at, run=last.run or None, status=status, error=last.error)


def _why_it_may_not_fire(connection: Connection, host: str, queue: str) -> str:
    worker = connection.worker
    others = [info for info in living_workers(worker) if info.host == host and info.id != worker.id]
    if host != worker.host and not others:
        return f"Nothing is running on {host} to fire it. Run `fq init service` there."
    if queue and (reason := unserved(worker, queue)):
        return str(reason)
    if not others and not is_locked(f"{service_path(os.environ)}.keeper"):
        return "After a logout or a restart, no schedule fires until fq is next used. `fq init service` mends that."
    return ""
