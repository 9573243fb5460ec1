"""`fq ps`."""

import click

from fq.cli.commands.shared import as_json, verbs
from fq.cli.connect import connect
from fq.cli.output import say, say_json, say_table
from fq.core.errors import UsageError
from fq.core.text import one_line
from fq.protocol.background import ListBackground, StopBackground
from fq.wording.figures import ago
from fq.wording.next_turn import short_path


@verbs
def ps() -> None:
    """List and stop background commands."""


@ps.command()
@as_json
def show(as_json: bool) -> None:
    """List the commands that runs have left running on this machine."""
    found = connect().send(ListBackground())
    rows = [(command.id, ago(command.started), short_path(command.cwd), command.command) for command in found]
    if as_json:
        say_json(found)
    elif rows:
        say_table([("ID", "UP", "DIRECTORY", "COMMAND"), *rows], spare=("DIRECTORY",))
        if addresses := dict.fromkeys(address for command in found for address in command.addresses):
            say(f"Servers in the sandbox: {', '.join(addresses)}")
    else:
        say("No background command is running.")


@ps.command()
@click.argument("background_id", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every one.")
def stop(background_id: tuple[str, ...], everything: bool) -> None:
    """End commands, with all that they started. A run's id stands for all of its own."""
    if everything == bool(background_id) or "" in background_id:
        raise UsageError("Give the ids that `fq ps` lists, or --all.")
    for chosen in background_id or [""]:
        stopped = connect().send(StopBackground(id=chosen))
        say("\n".join(f"Stopped `{one_line(c.command, 80)}`." for c in stopped) or "No background command is running.")
