"""What every front end steers a run with, through the typed client."""

import threading

import pytest

from fq.client import Client, UsageError
from fq.protocol.background import ListBackground, StopBackground
from fq.protocol.events import ChildEvent, ChildStepEvent, TextEvent, ToolOutputEvent, ToolResultEvent
from fq.protocol.runs import AnswerApproval, Ask
from fq.protocol.sessions import GetNextTurn, GetSession, RenameSession, Review, RunCommand
from tests.support.model_server import call, calls, say
from tests.support.user import KEY
from tests.support.waiting import is_alive, text_in, wait_until


@pytest.fixture
def client(fq):
    fq.start_service()
    return Client(fq.work, fq.env)


def patch(path, old, new):
    return "patch_file", {"path": path, "old": old, "new": new}


def until(run, kind):
    return next(event for event in run.events() if isinstance(event, kind))


@pytest.mark.both_stores
def test_an_interrupt_keeps_the_reply_so_far_and_the_server(fq, model, client):
    server = call("run_shell", command="echo $$ > server; exec sleep 600", background=True)
    model.script(server, say("Half said. Never said", hold=threading.Event()))
    run = client.ask("go", approval="auto", session="s")
    until(run, TextEvent)
    assert run.steer("and this") and run.interrupt() == ["and this"]
    assert [*run.events()][-1].interrupted

    model.script(call("run_shell", command="echo $$ > step; echo begun; exec sleep 600"))
    run = client.ask("next", approval="auto", session="s")
    until(run, ToolOutputEvent)
    assert "Half said" in fq.sent() and "Never" not in fq.sent() and "user interrupted" in fq.sent()
    run.interrupt()
    assert not is_alive(int((fq.work / "step").read_text()))
    own = client.run(client.send(RunCommand(command="echo own-$((6 * 7)); exec sleep 600", session="s")).run)
    until(own, ToolOutputEvent)
    own.interrupt()
    model.script(say("Fine."))
    assert client.ask("then", session="s").wait().answer == "Fine." and "begun" in fq.results()[-1]
    assert "own-42" in fq.sent()

    [left] = client.send(ListBackground(session="s"))
    assert is_alive(pid := int(text_in(fq.work / "server"))) and not client.send(ListBackground(session="t"))
    assert client.send(StopBackground(id=left.id))[0].id == left.id and not is_alive(pid)
    with pytest.raises(UsageError):
        client.send(StopBackground(id=left.id))


def test_edits_are_answered_together_and_a_reason_voids_the_rest(fq, model, client):
    a, b = fq.write("a.txt", "one\ntwo\n"), fq.write("b.txt", "bee\n")
    edits = patch("a.txt", "one", "1"), ("list_files", {}), patch("a.txt", "two", "2"), patch("b.txt", "bee", "b")
    model.script(calls(*edits, ("run_shell", {"command": "touch ran"}), patch("b.txt", "b", "c")), say("Done."))
    run = client.ask("go", mode="code")
    first = run.wait().approval
    assert [edit.path for edit in first.following] == ["a.txt", "b.txt"] and " 1\n-two\n+2" in first.following[0].diff
    answer = AnswerApproval(approval=first.id, approved=True, together=[edit.id for edit in first.following])
    with pytest.raises(UsageError, match="not shown"):
        client.send(answer.replace(together=[f"{run.id}-6"]))
    b.write_text("bee, by the user\n")
    client.send(answer)
    command = run.wait().approval
    assert (command.command, a.read_text(), b.read_text()) == ("touch ran", "1\n2\n", "bee, by the user\n")
    client.deny(command.id, "use make")
    assert run.wait().answer == "Done."
    changed, denied, void = fq.results()[3:]
    assert "changed while" in changed and "use make" in denied and void.startswith("Not run")

    model.script(calls(patch("a.txt", "1", "x"), patch("a.txt", "2", "y")), say("Done."))
    answers = iter([False, True])
    client.ask("again", mode="code").wait(lambda approval: next(answers))
    assert a.read_text() == "1\ny\n"


def test_the_users_command_runs_once_and_the_model_sees_it_redacted(fq, model, client):
    fq.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    command = f"echo x >> count; echo begun; until [ -e go ]; do sleep 0.05; done; cat .env; echo {KEY}; exit 3"
    run = client.run(client.send(RunCommand(command=command, session="s")).run)
    assert until(run, ToolOutputEvent).text == "begun" and not run.steer("no model reads this")
    fq.kill_worker()
    fq.write("go", "")
    assert until(run, ToolResultEvent).exit_code == 3 and run.wait().status == "done"
    model.script(say("It failed."))
    client.ask("why?", session="s").wait()
    assert client.send(GetSession(session="s")).title == "why?"
    assert len(model.requests) == 1 and "DB_PASSWORD" in fq.sent() and "Exit code 3" in fq.sent()
    assert "correct-horse" not in fq.sent() and KEY not in fq.sent() and (fq.work / "count").read_text() == "x\n"


def test_a_reviewer_sees_no_history_and_its_steps_and_report_are_its_parents(fq, model, client):
    fq.write("a.txt", "one\n")
    model.script(say("Trust me."), call("read_file", path="a.txt"), say("a.txt:1 is wrong"), say("Fixed."))
    small = client.using(context_window="20000")
    small.ask("the author's words", session="s").wait()
    used = client.send(GetNextTurn(session="s")).window_used
    assert 0.02 < used < 0.5 and client.send(GetNextTurn(session="other")).window_used == 0
    events = [*client.run(client.send(Review(session="s")).run).events()]
    assert "author" not in fq.sent() and "Trust me" not in fq.sent()
    assert [e.step.type for e in events if isinstance(e, ChildStepEvent)] == ["tool_call", "tool_result"]
    assert [e.answer for e in events if isinstance(e, ChildEvent)] == ["a.txt:1 is wrong"] == [events[-1].answer]
    assert client.send(GetNextTurn(session="s")).window_used == used
    client.ask("fix it", session="s").wait()
    assert "author" in fq.sent() and "a.txt:1 is wrong" in fq.sent()


def test_only_a_session_that_asks_for_it_is_named_once_it_is_quiet(fq, model):
    fq.env |= {"FQ_IDLE_SECONDS": "4", "FQ_MEMORY": "false"}
    fq.start_service()
    client = Client(fq.work, fq.env)
    model.respond_with(lambda body: say('"Mend the parser."' if "Write a title" in str(body) else "Yes."))
    for session, titled in ("piped", False), ("renamed", True), ("named", True):
        client.send(Ask(prompt=f"about {session}", session=session, titled=titled, follow=True))
        if session == "renamed":
            client.send(RenameSession(session=session, title="Mine"))
    wait_until(lambda: client.send(GetSession(session="named")).title == "Mend the parser")
    assert [client.send(GetSession(session=name)).title for name in ("piped", "renamed")] == ["about piped", "Mine"]
    assert not any("Write a title" in str(body) and "piped" in str(body) for body in model.requests)


def test_a_mode_excludes_tools_for_its_sub_agents_too(fq, model, client):
    fq.write("modes/careful.md", '---\ntools: ["*", -write_file, -git_*]\n---\nBe careful.', folder=fq.config)
    write = call("write_file", path="a.txt", content="x")
    model.script(write, call("delegate", mode="code", task="write"), write, say("Could not."), say("Done."))
    assert client.ask("go", mode="careful", approval="auto").wait().answer == "Done."
    assert not (fq.work / "a.txt").exists() and "has no tool 'write_file'" in fq.sent(3)
    assert "patch_file" in {tool["function"]["name"] for tool in model.requests[0]["tools"]}
