"""A step's node."""

from collections.abc import Callable

from fq.core.errors import FqError
from fq.nodes.state import WaitingState
from fq.nodes.workflow.analyze import analyze
from fq.nodes.workflow.approve import approve
from fq.nodes.workflow.ask import ask
from fq.nodes.workflow.collect import collect
from fq.nodes.workflow.flow import Flow, StepResult, flow_of
from fq.nodes.workflow.shell import shell
from fq.runtime.context import RunContext
from fq.store.backends.base import StoreDown, StoreFull
from fq.workflows import progress, templates
from fq.workflows.definition import StepDefinition, StepKind

_STARTS: dict[StepKind, Callable[[Flow, StepDefinition], None]] = {
    "ask": ask,
    "shell": shell,
    "analyze": analyze,
    "approve": approve,
}


def take_step(state: WaitingState, context: RunContext) -> WaitingState:
    """The checkpoint that led here can be older than the states, so they decide which step starts."""
    flow = flow_of(context)
    if flow.next_step:
        _start(flow, flow.workflow.steps[flow.next_step])
    return collect(state, context)


def _start(flow: Flow, step: StepDefinition) -> None:
    state = flow.states[step.name]
    try:
        if step.when and not state.inline and not templates.evaluate(step.when, flow.values_for(step)):
            flow.change(step, progress.skipped(state), result=StepResult())
        else:
            _STARTS[step.kind](flow, step)
    except (StoreDown, StoreFull):
        raise
    except FqError as error:
        flow.end(step, StepResult(error=str(error), final=True))
