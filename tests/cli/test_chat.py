import threading
from contextlib import contextmanager

import pytest

from tests.support.model_server import call, say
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
        screen.run("/nope", "There is no /nope")
        screen.enter("/theme")
        screen.wait_for("+retries")
        dark = screen.style_of("+retries").fg
        screen.send("light")
        screen.wait_for(lambda: screen.style_of("+retries").fg != dark)
        screen.run("", "theme is now light")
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
