"""The records that describe a run. They are stored as JSON, less the fields that hold their default."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fq.core.messages import Image, Usage
from fq.core.modes import Mode
from fq.core.settings import Policy

Status = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
Ending = Literal["done", "failed", "cancelled"]


@dataclass
class Wait:
    """What a parked run waits for."""

    approval: str = ""
    children: bool = False
    until: float = 0.0
    environment: bool = False
    # Narrows `children`: it is over once no unfinished child or open approval has an id that starts with one of these.
    first_of: list[str] = field(default_factory=list)


class Waits(Exception):
    """Raised by a step that cannot go on yet. The step is repeated when the wait is over."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


@dataclass
class Check:
    """Where the run's code changes stand with the verification gate."""

    edited: bool = False
    command: str = ""  # the best check that has passed since the last edit
    rank: str = ""
    tests_fail: bool = False  # no other kind of check makes up for that
    sent_back: bool = False


@dataclass(slots=True)
class Origin:
    """The host and state folder that a run was submitted from, which hold its environment."""

    host: str = ""
    state_dir: str = ""


@dataclass(slots=True)
class Concurrency:
    """Of the unfinished runs with one key, only the first `limit` may go. The others are blocked."""

    key: str = ""
    limit: int = 1
    blocked: bool = False


@dataclass(slots=True)
class Execution:
    """Which worker has the run, and how its workers have fared."""

    lease: str = ""
    last_write: str = ""  # lets a worker recognise a commit whose reply was lost
    deaths: int = 0  # of its workers, since its last step
    cleaned_up: bool = False


@dataclass(slots=True)
class ChildRuns:
    unfinished: list[str] = field(default_factory=list)
    made: int = 0
    planned: int = 0


@dataclass(slots=True)
class TurnState:
    """Where an agent's run stands in its conversation."""

    start: int | None = None  # where its prompt is in the transcript
    steps: int = 0
    compacted: bool = False
    warned_of_overflow: bool = False  # the user was told that its input did not fit the window
    steering: list[str] = field(default_factory=list)
    steering_files: dict[str, str] = field(default_factory=dict)  # that it names with @: their text
    steering_images: list[Image] = field(default_factory=list)
    closed: bool = False  # too late to steer
    interrupted: bool = False
    window_used: float = 0.0  # the share of the model's window, after its last reply
    trust: Literal["", "all", "strict"] = ""
    policy: Policy | None = None  # chosen by the user since the run began
    check: Check = field(default_factory=Check)
    misfits: int = 0  # answers in a row that did not fit the schema
    hook_blocks: int = 0  # times that a Stop hook has sent it back
    halted: str = ""  # why a hook has ended it

    def policy_now(self, submitted: Policy) -> Policy:
        """For a root run and its sub-agents, given the policy that it was submitted with."""
        policy = self.policy or submitted
        return "ask" if self.trust == "strict" and policy != "never" else policy


@dataclass(slots=True)
class Spending:
    usage: Usage = field(default_factory=Usage)
    cost: float | None = 0.0  # None: a model's price is unknown
    caps_passed: int = 0  # how many times its spending cap the user has agreed to go past


@dataclass(slots=True)
class Run:
    id: str
    kind: str  # names its graph
    mode: str
    queue: str
    prompt: str = ""  # its start; the whole is in the transcript
    status: Status = "queued"
    session: str = ""
    model: str = ""
    parent: str = ""
    worktree: str = ""  # the id of the one that it works in, or merges
    step: str = ""  # the step of its parent's workflow that it carries out
    step_items: int = 0  # how many runs share that step, if it has `for_each`
    created: float = 0.0
    ended: float = 0.0
    error: str = ""
    events: int = 0
    wait: Wait | None = None
    approvals: list[str] = field(default_factory=list)  # unanswered: its own and its children's
    origin: Origin = field(default_factory=Origin)
    concurrency: Concurrency = field(default_factory=Concurrency)
    execution: Execution = field(default_factory=Execution)
    child_runs: ChildRuns = field(default_factory=ChildRuns)
    turn: TurnState = field(default_factory=TurnState)
    spending: Spending = field(default_factory=Spending)

    @property
    def shown_status(self) -> Status:
        """As users see it: a run waits when it needs an answer, and is running while its children work."""
        return "waiting" if self.approvals else "running" if self.wait and self.wait.children else self.status

    @property
    def finished(self) -> bool:
        return self.status in ("done", "failed", "cancelled")

    @property
    def background(self) -> bool:
        return bool(self.step) or self.kind not in ("agent", "compaction", "command", "review")

    @property
    def delegated(self) -> bool:
        """Whether it is a child that no workflow's author wrote: a sub-agent, or an analysis's window."""
        return bool(self.parent) and not self.step

    @property
    def root(self) -> str:
        """A child's id is its parent's, a dot and a name."""
        return self.id.partition(".")[0] if self.parent else self.id

    @property
    def transcript(self) -> str:
        return self.session or self.id


@dataclass
class RunInput:
    """What was asked, and under which settings. It holds no environment and no key."""

    cwd: str
    workspace: str
    settings: dict[str, Any] = field(default_factory=dict)
    prompt: str = ""
    piped: str = ""
    shell_context: str = ""
    files: dict[str, str] = field(default_factory=dict)  # named with @ in the prompt: their text
    tables: list[str] = field(default_factory=list)  # data files that came as bytes: where they are kept
    images: list[Image] = field(default_factory=list)
    modes: dict[str, Mode] = field(default_factory=dict)  # the user's own, as they were at the submit
    trusted: bool = False  # whether the project's own files count
    titled: bool = False  # whether to have the model name the session
    schema: dict[str, Any] | None = None  # the JSON Schema that the answer must fit
    require_verified: bool = False
    ends_session: bool = False  # it was asked on its own, and not in a session that a front end keeps open
    payload: dict[str, Any] = field(default_factory=dict)  # the input of a graph other than the agent's
    project: str = ""  # if the workspace is a worktree that fq made: the checkout that it was made from

    @property
    def project_folder(self) -> str:
        """Whose set-up, trust, grants and memory the run has."""
        return self.project or self.workspace

    def with_prompt(self, prompt: str) -> "RunInput":
        """The same place and settings, with nothing attached."""
        return replace(self, prompt=prompt, piped="", shell_context="", files={}, tables=[], images=[])


@dataclass
class Answer:
    approved: bool
    text: str = ""  # the reason for a no, or the reply to a question
    scope: Literal["once", "always", "run"] = "once"
    command: str = ""  # the command as the user edited it


@dataclass
class Approval:
    """A question to the user. Its id is the run's, a dash, and a name that is fixed by what it asks about."""

    id: str
    tool: str
    args: dict[str, Any]
    risk: str
    reason: str
    kind: Literal["tool", "question", "cost", "step"] = "tool"
    diff: str = ""
    # The content of the file that the diff was made from.
    fingerprint: str | None = None
    always: list[str] = field(default_factory=list)  # the rules that "always" would save
    answer: Answer | None = None
    following: list["Approval"] = field(default_factory=list)  # later edits of the reply, shown with this one


def run_of(approval_id: str) -> str:
    return approval_id.rpartition("-")[0]


@dataclass
class Environment:
    """The client's. It can hold keys, so it lives in an owner-only file and never in the store."""

    variables: dict[str, str]
    for_models: dict[str, str]  # the same, with a trusted project's provider variables
    mcp_servers: list[dict[str, Any]] = field(default_factory=list)
    umask: int = 0o022
    hooks: list[dict[str, Any]] = field(default_factory=list)
