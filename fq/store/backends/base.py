"""The one interface that SQLite and Redis implement: sorted buckets of keys, and an atomic commit.

Leases, approvals, the journal and checkpoints are written once, on top of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from fq.core.errors import FqError
from fq.store.backends.signals import Signals

Address = tuple[str, str]  # bucket and key
LOG_LENGTH = 10_000  # the newest entries of a log are kept


def numbered(number: float) -> str:
    """A key that sorts as its number does."""
    return f"{int(number):010d}"


class StoreDown(FqError):
    """The store cannot be reached for now. A commit that ends this way may or may not have been applied."""


class StoreFull(FqError):
    """The store has no room. The commit was not applied."""


@dataclass
class Batch:
    # The batch is applied only if each of these still has the value given; None means absent.
    guards: dict[Address, bytes | None] = field(default_factory=dict)
    drops: set[str] = field(default_factory=set)  # whole buckets, emptied before the writes
    writes: dict[Address, bytes | None] = field(default_factory=dict)  # None deletes
    # Each value goes to the end of a log, a bucket whose keys the store numbers from 1.
    appends: list[tuple[str, bytes]] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    # Whether it must outlast a power cut. Every commit outlasts a killed process.
    durable: bool = False


class Store(Protocol):
    name: str  # for people: holds no password
    signals: Signals

    def get(self, bucket: str, key: str) -> bytes | None: ...

    def get_many(self, bucket: str, keys: Sequence[str]) -> list[bytes | None]: ...

    def scan(
        self, bucket: str, *, after: str = "", before: str = "", limit: int = -1, reverse: bool = False
    ) -> list[tuple[str, bytes]]:
        """Keys and values in key order, between two exclusive bounds, each of which may be empty."""

    def count(self, bucket: str) -> int: ...

    def commit(self, batch: Batch) -> bool:
        """Apply all of it and signal its topics, or none of it if a guard fails."""

    def erase_deleted(self) -> None:
        """Remove from the disk what was deleted but is still in a log."""

    def close(self) -> None: ...
