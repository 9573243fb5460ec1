"""What lets one definition serve as both a command and a slash command."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from fq.cli.connect import connect
from fq.client import Client
from fq.core.errors import EXIT_CANCELLED, FqError, UsageError
from fq.protocol.sessions import GetNextTurn, NextTurn
from fq.protocol.settings import GetSetting
from fq.wording.next_turn import NEXT_POLICY

if TYPE_CHECKING:
    from fq.cli.following import Follower
    from fq.cli.terminal.controls import Typing

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
confirmed = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


class ChatState:
    """The choices of a running chat. Its commands find it as the context's object."""

    def __init__(
        self, session: str, flags: dict[str, str | None], new_typing: Callable[["ChatState"], "Typing"]
    ) -> None:
        self.session, self.flags, self._new_typing = session, flags, new_typing
        self.sessions = {session}  # all that it has been in
        self.draft = ""
        self.queued: list[str] = []  # typed during a run, to be handled after it
        self.debug = self.ephemeral = self.worktree = self.offers_plan = False

    @property
    def client(self) -> Client:
        return connect().using(**self.flags)

    def next_turn(self) -> NextTurn:
        """A broken config must not end the chat, in which it can be mended."""
        with suppress(FqError):
            return self.client.send(GetNextTurn(session=self.session))
        return NextTurn(workspace="", mode="auto", model="", policy="ask", theme="dark", window_used=0)

    def next_policy(self) -> str:
        policy = self.flags["approval_policy"] = NEXT_POLICY[self.next_turn().policy]
        return policy

    def show(self, follow: Callable[["Follower"], int], *, cancels: bool = True) -> int:
        """What was typed for after the run is handled then, unless it was stopped: then that returns to the editor."""
        from fq.cli.following import Follower
        from fq.cli.terminal.view import TerminalView
        from fq.cli.theme import Theme

        typing, exit_code = self._new_typing(self), EXIT_CANCELLED
        view = TerminalView(Theme(self.client.send(GetSetting(name="theme"))), self.debug)
        follower = Follower(self.client, view, cancels=cancels, typing=typing)
        try:
            return (exit_code := follow(follower))
        finally:
            later = [*self.queued, *typing.queued]
            self.queued = [] if exit_code else later
            self.draft = "\n".join(filter(None, [*(later if exit_code else []), self.draft, typing.draft]))
            self.offers_plan = follower.has_plan and not later


def show_run(follow: Callable[["Follower"], int], *, as_json: bool = False, cancels: bool = True) -> int:
    """With the chat's editor, if there is one."""
    from fq.cli.following import Follower, choose_view

    if (chat := chat_state()) and not as_json:
        return chat.show(follow, cancels=cancels)
    return follow(Follower(here(), choose_view(as_json), cancels=cancels))


def chat_state() -> ChatState | None:
    return click.get_current_context().find_object(ChatState)


def here() -> Client:
    """With the chat's choices, if there is one."""
    chat = chat_state()
    return chat.client if chat else connect()


def chat_session() -> str:
    chat = chat_state()
    return chat.session if chat else ""


class _Verbs(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_verb = args and (not args[0].startswith("-") or args[0] in ctx.help_option_names)
        return super().parse_args(ctx, args if has_verb or ctx.resilient_parsing else ["show", *args])


def verbs(function: Callable[[], None]) -> click.Group:
    """A group whose verb is `show` unless another is given: `fq ps --json` is `fq ps show --json`."""
    return _Verbs(function.__name__, help=function.__doc__, invoke_without_command=True)


def pick(kind: str, current: str = "") -> str:
    """A model, a mode or a session. Backing out ends the command."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError(f"Name the {kind}, since there is no terminal to pick on. `fq {kind} show` lists them.")
    from fq.cli.completion import values_of
    from fq.cli.terminal.picker import Picker

    if not (choices := values_of(f"{kind}s")):
        raise UsageError(f"There is no {kind} to pick from. `fq {kind} show` says more.")
    if chosen := Picker(kind, choices, values=kind != "session").at(current).pick():
        return chosen
    raise click.Abort


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise UsageError("There is no terminal to confirm on. Add --yes.") from None
    if not agreed:
        click.echo("Nothing was deleted.", err=True)
        raise click.exceptions.Exit(1)
