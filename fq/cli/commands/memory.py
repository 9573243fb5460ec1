"""`fq memory`."""

import time
from typing import get_args

import click

from fq.cli.commands.shared import as_json, confirm, confirmed, verbs
from fq.cli.connect import connect
from fq.cli.output import say, say_json, say_table
from fq.core.errors import UsageError
from fq.protocol.memory import AddMemory, DeleteMemory, FactKind, ListMemory, MemoryInfo, PinMemory, SearchMemory

_KINDS = click.Choice(get_args(FactKind))
_WORDS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _say(entries: list[MemoryInfo], as_json: bool, if_none: str) -> None:
    rows = [
        (e.id, time.strftime("%Y-%m-%d", time.localtime(e.at)), e.scope, e.kind + ", pinned" * e.pinned, e.text)
        for e in entries
    ]
    if as_json:
        say_json(entries)
    elif rows:
        say_table([("ID", "DATE", "SCOPE", "KIND", "TEXT"), *rows])
    else:
        say(if_none)


@verbs
def memory() -> None:
    """See and change what fq remembers.

    `fq setting set memory false` switches it off.
    """


@memory.command()
@as_json
def show(as_json: bool) -> None:
    """List this project's facts, and the global ones."""
    _say(connect().send(ListMemory()), as_json, "Nothing is remembered here yet.")


@memory.command(context_settings=_WORDS)
@click.argument("words", nargs=-1, required=True)
@click.option("--kind", type=_KINDS, default="note", show_default=True)
@click.option("--global", "everywhere", is_flag=True, help="For every project, and not only this one.")
@click.option("--pin", "pinned", is_flag=True, help="Send it with every turn.")
def add(words: tuple[str, ...], kind: FactKind, everywhere: bool, pinned: bool) -> None:
    """Save a fact."""
    saved = connect().send(AddMemory(text=" ".join(words), kind=kind, everywhere=everywhere, pinned=pinned))
    say(f"Saved as memory {saved}.")


@memory.command(context_settings=_WORDS)
@click.argument("words", nargs=-1, required=True)
@as_json
def search(words: tuple[str, ...], as_json: bool) -> None:
    """Search facts and past turns."""
    _say(connect().send(SearchMemory(query=" ".join(words))), as_json, "Nothing matches.")


@memory.command()
@click.argument("ids", metavar="ID...", nargs=-1, type=int)
@click.option("--all", "everything", is_flag=True, help="This project's facts and past turns, and the global facts.")
@confirmed
def delete(ids: tuple[int, ...], everything: bool, yes: bool) -> None:
    """Forget facts or past turns."""
    if not ids and not everything:
        raise UsageError("Name what to forget by its id, or give --all. `fq memory show` lists the ids.")
    confirm("Forget all of this project's memory, and the global facts?", yes or not everything)
    say(f"Forgot {connect().send(DeleteMemory(ids=ids, everything=everything))}.")


@memory.command()
@click.argument("entry_id", metavar="ID", type=int)
@click.option("--off", is_flag=True, help="Unpin it.")
def pin(entry_id: int, off: bool) -> None:
    """Send a fact with every turn."""
    connect().send(PinMemory(id=entry_id, pinned=not off))
    say(f"Memory {entry_id} is {'no longer ' * off}pinned.")
