"""Recording a step: a snapshot, the call, another snapshot, and whose each change between them is."""

import os
import re
import time
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.protocol.changes import FileAction
from fq.store.tables import Step
from fq.workspace.processes.commands import Command
from fq.workspace.snapshots import repository
from fq.workspace.snapshots.attribution import Observed, attribute, lineage
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots, gap, gaps, leaves
from fq.workspace.snapshots.polling import MAX_PATHS, ChangeTimes, change_time
from fq.workspace.snapshots.targets import Targets, targets_of
from fq.workspace.snapshots.undo import WHY_NOT

_MAX_INPUTS = 500
_MAX_ANNOUNCED = 2000
_SCRATCH = re.compile(r"/(?:dev|proc)/.*|(?:/private)?/tmp/[^/]*")  # not worth a word


class Recording:
    """`begin` makes one for a new step. Make one from a stored step to finish what a lost worker began."""

    def __init__(self, snapshots: Snapshots, step: Step, cwd: str) -> None:
        self.step = step
        self._snapshots = snapshots
        self._root = f"{snapshots.workspace}/"
        home = snapshots.env.get("HOME", "")
        self._targets = Targets() if step.paths else targets_of(step.command, cwd, home)
        self._changes = 0
        self._at_start: dict[str, int] = {}
        self._change_times: ChangeTimes | None = None

    @classmethod
    def begin(cls, snapshots: Snapshots, step: Step, cwd: str) -> "Recording":
        recording = cls(snapshots, step, cwd)
        step.began = step.began or time.time_ns()
        step.before = recording._take()
        if not step.paths:
            targets = recording._targets
            step.reflog = 0 if targets.complete else repository.reflog_size(recording._root)
            step.inputs = sorted(islice(filter(os.path.exists, targets.read), _MAX_INPUTS))
            recording._at_start = {path: change_time(path) for path in targets.named}
            step.secret_copies = snapshots.copy_secret_files(recording._at_start)
            polled = sorted(targets.written)[:MAX_PATHS]
            recording._change_times = ChangeTimes({path: recording._at_start[path] for path in polled})
        return recording

    def end(self, host: str) -> list[str]:
        """Complete the step. Gives the files that it changed or may have, without ignored ones."""
        step, snapshots, changed = self.step, self._snapshots, self.step.paths or []
        moved = gap(f"The run left {step.host} in the middle of a step, whose changes are not known.")
        step.after, step.ended = self._take() if host == step.host else moved, time.time_ns()
        step.own = None if step.paths else []
        if self._change_times:
            self._change_times.stop()
        try:
            if not gaps([step]):
                with snapshots.objects.session():
                    changed = self._attribute(dict(snapshots.deltas(step)))
        except FqError as error:
            step.after = snapshots.survive(error)
        # The store cannot hold a name that is not UTF-8.
        step.own, step.others = step.own and list(map(printable, step.own)), list(map(printable, step.others))
        step.sources = {printable(name): source for name, source in step.sources.items()}
        step.command, step.folder, step.inputs, step.reflog = "", "", [], 0
        return changed

    @property
    def matters(self) -> bool:
        """Whether undo has anything to do or to say about the ended step."""
        return bool(self._changes or self.step.uncovered or gaps([self.step]))

    def _take(self) -> str:
        paths = self.step.paths
        return self._snapshots.take_files(map(Path, paths)) if paths else self._snapshots.take()

    def _attribute(self, deltas: dict[str, Delta]) -> list[str]:
        step, switched = self.step, set[str]()
        if not step.paths:
            folder = step.folder or os.devnull
            started, finished = change_time(f"{folder}/claim"), change_time(f"{folder}/status")
            seen = self._change_times.seen if self._change_times else None
            observed = Observed(self._targets, started or step.began, finished or step.ended, seen)
            if deltas and step.folder and (outcome := Command(Path(folder)).outcome()):
                observed.writes = outcome.writes
            attribute(self._snapshots, step, deltas, observed)
            step.secret_copies += self._snapshots.copy_secret_files(self._targets.named if deltas else ())
            step.uncovered = self._beyond_snapshots(deltas)
            may_be_unseen = self._targets.git_records and ".git" not in deltas
            if may_be_unseen and repository.records_changed(self._root, observed.started):
                step.uncovered[".git"] = "leave", "git's index, branches and settings are left as they are"
            switched = self._follow_git(deltas)
        others = set(step.others)
        kept = {name: delta for name, delta in deltas.items() if name not in others}
        self._changes = len(kept)
        own = islice(kept if step.own is None else (name for name in step.own if name in kept), _MAX_ANNOUNCED)
        self._snapshots.objects.announce(self._root, step.began, {name: deltas[name].sides for name in own})
        kept |= {name: deltas[name] for name in switched}
        return leaves(list(kept), without={name for name, delta in kept.items() if delta.is_background})

    def _beyond_snapshots(self, deltas: Mapping[str, Delta]) -> dict[str, tuple[FileAction, str]]:
        """What the command named and changed outside the workspace, or in an ignored folder too large to scan."""
        found: dict[str, tuple[FileAction, str]] = {}
        for path, was in self._at_start.items():
            name = path.removeprefix(self._root)
            if (
                name in deltas
                or change_time(path) == was
                or _SCRATCH.fullmatch(path)
                or self._root.startswith(f"{path}/")
            ):
                continue
            if name == path and not os.path.isdir(path):
                found[name] = "lost" if was else "leave", "it is outside the workspace"
            elif name != path and self._snapshots.lookup(self.step.before, name) is None:
                found[name] = "lost" if was else "leave", WHY_NOT[Kind.IGNORED]
        return found

    def _follow_git(self, deltas: Mapping[str, Delta]) -> set[str]:
        """Files that only followed a move to another commit are git's: reverted, they would be changes on it."""
        step, env = self.step, self._snapshots.env
        moves = [] if self._targets.complete else repository.head_moves(self._root, step.reflog)
        if not moves:
            return set()
        if ".git" not in deltas:  # a linked worktree, whose history is kept elsewhere
            step.uncovered[".git"] = "leave", WHY_NOT[Kind.HISTORY]
        switches = [move for move in moves if move.rewrites_files]
        if not switches:
            return set()
        blobs = repository.changed_blobs(self._root, env, switches[0].old, switches[-1].new)
        switched = {
            name for name, ids in blobs.items() if name in deltas and all(map(self._is_blob, deltas[name].sides, ids))
        }
        switched |= {folder for name in switched for folder in lineage(name)[1:] if folder in deltas}
        step.others = sorted({*step.others, *switched})
        reason = f"git went to another commit, and its files are left as they are. `{switches[0].way_back}` goes back"
        step.uncovered[".git"] = "leave", reason
        return switched

    def _is_blob(self, entry: Entry, blob: str) -> bool:
        if entry.kind not in (Kind.FILE, Kind.LINK):
            return entry == ABSENT and not blob.strip("0")
        data = self._snapshots.objects.get(entry.ref) if entry.kind == Kind.FILE else os.fsencode(entry.ref)
        return repository.is_blob(blob, data)


def attribute_old_steps(snapshots: Snapshots, steps: list[Step], commands: str, cwd: str) -> None:
    """For steps stored in format 1, which does not say whose a change is. `commands` are all of their run's."""
    targets = targets_of(commands, cwd, snapshots.env.get("HOME", ""))
    targets.complete = False
    with snapshots.objects.session():
        for step in steps:
            step.inputs = sorted(targets.read)
            attribute(snapshots, step, dict(snapshots.deltas(step)), Observed(targets))
