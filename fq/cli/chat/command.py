"""`fq chat`."""

import click

from fq.cli.commands.ask import with_options
from fq.cli.turn_options import SESSION_OPTIONS


@click.command()
@with_options(*SESSION_OPTIONS)
@click.option("--ephemeral", is_flag=True, help="Keep nothing of this chat, in history or memory.")
@with_options("--worktree")
def chat(session: str | None, last_session: bool, ephemeral: bool, worktree: bool, **flags: str | None) -> None:
    """Talk with the agent. /help lists the commands."""
    from fq.cli.chat.loop import start

    start(session, last_session, flags, ephemeral=ephemeral, worktree=worktree)
