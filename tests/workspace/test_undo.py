import os
import signal

import pytest

from fq.client import Client
from fq.protocol.changes import Rewind, Undo
from fq.protocol.wire import new_id
from tests.support.model_server import call, calls, say
from tests.support.waiting import text_in, wait_until


@pytest.fixture
def change(fq, model):
    def run(command, *args):
        model.script(call("run_shell", command=command), say("ok"))
        fq.code(*args, FQ_VERIFY="false")
        return fq.last_run()["id"]

    return run


def tree(fq):
    files = (path for path in fq.work.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(fq.work)): (path.read_text(), path.stat().st_mode) for path in files}


@pytest.mark.both_stores
@pytest.mark.parametrize("in_git", [True, False])
def test_undo_covers_commands_and_can_be_undone(fq, change, in_git):
    fq.write("edited", "old\n")
    fq.write("sub/removed", "gone\n", 0o755)
    if in_git:
        fq.git("init")
        fq.git("add", "edited")
    index, before = [path.read_bytes() for path in fq.work.glob(".git/index")], tree(fq)
    change("echo new > edited; rm -r -- sub; mkdir d; echo x > d/made; echo x > $'\\xff'")
    after = tree(fq)
    assert len(after) == 3 and all(line in fq.run("diff").stdout for line in ("-old", "+new", "-gone", "+x"))
    fq.run("undo")
    assert tree(fq) == before and not (fq.work / "d").exists()
    fq.run("undo")
    assert tree(fq) == after
    assert [path.read_bytes() for path in fq.work.glob(".git/index")] == index


def test_later_edits_are_kept_and_conflicts_reported(fq, change):
    lines = "".join(f"{number}\n" for number in range(20))
    merged, clashing = fq.write("merged", lines), fq.write("clashing", "old\n")
    fq.write(".gitignore", "build/\n")
    fq.write("build/out", "x")
    run_id = change("sed -i 1s/0/agent/ merged; echo agent > clashing; rm -r build")
    merged.write_text(merged.read_text() + "mine\n")
    clashing.write_text("mine\n")
    said = fq.run("undo", run_id, code=1).stdout
    assert (merged.read_text(), clashing.read_text()) == (lines + "mine\n", "mine\n")
    assert "Conflict: clashing" in said and "Cannot restore build" in said


def test_what_a_cancelled_command_did_can_be_undone(fq, model):
    model.script(call("run_shell", command="echo x > made; sleep 100"))
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "made")
    assert "has not ended" in fq.run("undo", run_id, code=2).stderr
    fq.run("cancel", run_id)
    fq.run("undo", run_id)
    assert not (fq.work / "made").exists()


def test_an_ephemeral_session_can_undo_and_its_snapshots_go_with_it(fq, model):
    model.script(call("run_shell", command="touch made"), say("ok"))
    client = Client(cwd=fq.work, env=fq.env | {"FQ_VERIFY": "false"})
    fq.start_service()
    client.ask("go", mode="code", approval="auto", session="brief", ephemeral=True).wait()
    assert (fq.work / "made").exists() and list(fq.state.rglob("v1.db"))
    fq.run("undo")
    assert not (fq.work / "made").exists()
    fq.run("session", "delete", "brief", "--yes")
    assert not list(fq.state.rglob("v1.db"))


def test_a_run_that_only_reads_takes_no_snapshot(fq, change):
    fq.write("a", "x")
    change("cat a")
    assert not (fq.state / "snapshots").exists()
    change("touch b")
    assert (fq.state / "snapshots").exists()


@pytest.mark.parametrize(
    ("flags", "content", "remembers"),
    [([], "1\n", False), (["--files"], "1\n", True), (["--conversation"], "3\n", False)],
)
def test_rewind_takes_back_files_conversation_or_both(fq, model, change, flags, content, remembers):
    fq.env["FQ_SESSION"] = "s"
    for number in "123":
        change(f"echo {number} > file", f"turn-{number}")
    assert "turn-3" in fq.run("session", "turns").stdout
    fq.run("session", "rewind", "2", *flags)
    assert (fq.work / "file").read_text() == content
    model.script(say("ok"))
    fq.run("ask", "next")
    assert "turn-1" in fq.sent() and ("turn-2" in fq.sent()) == remembers


