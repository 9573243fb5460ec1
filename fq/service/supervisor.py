"""The service's small parent. It holds the socket and the lock, and restarts the worker if that dies."""

import fcntl
import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress

from fq.protocol.wire import service_path
from fq.workers.fast_imports import speed_up_imports

MAX_QUICK_FAILURES = 5
IMPORT_SECONDS = 2


def _pause_collector() -> None:
    """Imports make next to no garbage, and go a tenth faster without searches for it."""

    def resume() -> None:
        gc.freeze()
        gc.enable()

    gc.disable()
    gc.set_threshold(50_000, 20, 100)
    threading.Timer(IMPORT_SECONDS, resume).start()


def _hold_pid_file() -> None:
    """The kernel tells who holds this kind of lock, which is how `fq stop` finds a frozen service."""
    path = f"{service_path(os.environ)}.pid"
    with suppress(FileNotFoundError):
        os.unlink(path)  # a service that is still draining holds the last one
    with suppress(OSError):
        fcntl.lockf(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)


def supervise(listener: int, lock: int) -> None:
    for descriptor in (listener, lock):
        os.set_inheritable(descriptor, False)
    failures = 0
    while failures < MAX_QUICK_FAILURES:
        started = time.monotonic()
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            _hold_pid_file()
            _pause_collector()
            speed_up_imports(redis=bool(os.environ.get("FQ_REDIS_URL")))
            from fq.service.server import Service

            Service(listener).serve()
        signal.signal(signal.SIGTERM, lambda number, frame, pid=child: os.kill(pid, number))  # type: ignore[misc]
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status in (0, -signal.SIGTERM):
            return
        failures = failures + 1 if status > 0 and time.monotonic() - started < 5 else 0


if __name__ == "__main__":
    supervise(int(sys.argv[1]), int(sys.argv[2]))
