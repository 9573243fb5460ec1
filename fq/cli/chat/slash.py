"""Slash commands. Most are the command line's own; the rest make sense only in a chat."""

import re
import shlex
from contextlib import suppress

import click

from fq.cli import main
from fq.cli.chat import choices
from fq.cli.commands.sessions import new, session
from fq.cli.commands.shared import ChatState
from fq.cli.completion import values_of
from fq.cli.following import Follower
from fq.cli.output import say, say_table
from fq.cli.terminal.controls import Typing
from fq.cli.terminal.view import TerminalView
from fq.cli.theme import Theme
from fq.core.errors import EXIT_CANCELLED, UsageError
from fq.protocol.runs import Ask, StartRun
from fq.protocol.sessions import Review
from fq.protocol.settings import GetSetting

_SHARED = "model mode session setting memory runs ps attach resume approve deny cancel diff undo mcp doctor"
_SESSION_VERBS = ("turns", "rewind", "compact", "cost", "todos")
_ALIASES = {"": "help", "?": "help", "exit": "quit", "q": "quit"}
_KEYS = """
!COMMAND runs a command, and the model sees the result. /setting NAME=VALUE overrides a setting for this chat.
@FILE attaches a file or an image, and Ctrl-V an image from the clipboard. Alt-Enter, or \\ and Enter, adds a line.
During a run, what you send steers it. Esc interrupts it, Ctrl-C also ends its background commands, and Ctrl-\\
leaves it to go on."""

commands = click.Group("/", [choices.approval, choices.debug, choices.theme], add_help_option=False)
for _name in _SHARED.split():
    commands.add_command(main.fq.get_command(click.Context(main.fq), _name) or click.Command(_name), _name)
for _name in _SESSION_VERBS:
    commands.add_command(session.commands[_name])
commands.add_command(new, "clear")


def is_command(line: str) -> bool:
    """A path, such as a dropped file's, starts with a slash too, and so may a paste of several lines."""
    named = re.match(r"/([\w?:-]*)(\s|$)", line)
    return bool(named and ("\n" not in line or named[1] in commands.commands))


def run(chat: ChatState, line: str) -> None:
    name, _, rest = line[1:].partition(" ")
    name = _ALIASES.get(name, name)
    if name not in commands.commands:
        if name not in dict(values_of("prompts")):
            raise UsageError(f"There is no /{name}. /help lists the commands.")
        send(chat, line)
        return
    try:
        args = shlex.split(rest)
    except ValueError:  # an apostrophe
        args = rest.split()
    with suppress(click.Abort):  # out of a picker
        if not choices.choose(chat, name, args, rest):
            main.run(args, commands.commands[name], f"/{name}", chat)


def send(chat: ChatState, prompt: str) -> None:
    follow(chat, Ask(prompt=prompt, session=chat.session, titled=True))


def follow(chat: ChatState, request: StartRun) -> None:
    """What was typed for after the run is handled then, unless the run was stopped: then it returns to the editor."""
    typing = Typing("run", lambda line: line.startswith("!") or is_command(line), chat.completer())
    view = TerminalView(Theme(chat.client.send(GetSetting(name="theme"))), chat.debug)
    follower, exit_code = Follower(chat.client, view, typing=typing), EXIT_CANCELLED
    try:
        exit_code = follower.start(request.replace(ephemeral=chat.ephemeral))
    finally:
        later = [*chat.queued, *typing.queued]
        chat.queued = [] if exit_code else later
        chat.draft = "\n".join(filter(None, [*(later if exit_code else []), chat.draft, typing.draft]))
        chat.offers_plan = follower.has_plan and not later


@commands.command()
@click.argument("focus", nargs=-1)
@click.pass_obj
def review(chat: ChatState, focus: tuple[str, ...]) -> None:
    """Have a fresh reviewer look at the uncommitted changes, or at what you name."""
    follow(chat, Review(focus=" ".join(focus), session=chat.session))


@commands.command("help")
def show_help() -> None:
    """List the commands."""
    say_table([(f"/{name}", command.get_short_help_str(200)) for name, command in sorted(commands.commands.items())])
    if saved := [(f"/{name}", about) for name, about in values_of("prompts") if name not in commands.commands]:
        say_table([("", ""), ("SAVED PROMPTS", ""), *saved])
    say(_KEYS)


@commands.command("quit")
def leave() -> None:
    """Leave, and end this chat's background commands. Unfinished runs go on."""
    raise EOFError
