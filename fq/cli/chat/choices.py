"""Slash commands that choose something: for this chat only, unless they are given a verb such as `set`."""

import re

import click

from fq.cli import main
from fq.cli.commands import sessions, settings
from fq.cli.commands.shared import ChatState, pick
from fq.cli.output import say
from fq.cli.terminal.picker import Picker
from fq.cli.theme import THEMES, Theme
from fq.core.errors import UsageError
from fq.core.text import one_line
from fq.protocol.sessions import GetSession
from fq.protocol.settings import CheckSettings, ListSettings
from fq.wording.figures import ago
from fq.wording.next_turn import POLICIES

_REWINDS = [
    ("both", "Files and conversation"),
    ("--conversation", "Only the conversation"),
    ("--files", "Only the files"),
]


def choose(chat: ChatState, name: str, args: list[str], rest: str) -> bool:
    """False if the line is the command line's own command, as it stands."""
    group = main.fq.get_command(click.Context(main.fq), name)
    if name == "rewind":
        _rewind(chat, args)
    elif args and (args[0] in getattr(group, "commands", ()) or args[0].startswith("-")):
        return False
    elif name == "setting" and args:
        _setting(chat, rest)
    elif name == "session" and len(args) <= 1:
        main.run(["resume", args[0] if args else pick(name)], sessions.session, "/session", chat)
    elif name in ("model", "mode") and len(args) <= 1:
        override(chat, f"default_{name}", args[0] if args else pick(name, getattr(chat.next_turn(), name)))
    else:
        return False
    return True


def override(chat: ChatState, name: str, value: str) -> None:
    chat.client.using(**{name: value}).send(CheckSettings())
    chat.flags[name] = value


def _setting(chat: ChatState, text: str) -> None:
    """`KEY`, `KEY=VALUE` or `KEY VALUE`."""
    name, equals, value = [*re.split(r"(\s*=\s*|\s+)", text.strip(), maxsplit=1), "", ""][:3]
    [known] = chat.client.send(ListSettings(name=name))
    if equals and "Read at its start" in known.about:
        raise UsageError(f"{name} is the service's, and not one chat's. Use `/setting set {name} VALUE` and `fq stop`.")
    if equals:
        override(chat, name, value)
    main.run(["show", name], settings.setting, "/setting", chat)


def _rewind(chat: ChatState, args: list[str]) -> None:
    """The prompt that is taken back returns to the editor."""
    found = chat.client.send(GetSession(session=chat.session, with_messages=True))
    if not args:
        turns = [
            (str(n), f"{ago(turn.created):>4} ago  {one_line(turn.prompt, 80)}")
            for n, turn in enumerate(found.turns, 1)
        ]
        turn = Picker("Back to before turn", turns[::-1]).pick()
        if not (what := turn and Picker("Rewind", _REWINDS, values=False).pick()):
            return
        args = [turn] if what == "both" else [turn, what]
    main.run(args, sessions.rewind, "/rewind", chat)
    if dropped := found.turns[len(chat.client.send(GetSession(session=chat.session)).turns) :]:
        chat.draft = next((m.text for m in found.messages if m.run == dropped[0].id and m.role == "user"), "")


@click.command()
@click.argument("policy", type=click.Choice(list(POLICIES)), required=False)
@click.pass_obj
def approval(chat: ChatState, policy: str | None) -> None:
    """Choose which changes ask first, for this chat."""
    if chosen := policy or Picker("approval", list(POLICIES.items())).at(chat.next_turn().policy).pick():
        override(chat, "approval_policy", chosen)
        say(f"{POLICIES[chat.next_turn().policy]}.")


@click.command()
@click.argument("name", type=click.Choice(list(THEMES)), required=False)
@click.pass_obj
def theme(chat: ChatState, name: str | None) -> None:
    """Choose the colours."""
    if chosen := name or Picker("theme", [(option, "") for option in THEMES], _preview).pick():
        main.run(["set", "theme", chosen], settings.setting, "/setting", chat)


def _preview(name: str) -> str:
    shown = Theme(name)
    call_line = f"{shown('accent', '●')} {shown('bold', 'patch_file')} app.py"
    lines = [call_line, *shown.diff("@@ -1 +1 @@\n-retries = 0\n+retries = 3"), shown("warn", "not verified")]
    return "\n".join(f"  {line}" for line in lines)


@click.command()
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
@click.pass_obj
def debug(chat: ChatState, state: str | None) -> None:
    """Show or hide each run's raw events."""
    chat.debug = state == "on" if state else not chat.debug
    say(f"Raw events are {'shown' if chat.debug else 'hidden'}. This is session {chat.session}.")
