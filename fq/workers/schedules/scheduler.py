"""Firing this host's schedules. Its service and each of its workers do so, and the store gives a tick to one."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from fq.core.chore import Chore
from fq.core.config import load_config
from fq.core.errors import FqError, UsageError
from fq.core.locks import locked
from fq.core.paths import workspace_of
from fq.policy.secrets import redact, secret_values
from fq.protocol.wire import ClientContext, new_id
from fq.store import schedules
from fq.store.backends.base import StoreDown, StoreFull
from fq.store.feed import ChangedRuns
from fq.store.records import Transaction
from fq.store.schedules import DUE, OPEN_RUNS, Schedule
from fq.workers.notifications import messages, outbox
from fq.workers.schedules import contexts, cron
from fq.workers.worker import Worker, WorkerListener

# Submits the schedule's run under this id, as its client would. Repeating it changes nothing.
Submit = Callable[[Worker, Schedule, ClientContext, str], None]
log = logging.getLogger(__name__)


def now() -> float:
    """The wall clock, which goes on while the machine sleeps."""
    return time.time()


class Scheduler(WorkerListener):
    def __init__(self, worker: Worker, submit: Submit) -> None:
        self._worker, self._submit = worker, submit
        self._due, self._open = DUE.of(worker.host), OPEN_RUNS.of(worker.host)
        self._changed = ChangedRuns(worker.store, lambda: [run for run, _ in self._open.items(worker.store)])
        self._to_count: set[str] = set()
        self._firing = Chore(self.fire_due)
        self._first: int | None = None

    @property
    def has_work(self) -> bool:
        return self._first is not None

    def on_sweep(self) -> None:
        self.count_ends()
        self._first, _ = self._earliest()
        if self._first is not None and self._first <= now():
            self._firing.start()

    def count_ends(self) -> None:
        self._to_count.update(self._changed.take())
        for schedule_id in self._open.get_many(self._worker.store, list(self._to_count)):
            with suppress(UsageError):  # removed meanwhile
                self._worker.records.transact(partial(schedules.count_end, schedule_id=schedule_id))
        self._to_count.clear()

    def fire_due(self) -> None:
        while not self._worker.leaving.is_set():
            due, schedule_id = self._earliest()
            if due is None or due > now():
                return
            # It may have been removed meanwhile.
            with suppress(UsageError), locked_schedule(self._worker, schedule_id) as schedule:
                self._advance(schedule)

    def _earliest(self) -> tuple[int | None, str]:
        first = self._due.items(self._worker.store, limit=1)
        return next(((int(key.partition(":")[0]), schedule_id) for key, schedule_id in first), (None, ""))

    def _advance(self, schedule: Schedule) -> None:
        """One step. A schedule stays first in the index until it has none left."""
        worker = self._worker
        if schedule.last and schedule.last.status == "taken":
            start_run(worker, schedule, schedule.last.run, self._submit)
        elif not schedule.announced:
            _announce(worker, schedule)
            worker.records.transact(partial(_mark_announced, schedule_id=schedule.id))
        elif schedule.next <= now():
            worker.records.transact(partial(_take_tick, schedule=schedule, run_id=new_id()))


@contextmanager
def locked_schedule(worker: Worker, schedule_id: str) -> Iterator[Schedule]:
    """Keeps this host's processes from writing one run's files twice. The store alone sees to it being one run."""
    with locked(worker.state_dir / "schedules.lock"):
        yield schedules.find(worker.store, schedule_id)


def start_run(worker: Worker, schedule: Schedule, run_id: str, submit: Submit) -> FqError | None:
    """Submit the run of a tick that has been taken. Gives the reason if it cannot start."""
    fault, secrets = None, []
    try:
        context = contexts.load(schedule)
        secrets = secret_values(context.env)
        submit(worker, schedule, context, run_id)
    except (StoreDown, StoreFull):
        raise
    except FqError as error:
        fault = error
    except Exception as error:  # one schedule must not stop the others
        log.exception("Schedule %s could not start", schedule.id)
        fault = FqError(f"Unexpected {type(error).__name__}. The log in {worker.state_dir} has the details.")
    reason = redact(str(fault), secrets) if fault else ""
    worker.records.transact(lambda tx: schedules.note_start(tx, schedule.id, run_id, reason))
    return fault


def _take_tick(tx: Transaction, schedule: Schedule, run_id: str) -> None:
    """However many ticks have been missed, the next is the first from now."""
    try:
        following = cron.next_tick(schedule.cron, schedule.timezone, max(now(), schedule.next))
    except UsageError as error:  # its zone has been uninstalled
        with schedules.changing(tx, schedule.id) as stored:
            stored.state, stored.announced = "failing", False
            stored.last = schedules.Tick(schedule.next, "", "failed", str(error))
        return
    schedules.take_tick(tx, schedule.id, schedule.next, following, run_id)


def _announce(worker: Worker, schedule: Schedule) -> None:
    with suppress(FqError):
        env = contexts.load(schedule).env
        try:
            config = load_config(env, Path(workspace_of(schedule.cwd)))
        except FqError:  # which may be why it failed
            config = load_config(env, None)
        message = messages.about_schedule(schedule, worker.state_dir)
        outbox.post(worker.state_dir, outbox.Recipients.of(config.settings.notify, env), message)


def _mark_announced(tx: Transaction, schedule_id: str) -> None:
    with schedules.changing(tx, schedule_id) as schedule:
        schedule.announced = True
