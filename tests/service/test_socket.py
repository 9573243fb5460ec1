import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import fq as package
from fq.client import Client, FqError, stream
from fq.protocol.frames import Change, Request
from fq.protocol.runs import StartInSession, StartRun
from fq.service.routes import HANDLERS
from tests.support.model_server import call, say
from tests.support.socket_client import envelope, exchange
from tests.support.user import FQ
from tests.support.waiting import is_alive, wait_until


def test_every_request_has_one_handler():
    def descendants(kind):
        return {kind} | {found for child in kind.__subclasses__() for found in descendants(child)}

    handled = [kind for kind, _ in HANDLERS]
    assert len({kind.__name__ for kind in handled}) == len(handled)
    assert descendants(Request) - {Request, Change, StartRun, StartInSession} == set(handled)


def test_another_user_gets_no_answer(fq):
    fq.start_service(patch=["tests.support.faults", "belong_to_another_user"])
    assert exchange(fq, envelope(fq)) is None


def test_a_malformed_request_is_named_and_changes_nothing(fq):
    fq.start_service()
    for sent in [
        b"\xff not json",
        b"[" * 100_000,
        [],
        envelope(fq, "NoSuchRequest"),
        envelope(fq, "Ask", {"key": "0" * 13}),
        envelope(fq, "Ask", {"key": "0" * 13, "prompt": 5}),
        envelope(fq, "Ask", {"key": "../../elsewhere", "prompt": "hi"}),
        envelope(fq, "ListRuns", {"status": "asleep"}),
        envelope(fq, context={"cwd": "/"}),
        envelope(fq, protocol=1, version="0.0.1", build=0),
    ]:
        assert exchange(fq, sent)["code"] == "bad_request", sent
    assert fq.json("runs") == []


def test_a_frozen_service_is_named_and_stopped_and_does_nothing_late(fq, model, monkeypatch):
    monkeypatch.setattr(stream, "SILENT_SECONDS", 0.1)
    monkeypatch.setattr(stream, "FROZEN_SECONDS", 1.5)
    model.respond_with(lambda body: say("ok"))
    pid, told = fq.json("status")["pid"], []
    os.killpg(os.getpgid(pid), signal.SIGSTOP)
    with pytest.raises(FqError) as caught:
        Client(fq.work, fq.env, on_remark=told.append).ask("given up")
    assert caught.value.code == "service_frozen" and "does not answer" in told[0].message
    os.killpg(os.getpgid(pid), signal.SIGCONT)
    assert fq.json("runs") == []

    os.killpg(os.getpgid(pid), signal.SIGSTOP)
    for looking in [fq.start("status"), fq.start("doctor")]:
        assert "`fq stop` ends it" in "".join(looking.communicate()) and looking.returncode == 1
    assert fq.run("stop").stderr == "Stopped.\n"
    wait_until(lambda: not is_alive(pid))
    assert fq.run("ask", "hi").stdout == "ok\n"


def test_a_request_that_is_only_slow_is_not_taken_for_a_freeze(fq, model, monkeypatch):
    fq.run("runs")
    monkeypatch.setattr(stream, "FROZEN_SECONDS", 4)
    model.respond_with(lambda body: say("ok"))
    model.script(call("run_shell", command="sleep 5 >/dev/null"))
    assert Client(fq.work, fq.env).ask("go", approval="auto").wait().answer == "ok"


def test_stop_always_says_so_and_closed_streams_are_no_fault(fq, model):
    model.respond_with(lambda body: say("ok"))
    fq.run("runs")
    done = subprocess.run(["sh", "-c", '"$0" ask x <&- >&-', FQ], cwd=fq.work, env=fq.env, capture_output=True)
    assert (done.returncode, done.stderr, fq.last_run()["status"]) == (0, b"", "done")
    assert [fq.run("stop").stderr for _ in range(5)] == ["Stopped.\n"] * 5
    fq.cold = True
    assert fq.run("stop").stderr == "The service is not running.\n"


def test_a_service_whose_files_were_replaced_gives_way(fq, tmp_path):
    shutil.copytree(Path(package.__file__).parent, tmp_path / "install/fq")
    fq.cold, fq.env["PYTHONPATH"] = True, str(tmp_path / "install")
    fq.run("runs")
    first = fq.json("status")["pid"]
    fq.run("runs", PYTHONPATH=None)
    assert fq.json("status")["pid"] == first
    (tmp_path / "install/fq/__init__.py").touch()
    fq.run("runs")
    assert fq.json("status")["pid"] != first
