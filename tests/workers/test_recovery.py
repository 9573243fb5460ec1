import json
import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing, suppress

import pytest

from fq.store.tables import CHECKPOINTS
from fq.workers.worker import open_store
from tests.support.model_server import call, fail, say
from tests.support.waiting import is_alive, text_in, wait_until

pytestmark = pytest.mark.both_stores
SLOW = "echo $PPID >> ledger; until [ -e go ]; do sleep 0.01; done; echo real-output; exit 7"
CODE = ("--mode", "code", "--approval", "auto", "go")


def test_a_killed_client_leaves_the_run_going(fq, model):
    model.script(say("one two three four", chunks=4, hold=(hold := threading.Event())))
    client = fq.start("ask", "--json", "go")
    while (event := json.loads(client.stdout.readline()))["type"] != "text":
        pass
    client.kill()
    hold.set()
    assert fq.run("attach", event["run"]).stdout == "one two three four\n"
    assert len(model.requests) == 1


@pytest.mark.parametrize("kill", ["kill_worker", "kill_service"])
def test_a_command_outlives_its_worker_and_runs_once(fq, model, kill):
    model.script(call("run_shell", command=SLOW), say("Done."))
    client = fq.start("ask", *CODE)
    text_in(fq.work / "ledger")
    getattr(fq, kill)()
    fq.write("go", "")
    assert client.communicate()[0] == "Done.\n"
    assert "real-output" in fq.results()[0] and "Exit code 7" in fq.results()[0]
    assert len((fq.work / "ledger").read_text().splitlines()) == 1


def test_an_outcome_that_cannot_be_known_is_told_and_not_rerun(fq, model):
    model.script(call("run_shell", command=SLOW), say("Unsure."))
    run_id = fq.detach(*CODE)
    wrapper = int(text_in(fq.work / "ledger"))
    fq.kill_service()
    os.kill(wrapper, signal.SIGKILL)
    fq.write("go", "")
    assert "unknown" in fq.run("attach", run_id).stderr
    assert "may or may not" in fq.results()[0]
    assert len((fq.work / "ledger").read_text().splitlines()) == 1


def test_a_retried_call_shows_its_text_once(fq, model):
    model.script(say("the whole answer", chunks=3, hold=threading.Event()), say("the whole answer"))
    client = fq.start("ask", "go")
    wait_until(lambda: model.requests)
    fq.kill_worker()
    assert client.communicate()[0] == "the whole answer\n"


def test_three_deaths_in_one_step_fail_the_run(fq, model):
    model.respond_with(lambda body: say("never ends", chunks=2, hold=threading.Event()))
    client = fq.start("ask", "--json", "go")
    # Until a piece of text is stored, the step before the model's may not be, and would count as progress again.
    pieces = (event for event in map(json.loads, client.stdout) if event["type"] == "text")
    for _ in range(3):
        run_id = next(pieces)["run"]
        fq.kill_worker()
    assert "died 3 times" in fq.run("attach", run_id, code=1).stderr
    model.script(say("At last."))
    assert fq.run("resume", run_id).stdout == "At last.\n"


def test_a_run_without_its_environment_waits_for_resume(fq, model):
    model.script(call("run_shell", command="echo $MARK > out"), say("ok"))
    fq.code(approval="ask", code=3, MARK="old")
    shutil.rmtree(fq.state / "environments")
    run = fq.last_run()
    assert f"fq resume {run['id']}" in fq.run("approve", run["approval"]["id"], code=3).stderr
    fq.run("resume", run["id"], MARK="fresh")
    assert (fq.work / "out").read_text() == "fresh\n"


def test_turns_of_a_session_run_in_order(fq, model):
    model.script(say("first", chunks=2, hold=(hold := threading.Event())))
    model.respond_with(lambda body: say("later"))
    runs = [fq.detach("--session", "s", f"prompt-{number}") for number in range(4)]
    assert len(model.requests) <= 1
    hold.set()
    fq.run("attach", runs[-1])
    prompts = [m["content"][-8:] for m in model.requests[-1]["messages"] if m["role"] == "user"][1::2]
    assert prompts == [f"prompt-{number}" for number in range(4)]


