"""A real Redis on a free loopback port."""

import shutil
import socket
import subprocess
from contextlib import suppress

from tests.support.waiting import wait_until

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, *options):
        folder.mkdir(exist_ok=True)
        self.folder, self.port, self._options = folder, free_port(), options or DURABLE
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder), "--save", ""]
        self.process = subprocess.Popen([program, *place, *self._options], stdout=subprocess.DEVNULL)
        wait_until(self._listens)
        return self

    def listen_on(self, address):
        """Also on this address, which must be in a network namespace of the caller's own."""
        self._options = (*self._options, "--bind", "127.0.0.1", address, "--protected-mode", "no")
        self.kill()
        self.start()

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()

    def _listens(self):
        assert self.process.poll() is None, "Redis did not start."
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
            return True
