"""How many runs a worker takes on. One that sits in a tool, such as a long command, gives its place to another."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

IN_TOOLS_PER_PLACE = 4
QUICK_TOOL_SECONDS = 0.2


class ToolsBusy(Exception):
    """As many runs as may be are inside tools."""


class Capacity:
    def __init__(self, places: int) -> None:
        self.places = places
        self.most_in_tools = places * IN_TOOLS_PER_PLACE
        self.threads = places + self.most_in_tools
        self._running = 0
        self._in_tools: list[float] = []  # since when
        self._lock = threading.Lock()

    @property
    def has_room(self) -> bool:
        with self._lock:
            long_ago = time.monotonic() - QUICK_TOOL_SECONDS
            idle = sum(since < long_ago for since in self._in_tools)
            return self._running < min(self.places + idle, self.threads)

    def add_running(self, change: int) -> None:
        with self._lock:
            self._running += change

    @contextmanager
    def in_tools(self, *, can_wait: bool) -> Iterator[None]:
        """If `can_wait`, raises `ToolsBusy` rather than take a thread that a question may need."""
        with self._lock:
            if can_wait and len(self._in_tools) >= self.most_in_tools:
                raise ToolsBusy
            self._in_tools.append(since := time.monotonic())
        try:
            yield
        finally:
            with self._lock:
                self._in_tools.remove(since)
