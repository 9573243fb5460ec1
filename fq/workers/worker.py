"""A process that executes runs: the local service, or `fq worker`."""

import logging
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from fq.core.errors import FqError
from fq.core.locks import locked, try_lock
from fq.core.paths import make_private_dir, state_dir
from fq.core.runs import Environment, Origin, Run, RunInput
from fq.core.settings import Settings
from fq.core.stop import Stop
from fq.models.providers import Endpoint, is_model_queue, model_queue
from fq.protocol.wire import new_id
from fq.store import lifecycle
from fq.store.backends.base import Batch, Store
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records, Transaction
from fq.store.tables import WORKERS, WorkerInfo
from fq.workers import environments
from fq.workers.hosts import Host
from fq.workers.lanes import Lane, lane_topic
from fq.workers.queues import Queue, Queues

log = logging.getLogger(__name__)


def open_store(env: Mapping[str, str]) -> Store:
    if url := env.get("FQ_REDIS_URL"):
        from fq.store.backends.redis import RedisStore

        return RedisStore(url)
    return SqliteStore(Path(state_dir(env), "store.db"))


class WorkerListener:
    """What goes on beside a worker's runs. A subclass overrides what it needs."""

    @property
    def has_work(self) -> bool:
        """True keeps the local service from leaving."""
        return False

    def on_launch(self, run: Run, environment: Environment) -> None:
        """A run has submitted this one, which goes on by itself."""

    def on_done(self, run: Run, environment: Environment) -> None:
        pass

    def on_sweep(self) -> None:
        """Called every second."""


class Worker:
    def __init__(
        self,
        env: Mapping[str, str],
        settings: Settings,
        queues: Sequence[str] = (),
        own_environment: Environment | None = None,
        endpoints: Sequence[Endpoint] = (),
    ) -> None:
        """`own_environment` and `endpoints` are for the runs of other hosts. The local service has none."""
        self.id, self.settings = new_id(), settings
        self.state_dir = Path(state_dir(env))
        make_private_dir(self.state_dir)
        make_private_dir(self.state_dir / "workers")
        self.records = Records(open_store(env))
        self.store = self.records.store
        self.own_environment = own_environment
        self.machine = Host(self.records, self.state_dir)
        self.host = self.machine.name
        self._serves_host = not queues or not self.machine.names.isdisjoint(queues)
        own = [self.host] * self._serves_host + [*queues, *(model_queue(e, self.host) for e in endpoints)]
        self.own_queues = list(dict.fromkeys(own))
        # Looked at only while they have work: the model queues of this host's analyses, and its other names.
        self.borrowed_queues: set[str] = set()
        self.leaving = Stop()
        self.leases: dict[str, tuple[str, Stop]] = {}  # each with its run, from just before it is claimed
        self.listeners: list[WorkerListener] = []
        self.queues = Queues(self.store, self._execute)
        self.lanes = {
            lane: Lane(lane, settings.threads, partial(self._served, lane), self.store.signals)
            for lane in (False, True)
        }
        self._lock_path = self.state_dir / "workers" / f"{self.id}.lock"
        self.records.on_ready = self._on_ready

    def start(self, execute: Callable[["Worker", str], None]) -> None:
        self._execute_run = execute
        try_lock(self._lock_path)  # held until the process ends
        with suppress(FqError):  # with the disk full, what is stored can still be read
            self.beat()
        for lane in self.lanes.values():
            threading.Thread(target=lane.serve, args=(self.leaving,), daemon=True).start()

    def beat(self) -> None:
        lease, lock = self.settings.lease_seconds, str(self._lock_path)
        self.machine.answer_to_current_name()
        queues = [*self.own_queues, *sorted(self._other_names - {*self.own_queues})]
        info = WorkerInfo(self.id, self.host, os.getpid(), lock, queues, lease, time.time(), self.settings.threads)
        self.records.transact(lambda tx: WORKERS.put(tx, self.id, info))

    def serves(self, queue: str) -> bool:
        return queue in self.own_queues or queue in self.borrowed_queues or queue in self._other_names

    def borrows(self, queue: str, origin: str) -> bool:
        """Whether to look at this queue for as long as it has a run from that host."""
        return queue not in self.own_queues and (
            queue in self._other_names or (is_model_queue(queue) and origin == self.host)
        )

    def files_of(self, run: Run) -> Path:
        """The state folder that holds a run's commands and snapshots on this host."""
        return Path(run.origin.state_dir) if self.is_origin_of(run) else self.state_dir

    def is_origin_of(self, run: Run) -> bool:
        return run.origin.host == self.host and os.access(run.origin.state_dir, os.W_OK)

    def resuming(self, run: Run) -> AbstractContextManager[None]:
        """Keeps the resume of a failed run apart from the clean-up after it, which would take its fresh keys."""
        return locked(self.files_of(run) / "resuming.lock") if run.status == "failed" else nullcontext()

    def launch(self, run: Run, request: RunInput, environment: Environment) -> None:
        """Submit a run that was made here. Repeating this changes nothing."""
        run.origin = Origin(self.host, str(self.state_dir))
        environments.save(run, environment)
        self.records.transact(lambda tx: lifecycle.submit(tx, run, request))

    def wake(self, run_id: str, queue: str, background: bool) -> None:
        self.queues.get(queue, background).put(run_id)
        lane = self.lanes[background]
        if not self.serves(queue) or not lane.capacity.has_room or is_model_queue(queue) or self.leaving.is_set():
            self.store.commit(Batch(topics={lane_topic(background)}))
        lane.wake()

    def hand_over(self, hurry: Stop, heartbeat: Stop) -> None:
        """Let each run reach its next step, or with `hurry` drop it where it is, and sign off."""
        self.leaving.set()
        while self.leases and not hurry.is_set():
            time.sleep(0.02)
        heartbeat.set()
        left = dict(self.leases)

        def sign_off(tx: Transaction) -> None:
            for lease, (run_id, _) in left.items():
                lifecycle.release(tx, run_id, lease, died=False)
            WORKERS.delete(tx, self.id)

        with suppress(FqError):
            self.records.transact(sign_off)
        self._lock_path.unlink(missing_ok=True)

    @property
    def _other_names(self) -> frozenset[str]:
        return self.machine.names if self._serves_host else frozenset()

    def _served(self, background: bool) -> list[Queue]:
        names = [*self.own_queues, *self.borrowed_queues]
        return [self.queues.get(name, background) for name in names if background or not is_model_queue(name)]

    def _on_ready(self, run: Run) -> None:
        if self.borrows(run.queue, run.origin.host):
            self.borrowed_queues = self.borrowed_queues | {run.queue}
        with suppress(FqError):  # the sweeper finds a run whose wake-up was lost
            self.wake(run.id, run.queue, run.background)

    def _execute(self, run_id: str) -> None:
        try:
            self._execute_run(self, run_id)
        except FqError as error:
            log.warning("Run %s is left to the sweeper: %s", run_id, error)