def test_a_frozen_worker_does_nothing_once_it_wakes(fq, model):
    fq.env |= {"FQ_LEASE_SECONDS": "1", "FQ_QUEUE": "q"}
    late = call("run_shell", command="echo frozen >> ledger")
    late.text, late.chunks, late.hold = "a b", 2, threading.Event()
    model.script(late, call("run_shell", command="echo second >> ledger"), say("Done."))
    frozen = fq.start_worker("q")
    run_id = fq.detach(*CODE)
    wait_until(lambda: any(worker["running"] for worker in fq.json("status")["workers"]) and model.requests)
    freeze_outside_a_write(fq, frozen)
    fq.start_worker("q")
    assert fq.run("attach", run_id).stdout == "Done.\n"
    events = fq.events(run_id)
    late.hold.set()
    os.kill(frozen, signal.SIGCONT)
    os.kill(frozen, signal.SIGTERM)  # it leaves once it has let go of the run
    wait_until(lambda: not is_alive(frozen))
    assert (fq.work / "ledger").read_text() == "second\n"
    assert fq.events(run_id) == events


def freeze_outside_a_write(fq, pid):
    """A process that is stopped inside a SQLite write holds up every other."""

    while True:
        os.kill(pid, signal.SIGSTOP)
        if fq.redis:
            return
        with suppress(sqlite3.OperationalError):
            for name in ("store.db", "queue.db"):
                with closing(sqlite3.connect(fq.state / name, timeout=0.3)) as database:
                    database.execute("BEGIN IMMEDIATE")
            return
        os.kill(pid, signal.SIGCONT)


def test_sigterm_hands_a_run_over_with_its_command_still_going(fq, model):
    fq.env["FQ_QUEUE"] = "q"
    model.script(call("run_shell", command=SLOW), say("Done."))
    first = fq.start_worker("q")
    run_id = fq.detach(*CODE)
    text_in(fq.work / "ledger")
    os.kill(first, signal.SIGTERM)
    wait_until(lambda: not is_alive(first))
    assert "has no live worker" in fq.run("runs").stderr
    fq.start_worker("q")
    fq.write("go", "")
    assert fq.run("attach", run_id).stdout == "Done.\n"
    assert "real-output" in fq.results()[0] and len(model.requests) == 2


def test_finished_runs_expire_and_their_session_stays(fq, model):
    model.script(call("run_shell", command="echo output"), say("Kept."), say("ok"))
    fq.code("--session", "s", "old-words", FQ_KEEP_DAYS=1e-9)
    run_id = fq.last_run()["id"]
    wait_until(lambda: not (fq.state / "runs" / run_id).exists())
    replay = fq.run("attach", run_id)
    assert replay.stdout == "Kept.\n" and "expired" in replay.stderr
    fq.run("ask", "--session", "s", "more")
    assert "old-words" in fq.sent()


def test_a_late_clean_up_leaves_a_resumed_run_its_environment(fq, model):
    fq.start_service(patch=["tests.support.faults", "clean_up_late", str(fq.home)])
    model.script(fail(400), call("run_shell", command="touch made"), say("Done."))
    fq.code(approval="ask", code=1)
    fq.run("resume", code=3)
    fq.write("go", "", folder=fq.home)
    wait_until((fq.home / "cleaned").exists)
    assert fq.run("approve", fq.last_run()["approval"]["id"]).stdout == "Done.\n"


def test_a_long_run_keeps_only_its_last_checkpoint(fq, model):
    fq.write("a.txt", "a")
    reads = [call("read_file", path="a.txt", offset=number) for number in range(1, 7)]
    model.script(*reads, say("one two", chunks=2, hold=(hold := threading.Event())))
    client = fq.start("ask", "--json", "go")
    run_id = next(event for event in map(json.loads, client.stdout) if event["type"] == "text")["run"]
    with closing(open_store(fq.env)) as store:
        assert store.count(CHECKPOINTS.of(run_id).bucket) == 1
    hold.set()
