"""Reading a blocking stream in a thread of its own.

So a stop ends the wait at once, even during a name lookup, and the caller gets all that has arrived as one batch.
"""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Generic, Self, TypeVar

from fq.core.stop import Stop

T = TypeVar("T")

# How long the end of a body may take after its last event, before its connection is given up.
LINGER_SECONDS = 0.05
# How long a batch waits for more. The end of the stream cuts the wait short.
GATHER_SECONDS = 0.02
_END: Any = object()


class Receiver(threading.Thread, Generic[T]):
    def __init__(self, source: Callable[[], Iterable[T]], stop: Stop) -> None:
        super().__init__(name="model", daemon=True)
        self._source, self._cancel = source, stop
        self._arrived: queue.SimpleQueue[T] = queue.SimpleQueue()
        self._cleanup = contextlib.ExitStack()
        self._failure: Exception | None = None
        self._ended = self.abandoned = False
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()
        # Whether the request opened a connection, and did not reuse one.
        self.connected = False

    def __enter__(self) -> Self:
        self._cleanup.enter_context(self._cancel.on_stop(lambda: self._arrived.put(_END)))
        self.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._cleanup.close()
        if not (failure or self._ended):
            self.join(LINGER_SECONDS)
        with self._socket_lock, contextlib.suppress(OSError):
            self.abandoned = True
            if self._socket:
                # This makes the server stop. SSLSocket.shutdown would take the TLS state from under the reading thread.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def run(self) -> None:
        put = self._arrived.put
        try:
            for item in self._source():
                if self.abandoned:
                    break
                put(item)
        except Exception as failure:
            self._failure = failure
        finally:
            put(_END)

    def take(self, deadline: float) -> list[T]:
        """All that has arrived, or nothing at the end. Raises `Stopped`, `TimeoutError` or the stream's failure."""
        batch: list[T] = []
        if not self._ended:
            try:
                batch.append(self._arrived.get(timeout=max(0, deadline - time.monotonic())))
            except queue.Empty:
                raise TimeoutError from None
            if batch[0] is not _END:
                self.join(GATHER_SECONDS)
            batch += [self._arrived.get() for _ in range(self._arrived.qsize())]
        self._cancel.check()
        if batch and batch[-1] is _END:
            self._ended = True
            batch.pop()
        if self._failure and not batch:
            raise self._failure
        return batch

    def reads_from(self, link: socket.socket | None) -> None:
        with self._socket_lock:
            if link and self.abandoned:
                raise ConnectionAbortedError
            self._socket = link


def trace(event: str, info: dict[str, Any]) -> None:
    """For the HTTP client's `trace` extension: tells each `Receiver` which socket its request is on.

    The client itself shows a socket only once the reply has begun, and a local model may work for minutes before that.
    """
    if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        current().connected = True
        stream = info["return_value"]
        write, link = stream.write, stream.get_extra_info("socket")

        def noted_write(buffer: bytes, timeout: float | None = None) -> None:
            current().reads_from(link)
            write(buffer, timeout)

        stream.write = noted_write
    elif event.endswith(".response_closed.started"):
        current().reads_from(None)


def current() -> Receiver[Any]:
    thread = threading.current_thread()
    assert isinstance(thread, Receiver)
    return thread
