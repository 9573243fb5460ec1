"""Recording a step: a snapshot, the call, another snapshot, and whose each change between them is."""

import os
import threading
import time
import weakref
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from fq.core.errors import FqError
from fq.store.tables import Step
from fq.workspace import repository
from fq.workspace.attribution import Observed, attribute, change_time, lineage
from fq.workspace.objects import ABSENT, Entry, Kind
from fq.workspace.snapshots import Delta, Snapshots, gap, gaps, leaves
from fq.workspace.targets import Targets, targets_of

_POLL_SECONDS = 0.02
_MAX_POLLED = 500
_MAX_ANNOUNCED = 2000


class Recording:
    """`begin` makes one for a new step. Make one from a stored step to finish what a lost worker began."""

    def __init__(self, snapshots: Snapshots, step: Step, cwd: str) -> None:
        self.step = step
        self._snapshots = snapshots
        self._root = f"{snapshots.workspace}/"
        home = snapshots.env.get("HOME", "")
        self._targets = Targets() if step.paths else targets_of(step.command, cwd, home)
        self._changes = 0
        self._done = threading.Event()
        self._at_start: dict[str, int] = {}
        self._change_times: dict[str, set[int]] | None = None

    @classmethod
    def begin(cls, snapshots: Snapshots, step: Step, cwd: str) -> "Recording":
        recording = cls(snapshots, step, cwd)
        step.began = step.began or time.time_ns()
        step.before = recording._take()
        if not step.paths:
            targets = recording._targets
            step.reflog = repository.reflog_size(recording._root)
            step.inputs = sorted(islice(filter(os.path.exists, targets.read), _MAX_POLLED))
            recording._at_start = {path: change_time(path) for path in targets.named}
            recording._change_times = {}
            recording._watch(recording._change_times)
        return recording

    def end(self, host: str) -> list[str]:
        """Complete the step. Gives the files that it changed or may have, without ignored ones."""
        step, snapshots, changed = self.step, self._snapshots, self.step.paths or []
        moved = gap(f"The run left {step.host} in the middle of a step, whose changes are not known.")
        step.after, step.ended = self._take() if host == step.host else moved, time.time_ns()
        step.own = None if step.paths else []
        self._done.set()
        try:
            if not gaps([step]):
                with snapshots.objects.session():
                    changed = self._attribute(dict(snapshots.deltas(step)))
        except FqError as error:
            step.after = snapshots.survive(error)
        step.command, step.folder, step.inputs, step.reflog = "", "", [], 0
        return changed

    @property
    def matters(self) -> bool:
        """Whether undo has anything to do or to say about the ended step."""
        return bool(self._changes or self.step.uncovered or gaps([self.step]))

    def _take(self) -> str:
        paths = self.step.paths
        return self._snapshots.take_files(map(Path, paths)) if paths else self._snapshots.take()

    def _watch(self, seen: dict[str, set[int]]) -> None:
        """Look at the files that the command names while it runs, to notice a second writer."""
        if paths := {path: self._at_start[path] for path in sorted(self._targets.written)[:_MAX_POLLED]}:
            weakref.finalize(self, self._done.set)  # a worker that loses the run never calls `end`
            threading.Thread(target=_poll, args=(paths, seen, self._done), daemon=True).start()

    def _attribute(self, deltas: dict[str, Delta]) -> list[str]:
        step, switched = self.step, set[str]()
        if not step.paths:
            folder = step.folder or os.devnull
            started, finished = change_time(f"{folder}/claim"), change_time(f"{folder}/status")
            observed = Observed(self._targets, started or step.began, finished or step.ended, self._change_times)
            attribute(self._snapshots, step, deltas, observed)
            step.uncovered = self._beyond_snapshots(deltas)
            switched = self._follow_git(deltas)
        others = set(step.others)
        kept = {name: delta for name, delta in deltas.items() if name not in others}
        self._changes = len(kept)
        own = islice(kept if step.own is None else (name for name in step.own if name in kept), _MAX_ANNOUNCED)
        self._snapshots.objects.announce(self._root, step.began, {name: deltas[name].sides for name in own})
        kept |= {name: deltas[name] for name in switched}
        return leaves(list(kept), without={name for name, delta in kept.items() if delta.is_background})

    def _beyond_snapshots(self, deltas: Mapping[str, Delta]) -> dict[str, str]:
        """What the command named and changed inside an ignored folder too large to look through."""
        found = {}
        for path, was in self._at_start.items():
            name = path.removeprefix(self._root)
            is_changed = was and name != path and name not in deltas and change_time(path) != was
            if is_changed and self._snapshots.lookup(self.step.before, name) is None:
                found[name] = "ignored files are not copied"
        return found

    def _follow_git(self, deltas: Mapping[str, Delta]) -> set[str]:
        """Files that only followed a move to another commit are git's: reverted, they would be changes on it."""
        step, env = self.step, self._snapshots.env
        moves = repository.head_moves(self._root, step.reflog)
        if not moves or self._targets.complete:
            return set()
        if ".git" not in deltas:  # a linked worktree, whose history is kept elsewhere
            step.uncovered[".git"] = "commits and branches are left as they are"
        switches = [move for move in moves if move.rewrites_files]
        if not switches:
            return set()
        blobs = repository.changed_blobs(self._root, env, switches[0].old, switches[-1].new)
        switched = {
            name for name, ids in blobs.items() if name in deltas and all(map(self._is_blob, deltas[name].sides, ids))
        }
        switched |= {folder for name in switched for folder in lineage(name)[1:] if folder in deltas}
        step.others = sorted({*step.others, *switched})
        step.uncovered[".git"] = (
            f"git went to another commit, and its files are left as they are. `{switches[0].way_back}` goes back"
        )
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


def _poll(at_start: dict[str, int], seen: dict[str, set[int]], done: threading.Event) -> None:
    while not done.wait(_POLL_SECONDS):
        for path, was in at_start.items():
            if (changed := change_time(path)) not in (0, was):
                seen[path] = seen.get(path, set()) | {changed}
