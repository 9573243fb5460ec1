"""Schedules, and every change of one.

A tick is taken in one transaction, which moves the schedule on to its next and fixes the id of the run. Submitting a
run of that id can be repeated, so a crash in between neither loses the tick nor doubles it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from fq.core.errors import UsageError
from fq.core.runs import Ending, Origin
from fq.core.text import one_line
from fq.store.backends.base import numbered
from fq.store.records import Transaction
from fq.store.table import Reader, StoreTable
from fq.store.tables import RUNS

MAX_FAILURES = 3


@dataclass
class Tick:
    at: float
    run: str  # empty if it could not start
    status: Literal["taken", "submitted"] | Ending = "taken"
    error: str = ""


@dataclass
class Schedule:
    """Its environment can hold keys, so that is in an owner-only file at its origin."""

    id: str
    cron: str
    timezone: str
    origin: Origin
    cwd: str
    queue: str
    prompt: str = ""
    workflow: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    worktree: bool = False
    state: Literal["active", "paused", "failing"] = "active"
    next: int = 0
    last: Tick | None = None
    failures: int = 0  # in a row
    skipped: int = 0  # since its last run started
    announced: bool = True  # False: it has failed in a way that no run tells of, and nobody has been told yet


SCHEDULES = StoreTable("schedules", Schedule)
# Indexes, per host, so that an idle worker reads one entry however many schedules there are.
DUE = StoreTable("schedules-due", str)  # time and schedule id: that id
OPEN_RUNS = StoreTable("schedule-runs", str)  # a run whose end has yet to be counted: its schedule


def find(reader: Reader, schedule_id: str) -> Schedule:
    if schedule := SCHEDULES.get(reader, schedule_id):
        return schedule
    raise UsageError(f"There is no schedule {one_line(schedule_id, 40)!r}.", "unknown_schedule")


def add(tx: Transaction, schedule: Schedule) -> None:
    SCHEDULES.put(tx, schedule.id, schedule)
    for table, key in _index_entries(schedule):
        table.put(tx, key, schedule.id)
    tx.batch.durable = True


def remove(tx: Transaction, schedule_id: str) -> Schedule:
    schedule = find(tx, schedule_id)
    SCHEDULES.delete(tx, schedule_id)
    for table, key in _index_entries(schedule):
        table.delete(tx, key)
    tx.batch.durable = True
    return schedule


@contextmanager
def changing(tx: Transaction, schedule_id: str) -> Iterator[Schedule]:
    yield (schedule := remove(tx, schedule_id))
    add(tx, schedule)


def take_tick(tx: Transaction, schedule_id: str, tick: int, following: int, run_id: str) -> None:
    """Nothing changes if another worker has taken it. `following` is the schedule's next tick from now."""
    with changing(tx, schedule_id) as schedule:
        _count_end(tx, schedule)
        if schedule.state != "active" or schedule.next != tick:
            return
        schedule.next = following
        if _is_busy(tx, schedule):
            schedule.skipped += 1
        else:
            schedule.last, schedule.skipped = Tick(tick, run_id), 0


def take_by_hand(tx: Transaction, schedule_id: str, now: float, run_id: str) -> None:
    with changing(tx, schedule_id) as schedule:
        _count_end(tx, schedule)
        if schedule.last and schedule.last.run != run_id and _is_busy(tx, schedule):
            raise UsageError(f"The last run of {schedule_id} has not ended.", "run_unfinished", schedule.last.run)
        schedule.last, schedule.skipped = Tick(now, run_id), 0


def note_start(tx: Transaction, schedule_id: str, run_id: str, error: str = "") -> None:
    with changing(tx, schedule_id) as schedule:
        if not (last := schedule.last) or (last.run, last.status) != (run_id, "taken"):
            return
        if error and not RUNS.get(tx, run_id):
            last.run, schedule.announced = "", False
            _note_end(schedule, last, "failed", error)
        else:
            last.status = "submitted"
            _count_end(tx, schedule)


def count_end(tx: Transaction, schedule_id: str) -> None:
    with changing(tx, schedule_id) as schedule:
        _count_end(tx, schedule)


def _count_end(tx: Transaction, schedule: Schedule) -> None:
    last = schedule.last
    if not last or not last.run or last.status == "taken":
        return
    if not (run := RUNS.get(tx, last.run)):  # deleted, with its session
        last.status = "cancelled" if last.status == "submitted" else last.status
    elif run.status in ("done", "failed", "cancelled") and run.status != last.status:  # a failed one can be resumed
        _note_end(schedule, last, run.status, run.error)


def _note_end(schedule: Schedule, last: Tick, status: Ending, error: str) -> None:
    last.status, last.error = status, error
    schedule.failures = {"done": 0, "failed": schedule.failures + 1, "cancelled": schedule.failures}[status]
    if schedule.failures >= MAX_FAILURES and schedule.state == "active":
        schedule.state, schedule.announced = "failing", False


def _is_busy(tx: Transaction, schedule: Schedule) -> bool:
    if not (last := schedule.last):
        return False
    run = RUNS.get(tx, last.run) if last.run else None
    return last.status == "taken" or bool(run and not run.finished)


def _index_entries(schedule: Schedule) -> Iterator[tuple[StoreTable[str], str]]:
    host, last = schedule.origin.host, schedule.last
    if not schedule.announced or (last and last.status == "taken"):
        yield DUE.of(host), f"{numbered(0)}:{schedule.id}"
    elif schedule.state == "active":
        yield DUE.of(host), f"{numbered(schedule.next)}:{schedule.id}"
    if last and last.status in ("taken", "submitted"):
        yield OPEN_RUNS.of(host), last.run