def test_overlapping_sub_agents_are_undone_as_one(fq, model):
    fq.write("v.txt", "0")
    signal = fq.home / "watching"
    scripts = {
        "writer": [
            call("run_shell", command=f"until [ -e {signal} ]; do sleep 0.01; done"),
            call("read_file", path="v.txt"),
            *(call("write_file", path="v.txt", content=str(number)) for number in (1, 2, 3)),
        ],
        "watcher": [call("run_shell", command=f"touch {signal}; until grep -q [23] v.txt; do sleep 0.01; done")],
        "go": [calls(*(("delegate", {"mode": "general", "task": task}) for task in ("writer", "watcher")))],
    }
    model.respond_with(
        lambda body: (scripts[body["messages"][2]["content"].rpartition("\n")[2]] or [say("Done.")]).pop(0)
    )
    fq.code()
    assert fq.run("diff").stdout.count("@@ -") == 1
    fq.run("undo")
    assert (fq.work / "v.txt").read_text() == "0"


def test_the_model_hears_of_an_undo_once_and_a_rewind_keeps_earlier_to_dos(fq, model):
    fq.env["FQ_SESSION"] = "s"
    model.script(call("set_todos", todos=[{"text": "early"}]), call("write_file", path="a.md", content="x"))
    model.respond_with(lambda body: say("Done."))
    fq.code()
    assert "Removed a.md" in fq.run("undo").stdout
    fq.code()
    model.script(call("set_todos", todos=[{"text": "late"}]))
    fq.code()
    assert fq.sent().count("used undo on these files, so read them again: a.md") == 1
    fq.run("session", "rewind")
    assert fq.run("session", "todos").stdout == "· early\n"


def test_undo_means_the_last_run_even_if_nothing_of_it_can_come_back(fq, change):
    fq.write(".gitignore", "data/\n")
    fq.write("data/in/p.csv", "rows")
    first = change("echo x | tee made other")
    change("rm data/in/p.csv")
    assert "Cannot restore data/in/p.csv" in fq.run("undo", code=1).stdout and (fq.work / "made").exists()
    fq.run("undo", first, "--", "../made", cwd=fq.work / "data")
    assert not (fq.work / "made").exists() and (fq.work / "other").exists()
    assert "did not change typo" in fq.run("undo", "--", "typo", code=2).stderr


@pytest.fixture
def with_the_user(fq, model):
    """Runs a command. Before it ends, the user makes these files."""

    def run(command, *names):
        ready, go = fq.work / "ready", fq.work / "go"
        wait = "env touch ready; until [ -e go ]; do sleep 0.01; done; rm ready go"
        model.script(call("run_shell", command=f"{command}; {wait}"), say("ok"))
        run_id = fq.detach("--mode", "code", "--approval", "auto", "go", FQ_VERIFY="false")
        wait_until(ready.exists)
        for name in names:
            fq.write(name, "mine\n" * 1000)
        go.touch()
        fq.wait_for(run_id, "done")
        return run_id

    return run


@pytest.mark.parametrize("approval", ["auto", "focused"])
def test_what_a_program_wrote_is_undone_unasked(fq, model, approval):
    fq.write("gen.py", "import glob\nfor name in glob.glob('*.in'):\n    open(name[:-3], 'w').write('made\\n' * 50)\n")
    fq.write("a.in", "")
    fq.write("b.in", "")
    before = tree(fq)
    model.script(call("run_shell", command="(sleep 0.2; python -S gen.py; seq 999) > out.log; echo done"), say("ok"))
    fq.code(approval=approval, FQ_VERIFY="false")
    assert (fq.work / "a").exists() and "Someone else" not in fq.run("diff").stderr
    fq.run("undo")
    assert tree(fq) == before


def test_a_terminal_lists_uncertain_files_first_and_a_pipe_keeps_them(fq, with_the_user):
    run_id = with_the_user("touch named", "one", "two")
    assert "Someone else may have changed" in fq.run("diff").stderr
    with fq.terminal("fq", "undo") as terminal:
        terminal.wait_for("leave out")
        assert "1   named" in terminal.text and "3 ? two" in terminal.text
        terminal.enter("1 3")
        assert terminal.wait_for_exit() == 0
    assert sorted(tree(fq)) == ["named", "two"]
    assert "Kept two" in fq.run("undo", run_id, code=1).stdout and sorted(tree(fq)) == ["two"]
    fq.run("undo", run_id, "--all")
    assert not tree(fq)


