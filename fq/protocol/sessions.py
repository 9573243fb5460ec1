"""Conversations. An empty `session` means the window's, else the project's last."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fq.protocol.events import TodoItem, TokenUsage
from fq.protocol.frames import Change, Request
from fq.protocol.records import Record
from fq.protocol.runs import RunSummary, StartInSession, StartRun


class SessionSummary(Record):
    """It is stored in this form too."""

    id: str
    title: str
    workspace: str
    created: float
    updated: float
    last_run: str
    untitled: bool = False  # its title is still the start of its first prompt
    ephemeral: bool = False  # it is in no list, and is deleted when it ends


class SessionList(Record):
    sessions: Sequence[SessionSummary]
    last: str  # the project's
    workspace: str = ""  # the project


class ListSessions(Request[SessionList]):
    limit: int = 0  # 0: all


class CallInfo(Record):
    id: str
    name: str
    args: Mapping[str, object]
    fault: str


class ImageInfo(Record):
    media_type: str
    digest: str
    name: str


class MessageInfo(Record):
    role: Literal["user", "assistant", "tool"]
    text: str
    context: str
    images: Sequence[ImageInfo]
    calls: Sequence[CallInfo]
    thinking: str
    call_id: str
    failed: bool
    private: bool
    run: str
    at: float


class ArtefactInfo(Record):
    digest: str
    name: str
    media_type: str
    size: int
    at: float


class SessionDetails(SessionSummary):
    turns: Sequence[RunSummary]
    usage: TokenUsage
    cost: float | None
    todos: Sequence[TodoItem]
    artefacts: Sequence[ArtefactInfo]
    messages: Sequence[MessageInfo]


class GetSession(Request[SessionDetails]):
    session: str = ""
    with_messages: bool = False


class GetArtefact(Request[bytes]):
    digest: str


class ChosenSession(Record):
    id: str
    title: str


class ChooseSession(Change[ChosenSession]):
    """Make it the one that this window and this project go on with."""

    session: str = ""  # empty: a new one


class EndSession(Change[str]):
    """The user has left it, which their hooks are told. Gives the run that does so now, if there is one."""

    session: str
    reason: str = "other"  # as a `SessionEnd` hook gets it


class RenameSession(Change[None]):
    session: str
    title: str


class DeleteSession(Change[None]):
    session: str
    erase: bool = True  # also rewrite the files that still hold the deleted bytes, which takes longer


class Compact(StartRun):
    session: str = ""
    focus: str = ""


class RunCommand(StartInSession):
    """Run the user's own command, unasked and unconfined. The model sees it and its result at the next turn."""

    command: str


class Review(StartInSession):
    """Ask a reviewer who has not seen the conversation. Its report is the answer, and joins the conversation."""

    focus: str = ""  # empty: the uncommitted changes


class NextTurn(Record):
    """What the next turn would start with."""

    workspace: str
    mode: str
    model: str  # empty if none is set up
    policy: str
    theme: str
    window_used: float  # from 0 to 1
    worktree: str = ""  # the run that made the one which the session works in


class GetNextTurn(Request[NextTurn]):
    session: str = ""  # empty: a new one


class ListFiles(Request[list[str]]):
    """The project's files and folders that git would not ignore, from the client's directory. Folders end in `/`."""

    session: str = ""  # if it has a worktree, the files are those there
