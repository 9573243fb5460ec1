"""The user's own view of memory."""

from collections.abc import Sequence
from typing import Literal

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record

FactKind = Literal["profile", "preference", "project", "decision", "workflow", "note"]


class MemoryInfo(Record):
    id: int
    scope: Literal["global", "project"]
    kind: str
    text: str
    pinned: bool
    at: float


class ListMemory(Request[list[MemoryInfo]]):
    """The project's facts, and the global ones."""


class SearchMemory(Request[list[MemoryInfo]]):
    query: str


class AddMemory(Change[int]):
    """Gives its id."""

    text: str
    kind: FactKind = "note"
    everywhere: bool = False
    pinned: bool = False


class PinMemory(Change[None]):
    id: int
    pinned: bool


class DeleteMemory(Change[int]):
    """Gives how many were forgotten."""

    ids: Sequence[int] = ()
    everything: bool = False
