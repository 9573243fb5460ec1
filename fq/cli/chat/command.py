"""`fq chat`."""

import click

from fq.cli.commands.ask import in_worktree, run_options


@click.command()
@run_options
@click.option("--ephemeral", is_flag=True, help="Keep nothing of this chat, in history or memory.")
@in_worktree
def chat(session: str | None, last_session: bool, ephemeral: bool, worktree: bool, **flags: str | None) -> None:
    """Talk with the agent. /help lists the commands."""
    from fq.cli.chat.loop import start

    start(session, last_session, flags, ephemeral=ephemeral, worktree=worktree)
