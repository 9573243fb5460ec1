"""Typing into a real zsh."""

import re
import subprocess
import threading
from contextlib import contextmanager
from itertools import count

import pytest

from tests.shell.classifier import PLUGIN
from tests.support.model_server import call, say
from tests.support.waiting import text_in, wait_until

EVAL = 'eval "$(fq init zsh)"'
SOURCE = f"source {PLUGIN}"
OTHERS = (
    "source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh\n"
    "source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh"
)
# The prompt counts, so that a test can wait for the next one.
PROMPT = "setopt prompt_subst; precmd() { (( ++n )) }; PROMPT='$n> '"


@pytest.fixture(autouse=True)
def numbered_answers(model):
    numbers = count(1)
    model.respond_with(lambda body: say(f"Answer {next(numbers)}."))


@contextmanager
def zsh(fq, *lines, **options):
    fq.write(".zshrc", "\n".join([PROMPT, *(lines or [EVAL])]), folder=fq.home)
    with fq.terminal("zsh", "-i", **options) as terminal:
        terminal.wait_for(lambda: terminal.line.startswith("1>"))

        def run(line="", keys="\r"):
            following = f"{int(terminal.line.partition('>')[0]) + 1}>"
            terminal.send(line + keys)
            terminal.wait_for(lambda: terminal.line.startswith(following))

        terminal.run = run
        yield terminal


def asked(model):
    return "\n" + model.requests[-1]["messages"][-1]["content"]


def test_requests_arrive_as_typed_and_commands_keep_their_expansions(fq, model):
    with zsh(fq) as shell:
        for line in ("what's here?", "is it !empty", "why does $(touch ran) fail", "rm the old logs"):
            shell.run(line)
            assert asked(model).endswith(f"\n{line}") and line in shell.text
        shell.run("touch a b c; echo $(echo sub) [ab]")
        shell.run("history")
        assert "sub a b" in shell.text and "_fq" not in shell.text and shell.text.count("is it !empty") == 2
    assert len(model.requests) == 4
    assert sorted(path.name for path in fq.work.iterdir()) == ["a", "b", "c"]


def test_the_shells_own_lines_stay_its_own(fq, model):
    fq.write("build.sh", "#!/bin/sh\necho built-$1\n", 0o755)
    with zsh(fq, EVAL, "alias please='echo aliased'", "explain() { echo function $1 }", f"path+=({fq.work})") as shell:
        for line in ("./build.sh all", "mkdir my new dir", "please do this for me", "explain this to me"):
            shell.run(line)
        fq.write("describe", "#!/bin/sh\necho installed\n", 0o755)
        shell.run("describe the thing")
        assert all(text in shell.text for text in ("built-all", "aliased do this", "function this", "installed"))
        shell.enter("exit")
        shell.wait_for_exit()
    assert not model.requests and (fq.work / "new").is_dir()


def test_the_agent_sees_the_failed_command_and_no_typo_or_secret(fq, model):
    with zsh(fq) as shell:
        for line in (
            "gti status",
            "Hunter2-horse",
            "true --password=swordfish",
            " echo private",
            "ls /no/such",
        ):
            shell.run(line)
        assert not model.requests
        shell.run("why did that fail?")
    assert "$ ls /no/such\nexit code 2" in asked(model) and "$ why" not in asked(model)
    assert not [word for word in ("gti", "Hunter2", "swordfish", "private") if word in fq.sent()]


def test_under_tmux_the_agent_sees_output_and_a_new_pane_starts_clean(fq, model, tmp_path):
    fq.write(".zshrc", f"{PROMPT}\n{EVAL}", folder=fq.home)
    fq.run("runs")

    def tmux(*args):
        return subprocess.check_output(["tmux", "-S", "tmux.sock", *args], env=fq.env, cwd=fq.work, text=True)

    try:
        tmux("new-session", "-d", "zsh -i")
        lines = (
            " echo private-$((3*3))",
            "echo visible-$((6*7))",
            "Hunter2-horse",
            "Given-up-horse",
            "echo $FQ_SESSION > first",
            "what was that output?",
        )
        for number, line in enumerate(lines, 1):
            wait_until(lambda number=number: f"{number}>" in tmux("capture-pane", "-p"))
            tmux("send-keys", line)
            wait_until(lambda line=line: line in tmux("capture-pane", "-p"))
            tmux("send-keys", "C-c" if line.startswith("Given") else "Enter")
        wait_until(lambda: model.requests)
        tmux("split-window", "zsh -ic 'echo $FQ_SESSION > second'")
        assert text_in(fq.work / "first") != text_in(fq.work / "second")
    finally:
        tmux("kill-server")
    assert "private-" not in fq.sent() and "Given-up" not in fq.sent()
    assert "visible-42" in asked(model) and "Hunter2" not in fq.sent()


