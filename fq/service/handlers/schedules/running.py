"""Submitting a schedule's run, at a tick or by hand."""

from fq.core.errors import UsageError
from fq.protocol import schedules as protocol
from fq.protocol.runs import Ask, Outcome
from fq.protocol.wire import ClientContext
from fq.protocol.workflows import RunWorkflow
from fq.service.caller import Caller
from fq.service.connection import Connection, Unattended
from fq.service.handlers import ask, following, workflows
from fq.store import schedules
from fq.store.schedules import Schedule
from fq.store.tables import RUNS
from fq.workers.schedules import scheduler
from fq.workers.worker import Worker


def run_now(connection: Connection, request: protocol.RunSchedule) -> Outcome:
    worker = connection.worker
    if not RUNS.get(worker.store, request.key):
        with scheduler.locked_schedule(worker, of_this_host(worker, request.id).id) as schedule:
            worker.records.transact(lambda tx: schedules.take_by_hand(tx, schedule.id, scheduler.now(), request.key))
            if fault := scheduler.start_run(worker, schedule, request.key, submit):
                raise fault
    return following.start(connection, request, lambda: None)


def submit(worker: Worker, schedule: Schedule, context: ClientContext, run_id: str) -> None:
    """The settings, trust and files are those of this moment, as if its client had asked just now."""
    connection = Unattended(worker, Caller(context))
    if schedule.workflow:
        request = RunWorkflow(key=run_id, name=schedule.workflow, inputs=schedule.inputs, worktree=schedule.worktree)
        workflows.run_workflow(connection, request)
    else:
        ask.ask(connection, Ask(key=run_id, prompt=schedule.prompt, worktree=schedule.worktree))


def of_this_host(worker: Worker, schedule_id: str) -> Schedule:
    schedule = schedules.find(worker.store, schedule_id)
    if schedule.origin.host != worker.host:
        raise UsageError(f"Schedule {schedule.id} has its keys on {schedule.origin.host}. Do this there.")
    return schedule
