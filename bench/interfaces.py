"""Features through the CLI, a terminal, chat, zsh and ACP, at a usual size and at ten times that.

python -m bench.interfaces
"""

import asyncio
import itertools

from bench.harness import InstantModel, fq_command, header, medians, ms, new_user, row, seconds
from bench.scale import ask_over_the_socket
from tests.acp.test_acp import editor_of

ROUNDS = 5


def on_terminal(terminal, keys, until):
    """Reads the bytes without drawing them, since the emulator would be most of the time."""
    terminal.send(keys)
    terminal.process.expect_exact(until, searchwindowsize=4096, timeout=120)


def through_the_cli(fq, scale):
    def in_terminal():
        with fq.terminal("fq", "ask", f"MARKDOWN={10 * scale}") as terminal:
            on_terminal(terminal, "", "tokens")

    yield "An answer of 10 Markdown sections, on a terminal", in_terminal
    yield "An answer of 5,000 chunks, into a pipe", fq_command(fq, "ask", f"CHUNKS={5000 * scale}")
    yield (
        "1 MB of piped input",
        fq_command(fq, "ask", "sum up", data=b"a line of some piped text 1\n" * 37_000 * scale),
    )
    steps = ("ask", "--mode", "code", "--approval", "auto", f"STEPS={20 * scale}")
    yield "20 shell steps", fq_command(fq, *steps, FQ_MAX_STEPS="999")
    yield "`fq attach` to that run", fq_command(fq, "attach", fq.last_run()["id"])
    yield "`fq diff` of that run", fq_command(fq, "diff")
    yield "`fq undo` of that run", fq_command(fq, "undo")
    for number in range(50 * scale):
        ask_over_the_socket(fq, f"turn {number}", session="long")
    yield "A turn after 50 turns", fq_command(fq, "ask", "--session", "long", "next")
    yield "`fq session export` of 50 turns", fq_command(fq, "session", "export", "long")
    yield "`fq runs --all` with 50 runs", fq_command(fq, "runs", "--all")


def through_sessions(fq, scale):
    order = f"MARKDOWN={10 * scale}"
    with fq.terminal("fq", "chat", PROMPT_TOOLKIT_NO_CPR="1") as chat:
        on_terminal(chat, "", "fq:auto")

        def turn():
            on_terminal(chat, f"{order}\r", "tokens")
            on_terminal(chat, "", "fq:auto")

        yield "10 Markdown sections in chat", turn
    fq.write(".zshrc", "PROMPT='ready> '\neval \"$(fq init zsh)\"", folder=fq.home)
    with fq.terminal("zsh", "-i") as shell:
        on_terminal(shell, "", "ready> ")

        def line():
            on_terminal(shell, f"what is the meaning of {order}\r", "tokens")
            on_terminal(shell, "", "ready> ")

        yield "10 Markdown sections at the zsh prompt", line
    with asyncio.Runner() as runner:
        opened = editor_of(fq)
        editor = runner.run(opened.__aenter__())
        yield "10 Markdown sections over ACP", lambda: runner.run(editor.prompt(order))
        runner.run(opened.__aexit__(None, None, None))


def at_scale(scale):
    with InstantModel() as model, new_user(model) as fq:
        fq.env["FQ_MEMORY_TOP_K"] = "0"  # a recalled turn would give the model its order
        seconds(fq_command(fq, "ask", "warm up"))
        works = itertools.chain(through_the_cli(fq, scale), through_sessions(fq, scale))
        return [(name, medians(ROUNDS, work)[0]) for name, work in works]


if __name__ == "__main__":
    header("Work", "As stated", "Ten times the size")
    for (name, usual), (_, large) in zip(at_scale(1), at_scale(10), strict=True):
        row(name, ms(usual), ms(large))
