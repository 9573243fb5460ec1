"""What listeners share: work that must not hold up the sweep, and learning which runs to look at."""

import logging
import threading
from collections.abc import Callable

from fq.core.errors import FqError
from fq.store import feed
from fq.store.backends.base import Store

log = logging.getLogger(__name__)


class Chore:
    """Work for a thread of its own, one at a time. Whatever it leaves undone is found by a later sweep."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._thread: threading.Thread | None = None
        self._complaint = ""

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def start(self) -> None:
        if not self.running:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    def _run(self) -> None:
        try:
            self._work()
            self._complaint = ""
        except (FqError, OSError) as error:
            if str(error) != self._complaint:
                log.warning("%s", error)
            self._complaint = str(error)
        except Exception:
            log.exception("A chore failed")


class ChangedRuns:
    """Which of some runs have changed, at a cost that does not grow with those that stand still."""

    def __init__(self, store: Store, everyone: Callable[[], list[str]]) -> None:
        self._store, self._everyone = store, everyone
        self._cursor: int | None = None

    def take(self) -> list[str]:
        """Those that changed since the last call, and perhaps others. At first, and after a gap, `everyone`."""
        try:
            if self._cursor is None:
                raise feed.ChangesMissed
            changes = feed.changes_after(self._store, self._cursor)
        except feed.ChangesMissed:
            latest, runs = feed.latest(self._store), self._everyone()
            self._cursor = latest
            return runs
        self._cursor += len(changes)
        return [change.run for _, change in changes]
