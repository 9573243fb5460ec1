"""The terminal's features through the CLI, chat, zsh, ACP and Python, at a usual size and at ten times that.

python -m bench.interfaces [WORD]

A cell is the median of three, or a single timing of work that cannot be repeated. With WORD, only the rows about it.
"""

import asyncio
import itertools
import json
import re
import sys
from collections import defaultdict
from functools import partial

from bench.front_ends import Acp, Chat, CommandLine, Python, Zsh
from bench.harness import fq_command, header, medians, ms, new_user, row, seconds
from bench.instant_model import SECTION
from fq.client import AsyncClient, Client
from fq.protocol.background import ListBackground, StopBackground
from fq.protocol.sessions import ListFiles, ListSessions
from tests.support.model_server import ModelServer, call, calls, say

ROUNDS = 3
FRONT_ENDS = {"CLI": CommandLine, "Chat": Chat, "zsh": Zsh, "ACP": Acp, "Python": Python}
RECORDS = {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}}
_versions = itertools.count()


def respond(body):
    """The prompt ends with an order, such as EDITS=3."""
    last = body["messages"][-1]
    order = last["role"] == "user" and re.search(r"([A-Z]+)=(\d+)$", last["content"][-40:])
    name, count = (order[1], int(order[2])) if order else ("", 0)
    match name:
        case "MARKDOWN":
            return say(SECTION * count, chunks=20 * count)
        case "CHUNKS":
            return say("word " * count, chunks=count)
        case "RECORDS":
            return say(json.dumps([{"n": n} for n in range(count)]), chunks=count)
        case "LINES":
            waits = "until [ -e seen ]; do sleep 0.005; done; rm seen"
            return call("run_shell", command=f"seq {count}; echo ready-$((6 * 7)); {waits}")
        case "EDITS":
            version = next(_versions)
            return calls(*(("write_file", {"path": f"new/{version}-{n}.txt", "content": "x\n"}) for n in range(count)))
        case "SERVERS":
            return calls(*(("run_shell", {"command": f"sleep {300 + n}", "background": True}) for n in range(count)))
    return say("Done.")


def turns(fq, scale):
    """Each row has a conversation of its own in each interface."""
    for number in range(20 * scale):
        fq.write(f"commands/saved{number}.md", "---\ndescription: One of many\n---\nSay $ARGUMENTS", folder=fq.config)
    paste = "a line of some pasted text 1\n" * 700 * scale
    for name, policy, turn in (
        ("An answer of 10 Markdown sections", "ask", {"prompt": f"MARKDOWN={10 * scale}"}),
        (
            "A command's last line of 10,000, seen while it runs",
            "auto",
            {"prompt": f"LINES={10_000 * scale}", "live": True},
        ),
        ("3 edits, approved together", "ask", {"prompt": f"EDITS={3 * scale}", "approves": True}),
        ("A paste of 20 KB", "ask", {"prompt": "sum up", "paste": paste}),
        ("A saved prompt, one of 20", "ask", {"prompt": "/saved7 hello"}),
    ):
        fq.env["FQ_APPROVAL_POLICY"] = policy
        for interface, front_end in FRONT_ENDS.items() if wanted(name) else ():
            with front_end(fq) as opened:
                yield name, interface, median(partial(opened.turn, **turn))


def scripts(fq, scale):
    client, order = Client(fq.work, fq.env), f"RECORDS={100 * scale}"
    if wanted(name := "`--schema`, 100 records"):
        yield name, "CLI", median(fq_command(fq, "ask", "--schema", fq.write("s.json", json.dumps(RECORDS)), order))
        yield name, "Python", median(lambda: client.ask(order, schema=RECORDS).wait().value[-1])
    if wanted(name := "An answer of 5,000 chunks"):
        yield name, "CLI", median(fq_command(fq, "ask", order := f"CHUNKS={5000 * scale}", expect="word"))
        yield name, "Python", median(lambda: list(client.ask(order).events()))
    if wanted(name := "`fq ps`, 2 commands"):
        client.ask(f"SERVERS={2 * scale}", approval="auto").wait()
        yield name, "CLI", median(fq_command(fq, "ps", expect="sleep 301"))
        with Chat(fq) as chat:
            yield name, "Chat", median(lambda: chat.show("/ps\r", "sleep 301", ""))
        yield name, "Python", median(lambda: client.send(ListBackground())[-1])
        client.send(StopBackground(id=""))


