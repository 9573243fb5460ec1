import tempfile
from pathlib import Path

import pytest

from tests.support.model_server import call, calls, say
from tests.support.user import FQ


def shell(command):
    return call("run_shell", command=command)


def park(fq, *args):
    waiting = fq.code(*args, approval="ask", code=3)
    approval = fq.last_run()["approval"]
    assert f"fq approve {approval['id']}" in waiting.stderr and waiting.stdout == ""
    return approval


@pytest.mark.both_stores
def test_an_approval_outlives_the_service_and_counts_once(fq, model):
    model.script(shell("echo 1 >> ledger"), shell("echo 2 >> ledger"), say("Done."))
    first = park(fq)
    assert (first["tool"], first["args"]) == ("run_shell", {"command": "echo 1 >> ledger"})
    fq.kill_service()
    fq.run("approve", first["id"], code=3)
    assert "already approved" in fq.run("approve", first["id"], "--detach").stderr
    assert "already approved" in fq.run("deny", first["id"], code=1).stderr
    assert (fq.work / "ledger").read_text() == "1\n"
    assert fq.run("deny", fq.last_run()["approval"]["id"], "--reason", "enough").stdout == "Done.\n"
    assert (fq.work / "ledger").read_text() == "1\n"
    assert "enough" in fq.results()[-1]


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_parallel_calls_all_get_one_result(fq, model, verb):
    fq.write("a.txt", "alpha\n")
    read = ("read_file", {"path": "a.txt"})
    model.script(calls(read, ("run_shell", {"command": "echo x >> ledger"}), read), say("Done."))
    fq.run(verb, park(fq)["id"])
    assert ["alpha" in result for result in fq.results()] == [True, False, True]
    assert [path.read_text() for path in fq.work.glob("ledger")] == (["x\n"] if verb == "approve" else [])


def test_reads_of_one_step_run_at_once(fq, model):
    meet = "#!/bin/sh\n# @tool: meet{0}\n# @description: d\n# @category: read\n"
    meet += "touch {0}; until [ -e {1} ]; do sleep 0.01; done; echo met\n"
    for own, other in ("ab", "ba"):
        fq.write(f"tools/{own}", meet.format(own, other), 0o755, fq.config)
    model.script(calls(("meeta", {}), ("meetb", {})), say("ok"))
    fq.run("ask", "go")
    assert ["met" in result for result in fq.results()] == [True, True]


def test_never_denies_changes_and_lets_reads_pass(fq, model):
    model.script(shell("touch a"), call("write_file", path="b", content=""), shell("ls | wc -l"), say("ok"))
    fq.code(approval="never")
    assert not list(fq.work.iterdir())
    assert ["Denied" in result for result in fq.results()] == [True, True, False]


def test_a_file_changed_while_the_approval_waited_is_not_overwritten(fq, model):
    file = fq.write("a.txt", "old\n")
    model.script(call("patch_file", path="a.txt", old="old", new="model"), say("ok"))
    approval = park(fq)
    file.write_text("mine\n")
    fq.run("approve", approval["id"])
    assert file.read_text() == "mine\n" and "changed" in fq.results()[0]


def test_a_prompt_to_a_waiting_session_shows_that_approval_and_keeps_its_place(fq, model):
    model.script(shell("touch a"), say("First."), say("Second."))
    approval = park(fq, "--session", "s", "one")
    assert approval["id"] in fq.run("ask", "--session", "s", "two", code=3).stderr
    second = fq.last_run()["id"]
    assert fq.run("approve", approval["id"]).stdout == "First.\n"
    assert fq.run("attach", second).stdout == "Second.\n"


def test_a_cancelled_run_takes_no_answer(fq, model):
    model.script(shell("touch a"))
    approval = park(fq)
    fq.run("cancel", fq.last_run()["id"])
    assert "no longer asked" in fq.run("approve", approval["id"], code=1).stderr
    assert not (fq.work / "a").exists()


