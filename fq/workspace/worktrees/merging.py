"""A worktree's work, and bringing it into the project. That is an undo, there, of a step from work to base."""

import filecmp
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.protocol.changes import FileDiff, MergeAction, MergedFile, Selection
from fq.store.tables import Step
from fq.workspace.snapshots import restoring, undo
from fq.workspace.snapshots.attribution import lineage
from fq.workspace.snapshots.diffs import diff_of
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots, leaves, why_missing
from fq.workspace.snapshots.scanning import is_cache, signature
from fq.workspace.snapshots.undo import WHY_NOT, UndoPlan
from fq.workspace.worktrees.checkout import Git
from fq.workspace.worktrees.record import MergeBase, Worktree

_SIDES = ("your checkout", "before both", "this worktree")
_MARKER = f"<<<<<<< {_SIDES[0]}".encode()


class _Refused(Exception):
    pass


class Merge:
    """The worktree's files as they are when this is made, whoever changed them."""

    def __init__(self, worktree: Worktree, checkout: Snapshots, project: Snapshots) -> None:
        self._worktree, self._checkout, self._project = worktree, checkout, project
        self._tip = checkout.take()
        if reason := why_missing(self._tip):
            raise FqError(f"The work in {worktree.path} cannot be compared. {reason}")
        with checkout.objects.session():
            self._rebased = dict(checkout.entries(worktree.base.files))
            self._changes = self._changed()
            self._marked = [name for name in self._rebased if _MARKER in self._text(checkout.read(name, secret=False))]
        self._uncopied = {
            name: delta
            for name, delta in self._changes.items()
            if not ((delta.before.copied and delta.after.copied) or is_cache(name) or self._is_alike(name))
        }
        self._deltas = {
            name: delta for name, delta in self._changes.items() if delta.before.copied and delta.after.copied
        }
        self.conflicts: dict[str, str] = {}  # by name, why

    def diff(self) -> list[FileDiff]:
        with self._checkout.objects.session():
            return diff_of(self._checkout, {name: [delta] for name, delta in self._changes.items()})

    def left_behind(self) -> list[MergedFile]:
        """What it changed, and no merge can bring."""
        kinds = {
            name: (delta.before if delta.after.copied else delta.after).kind for name, delta in self._uncopied.items()
        }
        return [
            _listed(name, "ignored" if kind == Kind.IGNORED else "left", WHY_NOT[kind])
            for name, kind in sorted(kinds.items())
        ]

    def plan(self) -> list[MergedFile]:
        """What `apply` would do if nothing were in conflict, and what is."""
        with self._project.objects.session():
            return self._files(undo.plan(self._project, [self._step()], Selection()))

    def apply(self, record: Callable[[UndoPlan, Step], None]) -> list[MergedFile]:
        """All of it or nothing. `record` gets the step that takes it back, before any file is changed."""
        recorded: list[Step] = []
        refused: list[MergedFile] = []

        def record_if_clean(plan: UndoPlan, step: Step) -> None:
            refused[:] = self._files(plan)
            if self.conflicts:
                raise _Refused
            record(plan, step)
            recorded.append(step)

        with self._project.objects.session():
            step = self._step()
        try:
            files = self._files(restoring.undo(self._project, [step], Selection(), record_if_clean))
        except _Refused:
            return refused
        if self.conflicts and recorded:  # a file changed at the last moment, or could not be written
            restoring.undo(self._project, recorded, Selection(), lambda plan, step: None)
        return files

    def base_after(self) -> MergeBase:
        """For the next merge. What this one left behind still counts as work, unless git ignores it."""
        left = {name: delta.before for name, delta in self._uncopied.items() if not delta.is_ignored}
        with self._checkout.objects.session():
            return MergeBase(self._tip, self._checkout.keep(left) if left else "")

    def mark_conflicts(self, git: Git, record: Callable[[UndoPlan, Step], None]) -> tuple[list[MergedFile], MergeBase]:
        """Put the project's side of each conflict in the worktree's file. The new base has that side as seen."""
        self.plan()
        files, marked, seen = [], {}, dict(self._rebased)
        with self._project.objects.session():
            for name in sorted(self.conflicts.keys() & self._deltas.keys()):
                (base, ours), theirs = self._deltas[name].sides, self._project.read(name, secret=False)
                if theirs == base or not theirs.copied:
                    continue
                seen[name] = theirs
                if text := self._with_markers(git, theirs, base, ours):
                    marked[name] = Delta(ours, ours._replace(ref=self._project.objects.put(text)))
                files.append(_listed(name, "marked" if text else "replaces"))
            step = _reversed(self._project, marked)
            new_base = MergeBase(self._worktree.base.whole, self._project.keep(seen) if seen else "")
        restoring.undo(self._checkout, [step], Selection(), record)
        return files, new_base

    def _changed(self) -> dict[str, Delta]:
        changes = dict(self._checkout.deltas(Step(self._worktree.base.whole, self._tip)))
        for name, entry in self._rebased.items():
            changes[name] = Delta(entry, self._checkout.lookup(self._tip, name) or ABSENT)
        changes.pop(".git", None)
        for name, (before, after, _) in list(changes.items()):
            # One snapshot copies only so much, so a later one may hold a file that has not changed.
            if before == after or (
                before.kind == Kind.LARGE and before.ref == _signature(self._checkout.workspace / name)
            ):
                del changes[name]
        return changes

    def _step(self) -> Step:
        """As in git, a folder comes and goes with its files."""
        plain = (Kind.FOLDER, Kind.ABSENT)
        deltas = {
            name: d for name, d in self._deltas.items() if d.before.kind not in plain or d.after.kind not in plain
        }
        needed = {folder for name, delta in deltas.items() if delta.after != ABSENT for folder in lineage(name)[1:]}
        emptied = {folder for name in deltas for folder in lineage(name)[1:]} - needed
        for folder in (needed | emptied) - deltas.keys():
            there = self._project.read(folder, secret=False)
            if folder in needed and there.kind != Kind.FOLDER:
                deltas[folder] = Delta(ABSENT, self._checkout.read(folder))
            elif folder in emptied and folder in self._deltas and there.kind == Kind.FOLDER:
                deltas[folder] = Delta(there, self._deltas[folder].after)
        return _reversed(self._project, deltas)

    def _files(self, plan: UndoPlan) -> list[MergedFile]:
        failed = {name: file for name, file in plan.files.items() if file.action in ("conflict", "lost")}
        self.conflicts = {name: file.reason or "you changed it too" for name, file in failed.items()}
        self.conflicts |= dict.fromkeys(self._marked, "it still holds conflict markers")
        shown = set(leaves([*plan.edits, *self.conflicts]))
        changed = [
            _listed(name, "removed" if edit.after == ABSENT else "added" if edit.before == ABSENT else "changed")
            for name, edit in sorted(plan.edits.items())
            if name not in self.conflicts and (printable(name) in shown or edit.after.kind in (Kind.FILE, Kind.LINK))
        ]
        return [*(_listed(name, "conflict", why) for name, why in sorted(self.conflicts.items())), *changed]

    def _is_alike(self, name: str) -> bool:
        """The user has copied or removed it by hand."""
        paths = self._checkout.workspace / name, self._project.workspace / name
        with suppress(OSError):
            return filecmp.cmp(*paths, shallow=False)
        return not any(map(os.path.lexists, paths))

    def _text(self, entry: Entry) -> bytes:
        return self._checkout.objects.get(entry.ref) if entry.kind == Kind.FILE else b""

    def _with_markers(self, git: Git, *sides: Entry) -> bytes:
        """Nothing, unless both sides have text."""
        if not sides[0].kind == sides[2].kind == Kind.FILE:
            return b""
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self._worktree.path)) as folder:
            for label, entry in zip(_SIDES, sides, strict=True):
                Path(folder, label).write_bytes(
                    self._project.objects.get(entry.ref) if entry.kind == Kind.FILE else b""
                )
            return git.run(folder, "merge-file", "--stdout", "--diff3", *_SIDES).stdout


def _reversed(snapshots: Snapshots, deltas: dict[str, Delta]) -> Step:
    """The step whose undo makes these changes."""
    old, new = (snapshots.keep({name: delta.sides[side] for name, delta in deltas.items()}) for side in (0, 1))
    return Step(before=new, after=old)


def _listed(name: str, action: MergeAction, reason: str = "") -> MergedFile:
    return MergedFile(path=printable(name), action=action, reason=reason)


def _signature(path: Path) -> str:
    with suppress(OSError):
        return signature(path.lstat())
    return ""
