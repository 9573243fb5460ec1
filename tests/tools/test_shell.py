import json
import re
import socket

import pytest

from fq.workspace.processes import background
from tests.support.model_server import call, say
from tests.support.user import KEY
from tests.support.waiting import is_alive, text_in, wait_until


@pytest.fixture
def shell(fq, model):
    def run(*commands, approval="auto", env=None, **args):
        model.script(*(call("run_shell", command=command, **args) for command in commands), say("ok"))
        fq.code(approval=approval, FQ_VERIFY="false", **env or {})
        return fq.results()

    return run


def test_a_child_that_keeps_the_output_open_does_not_hold_the_call(fq, shell):
    assert "started" in shell("sleep 100 & echo $! > pid; echo started")[0]
    assert is_alive(int(text_in(fq.work / "pid")))


def test_a_timeout_ends_grandchildren(fq, shell):
    assert "timed out" in shell("sh -c 'trap \"\" TERM; sleep 100 & echo $! > pid; wait' & wait", timeout=0.5)[0]
    wait_until(lambda: not is_alive(int(text_in(fq.work / "pid"))))


def test_nothing_waits_for_a_person(fq, shell):
    fq.git("init")
    results = shell(
        "cat; read x; echo read-on",
        "git -c user.name=a -c user.email=a@b commit --allow-empty",
        "git log; cat /dev/tty",
    )
    assert "read-on" in results[0] and all("Exit code 1" in result for result in results[1:])


def test_endless_output_is_capped_on_disk_and_in_the_result(fq, shell):
    [result] = shell("echo first; yes")
    assert "first" in result and "bytes cut" in result and "was ended" in result and len(result) < 30_000
    assert sum(path.stat().st_size for path in (fq.state / "runs").rglob("out.*")) < 4 << 20


def test_the_clients_path_applies_and_its_secrets_are_redacted(fq, shell):
    fq.run("runs")
    fq.write("venv/python", "#!/bin/sh\necho the-clients\n", 0o755)
    fq.write("leak.txt", KEY)
    env = {"PATH": f"{fq.work}/venv:{fq.env['PATH']}", "DEPLOY_TOKEN": "tok-9f8e7d6c5b4a"}
    [result] = shell("python; cat leak.txt; echo $DEPLOY_TOKEN", env=env)
    assert "the-clients" in result and KEY not in result and "9f8e7d6c5b4a" not in result


def test_a_background_command_can_be_read_from_a_cursor_and_stopped(fq, model):
    model.script(
        call(
            "run_shell",
            command="echo $$ > pid; echo one; until [ -e go ]; do sleep 0.01; done; echo two; sleep 99",
            background=True,
        ),
        call("read_command", id="bg1", wait=30),
        call("write_file", path="go", content=""),
        call("read_command", id="bg1", cursor=4, wait=30),
        call("list_commands"),
        call("stop_command", id="bg1"),
        say("ok"),
    )
    fq.code(FQ_VERIFY="false")
    _, first, _, second, listed, stopped = fq.results()
    assert "one" in first and "cursor is 4" in first and "two" in second and "one" not in second
    assert "running" in listed and "stopped" in stopped
    wait_until(lambda: not is_alive(int(text_in(fq.work / "pid"))))


def test_the_sandbox_holds_what_focused_lets_pass(fq, shell, tmp_path):
    fq.git("init")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            "inside": "open('inside', 'w')",
            "temp": "import tempfile; tempfile.mkstemp()",
            "outside": f"open('{tmp_path}/outside', 'w')",
            "hook": "open('.git/hooks/pre-commit', 'w')",
            "config": "open('.git/config', 'a')",
            "own": "import os; os.makedirs('.fq', exist_ok=True); open('.fq/config.toml', 'w')",
            "network": f"import socket; socket.create_connection({server.getsockname()}, 5)",
            "store": f"open('{fq.state}/store.db', 'rb')",
            "socket": f"import socket; socket.socket(socket.AF_UNIX).connect('{fq.state}/service.sock')",
        }
        fq.write(
            "try.py",
            "".join(
                f"try:\n    {code}; print('could', '{name}')\nexcept OSError: pass\n" for name, code in attempts.items()
            ),
        )
        [confined] = shell("python try.py", approval="focused")
        assert [line for line in confined.splitlines() if "could" in line] == ["could inside", "could temp"]
        assert not (fq.work / ".fq").exists()
        [free] = shell("python try.py", approval="focused", env={"FQ_SANDBOX": "off"})
        assert free.count("could") == len(attempts)


def test_empty_stand_ins_for_git_and_fq_guard_until_the_last_confined_command_ends(fq, model):
    fq.write("late.sh", "until [ -e go ]; do sleep 0.05; done; mkdir -p .git/hooks || touch refused; sleep 100")
    model.script(
        call("run_shell", command="sh late.sh", background=True), call("run_shell", command="touch a"), say("ok")
    )
    fq.code(approval="focused", FQ_VERIFY="false")
    fq.write("go", "")
    wait_until((fq.work / "refused").exists)
    fq.run("ps", "stop", "--all")
    assert sorted(path.name for path in fq.work.iterdir()) == ["a", "go", "late.sh", "refused"]


