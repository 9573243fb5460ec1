"""Recovery: whatever a crash or a lost message left undone is found here, within seconds, by any worker."""

import logging
import os
import time
from functools import partial

from fq.core.errors import FqError
from fq.core.locks import is_locked
from fq.core.stop import Stop, Stopped
from fq.store import idempotency, lifecycle
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Transaction
from fq.store.tables import TIMERS, WORK, WORKERS, Work, WorkerInfo
from fq.workers import expiry
from fq.workers.worker import Worker

SWEEP_SECONDS = 1.0
SHARED_SQLITE_POLL = 0.03
CLEAR_DISK_SECONDS = 3600
log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        # When a sweep last found nothing pending for this worker or its host; 0 if the last one found some.
        self.quiet_at = 0.0
        # Each worker's last heartbeat, and when it was first seen here. No two clocks are compared.
        self._beats: dict[str, tuple[float, float]] = {}
        self._last_sweep = time.monotonic()
        self._leases_before: set[str] = set()
        self._unattended: set[str] | None = None
        self._next_clearing = time.monotonic() + 60
        self._complaint = ""

    def serve(self, until: Stop) -> None:
        while not until.is_set():
            try:
                self.sweep()
                self._complaint = ""
            except (FqError, OSError) as error:
                self._beats.clear()  # nobody could beat meanwhile
                if str(error) != self._complaint:
                    log.warning("%s", error)
                self._complaint = str(error)
            except Exception:
                log.exception("The sweep failed")
            try:
                until.sleep(SWEEP_SECONDS)
            except Stopped:
                return

    def sweep(self) -> None:
        worker = self.worker
        began, held = time.monotonic(), dict(worker.leases)
        work = dict(WORK.items(worker.store))
        alive = self._living_workers()
        if isinstance(worker.store, SqliteStore):
            worker.store.signals.poll = SHARED_SQLITE_POLL if alive - {worker.id} else SWEEP_SECONDS
        for lease in held.keys() & self._leases_before:
            run_id, stop = held[lease]
            # Cancelled or taken by a process whose signal did not arrive.
            if run_id not in work or work[run_id].lease != lease:
                stop.set()
        self._leases_before = {*held}
        self._reclaim(work, alive)
        worker.borrowed_queues = {w.queue for w in work.values() if worker.borrows(w.queue, w.host)}
        timers_pending = self._wake_timers()
        self._attend(work)
        for listener in worker.listeners:
            listener.on_sweep()
        expiry.expire_runs(worker)
        idempotency.expire(worker.records)
        mine = any(w.host == worker.host or worker.serves(w.queue) for w in work.values())
        busy = mine or timers_pending or held or any(listener.has_work for listener in worker.listeners)
        self.quiet_at = 0.0 if busy else began
        if time.monotonic() > self._next_clearing:
            self._next_clearing = time.monotonic() + CLEAR_DISK_SECONDS
            expiry.clear_disk(worker)

    def _living_workers(self) -> set[str]:
        now = time.monotonic()
        if now - self._last_sweep > 3 * SWEEP_SECONDS:  # this process, or the store, stood still
            self._beats.clear()
        self._last_sweep = now
        alive, beats = {self.worker.id}, {}
        for info in WORKERS.values(self.worker.store):
            beat, since = self._beats.get(info.id, (0.0, now))
            beats[info.id] = info.beat, since if beat == info.beat else now
            if now - beats[info.id][1] <= info.lease_seconds and not has_exited(info, self.worker):
                alive.add(info.id)
            elif info.id != self.worker.id:
                self.worker.records.transact(partial(WORKERS.delete, key=info.id))
        self._beats = beats
        return alive

    def _reclaim(self, work: dict[str, Work], alive: set[str]) -> None:
        for run_id, entry in work.items():
            owner = entry.lease.partition("-")[0]
            dropped = owner == self.worker.id and entry.lease not in self.worker.leases
            if entry.lease and (dropped or owner not in alive):
                release = partial(lifecycle.release, run_id=run_id, lease=entry.lease, died=not dropped)
                self.worker.records.transact(release)

    def _wake_timers(self) -> bool:
        timers = TIMERS.items(self.worker.store, limit=1000)
        for key, _ in timers:
            due, _, run_id = key.partition(":")
            if int(due) <= time.time():
                self.worker.records.transact(partial(_wake_if_due, run_id=run_id))
        return any(host == self.worker.host for _, host in timers)

    def _attend(self, work: dict[str, Work]) -> None:
        """Wake, or clean up after, the runs that nobody has touched since the last sweep."""
        worker = self.worker
        waiting = {run_id: w for run_id, w in work.items() if not w.lease and worker.serves(w.queue)}
        stale = [run_id for run_id in waiting if self._unattended is None or run_id in self._unattended]
        self._unattended = {*waiting}
        lanes = {(waiting[run_id].queue, waiting[run_id].background) for run_id in stale}
        empty = {lane for lane in lanes if not worker.queues.get(*lane).depth()}
        for run_id in stale:
            entry = waiting[run_id]
            if entry.finished:
                from fq.workers.cleanup import clean_up

                clean_up(worker, worker.records.run(run_id))
            elif (entry.queue, entry.background) in empty:
                worker.wake(run_id, entry.queue, entry.background)


def has_exited(info: WorkerInfo, worker: Worker) -> bool:
    """Known at once for a worker on this host. Any other has to fall silent."""
    return info.host in worker.machine.names and os.path.exists(info.lock) and not is_locked(info.lock)


def living_workers(worker: Worker) -> list[WorkerInfo]:
    return [info for info in WORKERS.values(worker.store) if not has_exited(info, worker)]


def keep_beating(worker: Worker, until: Stop) -> None:
    """In a thread of its own, so that no slow sweep makes a living worker look dead."""
    while True:
        try:
            until.sleep(worker.settings.lease_seconds / 5)
            worker.beat()
        except FqError:
            continue
        except Stopped:
            return


def _wake_if_due(tx: Transaction, run_id: str) -> None:
    lifecycle.wake_if_due(tx, tx.run(run_id))
