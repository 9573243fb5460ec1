"""Runs that start by themselves, at the times of a cron expression."""

from collections.abc import Mapping
from typing import Literal

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record
from fq.protocol.runs import StartRun, Status


class ScheduledRun(Record):
    at: float  # the tick, or when it was started by hand
    run: str | None  # None: it could not start
    status: Status
    error: str = ""


class ScheduleInfo(Record):
    id: str
    cron: str
    timezone: str
    when: str  # the expression in words
    prompt: str
    workflow: str
    inputs: Mapping[str, str]
    worktree: bool
    cwd: str
    host: str
    state: Literal["active", "paused", "failing"]  # failing: it paused itself
    next: float | None  # None while it is paused
    next_local: str  # the same on its zone's clock, such as "Mon 2027-01-04 09:00 CET"
    last: ScheduledRun | None
    failures: int  # in a row
    skipped: int  # ticks that came while its last run was unfinished
    warning: str  # why it may not fire, and what to do about that


class AddSchedule(Change[ScheduleInfo]):
    """Its runs get this client's directory, environment and settings. Its key becomes the schedule's id."""

    cron: str
    prompt: str = ""
    workflow: str = ""
    inputs: Mapping[str, str] = {}
    worktree: bool = False  # each run gets one of its own
    timezone: str = ""  # an IANA name. Empty: the client's


class ListSchedules(Request[list[ScheduleInfo]]):
    """Of all projects, oldest first."""

    id: str = ""  # only this one


class PauseSchedule(Change[ScheduleInfo]):
    id: str


class ResumeSchedule(Change[ScheduleInfo]):
    """The ticks that passed meanwhile are not made up for."""

    id: str
    new_environment: bool = False  # replace its variables and keys with this client's


class RemoveSchedule(Change[None]):
    """A run that it has started goes on."""

    id: str


class RunSchedule(StartRun):
    """Start its run now, as a tick would, even if it is paused."""

    id: str
