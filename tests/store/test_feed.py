from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fq.core.runs import Answer, Approval, Run, RunInput, Wait
from fq.protocol.events import TextEvent
from fq.store import approvals, feed, lifecycle
from fq.store.backends import redis, sqlite
from fq.store.records import Records
from fq.store.tables import RunChange


def submit(records, run_id, **fields):
    run = Run(run_id, "agent", "code", "q", **fields)
    records.transact(lambda tx: lifecycle.submit(tx, run, RunInput("/", "/")))
    return run


def test_each_change_of_status_or_approvals_is_told_once_and_in_order(records):
    submit(records, "r")
    submit(records, "r.1", parent="r")
    for change in (
        lambda tx: lifecycle.claim(tx, "r", "lease"),
        lambda tx: tx.emit(tx.run("r"), TextEvent(text="no change")),
        lambda tx: lifecycle.park(tx, tx.run("r"), Wait(children=True)),
        lambda tx: approvals.ask(tx, tx.run("r.1"), Approval("r.1-2", "run_shell", {}, "low", "")),
        lambda tx: approvals.answer(tx, "r.1-2", Answer(True)),
        lambda tx: lifecycle.finish(tx, tx.run("r"), "cancelled"),
    ):
        records.transact(change)
    told = [("queued", []), ("running", []), ("waiting", ["r.1-2"]), ("running", []), ("cancelled", [])]
    assert feed.changes_after(records.store, 0) == [(n, RunChange("r", *each)) for n, each in enumerate(told, 1)]
    assert feed.latest(records.store) == 5 and feed.changes_after(records.store, 5) == []


def test_a_watcher_hears_of_what_other_workers_do(records):
    store = records.store
    store.signals.poll = 0.01
    with closing(type(store)(store.name)) as theirs, feed.following(store, 0) as read, ThreadPoolExecutor(4) as pool:
        other = Records(theirs)
        for number in range(20):
            pool.submit(submit, (records, other)[number % 2], f"r{number}")
        heard = []
        while len(heard) < 20:
            heard += read()
    assert [number for number, _ in heard] == list(range(1, 21)) and len({change.run for _, change in heard}) == 20


def test_a_change_wakes_the_watcher_without_a_poll(records):
    records.store.signals.poll = 3600
    with feed.following(records.store, 0) as read, ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        submit(records, "r")
        assert reading.result(60) == [(1, RunChange("r", "queued", []))]


def test_a_watcher_that_fell_behind_the_log_or_is_ahead_of_it_is_told(records, monkeypatch):
    for module in (redis, sqlite):
        monkeypatch.setattr(module, "LOG_LENGTH", 3)
    for number in range(5):
        submit(records, f"r{number}")
    assert [change.run for _, change in feed.changes_after(records.store, 2)] == ["r2", "r3", "r4"]
    for cursor in (1, 6):
        with pytest.raises(feed.ChangesMissed):
            feed.changes_after(records.store, cursor)
