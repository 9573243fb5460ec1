"""A run's events. They are stored, and printed by `--json`, in this form."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fq.core.errors import ErrorCode
from fq.protocol.frames import Frame
from fq.protocol.records import Record

Scope = Literal["once", "always", "run"]


class TokenUsage(Record):
    input_tokens: int = 0  # includes the cached ones
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class FollowingEdit(Record):
    """A later edit of the same reply. Its diff is from the file as the edits before it leave it."""

    id: str
    tool: str
    path: str
    diff: str


class PendingApproval(Record):
    """What a run asks of a person: leave to make a call, to spend more or to pass a step; or a question's reply."""

    id: str
    kind: Literal["tool", "question", "cost", "step"]
    tool: str
    args: Mapping[str, object]
    risk: str
    reason: str
    diff: str = ""
    always: Sequence[str] = ()  # the rules that "always" would save; none if that is not offered
    following: Sequence[FollowingEdit] = ()  # can be answered together with this one
    workspace: str = ""  # its project; given in lists, and not in events

    @property
    def run(self) -> str:
        return self.id.rpartition("-")[0]

    @property
    def command(self) -> str:
        """The shell command that it is about, if it is about one."""
        return str(self.args.get("command", "")) if self.tool == "run_shell" else ""

    @property
    def question(self) -> str:
        return str(self.args.get("question", "")) if self.kind == "question" else ""

    @property
    def options(self) -> list[str]:
        options = self.args.get("options") if self.kind == "question" else None
        return list(map(str, options)) if isinstance(options, list) else []


class TodoItem(Record):
    text: str
    status: Literal["pending", "doing", "done"]


class DrawnChart(Record):
    title: str
    lines: Sequence[str]  # for a terminal, from its title on
    svg: str  # for a page that has the report's stylesheet


class ResultRows(Record):
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    more: bool = False


class Event(Frame):
    """The store fills in these three fields."""

    seq: int = 0  # from 1, with no gaps
    run: str = ""
    at: float = 0.0


class QueuedEvent(Event):
    type = "queued"
    mode: str
    model: str
    session: str


class TextEvent(Event):
    type = "text"
    text: str  # the next piece


class ThinkingEvent(Event):
    type = "thinking"
    text: str


class RetryEvent(Event):
    """The pieces since the last reply are void."""

    type = "retry"
    reason: str


class ReplyEvent(Event):
    """One model call has ended."""

    type = "reply"
    model: str
    calls: int
    window_used: float = 0.0  # the share of the model's window that the conversation now takes


class ToolCallEvent(Event):
    type = "tool_call"
    call: str
    slot: int  # where its result goes in the transcript; unlike `call`, it is never used twice
    tool: str
    args: Mapping[str, object]
    verdict: str
    risk: str
    reason: str
    confined: bool


class ToolOutputEvent(Event):
    """The end of what a running command has printed. It replaces the call's earlier one."""

    type = "tool_output"
    call: str
    text: str


class ToolResultEvent(Event):
    type = "tool_result"
    call: str
    slot: int
    tool: str
    failed: bool
    text: str
    note: str
    diff: str = ""
    exit_code: int | None = None
    unknown: bool = False  # whether it took effect cannot be known
    todos: Sequence[TodoItem] | None = None
    rows: ResultRows | None = None
    charts: Sequence[DrawnChart] = ()


class ApprovalEvent(Event):
    type = "approval"
    approval: PendingApproval


class AnsweredEvent(Event):
    type = "answered"
    approval_id: str
    approved: bool
    text: str
    scope: Scope
    command: str
    together: Sequence[str] = ()


class HandoverEvent(Event):
    type = "handover"
    mode: str


class SteeredEvent(Event):
    type = "steered"
    text: str


class ResumedEvent(Event):
    type = "resumed"


class NoticeEvent(Event):
    type = "notice"
    text: str


class StageEvent(Event):
    type = "stage"
    text: str


class ProgressEvent(Event):
    type = "progress"
    done: int
    total: int
    child: str = ""
    status: str = ""


class ChildEvent(Event):
    """A sub-agent has ended."""

    type = "child"
    done: int
    total: int
    child: str
    status: str
    answer: str = ""  # its report
    error: str = ""


class ChildStepEvent(Event):
    """A sub-agent's call, output, result or notice. Its id is the parent's, a dot and its `delegate` call's slot."""

    type = "child_step"
    child: str
    mode: str
    step: Event


class StepEvent(Event):
    """A workflow's step has changed its status, or one of its items has ended."""

    type = "step"
    step: str
    status: Literal["pending", "running", "done", "skipped", "failed"]
    kind: str = ""  # ask, shell, analyze or approve; empty for an item's end
    attempt: int = 0  # how often it has been started
    done: int = 0  # of its `for_each` items
    total: int = 0
    text: str = ""  # why it failed, or the start of what it gave


class EndEvent(Event):
    """A run's last event, unless a failed one is resumed."""

    answer: str = ""
    value: object = None  # the answer parsed, if it had to fit a schema
    verification: str = ""
    error: str = ""
    code: ErrorCode | None = None
    usage: TokenUsage = TokenUsage()
    cost: float | None = None  # None: a model's price is unknown
    seconds: float = 0.0


class DoneEvent(EndEvent):
    type = "done"
    quiet: bool = False  # a workflow found nothing to tell


class FailedEvent(EndEvent):
    type = "failed"


class CancelledEvent(EndEvent):
    type = "cancelled"
    interrupted: bool = False