def test_a_blocked_command_can_be_approved_outside_the_sandbox(fq, model, tmp_path):
    fq.write("make.sh", f"touch {tmp_path}/outside")
    model.script(
        call("run_shell", command="sh make.sh"),
        call("run_shell", command="sh make.sh", outside_sandbox=True),
        say("ok"),
    )
    fq.code(approval="focused", code=3)
    assert "outside_sandbox" in fq.results()[0] and not (tmp_path / "outside").exists()
    fq.run("approve", fq.last_run()["approval"]["id"])
    assert (tmp_path / "outside").exists()


def test_deny_rules_hold_under_auto_and_for_an_edited_command(fq, model, shell):
    fq.configure('deny = ["run_shell(mkdir)"]')
    assert "Denied" in shell("touch a && env mkdir b")[0]
    model.script(call("run_shell", command="touch a"), say("ok"))
    fq.code(approval="ask", code=3)
    fq.run("approve", fq.last_run()["approval"]["id"], "--command", "mkdir b")
    assert not list(fq.work.iterdir())


def test_output_streams_redacted_and_reaches_the_next_turn_after_a_cancel(fq, model):
    fq.write("leak.txt", f"{KEY}\n{KEY[:-3]}")
    model.script(call("run_shell", command="seq 100; cat leak.txt; sleep 99"), say("ok"))
    client = fq.start("ask", "--json", "--approval", "auto", "--session", "s", "go")
    events = map(json.loads, client.stdout)
    started = next(event for event in events if event["type"] == "tool_call")
    tail = next(event for event in events if event["type"] == "tool_output" and "redacted" in event["text"])
    assert tail["call"] == started["call"] and tail["text"].startswith("92\n") and KEY[:12] not in tail["text"]
    fq.run("cancel", tail["run"])
    fq.run("ask", "--session", "s", "and?")
    assert "\n99\n100\n" in fq.results()[0] and KEY not in fq.sent()


def test_what_was_cut_from_a_commands_output_can_be_read_in_a_later_turn(fq, model, shell):
    [result] = shell("seq 20000", env={"FQ_SESSION": "s"})
    model.script(call("read_command", **json.loads(re.search(r"\{.*\}", result)[0])), say("ok"))
    fq.code(FQ_SESSION="s")
    last_shown = int(result.partition("\n[...")[0].split()[-1])
    assert fq.results()[-1].startswith(f"<tool_output>\n{last_shown + 1}\n")


@pytest.mark.parametrize(
    ("command", "now"),
    [("mv ../sub ../new", "work/new"), ("rm -r ../sub", "work"), ("mv ../../work ../../w2", "w2/sub")],
)
def test_a_run_follows_its_directory(fq, model, tmp_path, command, now):
    fq.git("init")
    fq.write("sub/a", "")
    steps = (call("run_shell", command=command), call("run_shell", command="pwd > b"), call("read_file", path="b"))
    model.script(*steps, say("ok"))
    fq.code(cwd=fq.work / "sub")
    expected = fq.work.parent / now
    assert f"is now {expected}." in fq.results()[0] and f"1\t{expected}\n" in fq.results()[2]


def test_background_commands_are_listed_and_stopped_after_their_run(fq, model):
    model.script(
        call("run_shell", command=f"echo $$ > first; sleep 99 # {KEY}", background=True),
        call("run_shell", command="sleep 99 & echo $! > second"),
        call("run_shell", command="echo quick"),
        say("ok"),
    )
    fq.code(FQ_SESSION="s")
    first, second = background.running(fq.state)
    assert (first.run, first.session, first.cwd) == (fq.last_run()["id"], "s", str(fq.work))
    assert first.command.startswith("echo $$") and KEY not in first.command and second.command.startswith("sleep")
    assert background.stop(fq.state, session="other") == [] and background.stop(fq.state, id=second.id) == [second]
    assert background.running(fq.state) == [first]
    fq.run("cancel", first.run)
    assert background.running(fq.state) == []
    wait_until(lambda: not any(is_alive(int(text_in(fq.work / name))) for name in ("first", "second")))


def test_an_edit_and_its_tests_in_one_command_are_verified(fq, model):
    fq.write("test_a.py", "def test_a():\n    assert 1 == 2\n")
    model.script(call("run_shell", command="sed -i s/2/1/ test_a.py && pytest -q 2>&1 | tail -3"), say("ok"))
    assert fq.code(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1).stderr.splitlines()[-1].startswith("verified (tests)")


def test_a_secret_file_that_a_command_printed_stays_hidden_however_the_output_is_read(fq, model):
    fq.write("deploy/keys/.vault-token", "plainlooking9value\n")
    model.script(
        call("run_shell", command="cat deploy/keys/.vault-token; seq 9000"),
        call("read_command", id="out2"),
        call("run_shell", command="seq 3000; cat deploy/keys/.vault-token; seq 9000"),
        call("read_command", id="out6"),
        call("run_shell", command="cat deploy/keys/.vault-token; sleep 99"),
        say("ok"),
    )
    client = fq.start("ask", "--json", "--approval", "auto", "--session", "s", "go")
    events = map(json.loads, client.stdout)
    next(event for event in events if event["type"] == "tool_call" and "sleep" in str(event["args"]))
    tail = next(event for event in events if event["type"] == "tool_output")
    fq.run("cancel", tail["run"])
    fq.run("ask", "--session", "s", "and?")
    first, first_again, _, middle, interrupted = fq.results()
    for text in (tail["text"], first, first_again, middle, interrupted):
        assert "fq-redacted" in text