def waiting_command(fq):
    """It makes a file, and ends once the returned file exists."""
    go = fq.home / "go"
    return call("run_shell", command=f"echo x > made; until [ -e {go} ]; do sleep 0.01; done"), go


def test_edits_made_while_the_service_was_down_survive(fq, model):
    command, go = waiting_command(fq)
    model.script(command, say("ok"))
    edited = fq.write("edited", "old")
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go", FQ_VERIFY="false")
    text_in(fq.work / "made")
    fq.kill_service()
    go.touch()
    wait_until(lambda: list(fq.state.glob("runs/*/*/status")))
    edited.write_text("mine")
    fq.write("created", "mine")
    fq.wait_for(run_id, "done")
    fq.run("undo")
    assert {name: text for name, (text, _) in tree(fq).items()} == {"edited": "mine", "created": "mine"}


def test_a_run_that_edits_during_anothers_command_is_not_part_of_it(fq, model):
    go = fq.home / "go"
    model.script(call("run_shell", command=f"touch made; until env test -e {go}; do sleep 0.01; done"))
    first = fq.detach("--mode", "code", "--approval", "auto", "go")
    wait_until((fq.work / "made").exists)
    model.script(call("write_file", path="b.py", content="b"), say("B"), say("A"))
    fq.code(FQ_VERIFY="false")
    go.touch()
    fq.wait_for(first, "done")
    assert "not verified" not in str(fq.events(first)) and "Sent back" not in str(fq.events(first))
    fq.run("undo", first)
    assert sorted(tree(fq)) == ["b.py"]


@pytest.mark.redis
def test_a_run_whose_host_is_lost_during_a_command_goes_on_at_another(fq, model):
    fq.env |= {"FQ_QUEUE": "far", "FQ_LEASE_SECONDS": "1"}
    command, go = waiting_command(fq)
    model.script(command, say("Done."))
    first = fq.start_worker("far", host="one", FQ_HOME=str(fq.home / "one"))
    client = fq.start("ask", "--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "made")
    os.kill(first, signal.SIGKILL)
    go.touch()
    fq.start_worker("far", host="two", FQ_HOME=str(fq.home / "two"))
    assert client.communicate()[0] == "Done.\n"
    assert "in the middle of a step" in fq.run("undo", code=1).stdout


def test_a_repeated_undo_or_rewind_changes_nothing_more(fq, change):
    fq.env["FQ_SESSION"] = "s"
    for number in "123":
        change(f"echo {number} > file", f"turn-{number}")
    client = Client(cwd=fq.work, env=fq.env)
    for request in (Rewind(key=new_id(), session="s"), Undo(key=new_id())):
        assert client.send(request) == client.send(request)
        assert (fq.work / "file").read_text() == ("2\n" if isinstance(request, Rewind) else "3\n")
    assert "turn-2" in fq.run("session", "turns").stdout


@pytest.mark.parametrize("command", ["git add made", "git branch topic", "echo x > ../outside"])
def test_undo_does_not_pass_over_a_run_whose_work_no_snapshot_shows(fq, change, command):
    fq.git("init")
    fq.git("commit", "--allow-empty", "-m", "first")
    change("echo x > made")
    change(command)
    change("git status --short; git branch --list; make --version > /dev/null")
    assert "Cannot restore" in fq.run("undo", code=1).stdout and (fq.work / "made").exists()


def test_a_rewind_on_a_terminal_lists_uncertain_files_first(fq, with_the_user):
    with_the_user("touch named", "one", "two")
    for answer, code, left in (("q", 1, ["named", "one", "two"]), ("3", 0, ["two"])):
        with fq.terminal("fq", "session", "rewind") as terminal:
            terminal.wait_for("leave out")
            assert "3 ? two" in terminal.text
            terminal.enter(answer)
            assert terminal.wait_for_exit() == code
        assert sorted(tree(fq)) == left
