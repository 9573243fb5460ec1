"""Which changes a program made, judged by when its command wrote and how much. `WriteMeter` records that.

A file is the command's if the command was writing at the moment that the file changed, and wrote enough bytes then
for all that changed with it. The less the command wrote that no change accounts for, the surer that is.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fq.workspace.processes.write_meter import Interval
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots

_MS = 1_000_000
_CLOCK_LAG_NS = 10 * _MS  # a file's time is that of the kernel's last tick
_PAUSE_NS = 50 * _MS  # writes closer than this are one burst
_NEAR_NS = 250 * _MS
# A command that writes for longer than this in all may well do so while someone saves a file.
BRIEF_NS = 300 * _MS
# A program that rewrites a file later than this may have read someone's edit of it first.
EARLY_NS = 5000 * _MS
_CLOSE = 1.1
_SPARE_BYTES = 1024  # for the pipes between a command's parts
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xca\xfe\xba\xbe")  # programs and object files, libraries, Java classes
_MOST_CACHED_FILES = 200


class _Change(NamedTuple):
    name: str
    at: int
    size: int  # the bytes that it takes to make it
    is_edit: bool = False
    is_compiled: bool = False


@dataclass
class _Burst:
    intervals: list[Interval]
    changes: list[_Change] = field(default_factory=list)

    @property
    def written(self) -> int:
        return sum(size for _, _, size in self.intervals)

    @property
    def needed(self) -> int:
        return sum(change.size for change in self.changes)

    def holds(self, moment: int) -> bool:
        if not self.intervals[0][0] - _CLOCK_LAG_NS <= moment <= self.intervals[-1][1]:
            return False
        return was_writing(self.intervals, moment)


def was_writing(writes: Sequence[Interval], moment: int) -> bool:
    return any(start - _CLOCK_LAG_NS <= moment <= end for start, end, _ in writes)


def written_by_command(
    snapshots: Snapshots, deltas: Mapping[str, Delta], writes: Sequence[Interval], started: int, finished: int
) -> set[str]:
    """`deltas` are all the changes that may be the command's. Use within a session of the objects."""
    changes = [change for change in _changes(snapshots, deltas, started) if change.at <= finished]
    bursts = _bursts(writes)
    for change in changes:
        if change.size and (burst := next((burst for burst in bursts if burst.holds(change.at)), None)):
            burst.changes.append(change)
    is_brief = sum(end - start + _CLOCK_LAG_NS for start, end, _ in writes) <= BRIEF_NS
    found = list(_accounted_for(bursts, is_brief))
    # An empty file, a link, a new name or a mode takes no bytes, and reverting one loses none.
    moments = [*(change.at for change in found), finished]
    found += [c for c in changes if not c.size and any(abs(c.at - moment) <= _NEAR_NS for moment in moments)]
    return {change.name for change in found if not change.is_edit or change.at <= started + EARLY_NS}


def _accounted_for(bursts: Sequence[_Burst], is_brief: bool) -> Iterator[_Change]:
    needed, written = sum(burst.needed for burst in bursts), sum(burst.written for burst in bursts)
    if needed > written:  # some of the changes are not the command's, and nothing says which
        return
    all_adds_up = written <= needed * _CLOSE
    for burst in bursts:
        if burst.needed > burst.written:  # a file such as a log may have grown over several bursts
            yield from (change for change in burst.changes if all_adds_up and change.size > burst.written)
        elif burst.written <= (burst.needed * 2 + _SPARE_BYTES if is_brief else burst.needed * _CLOSE):
            yield from burst.changes
        else:  # builds make temporary files beside their own, and people seldom save a new one
            yield from (c for c in burst.changes if c.is_compiled or (is_brief and not c.is_edit))


def _bursts(writes: Sequence[Interval]) -> list[_Burst]:
    bursts: list[_Burst] = []
    for interval in writes:
        if bursts and interval[0] - bursts[-1].intervals[-1][1] <= _PAUSE_NS:
            bursts[-1].intervals.append(interval)
        else:
            bursts.append(_Burst([interval]))
    return bursts


def _changes(snapshots: Snapshots, deltas: Mapping[str, Delta], started: int) -> Iterator[_Change]:
    moved = {delta.before.ref for delta in deltas.values() if delta.after == ABSENT}
    for name, (before, after, _) in deltas.items():
        path = snapshots.workspace / name
        with suppress(OSError):
            status = path.lstat()
            if after.kind == Kind.IGNORED and path.is_dir():
                yield from _cached_files(path, started)
            elif after.kind in (Kind.FOLDER, Kind.LINK) or after.ref in moved or after.ref == before.ref:
                yield _Change(name, status.st_ctime_ns, 0)
            elif after.kind not in (Kind.ABSENT, Kind.HISTORY):
                size = _least_bytes(snapshots, before, after, status.st_size)
                is_new_file = before == ABSENT and after.kind == Kind.FILE
                is_compiled = is_new_file and snapshots.objects.get(after.ref).startswith(_COMPILED)
                yield _Change(name, _written_at(status, started), size, before != ABSENT, is_compiled)


def _least_bytes(snapshots: Snapshots, before: Entry, after: Entry, size: int) -> int:
    """Never 0 for an edit: emptying a file loses its content, so that needs evidence too."""
    if after.kind != Kind.FILE:  # not copied, so an old one may have been appended to
        return size if before == ABSENT else 1
    added = snapshots.objects.get(after.ref)
    if before.kind == Kind.FILE:
        added = added.removeprefix(snapshots.objects.get(before.ref))
    return max(len(added) - added.count(0), bool(added) or before != ABSENT)  # linkers skip over zeros


def _cached_files(folder: Path, started: int) -> Iterator[_Change]:
    """What a program leaves in `__pycache__` and the like accounts for some of its bytes."""
    for path in islice(folder.rglob("*"), _MOST_CACHED_FILES):
        if path.is_file() and (status := path.lstat()).st_ctime_ns >= started:
            yield _Change("", _written_at(status, started), status.st_size)


def _written_at(status: os.stat_result, started: int) -> int:
    """A rename or a new mode moves the change time on, and a copy may be given an old modification time."""
    return status.st_mtime_ns if started <= status.st_mtime_ns <= status.st_ctime_ns else status.st_ctime_ns
