import asyncio
import re
import subprocess
import sys
import threading
from itertools import takewhile
from pathlib import Path

import pytest

from fq.client import AsyncClient, Client, UsageError
from fq.protocol.events import ApprovalEvent, DoneEvent, TextEvent
from fq.protocol.memory import AddMemory, DeleteMemory
from fq.protocol.settings import ListSettings
from fq.protocol.wire import new_id
from tests.support.model_server import call, fail, say

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)
EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.DOTALL)


@pytest.fixture
def client(fq):
    fq.start_service()
    return Client(fq.work, fq.env)


def test_the_examples_in_the_docs(fq, model, client):
    def printed(example):
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", example], cwd=fq.work, env=fq.env, capture_output=True
        )
        assert not done.stderr
        return done.stdout.decode()

    streaming, deciding, fanning = EXAMPLES
    fq.write("notes.txt", "buy milk\n")
    model.script(call("read_file", path="notes.txt"), say("Buy milk.", chunks=2))
    assert printed(streaming) == "read_file {'path': 'notes.txt'}\nBuy milk.\ndone\n"

    model.script(call("run_shell", command="rm notes.txt"), call("run_shell", command="pytest --version"), say("Ran."))
    assert printed(deciding) == "done Ran.\n"
    refused, ran = fq.results()
    assert "Only pytest may run." in refused and "pytest" in ran and (fq.work / "notes.txt").exists()

    model.respond_with(lambda body: say(re.findall(r"Write (\d+) in", str(body["messages"][-1]))[-1]))
    assert printed(fanning) == "50 49\n"


@pytest.mark.both_stores
def test_a_run_is_watched_answered_and_followed_across_a_restart(fq, model, client):
    model.script(call("run_shell", command="touch made"), say("Made it.", chunks=2))
    feed = client.watch()
    run = client.ask("make it", approval="ask")

    before = list(run.events())
    [approval] = client.approvals()
    assert isinstance(before[-1], ApprovalEvent) and (approval.run, approval.command) == (run.id, "touch made")
    assert (run.wait().status, run.wait().approval) == ("waiting", approval)
    assert next(seen for seen in feed if seen.status == "waiting").approval == approval

    fq.kill_worker()
    assert not client.approve(approval.id).unchanged
    assert not client.deny(approval.id).agrees
    after = list(client.run(run.id).events(after=before[-1].seq))

    assert [event.seq for event in before + after] == list(range(1, after[-1].seq + 1))
    assert "".join(event.text for event in after if isinstance(event, TextEvent)) == run.wait().answer == "Made it."
    assert [seen.status for seen in takewhile(lambda seen: seen.status != "done", feed)] == ["queued", "running"]
    assert (fq.work / "made").exists() and client.approvals() == []
    assert list(run.events(after=10_000)) == []


def test_events_go_on_when_the_loop_answers_and_asyncio_does_the_same(model, client):
    async def asynchronously():
        waiting = AsyncClient(client=client)
        feed = waiting.watch()
        run = await waiting.ask("again", approval="ask")
        kinds = [event.type async for event in run.events()]

        async def decide(approval):
            return "Not now."

        outcome = await run.wait(decide)
        return kinds[-1], outcome.answer, await anext(seen.id async for seen in feed if seen.status == "done") == run.id

    model.script(call("run_shell", command="touch a"), say("Done."), call("run_shell", command="touch b"), say("No."))
    for event in client.ask("go", approval="ask").events():
        if isinstance(event, ApprovalEvent):
            client.approve(event.approval.id)
    assert isinstance(event, DoneEvent)
    assert asyncio.run(asynchronously()) == ("approval", "No.", True)


def test_attachments_come_as_bytes(fq, model, client):
    model.script(call("query_data", sql="SELECT sum(amount) FROM sales"), say("Seven."))
    files = {"shot.png": PNG, "../note.txt": "remember the milk", "sales.csv": b"item,amount\na,3\nb,4\n"}
    assert client.ask("look", attachments=files).wait().answer == "Seven."
    assert "image/png" in fq.sent() and "remember the milk" in fq.sent() and "7" in fq.results()[0]
    assert not list(fq.work.iterdir())
    with pytest.raises(UsageError, match="attachment's name"):
        client.ask("look", attachments={"..": b"text"})


def test_settings_are_given_as_python_values(client):
    given = {"verify": False, "max_steps": 7, "model_retries": 0, "deny": ["run_shell(git push)"], "theme": "warm"}
    found = {setting.name: setting.value for setting in client.using(**given).send(ListSettings())}
    assert given.items() <= found.items()


def test_errors_have_codes_and_a_failed_run_raises_nothing(fq, model, client, capfd):
    for request, code in [
        (lambda: client.run("nope"), "unknown_run"),
        (lambda: client.approve("nope-1"), "unknown_approval"),
        (lambda: client.using(no_such="1").ask("hi"), "unknown_setting"),
        (lambda: client.ask("hi", mode="nope"), "usage"),
        (lambda: client.ask(" "), "usage"),
        (lambda: Client(fq.work / "gone", fq.env).ask("hi"), "usage"),
    ]:
        with pytest.raises(UsageError) as caught:
            request()
        assert caught.value.code == code and "`fq " not in str(caught.value)
    model.script(fail(400), say("Held.", chunks=2, hold=(hold := threading.Event())))
    run = client.ask("hi")
    assert (run.wait().status, run.wait().code) == ("failed", "model_failed")
    run.resume()
    with pytest.raises(TimeoutError):
        run.wait(timeout=0.05)
    assert run.cancel() in ("queued", "running") and run.wait().status == "cancelled" and not run.steer("late")
    hold.set()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("op", ["Ask", "Steer"])
def test_a_request_whose_answer_was_lost_is_not_carried_out_twice(fq, model, op):
    fq.start_service(patch=["tests.support.faults", "die_before_answering", op, str(fq.home)])
    model.respond_with(lambda body: call("run_shell", command="touch x"))
    client = Client(fq.work, fq.env)
    run = client.ask("go", approval="ask")
    run.wait()
    assert run.steer("more")
    assert (fq.home / op).exists() and len(client.runs()) == 1
    assert [event.type for event in run.events()].count("steered") == 1


def test_a_repeated_key_gets_the_first_result(client):
    delete = DeleteMemory(ids=[client.send(AddMemory(text="Tabs are preferred."))], key=new_id())
    assert [client.send(delete), client.send(delete)] == [1, 1]
    with pytest.raises(UsageError, match="no memory"):
        client.send(delete.replace(key=""))
