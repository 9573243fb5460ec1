"""`fq schedule`, and the hidden `fq _keep` that systemd and launchd run."""

import gc
import os
from pathlib import Path

import click

from fq.cli.commands.ask import Words
from fq.cli.commands.shared import as_json, verbs
from fq.cli.connect import connect
from fq.cli.output import remark, say, say_json, say_table
from fq.core.text import one_line
from fq.protocol.schedules import ListSchedules, RunSchedule, ScheduleInfo
from fq.wording.figures import ago
from fq.wording.inputs import inputs_of
from fq.wording.schedules import job_of, next_of

_ID = click.argument("schedule_id", metavar="ID")


@verbs
def schedule() -> None:
    """Run a prompt or a workflow at set times."""


@schedule.command(cls=Words, context_settings={"help_option_names": ["--help"]})
@click.argument("cron")
@click.argument("words", nargs=-1)
@click.option("--workflow", default="", metavar="NAME", help="Run this workflow. The words are its KEY=VALUE inputs.")
@click.option("--timezone", default="", metavar="ZONE", help="Such as Europe/Berlin. Default: yours.")
@click.option("--mode", "default_mode", metavar="MODE", help="The mode of its runs.")
@click.option("--model", "default_model", metavar="PROVIDER:NAME", help="Their model.")
@click.option(
    "--approval",
    "approval_policy",
    type=click.Choice(["ask", "focused", "auto", "never"]),
    help="Which changes ask first.",
)
@click.option("--worktree", is_flag=True, help="Give each run a branch and checkout of its own.")
@as_json
def add(
    cron: str, words: tuple[str, ...], workflow: str, timezone: str, worktree: bool, as_json: bool, **flags: str | None
) -> None:
    """Add a schedule, and print its id.

    CRON is five fields in quotes, such as '0 9 * * mon-fri', or @hourly, @daily, @weekly, @monthly or @yearly.
    Its runs get this directory and environment.
    """
    inputs = inputs_of(words) if workflow else {}
    prompt = "" if workflow else " ".join(words)
    added = (
        connect()
        .using(**flags)
        .add_schedule(cron, prompt, workflow=workflow, inputs=inputs, timezone=timezone, worktree=worktree)
    )
    say_json(added) if as_json else say(added.id)
    remark(f"{added.when} ({added.timezone}). Next: {next_of(added)}.")
    _warn([added])


@schedule.command()
@click.argument("schedule_id", metavar="[ID]", default="")
@as_json
def show(schedule_id: str, as_json: bool) -> None:
    """List the schedules, each with its next time and its last result."""
    listed = connect().send(ListSchedules(id=schedule_id))
    if as_json:
        say_json(listed)
    elif schedule_id:
        say("\n".join(f"{name:<10} {text}" for name, text in _details(listed[0]).items() if text))
    elif listed:
        rows = [(s.id, s.cron, next_of(s), _last(s), os.path.basename(s.cwd), one_line(job_of(s), 60)) for s in listed]
        say_table([("ID", "CRON", "NEXT", "LAST", "IN", "RUNS"), *rows], spare=("IN", "CRON"))
    else:
        say("There are no schedules. `fq schedule add '0 9 * * *' WORDS...` adds one.")
    _warn(listed)


@schedule.command()
@_ID
def pause(schedule_id: str) -> None:
    """Stop it from firing. A run that it has started goes on."""
    connect().pause_schedule(schedule_id)
    say(f"Paused. `fq schedule resume {schedule_id}` starts it again.")


@schedule.command()
@_ID
@click.option("--new-env", is_flag=True, help="Replace its variables and keys with this shell's.")
def resume(schedule_id: str, new_env: bool) -> None:
    """Let it fire again, from its next time on."""
    resumed = connect().resume_schedule(schedule_id, new_environment=new_env)
    say(f"Next: {next_of(resumed)}.")
    _warn([resumed])


@schedule.command()
@_ID
def remove(schedule_id: str) -> None:
    """Delete it, and its copy of your keys. Its runs stay."""
    connect().remove_schedule(schedule_id)
    say(f"Removed {schedule_id}.")


@schedule.command()
@_ID
@click.option("--detach", is_flag=True, help="Print the run's id and return.")
@click.option("--json", "as_json", is_flag=True, help="Print events, one a line.")
def run(schedule_id: str, detach: bool, as_json: bool) -> int:
    """Start its run now, just as a tick would, and follow it."""
    from fq.cli.following import Follower, choose_view

    if detach:
        say(connect().run_schedule(schedule_id).id)
        return 0
    return Follower(connect(), choose_view(as_json)).start(RunSchedule(id=schedule_id))


@click.command(hidden=True)
@click.option("--redis-url-file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def _keep(redis_url_file: Path | None) -> None:
    """Keep the service up, in the foreground."""
    from fq.client.keeper import keep_service_up

    gc.enable()
    if redis_url_file:
        os.environ["FQ_REDIS_URL"] = redis_url_file.read_text()
    keep_service_up(connect())


def _last(found: ScheduleInfo) -> str:
    if not found.last:
        return "never"
    return f"{found.last.status if found.last.run else 'not started'}, {ago(found.last.at)} ago"


def _details(found: ScheduleInfo) -> dict[str, str]:
    last = found.last
    return {
        "Runs": job_of(found),
        "In": f"{found.cwd} on {found.host}" + ", in a worktree" * found.worktree,
        "When": f"{found.cron}  ({found.when}, {found.timezone})",
        "Next": next_of(found),
        "Last": _last(found) + (f": fq attach {last.run}" if last and last.run else ""),
        "Error": last.error if last else "",
        "Failures": f"{found.failures} in a row" if found.failures else "",
        "Skipped": f"{found.skipped}, as the last run had not ended" if found.skipped else "",
    }


def _warn(listed: list[ScheduleInfo]) -> None:
    for found in listed:
        if found.state == "failing":
            cause = one_line(found.last.error if found.last else "", 200)
            mend = f"Then `fq schedule resume {found.id}`, with --new-env if a key has changed."
            remark(f"{found.id} paused itself after repeated failures: {cause}\nMend that. {mend}")
    for warning in dict.fromkeys(found.warning for found in listed if found.warning):
        remark(warning)
