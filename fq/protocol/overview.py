"""What a front end with pages needs: runs with their projects, and sessions a page at a time."""

from collections.abc import Sequence
from typing import Literal

from fq.protocol.events import Event
from fq.protocol.frames import Request
from fq.protocol.records import Record
from fq.protocol.runs import RunSummary
from fq.protocol.sessions import ImageInfo, SessionSummary


class RunCard(RunSummary):
    kind: str
    workspace: str
    changed_files: bool
    needs_environment: bool  # it has lost its keys, and waits for a resume

    @property
    def needs_user(self) -> bool:
        return bool(self.approval or self.needs_environment)


class Overview(Record):
    waiting: int  # how many need the user
    working: int
    unfinished: Sequence[RunCard]  # the oldest of those that wait, then of those that work
    finished: Sequence[RunCard]  # newest first
    more: bool
    cursor: int  # a `Watch` from here misses no later change


class GetOverview(Request[Overview]):
    """Of all projects."""

    limit: int = 30  # of finished runs
    unfinished: int = 50  # the most to list of each of the two kinds
    before: str = ""  # only finished runs that began before this one
    kind: str = ""


class StoredTurn(Record):
    """A run as a conversation shows it."""

    run: RunCard
    prompt: str
    images: Sequence[ImageInfo]
    # Adjacent pieces of text are joined, under the last one's `seq`. Expired events are rebuilt from the messages.
    events: Sequence[Event]


class GetTurn(Request[StoredTurn]):
    run: str


class TurnPage(Record):
    session: SessionSummary
    turns: Sequence[StoredTurn]  # oldest first
    more: bool


class GetTurns(Request[TurnPage]):
    """A session's last turns."""

    session: str
    before: str = ""  # a run
    limit: int = 20


class SessionMatch(SessionSummary):
    excerpt: str = ""  # of the message that matched, if the title did not


class SessionMatches(Record):
    sessions: Sequence[SessionMatch]
    next: str  # the `before` that goes on, or empty at the end


class SearchSessions(Request[SessionMatches]):
    """Newest first, those whose title and messages hold every word. One request reads for about half a second."""

    query: str = ""
    before: str = ""
    limit: int = 40


class SessionLink(Record):
    id: str
    title: str
    activity: Literal["", "running", "waiting"]  # of its last run


class Outline(Record):
    """What can change about sessions with no run changing."""

    recent: Sequence[SessionLink]
    title: str | None  # of the session that was named. None: there is no such session
    rewound: Sequence[str]  # those of its latest runs that a rewind dropped


class GetOutline(Request[Outline]):
    session: str = ""


class ListProjects(Request[list[str]]):
    """The caller's, and then those of recent sessions that exist on this machine."""
