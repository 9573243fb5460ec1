"""Giving a task to a sub-agent."""

from dataclasses import replace
from typing import Annotated

from fq.core.errors import FqError
from fq.core.modes import Mode
from fq.core.runs import Run, RunInput, Wait, Waits
from fq.core.text import one_line
from fq.runtime.context import RunContext
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.tools import registry
from fq.tools.base import ToolInvocation, ToolResult, tool

MAX_SUB_AGENTS = 4


def _choices(context: RunContext) -> dict[str, Mode]:
    """A sub-agent never has more rights than its parent."""
    rights = registry.rights_of(context.mode)
    return {name: mode for name, mode in context.modes.items() if mode.patterns and registry.rights_of(mode) <= rights}


def _details(context: RunContext) -> str:
    listed = {name: mode for name, mode in _choices(context).items() if mode.role or name in context.request.modes}
    return "Modes:" + "".join(f"\n{name}: {mode.description}" for name, mode in listed.items())


@tool("none", details=_details)
def delegate(
    invocation: ToolInvocation, mode: str, task: Annotated[str, "What to do, and what to report"]
) -> ToolResult:
    """Give a task to a sub-agent, which sees only `task` and reports back. Several in one reply run at once."""
    context = invocation.context
    if mode not in (choices := _choices(context)):
        raise FqError(f"The {context.mode.name} mode cannot delegate to {mode!r}. Choose: {', '.join(choices)}.")
    child_id = f"{context.run.id}.{invocation.slot}"

    def start_or_collect(tx: Transaction, run: Run) -> Json | None:
        child = Run(child_id, "agent", mode, run.queue, one_line(task, 200), model=run.model, parent=run.id)
        child.origin = run.origin
        child.concurrency.key, child.concurrency.limit = f"children:{run.id}", MAX_SUB_AGENTS
        lifecycle.submit(tx, child, _request_for(context, mode, task))
        return lifecycle.outcome(tx, child_id)

    if not (outcome := context.leased.write(start_or_collect)):
        raise Waits(Wait(children=True))
    if outcome["type"] != "done":
        raise FqError(f"The sub-agent {outcome['type']}. {outcome.get('error', '')}".strip())
    return ToolResult(outcome["answer"])


def _request_for(context: RunContext, name: str, task: str) -> RunInput:
    """What the parent's mode excludes, the sub-agent's does too."""
    request, mode = replace(context.request.with_prompt(task), schema=None), context.modes[name]
    if excluded := [pattern for pattern in (*context.mode.tools, *context.mode.deferred) if pattern.startswith("-")]:
        request.modes = {**request.modes, name: replace(mode, tools=[*mode.tools, *excluded])}
    return request
