"""Adding, pausing, resuming and removing schedules."""

import os

from fq.core.errors import UsageError
from fq.core.runs import Origin
from fq.core.service_environment import without_window
from fq.protocol import schedules as protocol
from fq.protocol.schedules import ScheduleInfo
from fq.protocol.wire import ClientContext
from fq.service.caller import Caller
from fq.service.connection import Connection, Unattended
from fq.service.handlers import ask, workflows
from fq.service.handlers.schedules.listing import describe
from fq.service.handlers.schedules.running import of_this_host
from fq.store import schedules
from fq.store.records import Transaction
from fq.store.schedules import Schedule
from fq.workers.schedules import contexts, cron, scheduler

MAX_PROMPT_CHARS = 20_000


def add(connection: Connection, request: protocol.AddSchedule) -> ScheduleInfo:
    worker, caller = connection.worker, Caller(_context_to_keep(connection))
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
    schedule.worktree, schedule.next = request.worktree, cron.next_tick(expression, zone, scheduler.now())
    _check(connection, caller, schedule)
    connection.remark(*caller.config.notices)
    contexts.save(schedule, caller.context)

    def store(tx: Transaction) -> ScheduleInfo:
        schedules.add(tx, schedule)
        return describe(connection, [schedule])[0]

    return connection.commit(request, store)


def pause(connection: Connection, request: protocol.PauseSchedule) -> ScheduleInfo:
    def change(tx: Transaction) -> ScheduleInfo:
        with schedules.changing(tx, request.id) as schedule:
            schedule.state = "paused"
        return describe(connection, [schedule])[0]

    return connection.commit(request, change)


def resume(connection: Connection, request: protocol.ResumeSchedule) -> ScheduleInfo:
    if request.new_environment:
        _renew_environment(connection, of_this_host(connection.worker, request.id))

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

    with scheduler.locked_schedule(connection.worker, request.id) as schedule:
        if schedule.origin.host == connection.worker.host:
            contexts.remove(schedule)
        else:
            connection.remark(f"Its keys are still in {contexts.path_of(schedule)} on {schedule.origin.host}.")
        connection.commit(request, change)


def _context_to_keep(connection: Connection) -> ClientContext:
    return connection.caller.context.replace(env=without_window(connection.caller.env))


def _check(connection: Connection, caller: Caller, schedule: Schedule) -> None:
    """Refuse now what would fail at the first tick."""
    if schedule.worktree and not os.path.exists(os.path.join(caller.workspace, ".git")):
        raise UsageError(f"A worktree needs a git repository, and {caller.workspace} is in none. Run `git init`.")
    if schedule.workflow:
        workflows.check(Unattended(connection.worker, caller), schedule.workflow, schedule.inputs)
    else:
        ask.check_prompt(connection, caller, schedule.prompt)


def _renew_environment(connection: Connection, schedule: Schedule) -> None:
    context = _context_to_keep(connection).replace(cwd=schedule.cwd)
    context = context.replace(settings={**contexts.load(schedule).settings, **context.settings})
    _check(connection, Caller(context), schedule)
    contexts.save(schedule, context)
