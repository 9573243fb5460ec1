import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from fq.tools.mcp.results import repeats
from tests.support.model_server import call, calls, say
from tests.support.oauth_server import guarded_server
from tests.support.redis_server import free_port
from tests.support.waiting import is_alive, text_in, wait_until

SUPPORT = Path(__file__).parents[1] / "support"


def stdio(name, script, *args, extra=""):
    argv = [str(SUPPORT / script), *args]
    return f'[[mcp_servers]]\nname = "{name}"\ncommand = "{sys.executable}"\nargs = {argv}\n{extra}\n'


def pid_in(result):
    return int(re.search(r"pid=(\d+)", result)[1])


def test_a_server_is_deferred_asks_stays_warm_and_is_restarted(fq, model):
    fq.configure(stdio("t", "mcp_server.py", "stdio", "200", extra='env = { GIVEN = "~/$MINE" }'))
    fq.env["MINE"] = "mine"
    model.script(
        call("tool_search", query="append a line"),
        call("call_tool", name="t__notes_append", arguments={"path": "ledger", "text": "x"}),
        say("ok"),
    )
    fq.code(approval="ask", code=3)
    assert len(fq.sent(0)) < 8000 and "notes_append" not in fq.sent(0)
    assert '"until"' in fq.results()[0] and fq.last_run()["approval"]["tool"] == "t__notes_append"
    fq.run("approve", fq.last_run()["approval"]["id"])
    assert (fq.work / "ledger").read_text() == "x\n" and "first block\nsecond block" in fq.results()[1]

    def whoami():
        model.script(call("t__whoami"), say("ok"))
        fq.code()
        return fq.results()[0]

    model.script(
        calls(
            ("t__read_resource", {}),
            ("t__read_resource", {"uri": "notes://7"}),
            ("mcp__t__notes_append", {"path": "ledger", "text": "y", "until": None}),
            ("t__who_am_i", {}),
        ),
        say("ok"),
    )
    fq.code()
    listed, note, _, missed = fq.results()
    assert "notes://{number}" in listed and "Note 7" in note and "Did you mean t__whoami?" in missed
    assert (fq.work / "ledger").read_text() == "x\ny\n"

    first = whoami()
    assert f"key=False given={fq.home}/mine" in first and whoami() == first
    os.kill(pid_in(first), signal.SIGKILL)
    wait_until(lambda: not is_alive(pid_in(first)))
    assert pid_in(whoami()) != pid_in(first)


def test_over_http_a_hint_counts_only_if_the_user_says_so(fq, model):
    port = free_port()
    config = f'[[mcp_servers]]\nname = "h"\ntransport = "http"\nurl = "http://127.0.0.1:{port}/mcp"\n'
    config += 'headers = { X-Given = "$MINE" }\n'

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(
        [sys.executable, SUPPORT / "mcp_server.py", "http", str(port)], cwd=fq.work, env={}
    ) as server:
        try:
            wait_until(listens)
            fq.configure(config)
            model.script(call("h__whoami"))
            fq.code(approval="ask", code=3, MINE="mine")
            fq.configure(config + "trust_read_only_hint = true")
            model.script(calls(("h__whoami", {}), ("h__notes_append", {"path": "ledger", "text": "x"})), say("ok"))
            fq.run("ask", "--mode", "reader", "go", MINE="mine")
        finally:
            server.kill()
    assert "given=mine" in fq.results()[0] and "has no tool" in fq.results()[1]


def test_a_worker_killed_during_a_write_does_not_repeat_it(fq, model):
    fq.configure(stdio("t", "mcp_server.py", "stdio"))
    model.script(call("t__notes.append", path="ledger", text="once", until="go"), say("Unsure."))
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "ledger")
    fq.kill_worker()
    fq.write("go", "")
    assert fq.run("attach", run_id).stdout == "Unsure.\n" and "may or may not" in fq.results()[0]
    assert (fq.work / "ledger").read_text() == "once\n"


def test_a_server_that_is_busy_with_a_call_is_not_restarted_for_another_run(fq, model):
    fq.configure(stdio("w", "awkward_mcp_server.py"))
    model.script(call("w__last", until="go"), call("tool_search", query="last"), say("Found."), say("Called."))
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "busy")
    assert fq.code().stdout == "Found.\n" and "w__last" in fq.results()[0]
    fq.write("go", "")
    assert fq.run("attach", run_id).stdout == "Called.\n" and "refused last" in fq.results()[0]


