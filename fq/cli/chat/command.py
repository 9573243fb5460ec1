"""`fq chat`."""

import click

from fq.cli.commands.ask import run_options


@click.command()
@run_options
def chat(session: str | None, last_session: bool, **flags: str | None) -> None:
    """Talk with the agent. /help lists the commands."""
    from fq.cli.chat.loop import start

    start(session, last_session, flags)