def stored_work(fq, scale):
    client = Client(fq.work, fq.env)
    if wanted(name := "1 MB of piped input"):
        yield (
            name,
            "CLI",
            median(fq_command(fq, "ask", "sum up", data=b"a line of some piped text 1\n" * 37_000 * scale)),
        )
    if wanted("A run of 10 edits"):
        run = client.ask(f"EDITS={10 * scale}", approval="auto").wait().run
        for verb in ("attach", "diff", "undo"):
            yield f"`fq {verb}` of a run of 10 edits", "CLI", 1000 * seconds(fq_command(fq, verb, run))
    if wanted(name := "A turn after 20 turns"):
        for number in range(20 * scale):
            client.ask(f"turn {number}", session="long").wait()
        yield name, "CLI", median(fq_command(fq, "ask", "--session", "long", "next"))
        yield name, "Python", median(lambda: client.ask("next", session="long").wait())
        yield "`fq session export` of 20 turns", "CLI", median(fq_command(fq, "session", "export", "long"))


def many_runs(fq, scale):
    """These are timed once, and leave the sessions that the picker lists."""
    client, count = Client(fq.work, fq.env), 25 * scale

    async def fan_out(fq):
        async def one(number):
            assert (await (await fq.ask(f"question {number}")).wait()).answer == "Done."

        await asyncio.gather(*map(one, range(count)))

    def watch():
        feed, left = client.watch(), {client.ask(f"question {number}").id for number in range(count)}
        while left:
            left -= {run.id} if (run := next(feed)).finished else set()

    if wanted("25 runs at once, and the picker of 50 sessions"):
        yield "25 runs at once", "Python", 1000 * seconds(lambda: asyncio.run(fan_out(AsyncClient(client=client))))
        yield "25 runs, followed by `watch`", "Python", 1000 * seconds(watch)
        name = "The list or picker of 50 sessions"
        yield name, "CLI", median(fq_command(fq, "session", "show", "--all", expect="question"))
        with Chat(fq) as chat:
            yield name, "Chat", median(lambda: chat.show("/session\r", "question", "\x03"))
        with Zsh(fq) as shell:
            yield name, "zsh", 1000 * seconds(shell.pick_session)
        yield name, "Python", median(lambda: client.send(ListSessions()).sessions[-1])


def large_project(fq, scale):
    if wanted(name := "`@` completion among 3,000 files"):
        for number in range(3000 * scale):
            fq.write(f"src/part{number // 50}/module_{number}.py", "")
        fq.write("src/part7/user_model.py", "")
        with Chat(fq) as chat:
            yield name, "Chat", median(lambda: chat.show("@usrmodl", "user_model.py", "\x03"))
        yield name, "Python", median(lambda: Client(fq.work, fq.env).send(ListFiles())[-1])


def wanted(name):
    return "".join(sys.argv[1:]) in name


def median(work):
    return medians(ROUNDS, work)[0]


def at_scale(scale):
    with ModelServer() as model, new_user(model) as fq:
        model.respond_with(respond)
        fq.run("ask", "warm up")
        for part in (turns, scripts, stored_work, many_runs, large_project):
            for timing in part(fq, scale):
                model.requests.clear()
                yield timing


if __name__ == "__main__":
    table = defaultdict(lambda: defaultdict(list))
    for name, interface, milliseconds in itertools.chain(at_scale(1), at_scale(10)):
        table[name][interface].append(ms(milliseconds))
    header("Work: as stated / ten times the size", *FRONT_ENDS)
    for name, cells in table.items():
        row(name, *(" / ".join(cells[interface]) for interface in FRONT_ENDS))
