"""Commands that go on after their call: started in the background, or left behind by `&`."""

from collections.abc import Sequence

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record


class BackgroundInfo(Record):
    id: str
    run: str
    session: str
    command: str  # redacted
    cwd: str
    started: float
    addresses: Sequence[str] = ()  # where to open the servers in its session's sandbox


class ListBackground(Request[list[BackgroundInfo]]):
    """Those on this machine, oldest first."""

    session: str = ""  # only this one's


class StopBackground(Change[list[BackgroundInfo]]):
    """Gives those that it stopped."""

    id: str  # a command's, or a run's for all of its commands; empty for every one
