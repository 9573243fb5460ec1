"""A machine stays itself when its name changes, and two machines with one name stay two."""

import socket
from contextlib import suppress
from itertools import count

import pytest

from fq.core.runs import Origin, Run, RunInput
from fq.memory.database import memory_in
from fq.store import lifecycle, sessions
from fq.store.backends.base import StoreDown
from fq.store.backends.redis import RedisStore
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records
from fq.store.tables import GRANTS, JOURNAL, LAST_SESSION, RUNS, STEPS, WORK, Step
from fq.workers import former_names
from fq.workers.hosts import Host, current_name, name_in
from tests.support.model_server import call, say
from tests.support.redis_server import RedisServer

USER = current_name().partition("@")[0]


@pytest.fixture
def shared(tmp_path):
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as redis:
        yield (records := Records(RedisStore(redis.url)))
        records.store.close()


@pytest.fixture
def start(monkeypatch):
    def start(records, state, hostname):
        state.mkdir(exist_ok=True)
        monkeypatch.setattr(socket, "gethostname", lambda: hostname)
        return Host(records, state)

    return start


def old_run(records, run_id, host, state, *, keys_in=None, queue=""):
    run = Run(run_id, "agent", "code", queue or host, session=f"s{run_id}", origin=Origin(host, str(state)))

    def add(tx):
        lifecycle.submit(tx, run, RunInput("/p", "/p"))
        sessions.note_turn(tx, run, "/p", continuable=True)
        STEPS.of(run_id).put(tx, "1", Step("before", host=host))

    records.transact(add)
    if keys_in:
        (keys_in / "environments").mkdir(parents=True, exist_ok=True)
        (keys_in / "environments" / run_id).touch()


def hosts_of(records):
    return {run.id: run.origin.host for run in RUNS.values(records.store)}


@pytest.mark.both_stores
def test_a_new_name_hides_nothing_and_is_a_queue_too(fq, model):
    fq.start_service(host="home")
    fq.run("memory", "add", "The staging host is kestrel")
    model.script(call("run_shell", command="touch made"), say("Made."), say("Again."))
    fq.code("--session", "s", "old-words", approval="ask", code=3)
    fq.kill_service()
    fq.start_service(host="office")
    assert fq.run("approve", fq.last_run()["approval"]["id"]).stdout == "Made.\n"
    fq.run("undo")
    assert not (fq.work / "made").exists()
    fq.run("ask", "--continue", "which staging host?", FQ_QUEUE=f"{USER}@office")
    assert "old-words" in fq.sent() and "kestrel" in fq.sent()


def test_machines_with_one_name_stay_apart_and_two_folders_on_one_machine_do_not(shared, start, tmp_path):
    first = start(shared, tmp_path / "first", "laptop")
    assert start(shared, tmp_path / "beside", "laptop").name == first.name == f"{USER}@laptop"
    (tmp_path / "first").rename(tmp_path / "out-of-reach")
    second = start(shared, tmp_path / "second", "laptop")
    assert second.name != first.name and first.name not in second.names
    assert start(shared, tmp_path / "second", "other").name == second.name == name_in(tmp_path / "second")


def test_a_name_that_changes_while_a_worker_lives_becomes_its_queue(shared, start, tmp_path, monkeypatch):
    host = start(shared, tmp_path / "state", "home")
    monkeypatch.setattr(socket, "gethostname", lambda: "office")
    host.answer_to_current_name()
    assert (host.name, host.names) == (f"{USER}@home", {f"{USER}@home", f"{USER}@office"})


def test_in_a_shared_store_only_what_files_here_vouch_for_is_taken(shared, start, tmp_path):
    here = tmp_path / "here"
    for run_id, host, keys_in in (("1", "me@a", here), ("2", "me@a", None), ("3", "me@b", here), ("4", "me@far", None)):
        old_run(shared, run_id, host, here, keys_in=keys_in)
    # As a worker for another machine, this one has that run's files and memory, under a name that it had then.
    old_run(shared, "5", "me@far", here, queue="build")
    (here / "runs" / "5" / "2").mkdir(parents=True)
    memory_in(here).add_turn("me@far:/p", "s5", "5", "their words")
    shared.transact(lambda tx: JOURNAL.of("5").put(tx, "0000000002", {"step": "2"}))
    shared.transact(lambda tx: STEPS.of("5").put(tx, "2", Step("before", host="me@worker")))
    host = start(shared, here, "now")
    assert hosts_of(shared) == {"1": "me@a", "2": "me@a", "3": "me@a", "4": "me@far", "5": "me@far"}
    assert host.names == {"me@a", "me@b", "me@worker", f"{USER}@now"}
    assert [step.host for step in STEPS.of("5").values(shared.store)] == ["me@far", "me@a"]
    assert memory_in(here).search("me@far:/p", "words", 1, turns=True, loose=True)


def test_two_machines_that_were_taken_for_one_each_get_their_waiting_runs(shared, start, tmp_path):
    for name in ("one", "two"):
        old_run(shared, name, f"{USER}@laptop", tmp_path / name, keys_in=tmp_path / name)
    memory_in(tmp_path / "two").add_fact(f"{USER}@laptop:/p", "note", "kept")
    one = start(shared, tmp_path / "one", "laptop")
    (tmp_path / "one").rename(tmp_path / "out-of-reach")
    two = start(shared, tmp_path / "two", "laptop")
    assert hosts_of(shared) == {"one": one.name, "two": two.name} and one.name != two.name
    assert [fact.text for fact in memory_in(tmp_path / "two").facts(f"{two.name}:/p")] == ["kept"]


def test_a_move_that_is_cut_off_at_any_commit_is_finished_by_the_next_start(start, tmp_path, monkeypatch):
    monkeypatch.setattr(former_names, "PAGE", 2)
    for cut in count():
        (state := tmp_path / str(cut)).mkdir()
        records, memory = Records(SqliteStore(state / "store.db")), memory_in(state)
        for number, host in enumerate(("me@a", "me@b", "me@a", "me@a", "me@b")):
            old_run(records, str(number), host, state)
            records.transact(lambda tx, host=host: GRANTS.put(tx, f"{host}:/p", [f"rule of {host}"]))
            memory.add_fact(f"{host}:/p", "note", "The same fact", pinned=host == "me@b")
        commits = count()

        def commit(batch, commit=records.store.commit, commits=commits, cut=cut):
            if next(commits) == cut:
                raise StoreDown
            return commit(batch)

        records.store.commit = commit
        with suppress(StoreDown):
            start(records, state, "now")
        was_cut = next(commits) > cut
        del records.store.commit
        assert start(records, state, "later").name == "me@a"
        assert {*hosts_of(records).values(), *(work.queue for work in WORK.values(records.store))} == {"me@a"}
        assert {step.host for run in "01234" for step in STEPS.of(run).values(records.store)} == {"me@a"}
        assert GRANTS.items(records.store) == [("me@a:/p", ["rule of me@a", "rule of me@b"])]
        assert LAST_SESSION.items(records.store) == [("me@a:/p", "s4")]
        assert [fact.pinned for fact in memory.facts("me@a:/p")] == [True] and not memory.facts("me@b:/p")
        if not was_cut:
            break
    assert cut > 4
