"""The one place where a run is interrupted. Any node can lead here by raising `Waits`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from langgraph.types import interrupt

from fq.core.runs import Wait, Waits
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store.lifecycle import is_over

S = TypeVar("S")


def wait(state: WaitingState, context: RunContext) -> WaitingState:
    """Answers are in the store and never in a resume value, so a repeated wake-up cannot answer anything."""
    pending = state["wait"] or {}
    if not is_over(context.leased.records.run(context.run.id), Wait(**pending)):
        interrupt(pending)
    return {"wait": None}


def may_wait(node: Callable[[S, RunContext], Any], state: S, context: RunContext) -> Any:
    try:
        return node(state, context)
    except Waits as waits:
        return {"wait": asdict(waits.wait)}
