"""The store's format version, and the way from each format to the next."""

import json
from collections.abc import Callable
from typing import Any

from fq.core.errors import FqError
from fq.store.backends.base import Batch, Store

_ADDRESS = ("meta", "version")
# For each part of a run in format 2: its fields, with their names in format 1.
_RUN_PARTS = {
    "origin": {"host": "host", "state_dir": "state_dir"},
    "concurrency": {"key": "line", "limit": "width", "blocked": "behind"},
    "execution": {"lease": "lease", "last_write": "last_write", "deaths": "deaths", "cleaned_up": "tidied"},
    "child_runs": {"unfinished": "children", "made": "children_made", "planned": "children_planned"},
    "turn": {
        **{name: name for name in ("start", "steps", "compacted", "steering", "closed", "trust", "check")},
        "warned_of_overflow": "squeezed",
    },
    "spending": {"usage": "usage", "cost": "cost", "caps_passed": "caps_passed"},
}


def run_from_format_1(data: bytes) -> dict[str, Any]:
    run: dict[str, Any] = json.loads(data)
    for part, names in _RUN_PARTS.items():
        run[part] = {new: run.pop(old) for new, old in names.items() if old in run}
    return run


def _to_format_2(store: Store, batch: Batch) -> None:
    """A run's fields are grouped by concern. Only the number changes here, which turns older programs away.

    Each record names its own format, and is converted when it is read. So the upgrade is one small commit however
    large the store is, and the older service, which is still handing its runs over, can write them until it has.
    """


# Each turns version N into N + 1 by adding to a batch, which commits together with the new number.
MIGRATIONS: list[Callable[[Store, Batch], None]] = [_to_format_2]


def migrate(store: Store) -> None:
    current = len(MIGRATIONS) + 1
    while (stored := store.get(*_ADDRESS)) != b"%d" % current:
        version = int(stored) if stored else 0
        if version > current:
            raise FqError(
                f"{store.name} was written by a newer fq (format {version}; this one reads {current}). Upgrade fq."
            )
        batch = Batch(guards={_ADDRESS: stored}, durable=True)
        if version:
            MIGRATIONS[version - 1](store, batch)
        batch.writes[_ADDRESS] = b"%d" % (version + 1 if version else current)
        store.commit(batch)
