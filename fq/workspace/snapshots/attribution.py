"""Whose a change is. Two snapshots show all that happened during a command, and others work meanwhile too.

A change is the step's own only on evidence, another's only on evidence, and else uncertain.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from fq.policy.secrets import is_secret_file
from fq.store.tables import Step
from fq.workspace.processes.write_meter import Interval
from fq.workspace.snapshots import repository
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots
from fq.workspace.snapshots.objects import object_id
from fq.workspace.snapshots.polling import change_time
from fq.workspace.snapshots.run_changes import accounts_for
from fq.workspace.snapshots.scanning import is_cache
from fq.workspace.snapshots.targets import Targets
from fq.workspace.snapshots.write_times import was_writing, written_by_command

BURST_NS = 100_000_000  # changes to one file that follow each other this closely count as one write
_EDGE_NS = 300_000_000
_LAYOUT = b" \t\r\n,;()'\""  # what formatters add and remove
_COMES_OR_GOES = {Kind.FOLDER, Kind.ABSENT}
_EMPTY = object_id(b"")


class Owner(Enum):
    STEP = auto()
    OTHER = auto()
    UNCERTAIN = auto()


@dataclass
class Observed:
    """What is known of a command beside its snapshots. Times are in nanoseconds, and 0 if unknown."""

    targets: Targets
    started: int = 0
    finished: int = 0
    # By path, each change time that it was seen to have. None if no worker was watching.
    change_times: Mapping[str, Collection[int]] | None = field(default_factory=dict)
    writes: list[Interval] | None = None  # None: they were not metered


def attribute(snapshots: Snapshots, step: Step, deltas: Mapping[str, Delta], observed: Observed) -> None:
    """Fill in `own`, `others` and `sources` of the step. Use within a session of the objects."""
    judge = _Attribution(snapshots, step, deltas, observed)
    owners = {name: judge.owner(name, delta) for name, delta in deltas.items()}
    # A folder that came or went goes with what it holds.
    folders = {name for name, delta in deltas.items() if {side.kind for side in delta.sides} == _COMES_OR_GOES}
    for owner in (Owner.UNCERTAIN, Owner.STEP):
        holders = {folder for name in owners if owners[name] is owner for folder in lineage(name)[1:]}
        owners |= {folder: owner for folder in holders & folders if owners[folder] is not Owner.STEP}
    step.own = sorted(name for name, owner in owners.items() if owner is Owner.STEP)
    step.others = sorted(name for name, owner in owners.items() if owner is Owner.OTHER)
    sources = ((name, judge.source(name, deltas[name])) for name, owner in owners.items() if owner is not Owner.OTHER)
    step.sources = {name: source for name, source in sources if source}


def lineage(path: str) -> list[str]:
    """The path, then each folder above it."""
    parts = path.split("/")
    return [joined for count in range(len(parts), 0, -1) if (joined := "/".join(parts[:count]))]


class _Attribution:
    def __init__(self, snapshots: Snapshots, step: Step, deltas: Mapping[str, Delta], observed: Observed) -> None:
        self._snapshots, self._step, self._deltas, self._observed = snapshots, step, deltas, observed
        self._targets = observed.targets
        self._named, self._written = self._targets.named, self._targets.written
        self._root = f"{snapshots.workspace}/"
        self._by_other_steps = snapshots.objects.edits_during(self._root, step.began, step.ended)

    def owner(self, name: str, delta: Delta) -> Owner:
        path = self._root + name
        if edits := self._by_other_steps.get(name):
            return Owner.OTHER if accounts_for(edits, delta) else Owner.UNCERTAIN
        if self._is_explained(name, delta):
            return Owner.UNCERTAIN if self._was_disturbed(path, delta) else Owner.STEP
        if self._targets.complete and not _within(path, self._named):
            return Owner.OTHER
        return Owner.STEP if name in self._metered else Owner.UNCERTAIN

    def source(self, name: str, delta: Delta) -> str:
        """A file that the snapshots do not hold, of which this one may be the copy."""
        path = self._root + name
        is_secret = delta.after != ABSENT and is_secret_file(name)
        if delta.after.kind not in (Kind.FILE, Kind.FOLDER) and not is_secret:
            return ""
        if source := self._copied_from(path):
            return source if self._is_not_copied(source) else ""
        written_afresh = delta.before == ABSENT or path in self._targets.replaced
        return self._uncopied_input if written_afresh and delta.after.kind != Kind.FOLDER else ""

    def _is_explained(self, name: str, delta: Delta) -> bool:
        path, targets, (before, after) = self._root + name, self._targets, delta.sides
        if Kind.HISTORY in (before.kind, after.kind) and targets.runs_git:
            return True
        if path in self._written or (path in targets.copies and not after.copied):
            return True
        if after == ABSENT:
            return _within(path, targets.removed) or targets.git_rewrites
        if before == ABSENT and path in targets.created and (after.kind == Kind.FOLDER or after.ref == _EMPTY):
            return True
        if before._replace(mode=after.mode) == after and _within(path, targets.moded):
            return True
        if (source := self._copied_from(path)) and self._is_copy(path, source, after):
            return True
        if before.kind == after.kind == Kind.FILE and before.mode == after.mode and self._is_rewrite(before, after):
            return True
        return targets.git_rewrites and after.kind == Kind.FILE and self._is_as_in_git(name, after)

    def _was_disturbed(self, path: str, delta: Delta) -> bool:
        """Whether someone else may have written to the file too."""
        seen = self._observed
        if delta.after.kind in (Kind.ABSENT, Kind.FOLDER, Kind.HISTORY) or not seen.finished:
            return False
        last = change_time(path)
        if last > seen.finished:
            return True
        if path not in self._written:  # its content was the evidence
            return False
        if seen.change_times is None:
            keeps_content = path in self._targets.edited and delta.before != ABSENT
            return last > seen.started + _EDGE_NS and (keeps_content or last < seen.finished - _EDGE_NS)
        times = sorted({*seen.change_times.get(path, ()), last})
        again = [later for earlier, later in pairwise(times) if later - earlier > BURST_NS]
        return bool(again) and not self._is_streamed(path, delta, again)

    def _is_streamed(self, path: str, delta: Delta, moments: list[int]) -> bool:
        """Whether these later writes were the command's too, as with `pytest > out.log`."""
        seen = self._observed
        if not all(was_writing(seen.writes or (), moment) for moment in moments):
            return False
        is_its_output = delta.before == ABSENT and change_time(path) >= seen.finished - _EDGE_NS
        return is_its_output or path.removeprefix(self._root) in self._metered

    def _copied_from(self, path: str) -> str:
        copies = self._targets.copies
        sources = [copies[outer] + path[len(outer) :] for outer in lineage(path) if outer in copies]
        return next((source for source in sources if self._existed(source)), sources[0] if sources else "")

    def _is_copy(self, path: str, source: str, after: Entry) -> bool:
        if source in self._written or self._is_not_copied(source):
            return (
                path in self._targets.copies or os.path.lexists(source) or bool(self._entry(self._step.before, source))
            )
        versions = (self._entry(snapshot, source) for snapshot in (self._step.before, self._step.after))
        return any(entry and (entry.kind, entry.ref) == (after.kind, after.ref) for entry in versions)

    def _is_rewrite(self, before: Entry, after: Entry) -> bool:
        """Whether the two differ only as the command's formatter or its `s/old/new/` would make them."""
        if not (self._targets.formats or self._targets.replacements):
            return False
        versions = [self._snapshots.objects.get(entry.ref) for entry in (before, after)]
        for pair in self._targets.replacements:
            shorter, longer = sorted(map(os.fsencode, pair), key=len)
            versions = [data.replace(longer, shorter) for data in versions]
        if self._targets.formats:
            versions = [data.translate(None, _LAYOUT) for data in versions]
        return versions[0] == versions[1]

    def _is_as_in_git(self, name: str, after: Entry) -> bool:
        return repository.is_blob(self._index.get(name, ""), self._snapshots.objects.get(after.ref))

    def _existed(self, path: str) -> bool:
        return self._entry(self._step.before, path) != ABSENT

    def _is_not_copied(self, path: str) -> bool:
        entry = self._entry(self._step.before, path)
        return entry is None or not entry.copied

    def _entry(self, snapshot: str, path: str) -> Entry | None:
        return self._snapshots.lookup(snapshot, path[len(self._root) :]) if path.startswith(self._root) else None

    @cached_property
    def _metered(self) -> set[str]:
        seen = self._observed
        if seen.writes is None:
            return set()
        deltas = {name: delta for name, delta in self._deltas.items() if name not in self._by_other_steps}
        return written_by_command(self._snapshots, deltas, seen.writes, seen.started, seen.finished)

    @cached_property
    def _index(self) -> dict[str, str]:
        return repository.staged_blobs(self._root, self._snapshots.env)

    @cached_property
    def _uncopied_input(self) -> str:
        """One that the command read, or that vanished without the command saying so. A vanished one comes first."""
        inputs = [path for path in self._step.inputs if self._is_not_copied(path)]
        for name, delta in self._deltas.items():
            path = self._root + name
            vanished = not delta.before.copied and delta.after == ABSENT and not is_cache(name)
            if vanished and (_within(path, self._step.inputs) or not _within(path, self._targets.removed)):
                inputs.append(path)
        return min(inputs, key=os.path.lexists, default="")


def _within(path: str, paths: Collection[str]) -> bool:
    return any(outer in paths for outer in lineage(path))
