import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fq.core.errors import UsageError
from fq.store import idempotency
from fq.store.backends.base import StoreDown
from fq.store.table import StoreTable

COUNTS = StoreTable("counts", int)


def count(tx):
    COUNTS.put(tx, "n", number := (COUNTS.get(tx, "n") or 0) + 1)
    return {"n": number}


def test_retries_at_once_change_things_once_and_all_get_the_first_result(records):
    def outside_a_transaction(_):
        return idempotency.call_once(records, "b", lambda: records.transact(count))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: idempotency.transact_once(records, "a", count), range(8))) == [{"n": 1}] * 8
        assert list(pool.map(outside_a_transaction, range(8))) == [{"n": 2}] * 8
    assert COUNTS.get(records.store, "n") == 2


def test_an_empty_result_counts_and_a_lost_reply_loses_nothing(records, monkeypatch):
    def lose_reply(batch, commit=records.store.commit):
        commit(batch)
        monkeypatch.undo()
        raise StoreDown

    monkeypatch.setattr(records.store, "commit", lose_reply)
    with pytest.raises(StoreDown):
        idempotency.transact_once(records, "a", lambda tx: count(tx) and {})
    assert idempotency.transact_once(records, "a", count) == idempotency.call_once(records, "a", pytest.fail) == {}
    assert COUNTS.get(records.store, "n") == 1


def test_a_refused_request_can_be_made_again_and_keys_expire(records, monkeypatch):
    def refuse(tx):
        count(tx)
        raise UsageError("No.")

    with pytest.raises(UsageError):
        idempotency.transact_once(records, "a", refuse)
    assert idempotency.transact_once(records, "a", count) == {"n": 1}
    idempotency.expire(records)
    assert idempotency.recall(records.store, "a")
    later = time.time() + idempotency.KEEP_SECONDS + 2
    monkeypatch.setattr(time, "time", lambda: later)
    idempotency.expire(records)
    assert idempotency.recall(records.store, "a") is None and not records.store.count("result-expiry")
