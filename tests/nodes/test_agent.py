"""The verification gate, loops, sub-agents and providers that fail."""

import threading

import pytest

from tests.support.model_server import call, calls, fail, raw, say
from tests.support.waiting import is_alive, wait_until

EDIT = call("write_file", path="test_a.py", content="def test_a():\n    assert True\n")
PYTEST = "python -m pytest -q -p no:cacheprovider -p no:hypothesispytest"


def shell(command):
    return call("run_shell", command=command)


@pytest.mark.parametrize(
    ("steps", "sent_back", "verdict"),
    [
        ([EDIT, shell(PYTEST)], False, f"verified (tests): {PYTEST}"),
        ([EDIT], True, "not verified"),
        ([EDIT, shell(f"{PYTEST} || true")], True, "not verified"),
        ([EDIT, shell(f"{PYTEST} -k nothing")], True, "not verified"),
        ([EDIT, shell(PYTEST), shell(f"{PYTEST} missing.py")], True, "not verified"),
        ([shell("echo 'x = 1' > made.py")], True, "not verified"),
        ([EDIT, shell(f"{PYTEST} missing.py"), shell("python -m py_compile test_a.py")], True, "not verified"),
    ],
    ids=["passes", "unchecked", "masked", "no-tests", "revoked", "edited-by-command", "tests-still-fail"],
)
def test_changed_code_needs_a_passing_check(fq, model, steps, sent_back, verdict):
    model.script(*steps, say("First."), say("Second."))
    done = fq.code(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert done.stdout == ("Second.\n" if sent_back else "First.\n")
    assert done.stderr.splitlines()[-1] == verdict


def test_prose_needs_no_check(fq, model):
    model.script(call("write_file", path="notes.md", content="x"), say("Written."))
    assert "verified" not in fq.code().stderr


def test_a_loop_is_warned_at_three_and_stopped_at_five(fq, model):
    model.respond_with(lambda body: say("Stuck.") if body.get("tool_choice") == "none" else call("list_files"))
    assert "Stopped a loop" in fq.run("ask", "go").stderr
    assert ["exact call" in result for result in fq.results()] == [False, False, True, True, True]


def task_of(body):
    return body["messages"][2]["content"].rpartition("\n")[2]


@pytest.mark.both_stores
def test_sub_agents_run_four_at_once_with_their_own_transcripts(fq, model):
    hold = threading.Event()
    model.script(calls(*(("delegate", {"mode": "explore", "task": f"task-{n}"}) for n in range(6))))
    model.respond_with(
        lambda body: (
            say("All in.") if task_of(body) == "parent-words" else say(f"found {task_of(body)}", chunks=2, hold=hold)
        )
    )
    run_id = fq.detach("--mode", "code", "parent-words", FQ_SMALL_MODEL="openai:small", FQ_THREADS=5)
    wait_until(lambda: len(model.requests) == 5)
    assert fq.json("status")["workers"][0]["running"] == 4
    assert model.requests[-1]["model"] == "small" and "parent-words" not in fq.sent() and "delegate" not in fq.sent()
    hold.set()
    assert fq.run("attach", run_id).stdout == "All in.\n"
    assert [f"found task-{n}" in result for n, result in enumerate(fq.results())] == [True] * 6
    assert len(fq.json("runs")) == 1


def test_sub_agents_approvals_queue_at_the_parents_prompt(fq, model):
    def respond(body):
        return say("Done.") if body["messages"][-1]["role"] == "tool" else shell(f"touch {task_of(body)}")

    model.script(calls(*(("delegate", {"mode": "general", "task": name}) for name in ("left", "right"))))
    model.respond_with(respond)
    with fq.terminal("fq", "ask", "--mode", "code", "go", FQ_VERIFY="false") as terminal:
        for shown in (1, 2):
            terminal.wait_for(lambda shown=shown: terminal.text.count("Allow?") == shown)
            assert len(list(fq.work.iterdir())) < shown
            terminal.enter("y")
        assert terminal.wait_for_exit() == 0
    assert sorted(path.name for path in fq.work.iterdir()) == ["left", "right"]
    fq.run("undo")
    assert not list(fq.work.iterdir())


def test_a_mode_that_cannot_write_cannot_delegate_to_one_that_can(fq, model):
    fq.write("modes/looker.md", "---\ntools: [read_file, delegate]\n---\nLook.", folder=fq.config)
    fq.write("modes/remote.md", "---\ntools: ['db__*']\n---\nChange.", folder=fq.config)
    model.script(
        calls(*(("delegate", {"mode": mode, "task": "x"}) for mode in ("general", "code", "remote"))),
        say("ok"),
    )
    fq.run("ask", "--mode", "looker", "--approval", "auto", "go")
    assert ["cannot delegate" in result for result in fq.results()] == [True] * 3


def test_passing_faults_are_retried_with_no_doubled_text(fq, model):
    model.script(fail(429, headers={"Retry-After": 0}), say("the answer", chunks=2, drop=True), say("the answer"))
    assert fq.run("ask", "go").stdout == "the answer\n"


def test_the_fallback_takes_over_and_says_so(fq, model):
    model.respond_with(lambda body: say("Backup here.") if body["model"] == "backup" else fail(503))
    fq.env |= {"FQ_FALLBACK_MODEL": "openai:backup", "FQ_MODEL_RETRIES": "0"}
    for flags in ([], ["--model", "mistral:keyless"]):
        done = fq.run("ask", *flags, "go")
        assert done.stdout == "Backup here.\n" and "openai:backup takes over" in done.stderr


def test_reasoning_and_signatures_come_back_after_a_restart(fq, model):
    signature = {"google": {"thought_signature": "sig-1"}}
    made = {
        "index": 0,
        "id": "c",
        "function": {"name": "run_shell", "arguments": '{"command": "touch a"}'},
        "extra_content": signature,
    }
    deltas = [
        {"delta": {"reasoning_content": "my reasons"}},
        {"delta": {"tool_calls": [made]}, "finish_reason": "stop"},
    ]
    model.script(raw(*({"choices": [delta]} for delta in deltas), "[DONE]"), say("ok"))
    fq.code(approval="ask", code=3)
    fq.kill_service()
    fq.run("approve", fq.last_run()["approval"]["id"], FQ_VERIFY="false")
    echoed = model.requests[1]["messages"][3]
    assert echoed["reasoning_content"] == "my reasons" and echoed["tool_calls"][0]["extra_content"] == signature


def test_sub_agents_share_their_parents_cap_and_a_no_ends_them_all(fq, model):
    model.script(calls(*(("delegate", {"mode": "explore", "task": f"task-{n}"}) for n in range(8))))
    model.respond_with(lambda body: say("Found. " * 50))
    fq.code(code=3, FQ_MAX_RUN_TOKENS=2000)
    fq.run("deny", fq.last_run()["approval"]["id"], code=130)
    assert len(model.requests) < 9 and fq.last_run()["status"] == "cancelled"


def test_a_sub_agents_background_command_ends_with_it(fq, model):
    server = call("run_shell", command="echo $$ > pid; exec sleep 60", background=True)
    wait = shell("until [ -s pid ]; do sleep 0.01; done")
    model.script(call("delegate", mode="general", task="t"), server, wait, say("Started."), say("Done."))
    fq.code()
    wait_until(lambda: not is_alive(int((fq.work / "pid").read_text())))


def test_waiting_for_a_quiet_command_is_no_loop(fq, model):
    polls = [call("read_command", id="bg1", wait=0.01) for _ in range(6)]
    start = call("run_shell", command="sleep 60", background=True)
    model.script(start, *polls, call("stop_command", id="bg1"), say("Done."))
    assert "loop" not in fq.code().stderr


@pytest.mark.parametrize("path", ["loop", "a\0b"])
def test_a_path_that_cannot_be_one_is_the_calls_fault_and_not_the_runs(fq, model, path):
    (fq.work / "loop").symlink_to("loop")
    model.script(call("write_file", path=path, content="x"), say("Done."))
    assert fq.code().stdout == "Done.\n"
