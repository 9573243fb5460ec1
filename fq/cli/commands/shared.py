"""What lets one definition serve as both a command and a slash command."""

import sys
from collections.abc import Callable

import click

from fq.cli.connect import connect
from fq.client import Client
from fq.core.errors import UsageError

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
confirmed = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


class ChatState:
    """The choices of a running chat. Its commands find it as the context's object."""

    def __init__(self, session: str, flags: dict[str, str | None]) -> None:
        self.session, self.flags = session, flags
        self.draft = ""
        self.debug = False

    @property
    def client(self) -> Client:
        return connect().using(**self.flags)


def chat_state() -> ChatState | None:
    return click.get_current_context().find_object(ChatState)


def here() -> Client:
    """With the chat's choices, if there is one."""
    chat = chat_state()
    return chat.client if chat else connect()


def chat_session() -> str:
    chat = chat_state()
    return chat.session if chat else ""


def verbs(function: Callable[[], None]) -> click.Group:
    """A group whose verb is `show` unless another is given."""

    @click.pass_context
    def run(context: click.Context) -> None:
        if not context.invoked_subcommand:
            context.invoke(group.commands["show"])

    group = click.Group(function.__name__, callback=run, help=function.__doc__, invoke_without_command=True)
    return group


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
