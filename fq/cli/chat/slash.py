"""Slash commands. Most are the command line's own; the rest make sense only in a chat."""

import re
import shlex

import click

from fq.cli import main
from fq.cli.chat.picker import Picker
from fq.cli.commands.sessions import new, session
from fq.cli.commands.shared import ChatState
from fq.cli.completion import values_of
from fq.cli.following import Follower
from fq.cli.output import say, say_table
from fq.cli.terminal.view import TerminalView
from fq.cli.theme import THEMES, Theme
from fq.core.errors import UsageError
from fq.protocol.runs import Ask
from fq.protocol.settings import CheckSettings

_SHARED = "model mode session setting memory runs attach resume approve deny cancel diff undo mcp doctor"
_SESSION_VERBS = ("turns", "rewind", "compact", "cost", "todos")
_REVIEW = "Review the uncommitted changes."
_KEYS = """
@FILE attaches a file or an image, and Ctrl-V an image from the clipboard. Alt-Enter, or \\ and Enter, adds a line.
During a run, a typed line steers it, Ctrl-C cancels it and Ctrl-\\ leaves it to go on."""

commands = click.Group("/", add_help_option=False)
for _name in _SHARED.split():
    commands.add_command(main.fq.get_command(click.Context(main.fq), _name) or click.Command(_name), _name)
for _name in _SESSION_VERBS:
    commands.add_command(session.commands[_name])
commands.add_command(new, "clear")


def is_command(line: str) -> bool:
    """A path, such as a dropped file's, starts with a slash too."""
    return bool(re.match(r"/[\w?-]*(\s|$)", line))


def run(chat: ChatState, line: str) -> None:
    name, _, rest = line[1:].partition(" ")
    name = {"": "help", "?": "help", "exit": "quit", "q": "quit"}.get(name, name)
    if name not in commands.commands:
        raise UsageError(f"There is no /{name}. /help lists the commands.")
    try:
        args = shlex.split(rest)
    except ValueError:  # an apostrophe
        args = rest.split()
    command = commands.commands[name]
    names_a_choice = len(args) == 1 and args[0] not in getattr(command, "commands", ()) and args[0][:1] != "-"
    if name in ("model", "mode", "session") and (not args or names_a_choice):
        _choose(chat, name, args[0] if args else Picker(name, values_of(f"{name}s")).pick())
    else:
        main.run(args, command, f"/{name}", chat)


def send(chat: ChatState, prompt: str, **flags: str) -> None:
    follower = Follower(chat.client.using(**flags), TerminalView(debug=chat.debug), steers=True)
    try:
        follower.start(Ask(prompt=prompt, session=chat.session))
    finally:
        chat.draft = follower.unsent.strip()


def _choose(chat: ChatState, kind: str, value: str) -> None:
    """For this chat only. `/model set` and `/mode set` change the default."""
    if value and kind == "session":
        main.run(["resume", value], session, "/session", chat)
    elif value:
        choice = {f"default_{kind}": value}
        chat.client.using(**choice).send(CheckSettings())
        chat.flags |= choice


@commands.command()
@click.argument("focus", nargs=-1)
@click.pass_obj
def review(chat: ChatState, focus: tuple[str, ...]) -> None:
    """Review the uncommitted changes, or what you name."""
    send(chat, f"Review {' '.join(focus)}" if focus else _REVIEW, default_mode="review")


@commands.command()
@click.argument("name", type=click.Choice(list(THEMES)), required=False)
@click.pass_obj
def theme(chat: ChatState, name: str | None) -> None:
    """Choose the colours."""
    if chosen := name or Picker("theme", [(option, "") for option in THEMES], _preview).pick():
        main.run(["set", "theme", chosen], commands.commands["setting"], "/setting", chat)


def _preview(name: str) -> str:
    shown = Theme(name)
    call_line = f"{shown('accent', '●')} {shown('bold', 'patch_file')} app.py"
    lines = [call_line, *shown.diff("@@ -1 +1 @@\n-retries = 0\n+retries = 3"), shown("warn", "not verified")]
    return "\n".join(f"  {line}" for line in lines)


@commands.command()
@click.pass_obj
def debug(chat: ChatState) -> None:
    """Show or hide each run's raw events."""
    chat.debug = not chat.debug
    say(f"Raw events are {'shown' if chat.debug else 'hidden'}. This is session {chat.session}.")


@commands.command("help")
def show_help() -> None:
    """List the commands."""
    say_table([(f"/{name}", command.get_short_help_str(200)) for name, command in sorted(commands.commands.items())])
    say(_KEYS)


@commands.command("quit")
def leave() -> None:
    """Leave. Runs that are working or waiting go on."""
    raise EOFError
