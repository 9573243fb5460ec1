"""What both stores promise."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, local

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate

from fq.core.errors import FqError, UsageError
from fq.core.runs import Answer, Approval, Concurrency, Run, RunInput, Wait
from fq.core.stop import Stop, Stopped
from fq.protocol.events import NoticeEvent, TextEvent
from fq.store import approvals, lifecycle, migrations
from fq.store.backends.base import Batch, StoreDown
from fq.store.checkpoints import RunSaver
from fq.store.leased import LeasedRun
from fq.store.tables import CONCURRENCY, EVENTS, RUNS, UNFINISHED, WORK


def test_keys_sort_and_bounds_exclude(store):
    keys = ["a", "a.1", "a/", "b", "é", "日"]
    assert store.commit(Batch(writes={("x", key): key.encode() + b"\0" for key in reversed(keys)} | {("y", "a"): b"1"}))
    assert [key for key, _ in store.scan("x")] == keys and store.count("x") == 6
    assert store.scan("x", after="a", before="b", reverse=True, limit=1) == [("a/", b"a/\0")]
    store.commit(Batch(drops={"x"}, writes={("x", "new"): b"2", ("y", "a"): None}))
    assert store.scan("x") == [("new", b"2")] and store.get_many("y", ["a"]) == [None]


def test_a_failed_guard_applies_nothing(store):
    store.commit(Batch(writes={("x", "a"): b"1"}))
    for guard in (None, b"2"):
        assert not store.commit(Batch(guards={("x", "a"): guard}, drops={"x"}, writes={("x", "b"): b"1"}))
    assert store.scan("x") == [("a", b"1")]


def submitted(records, run_id="r", **fields):
    records.transact(lambda tx: lifecycle.submit(tx, Run(run_id, "agent", "code", "q", **fields), RunInput("/", "/")))


def test_of_many_claims_one_wins_and_a_lost_lease_cannot_write(records):
    submitted(records)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: records.transact(lambda tx: lifecycle.claim(tx, "r", f"lease{n}")), range(8)))
    [run] = filter(None, claims)
    leased = LeasedRun(records, run, Stop())
    records.transact(lambda tx: lifecycle.release(tx, "r", run.execution.lease, died=True))
    with pytest.raises(Stopped):
        leased.emit(TextEvent(text="late"))
    assert [event["type"] for event in EVENTS.of("r").values(records.store)] == ["queued", "retry"]


def test_a_write_whose_reply_was_lost_is_not_made_twice(records, monkeypatch):
    submitted(records)
    leased = LeasedRun(records, records.transact(lambda tx: lifecycle.claim(tx, "r", "lease")), Stop())
    commit = records.store.commit

    def lose_reply(batch):
        commit(batch)
        monkeypatch.undo()
        raise StoreDown

    monkeypatch.setattr(records.store, "commit", lose_reply)
    leased.emit(TextEvent(text="once"))
    assert records.run("r").events == 2


def test_the_format_is_versioned(store, monkeypatch):
    migrations.migrate(store)
    monkeypatch.setattr(
        migrations,
        "MIGRATIONS",
        [*migrations.MIGRATIONS, lambda store, batch: batch.writes.update({("x", "moved"): b"1"})],
    )
    migrations.migrate(store)
    assert store.get("x", "moved") == b"1"
    monkeypatch.undo()
    with pytest.raises(FqError, match="newer fq"):
        migrations.migrate(store)


def test_the_checkpointer_passes_langgraphs_conformance_suite(records):
    submitted(records)
    leased = LeasedRun(records, records.transact(lambda tx: lifecycle.claim(tx, "r", "lease")), Stop())

    @checkpointer_test(name="fq")
    async def saver():
        yield RunSaver(leased, after_step=lambda: None)

    report = asyncio.run(validate(saver))
    assert report.passed_all_base(), report.to_dict()


def random_move(tx, chance, run_id, step):
    run = tx.run(run_id)
    move = chance.choice(["claim", "claim", "ask", "answer", "release", "end", "resume"])
    if move == "claim":
        lifecycle.claim(tx, run_id, f"lease{step}")
    elif move == "answer":
        with suppress(UsageError):
            approvals.answer(tx, (run.approvals or [f"{run_id}-{step - 1}"])[0], Answer(True))
    elif move == "resume" and run.status == "failed":
        lifecycle.requeue(tx, run)
    elif move == "end" and chance.random() < 0.3:
        lifecycle.finish(
            tx, run, chance.choice(["done", "failed", "cancelled"]) if run.execution.lease else "cancelled"
        )
    elif move == "ask" and run.execution.lease:
        approvals.ask(tx, run, Approval(f"{run_id}-{step}", "run_shell", {}, "low", ""))
        lifecycle.park(tx, run, Wait(approval=f"{run_id}-{step}"))
    elif move == "release" and run.execution.lease:
        lifecycle.release(tx, run_id, run.execution.lease, died=True)


def test_any_order_of_moves_keeps_the_runs_and_their_indexes_in_step(records):
    chance, store, ids, final = random.Random(7), records.store, [], {}
    for step in range(600):
        if len(ids) - len(final) < 4:
            ids.append(f"r{step}")
            submitted(records, ids[-1], concurrency=Concurrency("session"))
        run_id = chance.choice([*(other for other in ids if other not in final), chance.choice(ids)])
        records.transact(lambda tx, run_id=run_id, step=step: random_move(tx, chance, run_id, step))
        runs = RUNS.values(store)
        assert all(
            final.setdefault(r.id, r.status) == r.status
            for r in runs
            if r.id in final or r.status in ("done", "cancelled")
        )
        unfinished = {run.id for run in runs if not run.finished}
        assert dict(UNFINISHED.items(store)).keys() == unfinished == set(CONCURRENCY.get(store, "session") or [])
        assert sum(not run.concurrency.blocked for run in runs if not run.finished) == bool(unfinished)
        assert all(
            bool(run.execution.lease) == (run.status == "running") and bool(run.approvals) == (run.status == "waiting")
            for run in runs
        )
        assert {run.id for run in runs if run.status == "queued" and not run.concurrency.blocked} <= dict(
            WORK.items(store)
        ).keys()
    assert len(final) > 10
    assert all([e["seq"] for e in EVENTS.of(run.id).values(store)] == list(range(1, run.events + 1)) for run in runs)


def test_24_submits_to_one_session_at_once_each_number_their_events_from_1(records):
    together, thread = Barrier(24), local()

    def submit_once_all_have_read(number):
        run = Run(f"r{number}", "agent", "code", "q", session="s", concurrency=Concurrency("session:s"))

        def change(tx):
            lifecycle.submit(tx, run, RunInput("/", "/"))
            tx.emit(run, NoticeEvent(text="hello"))
            if not vars(thread):  # so that all but one must try again
                thread.waited = True
                together.wait()

        records.transact(change)
        return run

    with ThreadPoolExecutor(24) as pool:
        given = list(pool.map(submit_once_all_have_read, range(24)))
    assert all([event["seq"] for event in EVENTS.of(run.id).values(records.store)] == [1, 2] for run in given)
    assert sum(not records.run(run.id).concurrency.blocked for run in given) == 1
    assert not any(run.events or run.concurrency.blocked for run in given)
