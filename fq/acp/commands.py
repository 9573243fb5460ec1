"""The slash commands that an editor offers. Any other line is a prompt."""

from collections.abc import Callable

from fq.acp.updates import Update, fenced
from fq.client import Client, UsageError
from fq.protocol.background import ListBackground, StopBackground
from fq.protocol.changes import GetDiff, Rewind, Selection, Undo
from fq.protocol.runs import StartRun
from fq.protocol.sessions import Compact, GetSession, Review, RunCommand
from fq.protocol.settings import ListPrompts
from fq.wording.changes import undone_lines
from fq.wording.figures import ago, dollars, tokens
from fq.wording.inputs import own_command

# Takes the client, the session and the words after its name. Gives its answer, or a run to follow.
Command = Callable[[Client, str, str], str | StartRun]


def review(client: Client, session: str, words: str) -> StartRun:
    """Have a fresh reviewer look at the uncommitted changes, or at what you name"""
    return Review(session=session, focus=words)


def compact(client: Client, session: str, words: str) -> StartRun:
    """Summarise the conversation now"""
    return Compact(session=session, focus=words)


def diff(client: Client, session: str, words: str) -> str:
    """Show what the last run changed"""
    found = client.send(GetDiff(run=words, session=session))
    text = "".join(file.text for file in found.files)
    return "\n\n".join([fenced(text, "diff") if text else "No file changed.", *(f"Not shown: {g}" for g in found.gaps)])


def undo(client: Client, session: str, words: str) -> str:
    """Revert what the last run changed"""
    return "\n\n".join(undone_lines(client.send(Undo(run=words, session=session, selection=Selection()))))


def rewind(client: Client, session: str, words: str) -> str:
    """Take the files and the conversation back to before a turn; by default, the last"""
    if words and not words.isdecimal():
        raise UsageError("/rewind takes a turn's number, which /turns shows.")
    report = client.send(Rewind(session=session, turn=int(words or 0), files=True, conversation=True))
    undone = undone_lines(report.undo) if report.undo else []
    return "\n\n".join([f"The conversation is back to before “{report.prompt}”.", *undone])


def turns(client: Client, session: str, words: str) -> str:
    """List the turns, and what they cost"""
    found = client.send(GetSession(session=session))
    rows = [f"{n}. {t.prompt} ({tokens(t.usage.total)} tokens)" for n, t in enumerate(found.turns, 1)]
    return "\n".join([*rows, "", f"In all: {tokens(found.usage.total)} tokens. Cost: {dollars(found.cost)}."])


def ps(client: Client, session: str, words: str) -> str:
    """List this thread's background commands, or stop them"""
    if words not in ("", "stop"):
        raise UsageError("Write /ps to list the background commands, or /ps stop to end them.")
    found = client.send(ListBackground(session=session))
    for command in found if words else ():
        client.send(StopBackground(id=command.id))
    rows = "\n".join(f"{'stopped' if words else f'up {ago(c.started)}'}  {c.command}" for c in found)
    return fenced(rows) if rows else "No background command is running."


_COMMANDS: dict[str, Command] = {f.__name__: f for f in (review, compact, diff, undo, rewind, turns, ps)}
_HINTS = {"review": "what to review", "compact": "what to dwell on", "rewind": "turn", "ps": "stop"}


def available(client: Client) -> Update:
    """With the saved prompts, which the service expands."""
    known = {saved.name: (saved.about, saved.hint) for saved in client.send(ListPrompts())}
    known |= {name: (command.__doc__ or "", _HINTS.get(name, "")) for name, command in _COMMANDS.items()}
    listed = [
        {"name": name, "description": about, "input": {"hint": hint} if hint else None}
        for name, (about, hint) in sorted(known.items())
    ]
    return {"sessionUpdate": "available_commands_update", "availableCommands": listed}


def run(client: Client, session: str, line: str) -> str | StartRun | None:
    """None if the line is no command."""
    if (own := own_command(line)) is not None:
        return RunCommand(command=own, session=session)
    name, _, words = line.strip().partition(" ")
    command = _COMMANDS.get(name[1:]) if name.startswith("/") else None
    return command(client, session, words.strip()) if command else None