@pytest.mark.parametrize(
    "lines",
    [
        ("bindkey -v", OTHERS, EVAL, EVAL),
        (SOURCE, OTHERS, "bindkey -v", SOURCE),
        ("setopt no_unset ksh_arrays rc_quotes", "alias -g local=oops", EVAL),
    ],
    ids=["others-first", "others-after", "odd-options"],
)
def test_enter_works_beside_other_plugins(fq, model, lines):
    with zsh(fq, "n=0", *lines) as shell:
        shell.run("what is the meaning of this thing")
        shell.run("source ~/.zshrc; n=2")
        shell.send("what is the meaning")
        shell.wait_for("↵ asks fq")
        shell.run(keys="\r")
        shell.run("echo plain")
        assert asked(model).endswith("\nwhat is the meaning")
        assert shell.text.count("of this thing") == 1 and "\nplain" in shell.text
        assert "_fq" not in shell.text and "asks fq" not in shell.text


def test_a_paste_is_one_prompt_and_yes_is_a_reply(fq, model):
    fq.write("run.sh", "#!/bin/sh\ntouch ran\n", 0o755)
    with zsh(fq) as shell:
        shell.paste("please review these files:\n./run.sh\nsrc/a.py")
        shell.wait_for("src/a.py")
        shell.enter()
        shell.wait_for(lambda: shell.line.startswith("2>"))
        assert asked(model).endswith("files:\n./run.sh\nsrc/a.py")
        shell.run("yes")
    assert asked(model).endswith("\nyes") and not (fq.work / "ran").exists()


def test_a_paste_too_long_for_an_argument_arrives_whole(fq, model):
    log = "é" * 70_000
    with zsh(
        fq, EVAL, f'long() {{ BUFFER="? why $(<{fq.write("log", log)})"; zle accept-line }}; zle -N long'
    ) as shell:
        shell.run("bindkey ^T long")
        shell.control("t")
        shell.process.expect_exact("Answer 1.", timeout=60)  # without drawing all of it
    assert asked(model).endswith(f"why {log}")


def test_either_path_can_be_forced(fq, model):
    with zsh(fq) as shell:
        shell.run("f ls *")
        assert asked(model).endswith("\nls *")
        shell.run("? git status")
        shell.run("touch a", keys="\x18\r")
        shell.run("echo piped-in | f what is this?")
        assert "piped-in" in asked(model)
        shell.run(" what is this")
        shell.run("FQ_ZSH_CLASSIFY=off")
        shell.run("what is this")
        assert shell.text.count("command not found: what") == 2
    assert len(model.requests) == 4 and not (fq.work / "a").exists()


def test_a_window_is_one_conversation_through_exec(fq, model):
    with zsh(fq) as shell:
        shell.run("what is the first thing")
        shell.enter("exec zsh")
        shell.wait_for(lambda: shell.line.startswith("1>"))
        shell.run("what is the second thing")
        shell.run("fq session new")
        shell.run("what is the third thing")
    third, second, first = (run["session"] for run in fq.json("runs"))
    assert first == second != third


def test_without_fq_the_shell_works_as_before(fq):
    with zsh(fq, "path=(/usr/bin /bin)", SOURCE) as shell:
        shell.run("what is this")
        shell.run("echo fine")
        assert "command not found: what" in shell.text and "\nfine" in shell.text


def test_keys_explain_propose_and_pick(fq, model):
    model.models.append("other-model")
    fq.run("ask", "--session", "older", "an older topic")
    with zsh(fq, "FQ_ZSH_RPROMPT=1", EVAL) as shell:
        shell.run("DB_PASSWORD=plain-99 touch unrun", keys="\x06")
        assert "touch unrun" in asked(model) and "plain-99" not in fq.sent() and not (fq.work / "unrun").exists()
        model.script(say("```sh\ntouch proposed\n```"))
        shell.send("make an empty file\x18\x10")
        shell.wait_for("> touch proposed")
        assert not (fq.work / "proposed").exists()
        shell.run("-edited")
        for key, query, said in (
            ("\x07", "older", "Now in older"),
            ("\x18\x0c", "other-m", "Now using openai:other-model"),
        ):
            shell.send(key)
            shell.wait_for(lambda: "session>" in shell.text or "model>" in shell.text)
            shell.send(query)
            shell.wait_for(lambda: re.search(" 1/[23]", shell.text))  # not 1/1, while fzf still reads its list
            shell.enter()
            shell.wait_for(said)
        shell.run("what is next")
        shell.wait_for(lambda: shell.line.endswith("other-model"))
    assert (fq.work / "proposed-edited").exists()
    assert (fq.last_run()["session"], model.requests[-1]["model"]) == ("older", "other-model")
    assert len(fq.json("session", "show")) == 2


