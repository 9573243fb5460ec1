"""The store's format version."""

from collections.abc import Callable

from fq.core.errors import FqError
from fq.store.base import Batch, Store

# Each turns version N into N + 1 by adding to a batch, which commits together with the new number.
MIGRATIONS: list[Callable[[Store, Batch], None]] = []
_ADDRESS = ("meta", "version")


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