def test_always_sticks_for_this_project_until_strict(fq, model):
    model.script(shell("touch a"), say("ok"), shell("touch b"), shell("mkdir c"), shell("touch d"))
    fq.run("approve", park(fq)["id"], "--always")
    with fq.terminal("fq", "ask", "--mode", "code", "again") as terminal:
        terminal.wait_for("Allow?")
        assert (fq.work / "b").exists() and "mkdir c" in terminal.text
        terminal.enter("s")
        terminal.wait_for("Back to strict")
        terminal.enter("y")
        terminal.wait_for("  touch d")
        terminal.enter("c")
        assert terminal.wait_for_exit() == 130
    assert not (fq.work / "d").exists()


def test_all_for_this_run_stops_at_high_risk(fq, model):
    model.script(shell("touch a"), shell("mkdir b"), shell("rm -rf b"))
    fq.run("approve", park(fq)["id"], "--all", code=3)
    assert (fq.work / "b").exists() and fq.last_run()["approval"]["risk"] == "high"


def test_the_prompt_shows_a_coloured_diff_and_enter_means_no(fq, model):
    fq.write("a.txt", "old line\n")
    model.script(call("patch_file", path="a.txt", old="old", new="new"), say("Left alone."))
    with fq.terminal("fq", "ask", "--mode", "code", "go") as terminal:
        terminal.wait_for("Allow? [y/N]")
        assert terminal.style_of("-old line").fg != terminal.style_of("+new line").fg
        terminal.enter()
        assert terminal.wait_for_exit() == 0
    assert (fq.work / "a.txt").read_text() == "old line\n"


def test_with_piped_input_the_terminal_is_asked_and_the_command_can_be_edited(fq, model):
    model.script(shell("touch a\x1b[2K"), shell("touch b"), say("ok"))
    with fq.terminal("sh", "-c", f"echo data | {FQ} ask --mode code go > out") as terminal:
        terminal.wait_for("Allow?")
        assert "touch a␛[2K" in terminal.text
        terminal.enter("n not that one")
        terminal.wait_for(lambda: "touch b" in terminal.text and terminal.line.startswith("Allow?"))
        terminal.enter("e")
        terminal.wait_for("Run: touch b")
        terminal.enter("etter")
        assert terminal.wait_for_exit() == 0
    assert sorted(path.name for path in fq.work.iterdir()) == ["better", "out"]
    assert (fq.work / "out").read_text() == "ok\n" and "not that one" in fq.results()[0]


def test_an_approval_shows_on_attach_and_may_be_answered_elsewhere(fq, model):
    model.script(shell("touch a"), say("All done."))
    approval = park(fq)
    with fq.terminal("fq", "attach", fq.last_run()["id"]) as terminal:
        terminal.wait_for("Allow?")
        fq.run("approve", approval["id"], "--detach")
        assert terminal.wait_for_exit() == 0 and "All done." in terminal.text


def test_a_question_is_an_interrupt(fq, model):
    model.script(call("ask_user", question="Which one?", options=["red", "blue"]), say("ok"))
    approval = park(fq)
    assert "--reply" in fq.run("approve", approval["id"], code=2).stderr
    with fq.terminal("fq", "resume") as terminal:
        terminal.wait_for("Reply:")
        terminal.enter("2")
        assert terminal.wait_for_exit() == 0
    assert "blue" in fq.results()[0]


def test_a_token_cap_pauses_for_approval(fq, model):
    model.script(call("list_files"), say("ok"))
    assert "max_run_tokens" in fq.run("ask", "go", code=3, FQ_MAX_RUN_TOKENS=100).stderr
    assert fq.run("approve", fq.last_run()["approval"]["id"]).stdout == "ok\n"


def test_under_focused_output_goes_to_a_scratch_file_and_no_other_outside(fq, model):
    with tempfile.NamedTemporaryFile(dir="/tmp", prefix="fq-test-") as theirs:
        scratch = Path(f"{theirs.name}.log")
        write = f"python - <<'E' > {scratch}\nimport os\nprint(6 * 7, flush=True)\nos.system('touch {theirs.name}')\nE"
        model.script(shell(write), shell(f"cat {scratch}"), say("ok"))
        try:
            fq.code(approval="focused")
            assert scratch.read_text() == "42\n"
        finally:
            scratch.unlink(missing_ok=True)
    assert "Read-only file system" in fq.results()[0] and "42" in fq.results()[1]