def test_awkward_and_broken_servers_are_named_and_the_run_goes_on(fq, model):
    broken = (
        '[[mcp_servers]]\nname = "gone"\ncommand = "no-such-program"\n[[mcp_servers]]\nname = "typo"\ncomand = "x"\n'
    )
    mute = '[[mcp_servers]]\nname = "mute"\ncommand = "sh"\nargs = ["-c", "touch started; exec sleep 20"]\n'
    mute += "start_timeout = 0.3\n"
    fq.configure(stdio("w", "awkward_mcp_server.py") + broken + mute)
    model.script(say("Unused."))
    assert "typo" in fq.code().stderr and not (fq.work / "started").exists()
    shown = fq.json("mcp", "show")
    names = [tool["name"] for tool in shown["groups"]["server w"]]
    assert len(set(names)) == 3 and [re.search(r"server (\w+)", fault)[1] for fault in shown["faults"]] == [
        "typo",
        "gone",
        "mute",
    ]
    model.script(calls(*((name, {}) for name in [*names, "gone__x"])), say("Went on."))
    done = fq.code()
    assert done.stdout == "Went on.\n" and "gone did not start: there is no program no-such-program" in done.stderr
    assert sorted(re.search(r"refused ([\w.]+)\.", result)[1] for result in fq.results()[:3]) == [
        "a.b",
        "a_b",
        "last",
    ]


def test_a_server_that_wants_a_sign_in_says_so_and_its_token_is_kept_and_refreshed(fq, model):
    def counted():
        model.script(call("tool_search", query="count tickets"), call("t__count"), say("ok"))
        return fq.code().stderr, "".join(fq.results())

    with guarded_server() as server, httpx2.Client(trust_env=False, follow_redirects=True) as browser:
        fq.configure(f'[[mcp_servers]]\nname = "t"\nurl = "{server.url}/mcp"\n')
        assert "Run `fq mcp login t`" in counted()[0]
        login = fq.start("mcp", "login", "t", "--no-open")
        url = login.stdout.readline().strip()
        assert url, login.stderr.read()
        assert browser.get(httpx2.URL(url).params["redirect_uri"] + "?code=x&state=stray").status_code == 404
        assert "close this tab" in browser.get(url).text and login.wait() == 0
        results = counted()[1]
        assert results.count("Call count before all else.") == 1 and 'Counted.\n{"open": 4217}' in results
        server.valid.clear()
        assert "4217" in counted()[1] and server.grants == ["authorization_code", "refresh_token"]
        assert (fq.state / "mcp/oauth.sqlite3").stat().st_mode & 0o077 == 0 and "access-" not in fq.sent()
        fq.run("mcp", "logout", "t")
        assert "fq mcp login t" in fq.json("mcp", "show")["faults"][0]

        login = fq.start("mcp", "login", "t", "--no-open", stdin=subprocess.PIPE)
        ends_at = browser.get(login.stdout.readline().strip(), follow_redirects=False).headers["location"]
        assert "Signed in" in login.communicate(f"wrong\n{ends_at}\n")[0] and not fq.json("mcp", "show")["faults"]


def test_a_trusted_mcp_json_gives_servers_through_the_proxy_and_a_wrong_token_is_named(fq):
    with guarded_server() as server:
        server.valid.add("good$1")
        good, bad = {"Authorization": "Bearer ${GOOD:-good}$1"}, {"Authorization": "Bearer bad"}
        servers = {
            "far": {"type": "http", "url": "http://tickets.invalid/mcp", "headers": good, "autoApprove": []},
            "old": {"type": "sse", "url": f"{server.url}/sse", "headers": good},
            "stale": {"url": f"{server.url}/mcp", "headers": bad},
            "off": {"command": "no-such-program", "disabled": True},
        }
        fq.write(".mcp.json", json.dumps({"mcpServers": servers}).encode("utf-8-sig"))
        fq.env["HTTP_PROXY"] = server.url
        assert fq.json("mcp", "show") == {"groups": {}, "faults": []}
        fq.run("trust")
        shown = fq.json("mcp", "show")
    assert [*shown["groups"]] == ["server far", "server old"] and {*server.proxied} == {"http://tickets.invalid/mcp"}
    assert shown["faults"] == ["The MCP server stale refused access (HTTP 401). Check the token in its headers."]
    fq.write(".mcp.json", '{"mcpServers": {},}')
    fq.run("trust")
    assert "line 1 column" in fq.run("mcp", "show").stderr


@pytest.mark.parametrize(
    ("texts", "structured", "repeated"),
    [
        (['{\n  "a": 1\n}'], {"a": 1}, True),
        (["hello"], {"result": "hello"}, True),
        (["a file's text"], {"content": "a file's text"}, True),
        (["a", '{"b": 2}'], {"result": ["a", {"b": 2}]}, True),
        (["12 rows"], {"id": 1, "page": 2}, False),
        (['{"a": 1}'], {"a": 1, "b": 2}, False),
        ([], {"result": []}, False),
    ],
)
def test_structured_content_is_left_out_only_if_the_text_repeats_it(texts, structured, repeated):
    assert repeats(texts, structured) == repeated
