"""Capping the memory of a child process that works on untrusted input."""

import os
import resource
import signal
import sys
import threading
import time


def limit_memory(size: int) -> None:
    """Past `size` bytes, allocations fail. Where that limit is refused, as on macOS, the process is killed."""
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
    except (ValueError, OSError):
        threading.Thread(target=_kill_past, args=(size,), daemon=True).start()


def _kill_past(size: int) -> None:
    unit = 1 if sys.platform == "darwin" else 1024
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit <= size:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)
