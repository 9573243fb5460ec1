import os
import resource
import threading

from fq.protocol import wire
from tests.support.model_server import fail, say
from tests.support.socket_client import envelope, exchange
from tests.support.waiting import is_alive, wait_until


def test_ten_racing_clients_start_one_service_under_a_long_path(fq, model):
    fq.cold = True
    fq.env["FQ_HOME"] = str(fq.home / ("long" * 40))
    model.respond_with(lambda body: say("ok"))
    assert fq.json("status") == {"pid": None}
    clients = [
        fq.start("ask", f"hi {number}", LANGSMITH_TRACING="true", LANGSMITH_ENDPOINT=model.url) for number in range(10)
    ]
    assert [client.communicate() for client in clients] == [("ok\n", "")] * 10
    status = fq.json("status")
    assert [worker["pid"] for worker in status["workers"]] == [status["pid"]]
    assert all("/v1/" in path or path.endswith("/props") or "/api/" in path for path in model.paths)
    fq.run("stop")
    assert fq.json("status") == {"pid": None}


def test_the_service_leaves_when_idle_but_not_before_a_timed_wake_up(fq, model):
    fq.env |= {"FQ_IDLE_SECONDS": "0.3", "FQ_MEMORY": "false", "FQ_MODEL_RETRIES": "0"}
    fq.start_service(patch=["tests.support.faults", "park_at_any_rate_limit"])
    model.script(fail(429, headers={"Retry-After": 2}), say("After the wait."))
    run_id = fq.detach("go")
    pid = fq.json("status")["pid"]
    fq.cold = True
    wait_until(lambda: not is_alive(pid))
    assert len(model.requests) == 2
    fq.cold = False
    assert fq.run("attach", run_id).stdout == "After the wait.\n"


def test_a_long_rate_limit_parks_the_run(fq, model):
    model.script(fail(429, headers={"Retry-After": 600}))
    fq.wait_for(fq.detach("go"), "waiting")
    assert fq.json("status")["workers"][0]["running"] == 0


def test_an_old_service_drains_while_the_new_one_takes_over(fq, model):
    model.script(say("from the old", chunks=2, hold=(hold := threading.Event())), say("from the new"))
    run_id, old = fq.detach("go"), fq.json("status")["pid"]
    wait_until(lambda: model.requests)
    assert exchange(fq, envelope(fq, build=wire.build() + 1))["type"] == "success"  # another install of this version
    assert fq.json("status")["pid"] == old
    assert exchange(fq, envelope(fq, build=wire.build() + 1, version="9.0"))["retryable"]
    assert fq.run("ask", "again").stdout == "from the new\n"
    assert fq.json("status")["pid"] != old
    hold.set()
    assert fq.run("attach", run_id).stdout == "from the old\n"
    wait_until(lambda: not is_alive(old))
    assert len(model.requests) == 2


def test_a_store_that_cannot_grow_is_named_and_stays_whole(fq, model):
    model.respond_with(lambda body: say("ok"))
    fq.run("ask", "before")
    pid = fq.json("status")["pid"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
    assert "is full" in fq.run("ask", "during", input=os.urandom(500_000).hex(), code=1).stderr
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    fq.run("ask", "after")
    assert [(run["prompt"], run["status"]) for run in fq.json("runs")] == [
        ("after", "done"),
        ("before", "done"),
    ]


def test_a_damaged_store_is_named_and_left_alone(fq):
    store = fq.write("store.db", "not a database" * 100, folder=fq.state)
    assert "is damaged" in fq.run("ask", "hi", code=1).stderr
    assert store.read_text() == "not a database" * 100
    fq.run("setting", "show")
