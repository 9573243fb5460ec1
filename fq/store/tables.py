"""What is stored. A table marked "per" is used through `.of(id)`, and is deleted with its owner."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fq.core.messages import Message
from fq.core.runs import Approval, Run, RunInput, Status
from fq.protocol.changes import FileAction
from fq.protocol.records import from_json
from fq.protocol.sessions import SessionSummary
from fq.store.migrations import run_from_format_1
from fq.store.table import StoreTable

T = TypeVar("T")
Json = dict[str, Any]


@dataclass
class Work:
    """A run that needs a worker: to execute it, or to clean up after it."""

    queue: str
    host: str
    background: bool = False
    lease: str = ""
    finished: bool = False


@dataclass
class WorkerInfo:
    id: str
    host: str
    pid: int
    lock: str  # a file that it holds locked while it lives
    queues: list[str]
    lease_seconds: float
    beat: float
    threads: int = 32


@dataclass
class HostName:
    """A name that a machine has or had."""

    token: str  # the machine's
    state_dir: str
    gathered: bool = False  # what the machine stored under its other names has been moved to this one


@dataclass
class Step:
    """A change to the workspace, as two snapshots."""

    before: str
    after: str = ""  # empty until the change has ended
    paths: list[str] | None = None  # None: the snapshots are of the whole workspace
    host: str = ""  # the one that has the snapshots
    began: int = 0  # in nanoseconds, by that host's clock
    ended: int = 0
    secret_copies: list[str] = field(default_factory=list)  # snapshots of the secret files that a command names
    # Until it has ended, what tells its changes from others':
    command: str = ""
    folder: str = ""  # the command's
    inputs: list[str] = field(default_factory=list)  # the files that the command names to read
    reflog: int = 0  # the size of git's
    # Once it has ended. A changed path that is in neither list is uncertain.
    own: list[str] | None = None  # None: all
    others: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # path: a file outside the snapshots that it may be a copy of
    uncovered: dict[str, tuple[FileAction, str]] = field(default_factory=dict)  # changes that no snapshot shows


@dataclass
class HookReply:
    decision: str = ""  # allow, ask or deny; to deny an event that is no call is to block it
    reason: str = ""
    context: str = ""  # for the model
    notice: str = ""  # for the user
    halt: str = ""  # why the run must end
    updated_input: Json = field(default_factory=dict)
    updated_output: str | None = None
    pending: bool = False  # the hook has begun, and this is not yet its reply
    site: str = ""  # the `RunContext.site` where it began


@dataclass
class Artefact:
    digest: str
    name: str
    media_type: str
    size: int
    at: float


@dataclass
class RunChange:
    run: str
    status: Status  # as users see it
    approvals: list[str]


class RunTable(StoreTable[Run]):
    """Each record starts with its format, so that an older fq fails to read it and cannot save it with parts lost."""

    def decode(self, data: bytes) -> Run:
        if data.startswith(b"{"):
            return self._adapter().validate_python(run_from_format_1(data))
        return super().decode(data.removeprefix(b"2:"))

    def encode(self, value: Run) -> bytes:
        return b"2:" + super().encode(value)


class SessionTable(StoreTable[SessionSummary]):
    def __init__(self) -> None:
        self.bucket = "sessions"

    def decode(self, data: bytes) -> SessionSummary:
        return from_json(SessionSummary, json.loads(data))

    def encode(self, value: SessionSummary) -> bytes:
        return json.dumps(vars(value), ensure_ascii=False).encode(errors="replace")


RUNS = RunTable("runs", Run)  # by id, which sorts by time
INNER_RUNS = RunTable("inner-runs", Run)  # ids with a dot, which `fq runs` leaves out
REQUESTS = StoreTable("requests", RunInput)
SESSIONS = SessionTable()
HOSTS = StoreTable("hosts", HostName)
WORKERS = StoreTable("workers", WorkerInfo)
CONCURRENCY = StoreTable("lines", list[str])  # by concurrency key: its unfinished runs, in order
GRANTS = StoreTable("grants", list[str])  # by host and workspace: the rules saved by "always"
OWNERS = StoreTable("owners", list[str])  # an artefact's digest: the sessions that have it
RUN_CHANGES = StoreTable("run-changes", RunChange)  # a log; see feed.py
RESULTS = StoreTable("results", Json)  # by a request's idempotency key

# Indexes, so that no everyday request reads more as the store grows.
WORK = StoreTable("work", Work)
UNFINISHED = StoreTable("unfinished", str)  # run id: status
TIMERS = StoreTable("timers", str)  # due time and run id: its host
ENDED = StoreTable("ended", str)  # expiry time and run id: run id
RESULT_EXPIRY = StoreTable("result-expiry", str)  # expiry time and idempotency key: that key
RECENT_SESSIONS = StoreTable("recent-sessions", str)  # id of its last run: session id
LAST_SESSION = StoreTable("last-session", str)  # by host and workspace

RUN_TABLES: list[StoreTable[Any]] = []
SESSION_TABLES: list[StoreTable[Any]] = []


def per_run(bucket: str, kind: type[T]) -> StoreTable[T]:
    """A table that lasts until its run expires."""
    RUN_TABLES.append(table := StoreTable(bucket, kind))
    return table


def per_session(bucket: str, kind: type[T]) -> StoreTable[T]:
    """A table that lasts until its session is deleted. A run with no session is its own."""
    SESSION_TABLES.append(table := StoreTable(bucket, kind))
    return table


EVENTS = per_run("events", Json)
APPROVALS = per_run("approvals", Approval)
JOURNAL = per_run("journal", Json)  # by the transcript position of the call's result
HOOK_REPLIES = per_run("hooks", HookReply)  # by a digest of the event and the command
STEPS = per_run("steps", Step)  # by time; a sub-agent's are its parent's
SCRATCH = per_run("scratch", Json)  # what a graph keeps that is too large for a checkpoint
CHECKPOINTS = per_run("checkpoints", Json)

TRANSCRIPT = per_session("transcript", Message)
SESSION_RUNS = per_session("session-runs", str)  # run id: its kind
ARTEFACTS = per_session("artefacts", Artefact)  # by digest
SEEN = per_session("seen", str)  # path: the fingerprint of the content that the model last saw
NOTES = per_session("notes", Json)  # by topic; use it through notes.py


def runs_table(run_id: str) -> StoreTable[Run]:
    return INNER_RUNS if "." in run_id else RUNS
