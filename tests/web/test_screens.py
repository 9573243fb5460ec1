"""What the forms do, over plain HTTP."""

import tomllib
from itertools import islice

import pytest

from fq.protocol.overview import GetTurns
from fq.protocol.sessions import GetSession
from fq.protocol.wire import new_id
from tests.support.model_server import call, calls, fail, say
from tests.support.waiting import wait_until


def test_every_answer_to_an_approval(web, fq, model):
    web.pair()

    def asked(*replies):
        model.script(*replies)
        run = web.client.ask("go", mode="code", approval="ask")
        return run, f"/approvals/{run.wait().approval.id}"

    run, path = asked(call("run_shell", command="touch shown"), say("ok"))
    web.post(path, status=400)
    web.post(path, status=400, answer="perhaps")
    web.post(path, status=400, answer="edit", command=" ")
    web.post(path, answer="edit", command="touch edited")
    assert run.wait().status == "done" and [file.name for file in fq.work.iterdir()] == ["edited"]
    assert web.post(path, answer="no")["say"]  # too late, and it says so

    run, path = asked(call("run_shell", command="touch no"), say("ok"))
    web.post(path, answer="no", text="use make")
    assert run.wait().status == "done" and "use make" in fq.sent()

    run, path = asked(call("run_shell", command="touch 1"), call("run_shell", command="mkdir 2"), say("ok"))
    web.post(path, answer="run")
    assert run.wait().status == "done"

    edits = [("write_file", {"path": name, "content": "x\n"}) for name in ("a.txt", "b.txt")]
    run, path = asked(calls(*edits), say("ok"))
    [following] = run.summary().approval.following
    assert f'value="{following.id}"' in web.get("/")
    web.post(path, answer="once", together=following.id)
    assert run.wait().status == "done" and (fq.work / "b.txt").exists()

    run, path = asked(call("ask_user", question="Which?", options=["red", "blue"]), say("ok"))
    web.post(path, answer="reply", text="blue")
    assert run.wait().status == "done" and "blue" in fq.results()[0]

    run, path = asked(call("run_shell", command="mkdir kept"), call("run_shell", command="touch never"))
    web.post(path, answer="always")
    assert run.wait().status == "waiting" and "mkdir" in web.get("/settings/approvals")
    web.post(f"/runs/{run.id}/strict")
    assert "mkdir" not in web.get("/settings/approvals")
    web.post(f"/runs/{run.id}/cancel")
    assert run.wait().status == "cancelled"

    model.script(fail(400, "Broken."), say("mended"))
    (run := web.client.ask("go")).wait()
    assert "Try again" in web.get(f"/chat/{run.id}")
    web.post(f"/runs/{run.id}/resume")
    assert run.wait().answer == "mended" and "Try again" not in web.get(f"/chat/{run.id}")


@pytest.mark.both_stores
def test_a_session_is_paged_searched_and_never_doubled(web, fq, model):
    web.pair()
    model.respond_with(
        lambda body: say("an aardvark" if "first" in body["messages"][-1]["content"] else "more", chunks=3)
    )
    key = new_id()
    for _ in range(2):  # as after a lost answer
        assert (
            web.post("/send", key=key, prompt="first " + "long " * 60 + "end", policy="never")["go"] == f"/chat/{key}"
        )
    for number in range(2):
        web.post("/send", prompt=f"turn {number}", session=key)
    web.post("/send", prompt="!echo own-command", session=key)
    last = web.client.send(GetTurns(session=key, limit=2))
    web.client.run(last.turns[-1].run.id).wait()
    assert len(web.client.send(GetSession(session=key)).turns) == 3 and last.more
    earlier = web.get(f"/chat/{key}/earlier?before={last.turns[0].run.id}")
    assert earlier.count("<article") == 2 and "long end" in earlier and "turn 1" not in earlier

    assert "aardvark" in web.get("/sessions?q=AARDVARK+turn") and "Nothing found" in web.get(
        "/sessions?q=aardvark+zebra"
    )
    with web.live(session=key, seen=f"{key}:1") as events:
        patches = list(islice((event for event in events if "parts" in event), 4))
    assert [patch["parts"][0][0] for patch in patches] == [f"blocks-{key}", "turns", "turns", "turns"]
    assert "own-command" in patches[-1]["parts"][0][1]
    for path in ("/runs/nothing", "/chat/nothing", "/analyses/nothing", "/runs/nothing/changes", "/nothing"):
        assert web.http.get(path).status_code == 404, path
    assert "does not exist" in web.post("/send", status=400, prompt="x", project="/no/such/folder")["error"]


def test_a_turn_whose_events_have_expired_is_shown_from_its_messages(web, fq, model):
    web.pair()
    fq.write("notes.txt", "forty-two\n")
    model.script(call("read_file", path="notes.txt"), say("It is **42**."))
    run = web.client.using(keep_days="0.000001").ask("What is it?")
    run.wait()
    wait_until(lambda: len(list(run.events())) == 1)
    page = web.get(f"/chat/{run.id}")
    assert page.count("<strong>42</strong>") == 1 and "forty-two" in page and "What is it?" in page


def test_settings_edit_the_users_file_and_keep_its_comments(web, fq, model):
    web.pair()
    fq.configure(
        '# mine\nallow = ["run_shell(ls)"]  # safe\n\n[[mcp_servers]]\nname = "old"\ncommand = "old"  # kept\n'
    )
    web.post("/settings/rules", kind="deny", rule="run_shell(git push)")
    web.post("/settings/rules", kind="allow", rule="run_shell(ls)", remove="1")
    web.post("/settings/servers", name="new", target="serve 'a b'", secrets="A=1=2\n")
    web.post("/settings/servers", name="gone", target="serve")
    web.post("/settings/servers/remove", name="gone")
    web.post("/settings/set/chat_start", value="last")
    for path, fields in (
        ("/settings/rules", {"kind": "allow", "rule": "run_shell(("}),
        ("/settings/rules", {"kind": "always", "rule": "run_shell"}),
        ("/settings/servers", {"name": "a/b", "target": "x"}),
        ("/settings/servers", {"name": "a", "target": "'x"}),
        ("/settings/servers", {"name": "a", "target": "x", "secrets": "A"}),
        ("/settings/set/max_cost", {"value": "much"}),
        ("/settings/memory/x", {}),
    ):
        web.post(path, status=400, **fields)
    text = (fq.config / "config.toml").read_text()
    assert "# mine" in text and "# kept" in text
    assert tomllib.loads(text) == {
        "allow": [],
        "deny": ["run_shell(git push)"],
        "chat_start": "last",
        "mcp_servers": [
            {"name": "old", "command": "old"},
            {"name": "new", "command": "serve", "args": ["a b"], "env": {"A": "1=2"}},
        ],
    }

    web.post("/settings/memory", text="We deploy on Fridays")
    [fact] = fq.json("memory", "show")
    web.post(f"/settings/memory/{fact['id']}", action="pin")
    assert "Unpin" in web.get("/settings/memory?q=deploy")
    web.post(f"/settings/memory/{fact['id']}", action="forget")
    assert "Fridays" not in web.get("/settings/memory")

    model.script(fail(401, "Wrong key."), say("hello"))
    assert "result bad" in web.post("/settings/test")["show"]
    (run := web.client.ask("hi")).wait()
    assert web.http.get("/chat").json()["go"] == f"/chat/{run.id}"
