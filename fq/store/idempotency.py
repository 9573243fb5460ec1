"""Making a request that changes something safe to retry: its first result is kept under the client's key."""

import threading
import time
from collections.abc import Callable
from weakref import WeakValueDictionary

from fq.store.backends.base import numbered
from fq.store.records import Records, Transaction
from fq.store.table import Reader
from fq.store.tables import RESULT_EXPIRY, RESULTS, Json

KEEP_SECONDS = 86_400
_EXPIRY_BATCH = 500
_in_flight: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()
_in_flight_lock = threading.Lock()


def recall(reader: Reader, key: str) -> Json | None:
    return RESULTS.get(reader, key)


def remember(tx: Transaction, key: str, result: Json) -> None:
    RESULTS.put(tx, key, result)
    RESULT_EXPIRY.put(tx, f"{numbered(time.time() + KEEP_SECONDS)}:{key}", key)


def transact_once(records: Records, key: str, change: Callable[[Transaction], Json]) -> Json:
    """Commit a change together with its result. A change that raises leaves no trace, and can be tried again."""

    def unless_done(tx: Transaction) -> Json:
        if (result := recall(tx, key)) is None:
            remember(tx, key, result := change(tx))
        return result

    return records.transact(unless_done)


def call_once(records: Records, key: str, action: Callable[[], Json]) -> Json:
    """For work that is not one transaction. A retry waits for a first try that this process is still making.

    A crash before the result is stored lets the action run again, unless its last transaction called `remember`.
    """
    with _in_flight_lock:
        lock = _in_flight.setdefault(key, threading.Lock())
    with lock:
        if (known := recall(records.store, key)) is not None:
            return known
        result = action()
        return transact_once(records, key, lambda tx: result)


def expire(records: Records) -> None:
    def forget(tx: Transaction) -> None:
        for entry, key in RESULT_EXPIRY.items(tx.store, before=numbered(time.time()), limit=_EXPIRY_BATCH):
            RESULT_EXPIRY.delete(tx, entry)
            RESULTS.delete(tx, key)

    records.transact(forget)
