"""`fq worker`, `fq status` and `fq stop`."""

import gc
import os

import click

from fq.cli.commands.worktrees import say_worktrees
from fq.cli.connect import connect
from fq.cli.output import remark, say, say_json, say_table
from fq.core.paths import state_dir, worktrees_dir
from fq.protocol.changes import ListWorktrees
from fq.wording.figures import duration


@click.command()
@click.option("--queue", "queues", multiple=True, metavar="NAME", help="A queue to serve. Default: this host's.")
@click.option("--threads", type=click.IntRange(1, 1024), help="Runs at once. Default: the `threads` setting.")
def worker(queues: tuple[str, ...], threads: int | None) -> None:
    """Execute runs, in the foreground.

    It also takes analysis work for each provider that its environment sets up. SIGTERM hands its runs over at
    their next step; a second one, at once.
    """
    from fq.service.standalone import run_worker

    gc.enable()
    run_worker(connect().context.env, queues, threads)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def status(as_json: bool) -> int:
    """Show the service, its workers, queues and worktrees."""
    client = connect()
    found = client.status()
    folder = worktrees_dir(state_dir(client.context.env))
    worktrees = client.send(ListWorktrees()) if found.pid and not found.error and os.path.isdir(folder) else []
    if as_json:
        say_json(found.replace(worktrees=worktrees) if found.pid else found)
    elif not found.pid:
        say("The service is not running. It starts when it is needed.")
    elif found.error:
        remark(f"fq: The service runs as process {found.pid}, but: {found.error}")
    else:
        say(f"Service {found.pid}, with {found.unfinished} unfinished runs\nStore {found.store}\n")
        workers = [
            (w.host, w.pid, f"{duration(w.heartbeat)} ago", w.running, ", ".join(w.queues)) for w in found.workers
        ]
        say_table([("WORKER", "PID", "HEARTBEAT", "RUNS", "QUEUES"), *workers])
        say("")
        queues = [(q.name, q.depth, q.workers or "no live worker") for q in found.queues]
        say_table([("QUEUE", "DEPTH", "WORKERS"), *queues])
    if not (as_json or found.error):
        say_worktrees(worktrees, folder)
    return int(bool(found.error))


@click.command()
def stop() -> None:
    """Stop the service. Its runs go on when it next starts."""
    remark("Stopped." if connect().stop_service() else "The service is not running.")
