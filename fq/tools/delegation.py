"""Handing a run over to another mode, and giving a task to a sub-agent."""

from typing import Annotated

from fq.core.errors import FqError
from fq.core.modes import Mode
from fq.core.runs import Run, Wait, Waits
from fq.core.text import one_line
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import CHECKPOINTS, Json
from fq.tools import registry
from fq.tools.base import Result, Use, tool
from fq.tools.context import RunContext

MAX_SUB_AGENTS = 4


def hands_over(mode: Mode) -> bool:
    return mode.name == "auto"


def _choices(context: RunContext) -> dict[str, Mode]:
    current = context.mode
    others = {name: mode for name, mode in context.modes.items() if not hands_over(mode) and mode.tools}
    if hands_over(current):
        return {name: mode for name, mode in others.items() if not mode.role}
    return {name: mode for name, mode in others.items() if registry.rights_of(mode) <= registry.rights_of(current)}


def _details(context: RunContext) -> str:
    if hands_over(context.mode):
        how, listed = "It takes over this conversation and answers the user.", _choices(context)
    else:
        how = "It sees only `task`, and reports back. Several calls in one reply run at once."
        listed = {n: m for n, m in _choices(context).items() if m.role or n in context.request.modes}
    return how + "".join(f"\n{name}: {mode.description}" for name, mode in listed.items())


@tool("none", details=_details)
def delegate(use: Use, mode: str, task: Annotated[str, "What to do, and what to report"]) -> Result:
    """Give work to a specialist."""
    context = use.context
    if mode not in (choices := _choices(context)):
        raise FqError(f"The {context.mode.name} mode cannot delegate to {mode!r}. Choose: {', '.join(choices)}.")
    if hands_over(context.mode):
        note = f"You are now the {mode} specialist, with its tools. Do the task and answer the user."
        return Result("", note=note, also=lambda tx, run: _hand_over(tx, run, mode))
    child_id = f"{context.run.id}.{use.slot}"

    def start_or_collect(tx: Transaction, run: Run) -> Json | None:
        child = Run(child_id, "agent", mode, run.queue, one_line(task, 200), model=run.model, parent=run.id)
        child.host, child.state_dir = run.host, run.state_dir
        child.line, child.width = f"children:{run.id}", MAX_SUB_AGENTS
        lifecycle.submit(tx, child, context.request.with_prompt(task))
        return lifecycle.outcome(tx, child_id)

    if not (outcome := context.held.write(start_or_collect)):
        raise Waits(Wait(children=True))
    if outcome["type"] != "done":
        raise FqError(f"The sub-agent {outcome['type']}. {outcome.get('error', '')}".strip())
    return Result(outcome["answer"])


def _hand_over(tx: Transaction, run: Run, mode: str) -> None:
    if run.mode != mode:
        run.mode = mode
        CHECKPOINTS.of(run.id).drop(tx)  # the specialist's graph starts from the transcript
        tx.emit(run, "handover", mode=mode)
