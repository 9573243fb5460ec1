"""Slash commands. Most are the command line's own; the rest make sense only in a chat."""

import re
import shlex
from contextlib import suppress
from difflib import get_close_matches

import click

from fq.cli import main
from fq.cli.chat import choices
from fq.cli.commands.sessions import new, session
from fq.cli.commands.shared import ChatState
from fq.cli.completion import Choices, values_of
from fq.cli.output import say_table
from fq.core.errors import UsageError
from fq.protocol.runs import Ask, StartInSession
from fq.protocol.sessions import GetSession, Review

_SHARED = (
    "model mode session setting memory runs ps attach resume approve deny cancel diff undo merge discard mcp doctor"
)
_SESSION_VERBS = ("turns", "rewind", "compact", "cost", "todos")
_ALIASES = {"": "help", "?": "help", "exit": "quit", "q": "quit", "new": "clear"}
_KEYS = [
    ("!COMMAND", "Run a command. The model sees the result."),
    ("@FILE", "Attach a file or an image. Ctrl-V pastes an image."),
    ("Shift-Tab", "Go round the policies ask, focused and never, during a run too."),
    ("Alt-Enter", "Add a line, as \\ and Enter does."),
    ("Enter", "During a run: steer it with what you have typed."),
    ("Esc", "Interrupt the run. Ctrl-C also ends its background commands."),
    ("Ctrl-\\", "Leave the run to go on by itself."),
]
# Where a command does more in a chat than on the command line.
_HELP = {
    "model": "Pick the model for this chat, or name it.",
    "mode": "Pick the mode for this chat, or name it.",
    "session": "Pick a conversation to go on with; or rename, export or delete one.",
    "setting": "Show KEY, or override it for this chat with KEY=VALUE.",
    "rewind": "Pick a turn, and go back to before it.",
    "clear": "Start a clean session.",
}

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
        if name not in (saved := dict(values_of("prompts"))):
            near = "".join(
                f" Did you mean /{match}?" for match in get_close_matches(name, [*commands.commands, *saved], 1)
            )
            raise UsageError(f"There is no /{name}.{near} /help lists the commands.")
        send(chat, line)
        return
    try:
        args = shlex.split(rest)
    except ValueError:  # an apostrophe
        args = rest.split()
    if name in _SESSION_VERBS and not args and not _has_begun(chat):
        raise UsageError("This conversation has no turn yet.")
    if name in ("merge", "discard") and all(arg.startswith("-") for arg in args):
        args += filter(None, [chat.next_turn().worktree])
    with suppress(click.Abort):  # out of a picker
        if not choices.choose(chat, name, args, rest):
            main.run(args, commands.commands[name], f"/{name}", chat)


def _has_begun(chat: ChatState) -> bool:
    with suppress(UsageError):
        return bool(chat.client.send(GetSession(session=chat.session)))
    return False


def send(chat: ChatState, prompt: str) -> None:
    follow(chat, Ask(prompt=prompt, titled=True))


def follow(chat: ChatState, request: StartInSession) -> None:
    request = request.replace(session=chat.session, ephemeral=chat.ephemeral, worktree=chat.worktree)
    chat.show(lambda follower: follower.start(request))


@commands.command()
@click.argument("focus", nargs=-1)
@click.pass_obj
def review(chat: ChatState, focus: tuple[str, ...]) -> None:
    """Have a fresh reviewer look at the uncommitted changes, or at what you name."""
    follow(chat, Review(focus=" ".join(focus)))


@commands.command("help")
def show_help() -> None:
    """List the commands."""
    saved = [(name, about) for name, about in values_of("prompts") if name not in commands.commands]
    say_table([*((f"/{name}", about) for name, about in sorted([*descriptions(), *saved])), ("", ""), *_KEYS])


def descriptions() -> Choices:
    return [(name, _HELP.get(name) or command.get_short_help_str(200)) for name, command in commands.commands.items()]


@commands.command("quit")
def leave() -> None:
    """Leave, and end this chat's background commands. Unfinished runs go on."""
    raise EOFError
