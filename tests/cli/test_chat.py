import threading
from contextlib import contextmanager

import pytest

from tests.support.model_server import call, calls, say
from tests.support.waiting import wait_until


@contextmanager
def chat(fq, *args, **options):
    with fq.terminal("fq", "chat", *args, **options) as terminal:

        def at_prompt():
            return terminal.line.startswith("fq:") and terminal.line.endswith(")>")

        def run(line, expected):
            terminal.enter(line)
            terminal.wait_for(lambda: expected in terminal.text and at_prompt())

        terminal.run = run
        terminal.wait_for(at_prompt)
        yield terminal


def asked(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_a_conversation_with_files_lines_and_history(fq, model):
    fq.write("notes.txt", "the attached words\n")
    model.script(say("First reply."), say("Second reply."), say("Third reply."), say("Clean reply."))
    with chat(fq) as screen:
        assert screen.line == "fq:auto(scripted)>"
        screen.send("read @not")
        screen.wait_for("notes.txt")
        screen.send("\t")
        screen.wait_for("@notes.txt")
        screen.enter()
        screen.run("", "First reply.")
        assert "the attached words" in asked(model)
        screen.paste("one\ntwo")
        screen.run("\x1b\rthree", "Second reply.")
        assert asked(model).endswith("one\ntwo\nthree") and "First reply." in fq.sent()
        screen.run("\x1b[A", "Third reply.")
        assert asked(model).endswith("one\ntwo\nthree")
        screen.run("/clear", "new session")
        screen.run("unrelated", "Clean reply.")
        assert "First reply." not in fq.sent()
        screen.enter("/quit")
        assert screen.wait_for_exit() == 0


def test_typing_during_a_run_steers_it(fq, model):
    first = call("list_files")
    first.text, first.chunks, first.hold = "Looking around", 2, threading.Event()
    model.script(first, say("Steered."))
    with chat(fq) as screen:
        screen.enter("go")
        screen.wait_for("Look")
        screen.enter("use the other folder")
        wait_until(lambda: b"steered" in fq.stored_bytes())
        first.hold.set()
        screen.wait_for("Steered.")
    assert asked(model) == "use the other folder" and len(fq.json("runs")) == 1


def test_ctrl_c_cancels_the_run_and_keeps_the_chat(fq, model):
    model.script(say("never ending", chunks=2, hold=threading.Event()), say("Next."))
    with chat(fq) as screen:
        screen.enter("go")
        screen.wait_for("never")
        screen.control("c")
        screen.wait_for(lambda: "Cancelled" in screen.text and screen.line.endswith(")>"))
        screen.run("again", "Next.")
    assert [run["status"] for run in fq.json("runs")] == ["done", "cancelled"]


def test_pickers_and_shared_commands(fq, model):
    model.models.append("bigger")
    with chat(fq) as screen:
        screen.enter("/model")
        screen.wait_for("openai:bigger")
        screen.run("big", "fq:auto(bigger)>")
        screen.run("/mode code", "fq:code(bigger)>")
        screen.run("/mode nope", "There is no mode")
        screen.run("/memory add it's made of wood", "Saved as memory 1")
        screen.run("/setting set max_steps 7", "max_steps is now 7")
        screen.run("/hepl", "There is no /hepl. Did you mean /help?")
        screen.run("/setting max_steps 8", "max_steps  8")
        screen.control("c")
        screen.wait_for(lambda: screen.text.count("Ctrl-D leaves.") == 2)
        screen.enter("/theme")
        screen.wait_for("+retries")
        dark = screen.style_of("+retries").fg
        screen.send("light")
        screen.wait_for(lambda: screen.style_of("+retries").fg != dark)
        screen.run("", "theme is now light")
        screen.enter("exit")
        assert screen.wait_for_exit() == 0 and not model.requests
    assert fq.json("setting", "show", "default_mode")[0]["value"] == "auto"


def test_it_resumes_the_last_session_by_setting_and_honours_no_color(fq, model):
    model.script(say("ok"), say("# Heading\n\n`code`"))
    fq.run("ask", "earlier-words")
    with chat(fq, FQ_CHAT_START="last", NO_COLOR="1") as screen:
        screen.run("more", "Heading")
        assert b"38;5" not in screen.raw
    assert "earlier-words" in fq.sent()


@pytest.mark.parametrize("columns", [60, 120])
def test_markdown_streams_into_scrollback_once(fq, model, columns):
    code = "\n".join(f"value_{number} = {number}" for number in range(70))
    text = f"# Title\n\nSome **bold** words and `List<int>`.\n\n```python\n{code}\n```\n\n- last item\n"
    model.script(say(text, chunks=300, thinking="Pondering.", hold=(hold := threading.Event())))
    with fq.terminal("fq", "ask", "go", columns=columns, rows=120) as screen:
        screen.wait_for("value_20 =")
        hold.set()
        assert screen.wait_for_exit() == 0
        assert screen.text.count("Title") == 1 and code in screen.text and "• last item" in screen.text
        assert "Some bold words and List<int>." in screen.text and screen.style_of("bold").bold
        assert screen.style_of("Pondering").fg != "default"
        assert b"\x1b[2J" not in screen.raw and b"\x1b[?1049h" not in screen.raw and "writing" not in screen.text


def test_the_detach_key_and_a_hang_up_leave_the_run_going(fq, model):
    hold = threading.Event()
    model.respond_with(lambda body: say("slow answer", chunks=2, hold=hold))
    with fq.terminal("fq", "ask", "one") as screen:
        screen.wait_for("slow")
        screen.control("\\")
        assert screen.wait_for_exit() == 0 and "fq attach" in screen.text
    with fq.terminal("fq", "ask", "two") as screen:
        screen.wait_for("slow")
    hold.set()
    assert [fq.run("attach", run["id"]).stdout for run in fq.json("runs")] == ["slow answer\n"] * 2


def test_a_paste_steers_whole_a_command_waits_and_esc_interrupts(fq, model):
    fq.write("notes.txt", "the attached words\n")
    waits = call("run_shell", command="echo tail-$((6 * 7)); until [ -e go ]; do sleep 0.05; done")
    model.script(waits, say("Steered."), say("Half said. Never said", hold=threading.Event()), say("Fine."))
    with chat(fq, "--approval", "auto") as screen:
        screen.enter("go")
        screen.wait_for("  tail-42")
        screen.paste("/usr is full\n\tsee @notes.txt and @gone.txt")
        screen.enter()
        screen.enter("/cost")
        screen.wait_for(lambda: "next: /cost" in screen.text and "@gone.txt was not" in screen.text)
        fq.write("go", "")
        screen.wait_for(lambda: "CACHED" in screen.text and screen.line.endswith(")>"))
        assert asked(model).endswith("\n/usr is full\n\tsee @notes.txt and @gone.txt") and "attached words" in asked(
            model
        )
        assert screen.text.count("tail-4") == 1 and "window 1% full" in screen.text

        screen.enter("more")
        screen.wait_for("Half said")
        screen.send("shorter")
        screen.wait_for("↳ shorter")
        screen.send("\x1b")
        screen.wait_for(lambda: "Interrupted" in screen.text and screen.line.endswith(")> shorter"))
        screen.run("", "Fine.")
    assert "Half said" in fq.sent()


def test_a_half_typed_line_is_no_answer_and_edits_are_approved_together(fq, model):
    edits = calls(*(("write_file", {"path": name, "content": f"in {name}"}) for name in "abc"), text="Writing now")
    edits.hold = threading.Event()
    model.script(edits, say("Written."))
    with chat(fq, "--mode", "code") as screen:
        screen.enter("go")
        screen.wait_for("Writ")
        screen.send("tr")
        screen.wait_for("↳ tr")
        edits.hold.set()
        screen.wait_for("+in c")
        screen.enter("y")
        screen.wait_for("Allow all 3?")
        assert not list(fq.work.iterdir())
        screen.enter("all")
        screen.wait_for("Type one of")
        screen.enter("o")
        screen.wait_for("Allow? [y/N]")
        screen.enter("y")
        screen.wait_for(lambda: screen.text.count("+in b") == 2 and screen.line == "Allow? [y/N]")
        screen.enter("edit nothing else, and keep the rest")
        screen.wait_for("with that as the reason")
        screen.run("", "Written.")
    assert [path.name for path in fq.work.iterdir()] == ["a"] and asked(model) == "try"
    assert "keep the rest" in fq.results()[1] and fq.results()[2].startswith("Not run")


def test_own_commands_choices_a_plan_a_rewind_and_leaving(fq, model):
    fq.write("src/deep/user_model.py", "")
    server = calls(
        ("write_file", {"path": "made", "content": "x"}), ("run_shell", {"command": "sleep 600", "background": True})
    )
    model.script(say("The plan."), server, say("Carried out."))
    with chat(fq, "--mode", "plan", rows=60) as screen:
        screen.run("!echo own-$((6 * 7))", "  own-42")
        screen.send("\x1b[Z")
        screen.wait_for("approval: focused")
        screen.run("/approval auto", "approval: auto")
        screen.run("/setting max_steps=nine", "max_steps")
        screen.run("/setting max_steps=9", "max_steps  9")
        screen.run("/debug off", "Raw events are hidden")
        screen.send("plan @usrmod")
        screen.wait_for("src/deep/user_model.py")
        screen.send("\t")
        screen.wait_for("@src/deep/user_model.py")
        screen.enter()
        screen.run("", "Carry out this plan?")
        assert "own-42" in fq.sent()
        screen.run("y", "Carried out.")
        assert screen.line == "fq:code(scripted)>" and "sleep 600" in fq.run("ps").stdout
        screen.enter("/rewind")
        screen.wait_for("▸ 2")
        screen.enter("\x1b[B")
        screen.wait_for("Only the files")
        screen.enter()
        screen.wait_for(lambda: screen.line.endswith("> plan @src/deep/user_model.py"))
        assert not (fq.work / "made").exists()
        screen.control("ud")
        assert screen.wait_for_exit() == 0 and "Stopped `sleep 600`" in screen.text
    assert fq.json("ps", "show") == [] and fq.json("setting", "show", "max_steps")[0]["value"] == 100


def test_an_ephemeral_chat_runs_a_saved_prompt_and_keeps_nothing(fq, model):
    fq.write("commands/greet.md", "---\ndescription: Says hello\n---\nGreet $ARGUMENTS warmly.", folder=fq.config)
    model.script(say("Hello."))
    with chat(fq, "--ephemeral") as screen:
        screen.run("!echo fleeting-$((6 * 7))", "fleeting-42")
        screen.send("/gre")
        screen.wait_for("Says hello")
        screen.run("et Zebediah", "Hello.")
        screen.control("d")
        assert screen.wait_for_exit() == 0
    assert "Greet Zebediah warmly." in fq.sent()
    assert b"Zebediah" not in fq.stored_bytes() and b"fleeting" not in fq.stored_bytes()


def test_a_short_answer_loads_no_slow_library(fq, model):
    model.script(call("list_files"), say("Paris."))
    with fq.terminal(
        "fq", "ask", "go", PYTHONPROFILEIMPORTTIME="1", _FQ_SHELL_CONTEXT="", _FQ_TYPED_AHEAD="keys"
    ) as screen:
        assert screen.wait_for_exit() == 0 and b"Paris." in screen.raw and b"fq.cli.steps" in screen.raw
    assert not [name for name in (b"prompt_toolkit", b" rich", b"markdown_it", b"pydantic") if name in screen.raw]


def test_the_policy_changes_for_the_run_under_way(fq, model):
    writes = [call("write_file", path=name, content="x") for name in "abc"]
    for write in writes:
        write.text, write.hold = "Writing", threading.Event()
    model.script(*writes, say("Over."))
    with chat(fq, "--mode", "code", rows=60) as screen:
        screen.enter("go")
        screen.wait_for("Wri")
        for write, keys, policy in zip(
            writes, ["\x1b[Z", "\x1b[Z", "/approval auto\r"], ["focused", "never", "auto"], strict=True
        ):
            screen.send(keys)
            screen.wait_for(f"policy is now {policy}")
            write.hold.set()
            screen.wait_for(f"● write_file {write.calls[0][1]['path']}")
        screen.wait_for(lambda: "Over." in screen.text and "approval: auto" in screen.text)
    assert sorted(path.name for path in fq.work.iterdir()) == ["a", "c"] and "`never`" in fq.results()[1]


def test_a_chat_in_a_worktree_leaves_the_checkout_alone_until_it_merges(fq, model):
    fq.write("a.txt", "one\n")
    for command in ("init", "add .", "commit -m first"):
        fq.git(*command.split())
    model.script(say("That is LaTeX."))
    with chat(fq, "--worktree", "--approval", "never", rows=60) as screen:
        screen.run("!echo two > made_there.txt", "worktree · approval: never")
        assert not (fq.work / "made_there.txt").exists()
        screen.paste("! Undefined control sequence.\ntouch pasted")
        screen.run("", "That is LaTeX.")
        screen.send("@mdthr")
        screen.wait_for(lambda: screen.text.count("made_there.txt") == 2)
        screen.control("u")
        screen.run("/merge", "Added made_there.txt")
        screen.run("!touch later", "later")
        screen.control("d")
        assert screen.wait_for_exit() == 0 and "This chat's worktree is" in screen.text
    assert sorted(path.name for path in fq.work.glob("[a-z]*")) == ["a.txt", "made_there.txt"]
