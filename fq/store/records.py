"""Optimistic transactions over the store, which keep a run's record, events and indexes in step."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run
from fq.protocol.events import ChildStepEvent, Event
from fq.protocol.records import to_plain
from fq.store.backends.base import Batch, Store, StoreFull, numbered
from fq.store.migrations import migrate
from fq.store.table import StoreTable
from fq.store.tables import EVENTS, INNER_RUNS, RUN_CHANGES, TIMERS, UNFINISHED, WORK, RunChange, Work, runs_table

T = TypeVar("T")
_STEPS = ("tool_call", "tool_output", "tool_result", "notice")  # a sub-agent's events that its parent repeats


class UnknownRun(UsageError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"There is no run {run_id!r}.", "unknown_run")


@dataclass
class _Standing:
    """What the rest of the store says of a run, and must be kept in step with it."""

    indexes: dict[tuple[StoreTable[Any], str], Any]
    lease: str
    runnable: bool
    shown: RunChange | None

    @classmethod
    def of(cls, run: Run) -> Self:
        runnable = run.status == "queued" and not run.concurrency.blocked
        shown = None if "." in run.id else RunChange(run.id, run.shown_status, list(run.approvals))
        return cls(_index_entries(run), run.execution.lease, runnable, shown)


class Transaction:
    """Changes to the runs that it hands out are saved when it commits.

    It may be thrown away and tried again, so it never changes a `Run` from outside: it works on its own copies.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.batch = Batch()
        self._runs: dict[str, Run] = {}
        self._was: dict[str, _Standing] = {}

    def get(self, bucket: str, key: str) -> bytes | None:
        address = (bucket, key)
        if address in self.batch.writes:
            return self.batch.writes[address]
        if address not in self.batch.guards:
            self.batch.guards[address] = self.store.get(bucket, key)
        return self.batch.guards[address]

    def find(self, run_id: str) -> Run | None:
        if run_id not in self._runs and (run := runs_table(run_id).get(self, run_id)):
            self._runs[run_id], self._was[run_id] = run, _Standing.of(run)
        return self._runs.get(run_id)

    def add(self, run: Run) -> Run:
        """Gives the copy that will be saved."""
        table = runs_table(run.id)
        self._runs[run.id] = table.decode(table.encode(run))
        return self._runs[run.id]

    def run(self, run_id: str) -> Run:
        if run := self.find(run_id):
            return run
        raise UnknownRun(run_id)

    def emit(self, run: Run, event: Event) -> None:
        run = self.run(run.id)
        run.events += 1
        head = {"seq": run.events, "type": event.type, "run": run.id, "at": round(time.time(), 3)}
        EVENTS.of(run.id).put(self, numbered(run.events), head | to_plain(event))
        self.batch.topics.add(f"run:{run.id}")
        if run.parent and (run.kind == "agent" or run.step) and event.type in _STEPS:
            self.emit(self.run(run.parent), ChildStepEvent(child=run.id, mode=run.mode, step=event.replace(**head)))
        elif run.step and event.type in ("child_step", "child"):
            self.emit(self.run(run.parent), event.replace(seq=0, run="", at=0.0))

    def ancestors(self, run: Run) -> list[Run]:
        """From its parent up."""
        return [self.run(run.parent), *self.ancestors(self.run(run.parent))] if run.parent else []

    def save_runs(self) -> list[Run]:
        """Returns the runs that have become ready for a worker."""
        ready = []
        for run in self._runs.values():
            runs_table(run.id).put(self, run.id, run)
            was, now = self._was.get(run.id) or _Standing({}, "", False, None), _Standing.of(run)
            if was == now:
                continue
            for table, key in was.indexes.keys() - now.indexes.keys():
                table.delete(self, key)
            for (table, key), value in now.indexes.items():
                table.put(self, key, value)
            self.batch.topics |= {f"run:{run.id}", f"status:{run.id}"}
            if was.lease and was.lease != now.lease:
                self.batch.topics.add(f"lease:{was.lease}")
            if now.shown and now.shown != was.shown:
                RUN_CHANGES.append(self, now.shown)
            if now.runnable and not was.runnable:
                ready.append(run)
        return ready


def _index_entries(run: Run) -> dict[tuple[StoreTable[Any], str], Any]:
    entries: dict[tuple[StoreTable[Any], str], Any] = {}
    if run.status == "running" or (run.status == "queued" and not run.concurrency.blocked):
        entries[WORK, run.id] = Work(run.queue, run.origin.host, run.background, run.execution.lease)
    if run.finished and not run.execution.cleaned_up:
        entries[WORK, run.id] = Work(run.queue, run.origin.host, finished=True)
    if not run.finished and "." not in run.id:
        entries[UNFINISHED, run.id] = "waiting" if run.approvals else run.status
    if run.status == "waiting" and run.wait and run.wait.until:
        entries[TIMERS, f"{numbered(run.wait.until)}:{run.id}"] = run.origin.host
    return entries


class Records:
    def __init__(self, store: Store) -> None:
        migrate(store)
        self.store = store
        # Told of each run that is ready for a worker, after the commit. A crash can skip it, so it is only a hint.
        self.on_ready: Callable[[Run], None] = lambda run: None
        self.full: FqError | None = None  # set while writes fail for lack of room

    def run(self, run_id: str) -> Run:
        if run := runs_table(run_id).get(self.store, run_id):
            return run
        raise UnknownRun(run_id)

    def descendants(self, run: Run) -> list[Run]:
        """Those that are unfinished."""
        children = INNER_RUNS.get_many(self.store, run.child_runs.unfinished) if run.child_runs.unfinished else []
        return [member for child in children for member in (child, *self.descendants(child))]

    def transact(self, change: Callable[[Transaction], T]) -> T:
        """Call `change` until it commits with nothing that it read having changed. It must have no effect."""
        while True:
            tx = Transaction(self.store)
            result = change(tx)
            ready = tx.save_runs()
            batch = tx.batch
            batch.writes = {at: new for at, new in batch.writes.items() if batch.guards.get(at, b"") != new}
            if not (batch.writes or batch.drops or batch.topics) or self._commit(batch):
                break
        for run in ready:
            self.on_ready(run)
        return result

    def _commit(self, batch: Batch) -> bool:
        try:
            applied = self.store.commit(batch)
        except StoreFull as error:
            self.full = error
            raise
        self.full = None
        return applied
