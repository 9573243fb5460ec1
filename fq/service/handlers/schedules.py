"""Adding, listing, pausing and removing schedules, and submitting their runs."""

import os
from collections.abc import Sequence
from functools import cache

from fq.core.errors import UsageError
from fq.core.locks import is_locked
from fq.core.runs import Origin
from fq.protocol import schedules as protocol
from fq.protocol.runs import Ask, Outcome
from fq.protocol.schedules import ScheduledRun, ScheduleInfo
from fq.protocol.wire import ClientContext, service_path
from fq.service.caller import Caller
from fq.service.connection import Connection, Unattended
from fq.service.handlers import ask, following
from fq.store import schedules
from fq.store.backends.base import Store
from fq.store.records import Transaction
from fq.store.schedules import SCHEDULES, Schedule
from fq.store.tables import RUNS
from fq.workers.delays import unserved
from fq.workers.schedules import contexts, cron, scheduler
from fq.workers.sweeper import living_workers
from fq.workers.worker import Worker

MAX_PROMPT_CHARS = 20_000


def add(connection: Connection, request: protocol.AddSchedule) -> ScheduleInfo:
    worker, caller = connection.worker, Caller(contexts.lasting(connection.caller.context))
    if bool(request.prompt.strip()) == bool(request.workflow):
        raise UsageError("A schedule runs either a prompt or a workflow. Give one of them.")
    if request.inputs and not request.workflow:
        raise UsageError("Only a workflow takes inputs. Name one, or leave them out.")
    if len(request.prompt) + sum(map(len, request.inputs.values())) > MAX_PROMPT_CHARS:
        raise UsageError(f"A schedule's words can be {MAX_PROMPT_CHARS:,} characters. Name a file instead, as @FILE.")
    expression, zone = cron.parse(request.cron), cron.zone_name(request.timezone, caller.env)
    origin = Origin(worker.host, str(worker.state_dir))
    schedule = Schedule(request.key, expression, zone, origin, caller.cwd, caller.config.settings.queue)
    schedule.prompt, schedule.workflow, schedule.inputs = request.prompt, request.workflow, dict(request.inputs)
    schedule.next = cron.next_tick(expression, zone, scheduler.now())
    _check(connection, caller, schedule)
    connection.remark(*caller.config.notices)
    contexts.save(schedule, caller.context)

    def store(tx: Transaction) -> ScheduleInfo:
        schedules.add(tx, schedule)
        return describe(connection, [schedule])[0]

    return connection.commit(request, store)


def list_schedules(connection: Connection, request: protocol.ListSchedules) -> list[ScheduleInfo]:
    store = connection.worker.store
    return describe(connection, [schedules.find(store, request.id)] if request.id else SCHEDULES.values(store))


def pause(connection: Connection, request: protocol.PauseSchedule) -> ScheduleInfo:
    def change(tx: Transaction) -> ScheduleInfo:
        with schedules.changing(tx, request.id) as schedule:
            schedule.state = "paused"
        return describe(connection, [schedule])[0]

    return connection.commit(request, change)


def resume(connection: Connection, request: protocol.ResumeSchedule) -> ScheduleInfo:
    if request.new_environment:
        _renew_environment(connection, _of_this_host(connection.worker, request.id))

    def change(tx: Transaction) -> ScheduleInfo:
        with schedules.changing(tx, request.id) as schedule:
            if schedule.state != "active":
                schedule.state, schedule.failures, schedule.announced = "active", 0, True
                schedule.next = cron.next_tick(schedule.cron, schedule.timezone, scheduler.now())
        return describe(connection, [schedule])[0]

    return connection.commit(request, change)


def remove(connection: Connection, request: protocol.RemoveSchedule) -> None:
    def change(tx: Transaction) -> None:
        schedules.remove(tx, request.id)

    with scheduler.held(connection.worker, request.id) as schedule:
        if schedule.origin.host == connection.worker.host:
            contexts.remove(schedule)
        else:
            connection.remark(f"Its keys are still in {contexts.path_of(schedule)} on {schedule.origin.host}.")
        connection.commit(request, change)


def run_now(connection: Connection, request: protocol.RunSchedule) -> Outcome:
    worker = connection.worker
    if not RUNS.get(worker.store, request.key):
        with scheduler.held(worker, _of_this_host(worker, request.id).id) as schedule:
            worker.records.transact(lambda tx: schedules.take_by_hand(tx, schedule.id, scheduler.now(), request.key))
            if fault := scheduler.start_run(worker, schedule, request.key, submit):
                raise fault
    return following.start(connection, request, lambda: None)


def submit(worker: Worker, schedule: Schedule, context: ClientContext, run_id: str) -> None:
    """The settings, trust and files are those of this moment, as if its client had asked just now."""
    connection = Unattended(worker, Caller(context))
    ask.ask(connection, Ask(key=run_id, prompt=schedule.prompt))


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
        return "After a logout or a restart, nothing will fire it until fq is next used. `fq init service` mends that."
    return ""


def _check(connection: Connection, caller: Caller, schedule: Schedule) -> None:
    """Refuse now what would fail at the first tick."""
    if schedule.workflow:
        raise UsageError("There are no workflows.")
    ask.check_prompt(connection, caller, schedule.prompt)


def _renew_environment(connection: Connection, schedule: Schedule) -> None:
    context = contexts.lasting(connection.caller.context).replace(cwd=schedule.cwd)
    context = context.replace(settings={**contexts.load(schedule).settings, **context.settings})
    _check(connection, Caller(context), schedule)
    contexts.save(schedule, context)


def _of_this_host(worker: Worker, schedule_id: str) -> Schedule:
    schedule = schedules.find(worker.store, schedule_id)
    if schedule.origin.host != worker.host:
        raise UsageError(f"Schedule {schedule.id} has its keys on {schedule.origin.host}. Do this there.")
    return schedule
