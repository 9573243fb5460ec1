"""Listing, following and answering runs."""

from typing import get_args

import click

from fq.cli.commands.shared import show_run
from fq.cli.connect import connect
from fq.cli.lines import other_project_lines
from fq.cli.output import remark, say, say_json, say_table
from fq.cli.theme import Theme
from fq.core.errors import EXIT_FAILED
from fq.core.text import one_line
from fq.protocol.events import Scope
from fq.protocol.runs import FINISHED, AnswerReceipt, Cancel, ListRuns, Resume, RunSummary, Status
from fq.wording.calls import about_call
from fq.wording.figures import ago, dollars, duration, tokens

TABLE_RUNS = 20
JSON_RUNS = 250
_STATUSES = click.Choice(get_args(Status))
_as_json = click.option("--json", "as_json", is_flag=True, help="Print events, one a line.")
_detach = click.option("--detach", is_flag=True, help="Return without following the run.")


def follow(run_id: str, as_json: bool, after: int = 0) -> int:
    return show_run(lambda follower: follower.follow(run_id, after), as_json=as_json, cancels=False)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--status", type=_STATUSES, default=None, help="Only the runs in this state.")
@click.option("--all", "everything", is_flag=True, help=f"Not only the last {TABLE_RUNS} ({JSON_RUNS} in JSON).")
def runs(as_json: bool, status: Status | None, everything: bool) -> None:
    """List runs, newest first."""
    found = connect().send(ListRuns(limit=0 if everything else JSON_RUNS if as_json else TABLE_RUNS, status=status))
    if as_json:
        say_json(found.runs)
    elif not found.runs:
        say(f"No run is {status}." if status else "No runs yet. Start one with `fq ask WORDS...`.")
    else:
        header = ("RUN", "STATUS", "MODE", "AGO", "TOOK", "TOKENS", "COST", "PROMPT")
        say_table([header, *map(_row, found.runs)], spare=("COST", "TOKENS", "TOOK"))
        for approval in filter(None, (run.approval for run in found.runs)):
            say(f"Waiting: {approval.id}  {approval.tool} {one_line(about_call(approval.args), 60)}")
            for line in other_project_lines(approval.workspace, connect().context.cwd, Theme()):
                say(f"  {line}")
    if found.more:
        remark("There are older runs: add --all, or --status waiting.")


def _row(run: RunSummary) -> tuple[str, ...]:
    spent = (ago(run.created), duration(run.seconds), tokens(run.usage.total), dollars(run.cost))
    return run.id, run.status, run.mode, *spent, run.prompt


@click.command()
@click.argument("run")
@_as_json
def attach(run: str, as_json: bool) -> int:
    """Replay a run and follow it. Ctrl-C only detaches."""
    return follow(run, as_json)


@click.command()
@click.argument("run", default="")
@click.option("--model", "default_model", metavar="PROVIDER:NAME", help="Go on with a failed run on this model.")
@_detach
@_as_json
def resume(run: str, default_model: str | None, detach: bool, as_json: bool) -> int:
    """Answer what a run waits for, or go on with a failed one.

    With no RUN, it takes the newest that waits or has failed.
    """
    resumed = connect().using(default_model=default_model).send(Resume(run=run))
    return 0 if detach else follow(resumed.run, as_json, resumed.after)


@click.command()
@click.argument("approval")
@click.option("--always", "scope", flag_value="always", help="Allow calls like it in this project from now on.")
@click.option("--all", "scope", flag_value="run", help="Allow the rest of the run too, short of high risk.")
@click.option("--command", default="", metavar="TEXT", help="Run this command in its place.")
@click.option("--reply", default="", metavar="TEXT", help="The answer to a question.")
@_detach
@_as_json
def approve(approval: str, scope: Scope | None, command: str, reply: str, detach: bool, as_json: bool) -> int:
    """Say yes to an approval, then follow its run."""
    return _go_on(connect().approve(approval, scope=scope or "once", command=command, reply=reply), detach, as_json)


@click.command()
@click.argument("approval")
@click.option("--reason", default="", metavar="TEXT", help="What the model is told.")
@_detach
@_as_json
def deny(approval: str, reason: str, detach: bool, as_json: bool) -> int:
    """Say no to an approval, then follow its run."""
    return _go_on(connect().deny(approval, reason), detach, as_json)


def _go_on(receipt: AnswerReceipt, detach: bool, as_json: bool) -> int:
    if receipt.unchanged:
        remark(f"{receipt.unchanged} Nothing was changed.")
    if not receipt.agrees:
        return EXIT_FAILED
    return 0 if detach else follow(receipt.run, as_json, receipt.after)


@click.command()
@click.argument("run")
def cancel(run: str) -> None:
    """Cancel a run and end its commands."""
    was = connect().send(Cancel(run=run))
    remark(f"Run {run} was already {was}." if was in FINISHED else f"Cancelled {run}.")
