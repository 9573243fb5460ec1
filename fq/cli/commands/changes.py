"""`fq diff` and `fq undo`."""

import sys

import click

from fq.cli.client import call, caller
from fq.cli.commands.shared import chat_session
from fq.cli.output import Json, remark, say
from fq.core.errors import EXIT_FAILED
from fq.core.text import harmless
from fq.core.wire import new_id

LISTED = 50


@click.command()
@click.argument("run", default="")
def diff(run: str) -> None:
    """Show what a run changed; by default, the last that did."""
    found = call("changes.diff", caller=caller(), run_id=run, session_id=chat_session())
    if not found["diff"]:
        remark(f"Run {found['run']} changed no file.")
    elif sys.stdout.isatty():
        from fq.cli.terminal.view import current_theme

        sys.stdout.write("\n".join(current_theme().diff(harmless(found["diff"]))) + "\n")
    else:
        sys.stdout.write(found["diff"])
    for gap in found["gaps"]:
        remark(f"Not shown: {gap}")


@click.command()
@click.argument("run", default="")
def undo(run: str) -> int:
    """Revert what a run changed; by default, the last that did.

    Your own later edits are kept. An undo is a run too, so a second `fq undo` takes it back.
    """
    undo_id = new_id()
    return say_undone(
        call("changes.undo", caller=caller(), undo_id=undo_id, run_id=run, session_id=chat_session()), undo_id
    )


def say_undone(outcome: Json, undo_id: str) -> int:
    labels = {
        "restored": "Restored {}",
        "removed": "Removed {}",
        "conflicts": "Conflict: {} was changed again since, so it was left as it is",
        "not_restorable": "Cannot restore {}",
    }
    for key, label in labels.items():
        more = [f"… and {len(outcome[key]) - LISTED:,} more"] if len(outcome[key]) > LISTED else []
        for line in [*map(label.format, outcome[key][:LISTED]), *more]:
            say(line)
    if outcome["steps"]:
        say(f"`fq undo {undo_id}` takes this back.")
    elif not any(outcome[key] for key in labels):
        say(f"Run {outcome['undid']} has nothing left to undo.")
    return EXIT_FAILED if outcome["conflicts"] else 0
