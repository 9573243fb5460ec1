"""When a command wrote, and how much. Undo tells by this which files are the work of a program such as `make`.

Linux counts the bytes that each process writes, and adds a child's count to the parent that waits for it.
Elsewhere nothing is recorded. The wrapper imports this, so it uses only the standard library.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress

CAN_METER = os.path.exists("/proc/thread-self/io")
_SHORTEST_SECONDS = 0.005
_MOST_INTERVALS = 2000
_MOST_NEW_PROCESSES = 5000

Interval = tuple[int, int, int]  # its start and end in nanoseconds, and the bytes written between them


class WriteMeter:
    """For a child of this process, which must have one thread, and all that the child starts."""

    def __init__(self, child: int, began: int, set_up: int) -> None:
        """The first `set_up` bytes are not the command's own."""
        self.intervals: list[Interval] = []
        self._began = self._sampled = self._all_counted = began
        self._newest = child
        self._family = [child]  # parents before their children
        self._total = _written_by_ended_children() + set_up  # the first are this wrapper's earlier commands

    @property
    def period(self) -> float:
        """Seconds between samples. It grows, as a long command should cost little."""
        return max(_SHORTEST_SECONDS, (self._sampled - self._began) / 200e9)

    def sample(self, output_size: Callable[[], int], *, ended: bool) -> None:
        """Does nothing until a period has passed. The command's output is counted last, and taken off."""
        now = time.time_ns()
        if not ended and now - self._sampled < self.period * 1e9:
            return
        # In this order, a process that ends meanwhile is missed until the next sample, and never counted twice.
        total, counts = _written_by_ended_children(), {}
        if not ended:
            self._find_new_processes()
            counts = {pid: _read(f"{pid}/io") for pid in self._family}
            self._family = [pid for pid in counts if counts[pid] or os.path.exists(f"/proc/{pid}")]
        total += sum(map(_written, counts.values())) - output_size()
        if total > self._total and len(self.intervals) < _MOST_INTERVALS:
            self.intervals.append((self._all_counted, time.time_ns(), total - self._total))
        self._total, self._sampled = max(total, self._total), now
        if all(counts.values()):
            self._all_counted = now

    def _find_new_processes(self) -> None:
        """Ids are handed out in order, so only those since the last look need to be read."""
        newest = int(_read("loadavg").rpartition(b" ")[2] or 0)
        for pid in range(max(self._newest, newest - _MOST_NEW_PROCESSES) + 1, newest + 1):
            status = _read(f"{pid}/status")
            if _field(status, b"Tgid:") == pid and _field(status, b"PPid:") in self._family:  # not a thread
                self._family.append(pid)
        self._newest = newest


def _written_by_ended_children() -> int:
    return _written(_read("self/io")) - _written(_read("thread-self/io"))


def _written(counters: bytes) -> int:
    return _field(counters, b"wchar:")


def _field(text: bytes, name: bytes) -> int:
    return int(text.partition(b"\n" + name)[2].partition(b"\n")[0] or 0)


def _read(name: str) -> bytes:
    with suppress(OSError), open(f"/proc/{name}", "rb", buffering=0) as file:
        return file.read(1024)
    return b""
