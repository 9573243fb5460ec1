"""Huey's queues. A message is a wake-up that holds a run's id, so losing or repeating one is harmless."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huey import RedisHuey, SqliteHuey
from huey.serializer import JSONSerializer

from fq.store.backends.base import Store
from fq.store.backends.sqlite import SqliteStore, explain


class Queue:
    """One lane of a named queue. Background work has a lane of its own, so that nobody waits behind it."""

    def __init__(self, store: Store, name: str, background: bool, execute: Callable[[str], None]) -> None:
        self._store = store
        options: dict[str, Any] = {"results": False, "serializer": JSONSerializer()}
        label = f"fq.{name}.{'background' if background else 'interactive'}"
        with self._using():
            if isinstance(store, SqliteStore):
                self._huey = SqliteHuey(label, filename=str(Path(store.name).with_name("queue.db")), **options)
                self._huey.storage.conn.execute("PRAGMA synchronous = NORMAL")
            else:
                pool = store.pool  # type: ignore[attr-defined]
                self._huey = RedisHuey(label, blocking=False, clean_name=False, connection_pool=pool, **options)

        def wake(run_id: str) -> None:
            execute(run_id)

        self._wake = self._huey.task(name="wake")(wake)

    def put(self, run_id: str) -> None:
        with self._using():
            self._wake(run_id)

    def take(self) -> Callable[[], None] | None:
        """The next message, as a function that executes it."""
        with self._using():
            task = self._huey.dequeue()
        return task and (lambda: self._huey.execute(task))

    def depth(self) -> int:
        with self._using():
            return int(self._huey.pending_count())

    @contextmanager
    def _using(self) -> Iterator[None]:
        if not isinstance(self._store, SqliteStore):
            with self._store.using():  # type: ignore[attr-defined]
                yield
            return
        try:
            yield
        except sqlite3.Error as error:
            raise explain(error, str(Path(self._store.name).with_name("queue.db"))) from error


class Queues:
    def __init__(self, store: Store, execute: Callable[[str], None]) -> None:
        self._store, self._execute = store, execute
        self._open: dict[tuple[str, bool], Queue] = {}
        self._lock = threading.Lock()

    def get(self, name: str, background: bool) -> Queue:
        with self._lock:
            if (name, background) not in self._open:
                self._open[name, background] = Queue(self._store, name, background, self._execute)
            return self._open[name, background]
