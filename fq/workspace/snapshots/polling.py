"""Looking at the files that running commands name, to notice a second writer."""

import os
import threading
import time
from weakref import WeakSet

MAX_PATHS = 500
_SECONDS = 0.02
_IDLE_ROUNDS = 100


def change_time(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


class ChangeTimes:
    """Each new change time that the paths are seen to have, until `stop`, or until nobody refers to this."""

    def __init__(self, at_start: dict[str, int]) -> None:
        self.seen: dict[str, set[int]] = {}
        self._at_start = at_start
        if at_start:
            _POLLER.add(self)

    def stop(self) -> None:
        self._at_start = {}

    def look(self) -> bool:
        """False once there is nothing to look at."""
        for path, was in self._at_start.items():
            if (changed := change_time(path)) not in (0, was):
                self.seen[path] = self.seen.get(path, set()) | {changed}
        return bool(self._at_start)


class _Poller:
    """One thread for all commands, as starting one would cost a quick command more than its snapshots do."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched = WeakSet[ChangeTimes]()
        self._thread: threading.Thread | None = None
        self._idle = 0

    def add(self, times: ChangeTimes) -> None:
        with self._lock:
            self._watched.add(times)
            self._idle = 0
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="change-times", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while self._round():
            time.sleep(_SECONDS)

    def _round(self) -> bool:
        with self._lock:
            looked = [times.look() for times in self._watched]
            self._idle = 0 if any(looked) else self._idle + 1
            if self._idle > _IDLE_ROUNDS:
                self._thread = None
            return self._thread is not None


_POLLER = _Poller()
