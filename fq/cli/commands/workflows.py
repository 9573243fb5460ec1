"""`fq run`."""

from typing import Any

import click

from fq.cli.commands.ask import with_options
from fq.cli.connect import connect
from fq.cli.output import say, say_json
from fq.cli.turn_options import TURN_OPTIONS
from fq.cli.turns import start_turn
from fq.core.errors import UsageError
from fq.core.text import one_line
from fq.protocol.workflows import GetWorkflow, ListWorkflows, RunWorkflow, WorkflowInfo, WorkflowStep
from fq.wording.inputs import inputs_of


@click.command()
@with_options(*TURN_OPTIONS)
@click.option("--graph", is_flag=True, help="Draw the workflow, and do not run it.")
@click.argument("workflow", required=False)
@click.argument("inputs", metavar="[KEY=VALUE]...", nargs=-1)
def run(workflow: str | None, inputs: tuple[str, ...], graph: bool, **options: Any) -> int:
    """Run a workflow, or list them.

    Its answer goes to standard output, and the progress of its steps to standard error.
    Ctrl-C cancels the run. Ctrl-\\ detaches from it, as closing the terminal does.
    """
    from fq.cli.stdin import read_piped

    if workflow is None and graph:
        raise UsageError("Name the workflow to draw. `fq run` lists them.")
    if workflow is not None and not graph:
        return start_turn(RunWorkflow(name=workflow, inputs=inputs_of(inputs), piped=read_piped()), **options)
    if workflow is None:
        listed = connect().send(ListWorkflows())
        say_json(listed) if options["as_json"] else say("\n".join(line for info in listed for line in _entry(info)))
    else:
        info = connect().send(GetWorkflow(name=workflow))
        say_json(info) if options["as_json"] else say("\n".join(drawing(info)))
    return 0


def _entry(info: WorkflowInfo) -> list[str]:
    wanted = [f"{each.name}=..." if each.default is None else f"[{each.name}=...]" for each in info.inputs]
    about = [f"    {each.name}: {one_line(each.description, 200)}" for each in info.inputs if each.description]
    summary = one_line(f"Cannot run: {info.fault}" if info.fault else info.description, 600)
    return [line for line in (" ".join([info.name, *wanted]), f"    {summary}", *about) if line.strip()]


def drawing(info: WorkflowInfo) -> list[str]:
    """Steps that can run side by side share a row of the graph, and are bracketed."""
    from graphlib import TopologicalSorter

    steps, lines = {step.name: step for step in info.steps}, list[str]()
    order, width = TopologicalSorter({step.name: step.needs for step in info.steps}), max(map(len, steps))
    order.prepare()
    above: set[str] = set()
    while row := set(order.get_ready()):
        marks = ["●"] if len(row) == 1 else ["┌", *"├" * (len(row) - 2), "└"]
        lines += ["▼"] * bool(lines)
        for mark, step in zip(marks, (step for step in info.steps if step.name in row), strict=True):
            lines.append(f"{mark} {step.name:<{width}}  {step.kind:<7}  {one_line(step.text, 60)}")
            if notes := _notes(step, above):
                lines.append(f"{'│' if mark in '┌├' else ' '} {'':<{width + 9}}  {'; '.join(notes)}")
        order.done(*row)
        above = row
    return lines


def _notes(step: WorkflowStep, above: set[str]) -> list[str]:
    cause = "denial" if step.kind == "approve" else "failure"
    notes = {
        f"after {', '.join(step.needs)}": set(step.needs) != above,
        f"when {one_line(step.when, 60)}": step.when,
        "for each item": step.for_each,
        f"↑ on {cause} back to {step.back_to}, {step.attempts} attempts": step.back_to,
    }
    return [note for note, applies in notes.items() if applies]
