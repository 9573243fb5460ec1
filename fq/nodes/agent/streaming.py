"""Turning a model's stream into events, a batch at a time."""

import threading
from contextlib import suppress

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.core.stop import Stopped
from fq.models.chat import Listener
from fq.protocol.events import RetryEvent, TextEvent, ThinkingEvent
from fq.store.leased import LeasedRun
from fq.store.records import Transaction

BATCH_SECONDS = 0.04
Deltas = list[tuple[type[TextEvent | ThinkingEvent], list[str]]]


class EventStream(Listener):
    def __init__(self, leased: LeasedRun) -> None:
        self._leased = leased
        self._lock = threading.Lock()
        self._deltas: Deltas = []
        self._timer: threading.Timer | None = None

    def text(self, delta: str) -> None:
        self._add(TextEvent, delta)

    def thinking(self, delta: str) -> None:
        self._add(ThinkingEvent, delta)

    def restart(self, reason: str) -> None:
        self.take()
        self._leased.emit(RetryEvent(reason=reason))

    def take(self) -> Deltas:
        """What has not been sent yet, for the caller to commit with `emit_deltas`."""
        with self._lock:
            return self._take()

    def _take(self) -> Deltas:
        if self._timer:
            self._timer.cancel()
        deltas, self._deltas, self._timer = self._deltas, [], None
        return deltas

    def _add(self, kind: type[TextEvent | ThinkingEvent], delta: str) -> None:
        with self._lock:
            if not self._deltas or self._deltas[-1][0] != kind:
                self._deltas.append((kind, []))
            self._deltas[-1][1].append(delta)
            if not self._timer:
                self._timer = threading.Timer(BATCH_SECONDS, self._flush)
                self._timer.daemon = True
                self._timer.start()

    def _flush(self) -> None:
        # The run's own thread meets the same failure at its next write.
        with self._lock, suppress(Stopped, FqError):
            if deltas := self._take():
                self._leased.write(lambda tx, run: emit_deltas(tx, run, deltas))


def emit_deltas(tx: Transaction, run: Run, deltas: Deltas) -> None:
    for kind, parts in deltas:
        tx.emit(run, kind(text="".join(parts)))
