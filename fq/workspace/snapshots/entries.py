"""What a snapshot holds for one path."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    ABSENT = "absent"
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    # Seen, so that a change can be reported, but not copied:
    IGNORED = "ignored"
    HISTORY = "history"
    SECRET = "secret"
    LARGE = "large"
    UNREADABLE = "unreadable"
    SPECIAL = "special"


class Entry(NamedTuple):
    """`ref` is a file's or folder's object, a link's target, or else a signature that changes when the path does."""

    kind: Kind
    mode: int = 0
    ref: str = ""

    @property
    def copied(self) -> bool:
        return self.kind in (Kind.ABSENT, Kind.FILE, Kind.LINK, Kind.FOLDER)


ABSENT = Entry(Kind.ABSENT)