def test_background_runs_are_counted_and_announced(fq, model):
    slow = call("run_shell", command="touch a")
    slow.text, slow.chunks, slow.hold = "a b", 2, threading.Event()
    model.script(slow)
    with zsh(fq, "FQ_ZSH_RPROMPT=1", EVAL) as shell:
        shell.run("fq ask --detach --mode code tidy up")
        shell.wait_for("1 working")
        slow.hold.set()
        shell.wait_for("“tidy up” needs you: fq resume")
        shell.wait_for(lambda: "1 waiting" in shell.line)
        assert b"\x1b]9;fq: " in shell.raw


def test_completions_and_doctor_know_the_live_state(fq, model):
    model.script(call("run_shell", command="touch a"))
    fq.code(approval="ask", code=3)
    run = fq.last_run()
    with zsh(fq, "autoload -U compinit; compinit -uD", EVAL, "bindkey '^G' send-break") as shell:
        expected = {
            "fq atta": "attach",
            "fq attach ": run["id"],
            "fq approve ": run["approval"]["id"],
            "fq ask --mode rea": "reader",
            "fq ask --model openai:": "openai:scripted",
        }
        for typed, completed in expected.items():
            shell.send(f"\x15{typed}\t")
            shell.wait_for(lambda completed=completed: shell.line.endswith(completed))
        shell.run("\x15fq doctor")
        assert "^G runs send-break" in shell.text


def test_an_approval_that_was_resumed_and_answered_is_not_announced(fq, model):
    model.script(call("run_shell", command="touch a"))
    with zsh(fq) as shell:
        shell.run("setsid -w fq ask --mode code tidy up </dev/null")
        shell.enter("fq resume")
        shell.wait_for("Allow?")
        shell.enter("y")
        shell.wait_for(lambda: shell.line.startswith("3>"))
        assert "Answer 1." in shell.text and "needs you" not in shell.text


SHORTEN = "shorten() { local PROMPT='$n$ '; zle .reset-prompt; zle -R }"
# Each takes the hook only after fq has, at the first prompt.
TRANSIENT = {
    "wraps the hook, as powerlevel10k does": (
        "wrapper() { zle kept; shorten }; take() { zle -A zle-line-finish kept; zle -N zle-line-finish wrapper }"
    ),
    "adds a hook": "take() { add-zle-hook-widget line-finish shorten }",
    "replaces the hook": "take() { zle -N zle-line-finish shorten }",
}


@pytest.mark.parametrize("how", TRANSIENT)
def test_the_question_stays_under_a_prompt_that_redraws_the_finished_line(fq, model, how):
    once = "late() { precmd_functions=(${precmd_functions:#late}); take }; precmd_functions+=(late)"
    with zsh(fq, EVAL, OTHERS, SHORTEN, TRANSIENT[how], once) as shell:
        for line in ("what's here?", "echo plain", "why is that so?"):
            shell.run(line)
        rows = shell.text.split("\n")
        assert [row for row in rows if "$ " in row] == ["1$ what's here?", "2$ echo plain", "3$ why is that so?"]
        assert "_fq" not in shell.text and len(model.requests) == 2
        assert rows[1].endswith("/work · auto mode · approval: ask · window 0% full") and "window 1% full" in shell.text


def test_a_turn_survives_ctrl_z_takes_esc_and_hands_back_what_was_typed(fq, model):
    held = call("run_shell", command="touch ran")
    held.text, held.hold = "Thinking aloud", threading.Event()
    model.script(held, say("Finished."), say("Half said. Never said", hold=threading.Event()))
    with zsh(fq, rows=60) as shell:
        shell.enter("? go")
        shell.wait_for("Think")
        shell.send("echo ahead-$((6 * 7)) tr")
        held.hold.set()
        shell.wait_for("Then you can answer")
        shell.enter("y")
        shell.wait_for("Allow?")
        assert not (fq.work / "ran").exists()
        shell.send("\x1a")
        shell.wait_for(lambda: shell.line == "2>")
        shell.enter("fg")
        shell.wait_for(lambda: shell.text.count("  touch ran") == 2 and shell.line == "Allow? [y/N]")
        shell.enter("y")
        shell.wait_for(lambda: "ahead-42 try" in shell.text and shell.line == "4>")
        shell.enter("? more")
        shell.wait_for("Half said")
        shell.send("\x1b")
        shell.wait_for(lambda: "Interrupted" in shell.text and shell.line == "5>")
    assert (fq.work / "ran").exists()
