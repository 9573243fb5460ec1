"""The service's small parent. It holds the socket and the lock, and restarts the worker if that dies."""

import gc
import os
import signal
import sys
import threading
import time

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


def supervise(listener: int, lock: int) -> None:
    for descriptor in (listener, lock):
        os.set_inheritable(descriptor, False)
    failures = 0
    while failures < MAX_QUICK_FAILURES:
        started = time.monotonic()
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            _pause_collector()
            from fq.workers.service import Service

            Service(listener).serve()
        signal.signal(signal.SIGTERM, lambda number, frame, pid=child: os.kill(pid, number))  # type: ignore[misc]
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status in (0, -signal.SIGTERM):
            return
        failures = failures + 1 if status > 0 and time.monotonic() - started < 5 else 0


if __name__ == "__main__":
    supervise(int(sys.argv[1]), int(sys.argv[2]))
