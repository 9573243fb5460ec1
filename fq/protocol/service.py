"""The service itself."""

from collections.abc import Sequence
from typing import Literal

from fq.core.errors import ErrorCode
from fq.protocol.changes import WorktreeInfo
from fq.protocol.frames import Request
from fq.protocol.records import Record


class WorkerStatus(Record):
    id: str
    host: str
    pid: int
    queues: Sequence[str]
    heartbeat: float  # seconds since the last
    running: int


class QueueStatus(Record):
    name: str
    depth: int
    workers: int


class ServiceStatus(Record):
    pid: int | None  # None: it is not running
    version: str = ""
    error: str = ""
    store: str = ""
    unfinished: int = 0
    workers: Sequence[WorkerStatus] = ()
    queues: Sequence[QueueStatus] = ()
    worktrees: Sequence[WorktreeInfo] = ()  # for a front end to fill in from `ListWorktrees`, which takes longer


class GetStatus(Request[ServiceStatus]):
    pass


class WarmUp(Request[None]):
    """Load what this client's first run will need."""


class StopService(Request[None]):
    """It has no answer: the connection closes when the process has ended."""


class Diagnosis(Record):
    topic: str
    outcome: Literal["ok", "warn", "fail"]
    text: str  # what was found, or how to mend it
    code: ErrorCode | None = None
    subject: str = ""


class Diagnose(Request[list[Diagnosis]]):
    pass
