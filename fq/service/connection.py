"""One client's connection, as a handler sees it."""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from fq.core.errors import FqError
from fq.protocol.frames import Change, Frame, R, Remark
from fq.protocol.records import from_json, to_json, to_plain
from fq.service.caller import Caller
from fq.store import idempotency
from fq.store.backends.base import StoreFull
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.workers.process import Process
from fq.workers.worker import Worker


class Restarting(FqError):
    """The client should ask the next service."""

    def __init__(self) -> None:
        super().__init__("The service is restarting.")


class Connection:
    caller: Caller  # set once the request has been read
    has_client = True

    def __init__(self, client: socket.socket, process: Process, open_worker: Callable[[], Worker]) -> None:
        self.process = process
        self._client = client
        self._open_worker = open_worker
        self._sending = threading.Lock()

    @cached_property
    def worker(self) -> Worker:
        """Opened on first use, so that settings can be read and mended while the store is down."""
        return self._open_worker()

    def send(self, frame: Frame) -> None:
        self.send_lines([to_json(frame).encode()])

    def send_lines(self, lines: Sequence[bytes]) -> None:
        with self._sending:
            self._client.sendall(b"\n".join(lines) + b"\n")

    def remark(self, *texts: str | FqError) -> None:
        for text in texts:
            if isinstance(text, FqError):
                self.send(Remark(message=str(text), code=text.code, subject=text.subject))
            else:
                self.send(Remark(message=text))

    def heartbeat(self) -> None:
        """It never waits, since one thread beats for every connection."""
        if self._sending.acquire(blocking=False):
            with suppress(OSError):
                self._client.send(b"\n", socket.MSG_DONTWAIT)
            self._sending.release()

    def check_wanted(self) -> None:
        """Raise if the client has gone, or should move to the next service."""
        if self.process.asked_to_leave.is_set():
            raise Restarting
        with suppress(BlockingIOError):
            if not self._client.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                raise ConnectionResetError

    def commit(self, request: Change[R], change: Callable[[Transaction], R]) -> R:
        """Store a change together with its result, so that not even a crash lets a retry make it twice."""
        kept = idempotency.transact_once(self.worker.records, request.key, lambda tx: _to_keep(change(tx)))
        return from_json(request.result_type(), kept["result"])

    def once(self, request: Change[R], handle: Callable[[], R]) -> R:
        """Handle a request, unless its key has a result. A store that is down or full does not stand in the way."""
        try:
            records = self.worker.records
            idempotency.recall(records.store, request.key)
        except (FqError, OSError):
            return handle()
        results: list[R] = []

        def first_try() -> Json:
            results.append(handle())
            return _to_keep(results[0])

        try:
            kept = idempotency.call_once(records, request.key, first_try)
        except StoreFull:
            if not results:
                raise
        return results[0] if results else from_json(request.result_type(), kept["result"])


class Unattended(Connection):
    """For a request that a schedule makes. Nobody reads the answer."""

    has_client = False

    def __init__(self, worker: Worker, caller: Caller) -> None:
        self.worker, self.caller = worker, caller

    def send_lines(self, lines: Sequence[bytes]) -> None:
        pass


def _to_keep(result: object) -> Json:
    return {"result": to_plain(result)}
