"""Which step goes next, and what each ending leads to. It has no effect: each change gives new states.

pending ─► running ─► done
   │ ▲        ├─► failed ─► (a resume) pending
   │ └────────┴─► sent_back, until nothing that it would repeat is still at work
   └─► skipped
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from fq.workflows.definition import StepDefinition, Workflow

_PASSED = ("done", "skipped", "tolerated")


@dataclass(frozen=True)
class StepState:
    # tolerated: it failed, and may.
    status: Literal["pending", "running", "done", "skipped", "tolerated", "sent_back", "failed"] = "pending"
    attempt: int = 0  # how often it has been started
    failures: int = 0  # counted against `attempts`
    children: tuple[str, ...] = ()  # the runs of its last attempt
    inline: bool = False  # the workflow's own run executes it
    resumed: bool = False  # what its last attempt finished still stands
    feedback: tuple[str, ...] = ()  # the steps that sent it back
    error: str = ""


States = Mapping[str, StepState]


def initial(workflow: Workflow) -> dict[str, StepState]:
    return dict.fromkeys(workflow.steps, StepState())


def having(states: States, status: str) -> list[str]:
    return [name for name, state in states.items() if state.status == status]


def ready(workflow: Workflow, states: States) -> list[str]:
    """The steps that may start. None does after a failure, nor one that is about to be repeated."""
    if having(states, "failed"):
        return []
    held = {name for back in having(states, "sent_back") for name in workflow.from_step(workflow.steps[back].back_to)}
    passed = {name for name, state in states.items() if state.status in _PASSED}
    return [
        name for name in having(states, "pending") if passed.issuperset(workflow.steps[name].needs) and name not in held
    ]


def started(state: StepState, children: tuple[str, ...] = (), *, inline: bool = False) -> StepState:
    return replace(state, status="running", attempt=state.attempt + 1, children=children, inline=inline, resumed=False)


def skipped(state: StepState) -> StepState:
    return replace(state, status="skipped", feedback=(), resumed=False)


def ended(step: StepDefinition, state: StepState, error: str = "", *, final: bool = False) -> StepState:
    """A `final` error is one that neither going back nor `allow_failure` may pass over."""
    state = replace(state, inline=False, error=error)
    if not error:
        return replace(state, status="done", feedback=())
    state = replace(state, failures=state.failures + 1)
    if not final and step.back_to and state.failures < step.attempts:
        return replace(state, status="sent_back")
    if not final and step.allow_failure:
        return replace(state, status="tolerated", feedback=())
    return replace(state, status="failed")


def gone_back(workflow: Workflow, states: States) -> dict[str, StepState]:
    """Make pending again all that depends on a step that was gone back to. Work in progress ends first."""
    new = dict(states)
    for name in having(states, "sent_back"):
        target = workflow.steps[name].back_to
        repeated = workflow.from_step(target)
        if new[name].status != "sent_back" or any(_is_working(workflow, new, other) for other in repeated):
            continue
        senders = [other for other in repeated if new[other].status == "sent_back"]
        # One that goes further back repeats all of this too.
        if any(workflow.steps[other].back_to not in repeated for other in senders):
            continue
        for other in repeated:
            if new[other].status != "failed":
                # Only steps before all the senders start their count anew, so going back always ends.
                fresh = other not in senders and all(other in workflow.earlier[sender] for sender in senders)
                failures = 0 if fresh else new[other].failures
                new[other] = replace(new[other], status="pending", failures=failures, children=(), resumed=False)
        for back_to in {workflow.steps[sender].back_to for sender in senders}:
            told = tuple(sender for sender in senders if workflow.steps[sender].back_to == back_to)
            new[back_to] = replace(new[back_to], feedback=told)
    return new


def _is_working(workflow: Workflow, states: States, name: str) -> bool:
    """A question that is still open can be taken back."""
    return states[name].status == "running" and workflow.steps[name].kind != "approve"


def working(workflow: Workflow, states: States) -> list[str]:
    """The steps to wait for. After a failure, questions are left for the resume."""
    running = having(states, "running")
    return [name for name in running if _is_working(workflow, states, name)] if having(states, "failed") else running


def for_resume(states: States) -> dict[str, StepState]:
    """Each failed step starts again, with all its attempts."""
    return {
        name: replace(state, status="pending", failures=0, resumed=True) if state.status == "failed" else state
        for name, state in states.items()
    }
