"""A run in the hands of the worker that has its lease."""

import copy
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from fq.core.runs import Run
from fq.core.stop import Stop, Stopped
from fq.protocol.events import Event
from fq.store.backends.base import Store, StoreDown
from fq.store.records import Records, Transaction

T = TypeVar("T")


def _patiently(stop: Stop, use: Callable[..., T], *args: Any, **options: Any) -> T:
    while True:
        try:
            return use(*args, **options)
        except StoreDown:
            stop.sleep(0.1)


class _PatientReads:
    """A store whose reads wait out an outage, so that no node or tool takes it for a fault of its own."""

    def __init__(self, store: Store, stop: Stop) -> None:
        self._store, self._stop = store, stop

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        return partial(_patiently, self._stop, found) if name in ("get", "get_many", "scan", "count") else found


class LeasedRun:
    def __init__(self, records: Records, run: Run, stop: Stop) -> None:
        self._records = records
        self.records = copy.copy(records)  # for reading
        self.store = self.records.store = cast(Store, _PatientReads(records.store, stop))
        self.run = run  # as of the last write
        self.lease = run.execution.lease
        self.stop = stop
        self._lock = threading.Lock()
        self.deferred: list[Callable[[Transaction, Run], None]] = []

    def defer(self, change: Callable[[Transaction, Run], None]) -> None:
        """Have the next write make this change too, so that nothing later is stored without it."""
        with self._lock:
            self.deferred.append(change)

    def write(self, change: Callable[[Transaction, Run], T]) -> T:
        """Commit a change exactly once, waiting out an outage. Raises `Stopped` once the lease is gone."""
        mark = os.urandom(4).hex()
        tried: list[T] = []

        def fenced(tx: Transaction) -> tuple[Run, T]:
            run = tx.run(self.run.id)
            if run.execution.last_write == mark:  # an earlier try was applied, and its reply was lost
                return run, tried[-1]
            if run.execution.lease != self.lease:
                raise Stopped
            run.execution.last_write = mark
            for earlier in self.deferred:
                earlier(tx, run)
            tried.append(change(tx, run))
            return run, tried[-1]

        with self._lock:
            self.run, result = _patiently(self.stop, lambda: self._records.transact(fenced))
            self.deferred = []
            return result

    def emit(self, event: Event) -> None:
        self.write(lambda tx, run: tx.emit(run, event))
