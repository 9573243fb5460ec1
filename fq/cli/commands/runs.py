"""Listing, following and answering runs."""

import click

from fq.cli.client import call, caller
from fq.cli.output import Json, ago, dollars, duration, remark, say, say_json, say_table, tokens
from fq.core.errors import EXIT_FAILED

TABLE_RUNS = 20
JSON_RUNS = 250
_STATUSES = click.Choice(["queued", "running", "waiting", "done", "failed", "cancelled"])
_as_json = click.option("--json", "as_json", is_flag=True, help="Print events, one a line.")
_detach = click.option("--detach", is_flag=True, help="Return without following the run.")


def follow(run_id: str, as_json: bool, after: int = 0, cancels: bool = True) -> int:
    from fq.cli.following import Follower
    from fq.cli.views import choose_view

    return Follower(run_id, choose_view(as_json), after=after, cancels=cancels).follow()


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--status", type=_STATUSES, default=None, help="Only the runs in this state.")
@click.option("--all", "everything", is_flag=True, help=f"Not only the last {TABLE_RUNS} ({JSON_RUNS} in JSON).")
def runs(as_json: bool, status: str | None, everything: bool) -> None:
    """List runs, newest first."""
    found = call("runs.newest", limit=0 if everything else JSON_RUNS if as_json else TABLE_RUNS, status=status or "")
    if as_json:
        say_json(found["runs"])
    elif not found["runs"]:
        say(f"No run is {status}." if status else "No runs yet. Start one with `fq ask WORDS...`.")
    else:
        header = ("RUN", "STATUS", "MODE", "AGO", "TOOK", "TOKENS", "COST", "PROMPT")
        say_table([header, *map(_row, found["runs"])], spare=("COST", "TOKENS", "TOOK"))
        for approval in filter(None, (run["approval"] for run in found["runs"])):
            from fq.cli.wording import about_call
            from fq.core.text import one_line

            say(f"Waiting: {approval['id']}  {approval['tool']} {one_line(about_call(approval['args']), 60)}")
    if found["more"]:
        remark("There are older runs: add --all, or --status waiting.")


def _row(run: Json) -> tuple[str, ...]:
    used = run["usage"]["input_tokens"] + run["usage"]["output_tokens"]
    spent = (ago(run["created"]), duration(run["seconds"]), tokens(used), dollars(run["cost"]))
    return run["id"], run["status"], run["mode"], *spent, run["prompt"]


@click.command()
@click.argument("run")
@_as_json
def attach(run: str, as_json: bool) -> int:
    """Replay a run and follow it. Ctrl-C only detaches."""
    return follow(run, as_json, cancels=False)


@click.command()
@click.argument("run", default="")
@click.option("--model", "default_model", metavar="PROVIDER:NAME", help="Go on with a failed run on this model.")
@_detach
@_as_json
def resume(run: str, default_model: str | None, detach: bool, as_json: bool) -> int:
    """Answer what a run waits for, or go on with a failed one.

    With no RUN, it takes the newest that waits or has failed.
    """
    resumed = call("resuming.resume", caller=caller(default_model=default_model), run_id=run)
    return 0 if detach else follow(resumed["run"], as_json, resumed["after"], cancels=False)


@click.command()
@click.argument("approval")
@click.option("--always", "scope", flag_value="always", help="Allow calls like it in this project from now on.")
@click.option("--all", "scope", flag_value="run", help="Allow the rest of the run too, short of high risk.")
@click.option("--command", default="", metavar="TEXT", help="Run this command in its place.")
@click.option("--reply", default="", metavar="TEXT", help="The answer to a question.")
@_detach
@_as_json
def approve(approval: str, scope: str | None, command: str, reply: str, detach: bool, as_json: bool) -> int:
    """Say yes to an approval, then follow its run."""
    return _answer(approval, detach, as_json, approved=True, scope=scope or "once", command=command, text=reply)


@click.command()
@click.argument("approval")
@click.option("--reason", default="", metavar="TEXT", help="What the model is told.")
@_detach
@_as_json
def deny(approval: str, reason: str, detach: bool, as_json: bool) -> int:
    """Say no to an approval, then follow its run."""
    return _answer(approval, detach, as_json, approved=False, text=reason)


def _answer(approval: str, detach: bool, as_json: bool, **answer: object) -> int:
    outcome = call("runs.answer", approval_id=approval, **answer)
    if outcome["unchanged"]:
        remark(f"{outcome['unchanged']} Nothing was changed.")
    if not outcome["agrees"]:
        return EXIT_FAILED
    return 0 if detach else follow(outcome["run"], as_json, outcome["after"], cancels=False)


@click.command()
@click.argument("run")
def cancel(run: str) -> None:
    """Cancel a run and end its commands."""
    was = call("runs.cancel", run_id=run)
    remark(f"Run {run} was already {was}." if was in ("done", "failed", "cancelled") else f"Cancelled {run}.")
