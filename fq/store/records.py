"""Optimistic transactions over the store, which keep a run's record, events and indexes in step."""

import copy
import time
from collections.abc import Callable
from typing import Any, TypeVar

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run
from fq.store.base import Batch, Store, StoreFull
from fq.store.migrations import migrate
from fq.store.table import Table, numbered
from fq.store.tables import EVENTS, TIMERS, UNFINISHED, WORK, Work, runs_table

T = TypeVar("T")


class UnknownRun(UsageError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"There is no run {run_id!r}. `fq runs` lists them.")


class Transaction:
    """Changes to the runs that it hands out are saved when it commits."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.batch = Batch()
        self.runs: dict[str, Run] = {}
        self._was: dict[str, Run] = {}

    def get(self, bucket: str, key: str) -> bytes | None:
        address = (bucket, key)
        if address in self.batch.writes:
            return self.batch.writes[address]
        if address not in self.batch.guards:
            self.batch.guards[address] = self.store.get(bucket, key)
        return self.batch.guards[address]

    def find(self, run_id: str) -> Run | None:
        if run_id not in self.runs and (run := runs_table(run_id).get(self, run_id)):
            self.runs[run_id], self._was[run_id] = run, copy.copy(run)
        return self.runs.get(run_id)

    def run(self, run_id: str) -> Run:
        if run := self.find(run_id):
            return run
        raise UnknownRun(run_id)

    def emit(self, run: Run, kind: str, /, **fields: Any) -> None:
        run.events += 1
        event = {"seq": run.events, "type": kind, "run": run.id, "at": round(time.time(), 3), **fields}
        EVENTS.of(run.id).put(self, numbered(run.events), event)
        self.batch.topics.add(f"run:{run.id}")

    def save_runs(self) -> list[Run]:
        """Returns the runs whose status or place in line has changed."""
        moved = []
        for run in self.runs.values():
            runs_table(run.id).put(self, run.id, run)
            was = self._was.get(run.id)
            before, after = _index_entries(was) if was else {}, _index_entries(run)
            if before == after:
                continue
            for table, key in before.keys() - after.keys():
                table.delete(self, key)
            for (table, key), value in after.items():
                table.put(self, key, value)
            self.batch.topics.add(f"run:{run.id}")
            if was and was.lease and was.lease != run.lease:
                self.batch.topics.add(f"lease:{was.lease}")
            if not was or (was.status, was.behind) != (run.status, run.behind):
                moved.append(run)
        return moved


def _index_entries(run: Run) -> dict[tuple[Table[Any], str], Any]:
    entries: dict[tuple[Table[Any], str], Any] = {}
    if run.status == "running" or (run.status == "queued" and not run.behind):
        entries[WORK, run.id] = Work(run.queue, run.host, run.background, run.lease)
    if run.finished and not run.tidied:
        entries[WORK, run.id] = Work(run.queue, run.host, finished=True)
    if not run.finished and "." not in run.id:
        entries[UNFINISHED, run.id] = "waiting" if run.approvals else run.status
    if run.status == "waiting" and run.wait and run.wait.until:
        entries[TIMERS, f"{numbered(run.wait.until)}:{run.id}"] = run.host
    return entries


class Records:
    def __init__(self, store: Store) -> None:
        migrate(store)
        self.store = store
        # Told of each run that has moved, after the commit. A crash can skip it, so it is only a hint.
        self.on_move: Callable[[Run], None] = lambda run: None
        self.full: FqError | None = None  # set while writes fail for lack of room

    def run(self, run_id: str) -> Run:
        if run := runs_table(run_id).get(self.store, run_id):
            return run
        raise UnknownRun(run_id)

    def transact(self, change: Callable[[Transaction], T]) -> T:
        """Call `change` until it commits with nothing that it read having changed. It must have no effect."""
        while True:
            tx = Transaction(self.store)
            result = change(tx)
            moved = tx.save_runs()
            batch = tx.batch
            batch.writes = {at: new for at, new in batch.writes.items() if batch.guards.get(at, b"") != new}
            if not (batch.writes or batch.drops or batch.topics) or self._commit(batch):
                break
        for run in moved:
            self.on_move(run)
        return result

    def _commit(self, batch: Batch) -> bool:
        try:
            applied = self.store.commit(batch)
        except StoreFull as error:
            self.full = error
            raise
        self.full = None
        return applied
