"""`fq analyze` and `fq report`."""

import os
import sys
from typing import Any

import click

from fq.cli.commands.sql import load_options
from fq.cli.connect import connect
from fq.cli.output import say, say_exactly
from fq.core.errors import UsageError
from fq.core.paths import make_private_dir, state_dir
from fq.protocol.runs import Analyze, GetReport, ReportFormat
from fq.protocol.wire import new_id


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("-q", "--question", default="", help="What you want to know.")
@click.option("--baseline", metavar="FILE", multiple=True, help="A file from a normal time, to compare with.")
@click.option("--model", "default_model", metavar="PROVIDER:NAME", help="The model.")
@click.option("--wait", is_flag=True, help="Follow it, and print the report. Ctrl-C only detaches.")
@click.option("--exhaustive", is_flag=True, help="Show the model every row, and not only the evidence.")
@click.option("--no-model", is_flag=True, help="Report what SQL alone measures.")
@load_options
def analyze(files: tuple[str, ...], default_model: str | None, wait: bool, **given: Any) -> int:
    """Analyse logs and tables in the background, covering every row.

    Prints the run's id. `-` reads standard input.
    """
    from fq.cli.following import Follower, choose_view

    if given["no_model"] and (given["exhaustive"] or default_model):
        raise UsageError("--no-model cannot go with --exhaustive or --model. Leave one out.")
    if "-" in files and "-" in given["baseline"]:
        raise UsageError("Standard input can be read only once. Name a file for the baseline.")
    run_id = new_id()
    names = [_save_stream(name, run_id) if _is_stream(name) else name for name in dict.fromkeys(files)]
    given["baseline"] = [_save_stream(name, run_id) if _is_stream(name) else name for name in given["baseline"]]
    client, request = connect().using(default_model=default_model), Analyze(key=run_id, files=names, **given)
    if wait:
        return Follower(client, choose_view(), cancels=False).start(request)
    say(client.send(request).run)
    return 0


def _is_stream(name: str) -> bool:
    return name in ("-", "/dev/stdin") or name.startswith(("/dev/fd/", "/proc/self/fd/"))


def _save_stream(name: str, run_id: str) -> str:
    """The worker cannot read this process's input, so it is kept with the run."""
    import shutil

    if name == "-" and sys.stdin.isatty():
        raise UsageError("`-` reads piped input, and there is none. Pipe data in, or name a file.")
    make_private_dir(state_dir(os.environ))
    make_private_dir(folder := os.path.join(state_dir(os.environ), "runs", run_id))
    path = os.path.join(folder, "stdin" if name == "-" else os.path.basename(name))
    with open(0 if name == "-" else name, "rb") as source, open(path, "wb") as copy:
        shutil.copyfileobj(source, copy)
    return path


@click.command()
@click.argument("run")
@click.option("--format", "form", type=click.Choice(["md", "html", "json"]), default="md", show_default=True)
def report(run: str, form: ReportFormat) -> None:
    """Print the report of a finished analysis."""
    text = connect().send(GetReport(run=run, format=form))
    if form == "md" and sys.stdout.isatty():
        from fq.cli.terminal.view import TerminalView

        TerminalView().show_document(text)
    else:
        say_exactly(text)
