"""One numbered log of every listed run's changes of status and approvals, whichever worker made them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fq.store.backends.base import Store, numbered
from fq.store.tables import RUN_CHANGES, RunChange

PAGE = 500


class ChangesMissed(Exception):
    """The log no longer holds what followed the cursor. List the runs anew, and go on from `latest`."""


def latest(store: Store) -> int:
    """The number of the newest change. Take it before listing the runs, so that nothing falls in between."""
    return next((int(key) for key, _ in store.scan(RUN_CHANGES.bucket, reverse=True, limit=1)), 0)


def changes_after(store: Store, cursor: int) -> list[tuple[int, RunChange]]:
    changes = [(int(key), change) for key, change in RUN_CHANGES.items(store, after=numbered(cursor), limit=PAGE)]
    if changes and changes[0][0] != cursor + 1:
        raise ChangesMissed
    if not changes and latest(store) < cursor:  # the store has been restored from a backup
        raise ChangesMissed
    return changes


@contextmanager
def following(store: Store, cursor: int) -> Iterator[Callable[[], list[tuple[int, RunChange]]]]:
    """Gives a function that returns the next changes as soon as there are any, or none after a second."""
    with store.signals.watching(RUN_CHANGES.bucket) as wait:

        def read() -> list[tuple[int, RunChange]]:
            nonlocal cursor
            if not (changes := changes_after(store, cursor)):
                wait()
                changes = changes_after(store, cursor)
            cursor += len(changes)
            return changes

        yield read


class ChangedRuns:
    """Which of some runs have changed, at a cost that does not grow with those that stand still."""

    def __init__(self, store: Store, everyone: Callable[[], list[str]]) -> None:
        self._store, self._everyone = store, everyone
        self._cursor: int | None = None

    def take(self) -> list[str]:
        """Those that changed since the last call, and perhaps others. At first, and after a gap, `everyone`."""
        try:
            if self._cursor is None:
                raise ChangesMissed
            changes = changes_after(self._store, self._cursor)
        except ChangesMissed:
            cursor, runs = latest(self._store), self._everyone()
            self._cursor = cursor
            return runs
        self._cursor += len(changes)
        return [change.run for _, change in changes]
