"""`fq chat`."""

import click

from fq.cli.commands.ask import run_options


@click.command()
@run_options
@click.option("--ephemeral", is_flag=True, help="Keep nothing of this chat, in history or memory.")
def chat(session: str | None, last_session: bool, ephemeral: bool, **flags: str | None) -> None:
    """Talk with the agent. /help lists the commands."""
    from fq.cli.chat.loop import start

    start(session, last_session, ephemeral, flags)
