"""Starting, following, listing and answering runs."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fq.core.errors import ErrorCode
from fq.protocol.events import Event, PendingApproval, Scope, TokenUsage
from fq.protocol.frames import Change, Frame, Request
from fq.protocol.records import Record

Status = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
FINISHED: tuple[Status, ...] = ("done", "failed", "cancelled")
PolicyName = Literal["ask", "focused", "auto", "never"]
ReportFormat = Literal["md", "html", "json"]


class Outcome(Record):
    """Where a run stands when it has ended, or waits for a person."""

    run: str
    status: Status
    answer: str = ""
    value: object = None  # the answer parsed, if it had to fit a schema
    verification: str = ""  # empty if it changed no code
    error: str = ""
    code: ErrorCode | None = None
    approval: PendingApproval | None = None
    usage: TokenUsage = TokenUsage()
    cost: float | None = None
    seconds: float = 0.0

    @property
    def verified(self) -> bool:
        return self.verification.startswith("verified")


class Paused(Frame):
    """The followed run needs a person."""

    type = "paused"
    run: str  # the one that waits
    earlier: bool  # it is an earlier run of the session, which the followed one is queued behind
    approval: PendingApproval | None  # None: it has lost its environment, and needs a resume
    workspace: str


class Unpaused(Frame):
    type = "unpaused"


class Follow(Request[Outcome]):
    """Send the run's events after this one, until it ends."""

    run: str
    after: int = 0
    events: bool = True
    until_paused: bool = False

    def rest_after(self, frame: Frame) -> "Follow":
        return self.replace(after=frame.seq) if isinstance(frame, Event) else self

    def may_be_outdated(self, result: Outcome) -> bool:
        return result.status == "waiting"


class StartRun(Change[Outcome]):
    """Its key becomes the run's id."""

    follow: bool = False

    def rest_after(self, frame: Frame) -> Request[Outcome]:
        return Follow(run=self.key, after=frame.seq) if isinstance(frame, Event) else self


class StartInSession(StartRun):
    session: str = ""  # empty: a new one, with the run's id
    ephemeral: bool = False  # keep the session out of lists and memory, and delete it when it ends
    worktree: bool = False  # from this run on, the session works on a branch and checkout of its own


class Ask(StartInSession):
    prompt: str
    last_session: bool = False
    piped: bytes = b""
    images: Sequence[str] = ()  # paths
    attachments: Mapping[str, bytes] = {}  # by file name
    titled: bool = False  # have the model name the session once it has gone quiet
    schema: Mapping[str, object] | None = None  # a JSON Schema that the answer must fit
    require_verified: bool = False  # else the outcome's code is not_verified


class Analyze(StartRun):
    files: Sequence[str]
    question: str = ""
    baseline: Sequence[str] = ()  # files from a normal time
    exhaustive: bool = False
    no_model: bool = False
    options: Mapping[str, object] = {}  # for loading


class GetReport(Request[str]):
    run: str
    format: ReportFormat = "md"


class RunSummary(Record):
    id: str
    status: Status
    mode: str
    session: str | None
    prompt: str  # its start
    approval: PendingApproval | None
    model: str
    queue: str
    created: float
    seconds: float
    usage: TokenUsage
    cost: float | None
    error: str | None
    worktree: str = ""  # the run that made the worktree which it works in, or merges

    @property
    def finished(self) -> bool:
        return self.status in FINISHED


class RunList(Record):
    runs: Sequence[RunSummary]
    more: bool


class ListRuns(Request[RunList]):
    """Newest first."""

    limit: int = 0  # 0: all
    status: Status | None = None


class GetRun(Request[RunSummary]):
    run: str


class RunChanged(Frame):
    type = "run_changed"
    run: RunSummary
    cursor: int | None  # None while the first list is being sent


class Watch(Request[None]):
    """Send each run that is unfinished or began after `since`, then any whose status or approval changes."""

    since: float
    cursor: int | None = None  # leave the list out, and go on after this change

    def rest_after(self, frame: Frame) -> "Watch":
        return self.replace(cursor=frame.cursor) if isinstance(frame, RunChanged) else self


class ListApprovals(Request[list[PendingApproval]]):
    """Oldest first."""


class Position(Record):
    """Where to follow a run from."""

    run: str
    after: int


class AnswerReceipt(Position):
    unchanged: str  # why the answer changed nothing, or empty if it was stored
    agrees: bool  # whether the answer that stands says the same


class AnswerApproval(Change[AnswerReceipt]):
    approval: str
    approved: bool
    text: str = ""  # the reason for a no, or the reply to a question
    scope: Scope = "once"
    command: str = ""  # to run in place of the one that was shown
    together: Sequence[str] = ()  # ids from the approval's `following`, which get the same answer


class BeStrict(Change[None]):
    """Make every change of this run ask, and forget what "always" saved for its project."""

    run: str


class SetPolicy(Change[bool]):
    """Judge the run's next calls, and its sub-agents', by this policy. False if it has ended or is no agent's turn.

    A question that is already open stays open.
    """

    run: str
    policy: PolicyName


class Cancel(Change[Status]):
    """Gives the status that the run had."""

    run: str


class Interrupt(Change[list[str]]):
    """Cancel, but keep the reply so far in the conversation, and leave background commands running.

    Gives what the user had typed and the model has not seen.
    """

    run: str


class Steer(Change[bool]):
    """False if the run is past taking more words."""

    run: str
    text: str


class Resume(Change[Position]):
    """Give a run the client's keys, and put it back to work if it had failed or lacked them."""

    run: str = ""  # empty: the newest that waits or has failed
