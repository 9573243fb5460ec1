"""A run in the hands of the worker that has its lease."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from fq.core.runs import Run
from fq.core.stop import Stop, Stopped
from fq.store.base import StoreDown
from fq.store.records import Records, Transaction

T = TypeVar("T")


class HeldRun:
    def __init__(self, records: Records, run: Run, stop: Stop) -> None:
        self.records = records
        self.store = records.store
        self.run = run  # as of the last write
        self.lease = run.lease
        self.stop = stop
        self._lock = threading.Lock()

    def write(self, change: Callable[[Transaction, Run], T]) -> T:
        """Commit a change exactly once, waiting out an outage. Raises `Stopped` once the lease is gone."""
        mark = os.urandom(4).hex()
        tried: list[T] = []

        def fenced(tx: Transaction) -> tuple[Run, T]:
            run = tx.run(self.run.id)
            if run.last_write == mark:  # an earlier try was applied, and its reply was lost
                return run, tried[-1]
            if run.lease != self.lease:
                raise Stopped
            run.last_write = mark
            tried.append(change(tx, run))
            return run, tried[-1]

        with self._lock:
            while True:
                try:
                    self.run, result = self.records.transact(fenced)
                    return result
                except StoreDown:
                    self.stop.sleep(0.1)

    def emit(self, kind: str, /, **fields: Any) -> None:
        self.write(lambda tx, run: tx.emit(run, kind, **fields))
