"""Listing and starting workflows."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fq.protocol.frames import Request
from fq.protocol.records import Record
from fq.protocol.runs import Ask


class WorkflowInput(Record):
    name: str
    description: str
    default: str | None  # None: it must be given


class WorkflowStep(Record):
    name: str
    kind: Literal["ask", "shell", "analyze", "approve"]
    text: str  # the start of its prompt, command or files
    needs: Sequence[str]
    when: str
    for_each: bool
    back_to: str  # on a failure or a denial
    attempts: int


class WorkflowInfo(Record):
    name: str
    path: str
    description: str = ""
    inputs: Sequence[WorkflowInput] = ()
    steps: Sequence[WorkflowStep] = ()
    fault: str = ""  # why it cannot run


class ListWorkflows(Request[list[WorkflowInfo]]):
    """Those that the client's directory has."""


class GetWorkflow(Request[WorkflowInfo]):
    name: str


class RunWorkflow(Ask):
    """A turn that a workflow answers. What is attached goes to each `ask` step, and a schema to the last."""

    prompt: str = ""  # not used
    name: str
    inputs: Mapping[str, str] = {}
