"""One connection to the service, which carries one request."""

import _socket  # `socket` adds 4 ms of enums to every start
import json
import time
from collections import deque
from collections.abc import Mapping

from fq import __version__
from fq.core.errors import FqError, UsageError
from fq.protocol import wire
from fq.protocol.frames import Frame, R, Request
from fq.protocol.records import Malformed, from_json, to_json


class Disconnected(Exception):
    """The service went away, or cannot work for now. Asking again is safe."""


class NotRunning(Disconnected):
    """Nothing listens on the socket."""


class Link:
    def __init__(self, context: wire.ClientContext, request: Request[R], *, start: bool, timeout: float) -> None:
        """`start`: whether to start a service that is not there. Raises `TimeoutError` if it does not read."""
        envelope = wire.Envelope(
            protocol=wire.PROTOCOL_VERSION,
            version=__version__,
            build=wire.build(),
            op=type(request).__name__,
            request=request,
            context=context,
        )
        self.request: object = request
        line = to_json(envelope).encode() + b"\n"
        if len(line) > wire.MAX_REQUEST_BYTES:
            raise UsageError(
                f"The request is over the limit of {wire.MAX_REQUEST_BYTES >> 20} MB. Name large files by path."
            )
        self._socket = _connect(context.env, start)
        self._lines: deque[bytes] = deque()
        self._unended: list[bytes] = []
        try:
            self._socket.settimeout(timeout)
            unsent = memoryview(line)
            while unsent:  # the timeout of `sendall` would cover the whole of a large request
                unsent = unsent[self._socket.send(unsent) :]
        except OSError as error:
            self.close()
            raise (Disconnected() if isinstance(error, ConnectionError) else error) from None
        self._socket.setblocking(False)
        self._heard = time.monotonic()

    @property
    def silent_for(self) -> float:
        return time.monotonic() - self._heard

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> None:
        """Take in what has arrived, without waiting."""
        try:
            data = self._socket.recv(1 << 18)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            raise Disconnected
        self._heard = time.monotonic()
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            self._lines.extend(filter(None, b"".join([*self._unended, lines]).split(b"\n")))
            self._unended = []
        self._unended.append(rest)

    def next_frame(self) -> Frame | None:
        try:
            return from_json(Frame, json.loads(self._lines.popleft())) if self._lines else None
        except Malformed as error:  # such a service gives way to a later install
            raise Disconnected(f"The service is another version of fq ({error}).") from None


def _connect(env: Mapping[str, str], start: bool) -> _socket.socket:
    path = wire.service_path(env)
    for attempt in range(2):
        link = _socket.socket(_socket.AF_UNIX)
        link.setblocking(False)
        try:
            wire.at_socket(f"{path}.sock", link.connect)
            return link
        except (FileNotFoundError, ConnectionError, NotADirectoryError):
            link.close()
        except BlockingIOError:
            link.close()
            raise Disconnected("The service has more requests than it can queue.") from None
        except PermissionError:
            link.close()
            raise FqError(f"{path}.sock belongs to another user. Set FQ_HOME to a folder of your own.") from None
        if start and not attempt:
            from fq.client.starting import start_service

            start_service(path, env)
    raise NotRunning
