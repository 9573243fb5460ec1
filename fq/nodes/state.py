"""The agent graph's state. Messages are in the transcript, so a checkpoint stays small."""

from typing import Any, TypedDict


class Clearance(TypedDict):
    """What the gate decided about one call."""

    slot: int
    verdict: str  # allow, approved, or refused
    risk: str
    reason: str
    confined: bool
    alone: bool  # it must not run beside other calls


class WaitingState(TypedDict, total=False):
    wait: dict[str, Any] | None  # a `Wait`
    result: dict[str, Any]  # the fields of the run's `done` event


class AgentState(WaitingState, total=False):
    calls_open: bool
    crowded: bool  # the history must shrink before the next call
    made_room: bool
    overflows: int  # in a row
    batch: list[Clearance]
    repeats: dict[str, int]  # how often a call gave the same result since the workspace last changed
    sent_back: bool  # a reply that would have ended the run was answered
