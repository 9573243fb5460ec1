"""`fq diff` and `fq undo`."""

import os
import sys

import click

from fq.cli.commands.shared import chat_session
from fq.cli.connect import connect
from fq.cli.output import remark, say
from fq.core.errors import EXIT_FAILED
from fq.core.text import harmless
from fq.protocol.changes import GetDiff, PlanUndo, Selection, Undo, UndoReport
from fq.wording.changes import LISTED, undone_lines


@click.command()
@click.argument("run", default="")
def diff(run: str) -> None:
    """Show what a run changed; by default, the last that did."""
    found = connect().send(GetDiff(run=run, session=chat_session()))
    text = "".join(file.text for file in found.files)
    if not text:
        remark(f"Run {found.run} changed no file that the snapshots hold.")
    elif sys.stdout.isatty():
        from fq.cli.terminal.view import current_theme

        sys.stdout.write("\n".join(current_theme().diff(harmless(text))) + "\n")
    else:
        sys.stdout.write(text)
    if uncertain := [file.path for file in found.files if not file.certain]:
        remark(f"Someone else may have changed these during a command: {', '.join(uncertain[:LISTED])}")
    for gap in found.gaps:
        remark(f"Not shown: {gap}")


class _UndoCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows `--` is a path, even if no run is named."""
        if "--" in args and all(arg.startswith("-") for arg in args[: args.index("--")]):
            args = ["", *args]
        return super().parse_args(ctx, args)


@click.command(cls=_UndoCommand)
@click.argument("run", default="")
@click.argument("paths", metavar="[-- PATH...]", nargs=-1, type=click.Path())
@click.option("--all", "everything", is_flag=True, help="Also the changes that someone else may have made.")
def undo(run: str, paths: tuple[str, ...], everything: bool) -> int:
    """Revert what a run changed; by default, the last that did.

    With PATHs, only those. Edits by you and by other runs are kept. An undo is a run too, so a second `fq undo` takes
    it back.
    """
    client, session = connect(), chat_session()
    selection = Selection(paths=[os.path.abspath(path) for path in paths], uncertain=everything)
    if not everything and can_choose():
        plan = client.send(PlanUndo(run=run, session=session, selection=selection))
        run = plan.run
        if (chosen := choose_files(plan, selection)) is None:
            return EXIT_FAILED
        selection = chosen
    return say_undone(client.send(Undo(run=run, session=session, selection=selection)))


def can_choose() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def choose_files(plan: UndoReport, selection: Selection) -> Selection | None:
    """If some files are uncertain, show the list, and ask. Gives None to do nothing."""
    if not any(file.action == "uncertain" or file.partly for file in plan.files):
        return selection
    files = [file for file in plan.files if file.action in ("restore", "remove", "move_back", "uncertain")]
    say(f"Undoing run {plan.run}. Those marked ? changed while its commands ran, perhaps by someone else.")
    for number, file in enumerate(files, 1):
        say(f"{number:>4} {'?' if file.action == 'uncertain' or file.partly else ' '} {file.path}")
    while True:
        answer = click.prompt(
            "Enter keeps the ? changes. Or type a for all, numbers to leave out, or q", "", show_default=False
        )
        words = answer.lower().replace(",", " ").split()
        if words == ["q"]:
            say("Nothing was undone.")
            return None
        if words in ([], ["a"]):
            return selection.replace(uncertain=bool(words))
        if all(word.isdecimal() and 1 <= int(word) <= len(files) for word in words):
            return selection.replace(uncertain=True, leave_out=[files[int(word) - 1].path for word in words])


def say_undone(report: UndoReport) -> int:
    for line in undone_lines(report):
        say(line)
    return 0 if report.complete else EXIT_FAILED
