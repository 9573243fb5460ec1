"""A schedule's changes of state, in the store alone."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from fq.core.runs import Origin, Run, RunInput
from fq.store import lifecycle, schedules
from fq.store.backends.redis import RedisStore
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records
from fq.store.schedules import DUE, OPEN_RUNS, Schedule
from tests.support.redis_server import RedisServer


@pytest.fixture
def records(tmp_path, backend):
    if backend == "redis":
        with RedisServer(tmp_path) as redis:
            yield with_a_schedule(store := RedisStore(redis.url))
            store.close()
    else:
        yield with_a_schedule(SqliteStore(tmp_path / "store.db"))


def with_a_schedule(store):
    records = Records(store)
    records.transact(lambda tx: schedules.add(tx, Schedule("s", "* * * * *", "UTC", Origin("h"), "/", "", next=60)))
    return records


def take(records, tick, run_id):
    records.transact(lambda tx: schedules.take_tick(tx, "s", tick, tick + 60, run_id))
    return schedules.find(records.store, "s")


def end(records, run_id, status):
    records.transact(lambda tx: lifecycle.submit(tx, Run(run_id, "agent", "auto", "h"), RunInput("/", "/")))
    records.transact(lambda tx: schedules.note_start(tx, "s", run_id))
    records.transact(lambda tx: lifecycle.finish(tx, tx.run(run_id), status))
    for _ in range(2):  # as two workers would
        records.transact(lambda tx: schedules.count_end(tx, "s"))
    return schedules.find(records.store, "s")


@pytest.mark.both_stores
def test_of_many_workers_one_takes_a_tick_and_a_late_one_changes_nothing(records):
    with ThreadPoolExecutor(8) as pool:
        [winner] = {seen.last.run for seen in pool.map(partial(take, records, 60), "abcdefgh")}
    assert OPEN_RUNS.of("h").items(records.store) == [(winner, "s")]
    ended = end(records, winner, "done")
    assert (ended.skipped, ended.next) == (0, 120) and take(records, 60, "late") == ended
    assert DUE.of("h").items(records.store) == [("0000000120:s", "s")] and not OPEN_RUNS.of("h").items(records.store)


@pytest.mark.parametrize(
    ("endings", "failures", "state"),
    [
        ("failed failed", 2, "active"),
        ("failed failed done failed", 1, "active"),
        ("failed cancelled failed failed", 3, "failing"),
    ],
)
def test_only_failures_in_a_row_pause_it(records, endings, failures, state):
    for number, status in enumerate(endings.split(), 1):
        take(records, 60 * number, f"run{number}")
        schedule = end(records, f"run{number}", status)
    assert (schedule.failures, schedule.state) == (failures, state)


def test_a_failed_run_that_was_resumed_holds_ticks_back_and_then_clears_the_failure(records):
    take(records, 60, "one")
    end(records, "one", "failed")
    records.transact(lambda tx: lifecycle.requeue(tx, tx.run("one")))
    assert take(records, 120, "two").skipped == 1
    records.transact(lambda tx: lifecycle.finish(tx, tx.run("one"), "done"))
    schedule = take(records, 180, "three")
    assert (schedule.last.run, schedule.failures, schedule.skipped) == ("three", 0, 0)
