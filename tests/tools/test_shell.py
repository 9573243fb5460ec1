import socket

import pytest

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


def test_a_blocked_command_can_be_approved_outside_the_sandbox(fq, model, tmp_path):
    fq.write("make.py", f"open('{tmp_path}/outside', 'w')")
    model.script(
        call("run_shell", command="python make.py"),
        call("run_shell", command="python make.py", outside_sandbox=True),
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
