"""The local service: a worker with a Unix socket, which leaves when it has been idle for long."""

import os
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from fq.core.config import load_config
from fq.core.errors import FqError
from fq.core.settings import Settings
from fq.core.stop import Stopped
from fq.protocol import wire
from fq.service.connection import Connection
from fq.service.dispatch import answer
from fq.service.shell_notices import ShellNotices
from fq.service.standalone import unattended_work
from fq.store.backends.base import StoreDown
from fq.workers.process import Process
from fq.workers.worker import Worker

# With no usable store there is nothing to stay for.
BROKEN_IDLE_SECONDS = 3


class Service(Process):
    def __init__(self, listener: int) -> None:
        super().__init__()
        self._listener = socket.socket(fileno=listener)
        self._path = wire.service_path(os.environ)
        self._identity = self._socket_identity()
        self._connections: set[Connection] = set()
        self._connected = threading.Event()
        self._active = time.monotonic()
        self._opening = threading.Lock()
        self._broken = False
        try:
            self._settings = load_config(os.environ, None).settings
        except FqError:  # each client is told of its own faults
            self._settings = Settings()

    def serve(self) -> NoReturn:
        threading.Thread(target=self._accept, daemon=True).start()
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        with suppress(Stopped):
            while not self._is_idle() and self._socket_identity() == self._identity:
                with suppress(FqError, OSError):
                    self.open_worker()
                self.asked_to_leave.sleep(min(1.0, self._settings.idle_seconds / 2))
        self.give_way()
        self.end()

    def open_worker(self) -> Worker:
        with self._opening:
            if not self.worker:
                try:
                    worker = Worker(os.environ, self._settings)
                    self.begin(worker, ShellNotices(worker), *unattended_work(worker))
                except (FqError, OSError) as error:
                    self._broken = not isinstance(error, StoreDown)
                    raise
                self._broken = False
            assert self.worker
            return self.worker

    def give_way(self) -> None:
        """Free the socket's name and the lock, so that a new service can start while this one drains."""
        with self._opening, suppress(FileNotFoundError):
            if self._identity and self._socket_identity() == self._identity:
                os.unlink(f"{self._path}.sock")
                os.unlink(f"{self._path}.lock")
        self.asked_to_leave.set()

    def _is_idle(self) -> bool:
        now = time.monotonic()
        if self._connections or (self.sweeper and not self.sweeper.quiet_at):
            self._active = now
        if self.sweeper and self.sweeper.quiet_at < self._active:  # a request may have left work behind
            return False
        return now - self._active > (BROKEN_IDLE_SECONDS if self._broken else self._settings.idle_seconds)

    def _socket_identity(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = os.stat(f"{self._path}.sock")
            return status.st_ino, status.st_mtime_ns
        return None

    def _accept(self) -> None:
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:  # out of descriptors
                time.sleep(0.1)
                continue
            if _peer_uid(client) != os.getuid():
                client.close()
                continue
            self._connections.add(connection := Connection(client, self, self.open_worker))
            self._connected.set()
            threading.Thread(target=self._attend, args=(client, connection), daemon=True).start()

    def _attend(self, client: socket.socket, connection: Connection) -> None:
        with client, suppress(OSError):
            try:
                with client.makefile("rb") as stream:
                    line = stream.readline(wire.MAX_REQUEST_BYTES)
                if line.endswith(b"\n"):
                    connection.send(answer(connection, line, self.give_way))
            finally:
                self._connections.discard(connection)
                self._active = time.monotonic()

    def _send_heartbeats(self) -> None:
        while self._connections or self._connected.wait():
            self._connected.clear()
            time.sleep(wire.HEARTBEAT_SECONDS)
            for connection in list(self._connections):
                connection.heartbeat()


def _peer_uid(client: socket.socket) -> int:
    with suppress(OSError):  # macOS cannot tell once the peer has hung up
        if sys.platform == "linux":
            return int(struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
        # LOCAL_PEERCRED, whose struct xucred starts with a version and the uid.
        return int(struct.unpack_from("2I", client.getsockopt(0, 1, 76))[1])
    return -1
