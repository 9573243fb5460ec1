"""Reverting a run's steps while keeping what the user did between and after them."""

import errno
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fq.core.encoding import printable
from fq.workspace.atomic import staged_path, sync_folder, write_new
from fq.workspace.linediff import merge
from fq.workspace.objects import ABSENT, Entry, Kind
from fq.workspace.scanning import sign
from fq.workspace.snapshots import Delta, Snapshots, Steps, gaps, has_real_parent, leaves

_WHY_NOT = {
    Kind.IGNORED: "ignored files are not copied",
    Kind.HISTORY: "commits and branches are left as they are",
    Kind.SECRET: "secret files are not copied",
    Kind.LARGE: "too large to copy",
    Kind.UNREADABLE: "it could not be read",
    Kind.SPECIAL: "a pipe, socket or device",
}


@dataclass
class Outcome:
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # Paths, left exactly as they are.
    not_restorable: list[str] = field(default_factory=list)  # Each "path: reason", or a sentence.
    steps: list[tuple[str, str]] = field(default_factory=list)  # Undo these to undo the undo.


class _Conflict(Exception):
    pass


def undo(snapshots: Snapshots, steps: Steps) -> Outcome:
    """Safe to repeat after a crash: what is already reverted is passed over."""
    with snapshots.objects.session():
        return _Undo(snapshots).run(steps)


class _Undo:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._objects = snapshots.objects
        self._conflicts: set[str] = set()
        self._failures: dict[str, str] = {}

    def run(self, steps: Steps) -> Outcome:
        plan = self._plan(self._snapshots.histories(steps))
        outcome = Outcome()
        if plan:
            # Both sides are on disk before the first file is touched, so that nothing can be lost.
            start = self._snapshots.keep({name: delta.before for name, delta in plan.items()})
            self._snapshots.keep({name: delta.after for name, delta in plan.items()})
            done = self._apply(plan)
            reached = {name: delta.after if name in done else delta.before for name, delta in plan.items()}
            outcome.restored = leaves([name for name in done if reached[name] != ABSENT])
            outcome.removed = leaves([name for name in done if reached[name] == ABSENT])
            outcome.steps = [(start, self._snapshots.keep(reached))] if done else []
        outcome.conflicts = sorted(map(printable, self._conflicts))
        failures = [printable(f"{name}: {reason}") for name, reason in sorted(self._failures.items())]
        outcome.not_restorable = gaps(steps) + failures
        return outcome

    def _plan(self, histories: dict[str, list[Delta]]) -> dict[str, Delta]:
        """For each path to change, what it is now and what it should become."""
        renamed = self._renamed_originals(histories)
        plan = {}
        for name, deltas in histories.items():
            uncopied = [entry.kind for delta in deltas for entry in delta if not entry.copied]
            if name in renamed:
                self._failures[name] = f"kept, as it is the only copy of {renamed[name]}"
            elif uncopied:
                if not deltas[0].before.copied or not self._is_back(name, deltas[0].before):
                    self._failures[name] = _WHY_NOT[uncopied[0]]
            elif not name.startswith(tuple(f"{folder}/" for folder in renamed)):
                now = wanted = self._snapshots.read(name)
                try:
                    for delta in reversed(deltas):
                        wanted = self._reverted(wanted, delta)
                except _Conflict:
                    self._conflicts.add(name)
                    continue
                if wanted != now:
                    plan[name] = Delta(now, wanted)
        return plan

    def _is_back(self, name: str, original: Entry) -> bool:
        if original == ABSENT:
            return not os.path.lexists(self._snapshots.workspace / name)
        return original.kind != Kind.FOLDER and self._snapshots.read(name) == original

    def _renamed_originals(self, histories: dict[str, list[Delta]]) -> dict[str, str]:
        """After `mv .env saved`, `saved` looks new, but removing it would lose what cannot be put back."""
        lost = {old.ref: name for name, deltas in histories.items() for old, _ in deltas if not old.copied}
        renamed = {}
        for name in histories if lost else ():
            with suppress(OSError, KeyError):
                if (origin := lost[sign((self._snapshots.workspace / name).lstat())]) != name:
                    renamed[name] = origin
        return renamed

    def _reverted(self, now: Entry, delta: Delta) -> Entry:
        before, after = delta
        if now in delta:
            return before
        if not now.kind == before.kind == after.kind or now.kind == Kind.LINK:
            raise _Conflict
        mode = before.mode if now.mode == after.mode else now.mode
        if now.ref == after.ref:
            return Entry(now.kind, mode, before.ref)
        if before.ref in (now.ref, after.ref):
            return Entry(now.kind, mode, now.ref)
        return Entry(now.kind, mode, self._merged(after.ref, before.ref, now.ref))

    def _merged(self, *refs: str) -> str:
        versions = [self._objects.get(ref) for ref in refs]
        # Lines of bytes can be merged in any encoding but UTF-16 and UTF-32, which hold NULs as binaries do.
        if any(b"\0" in data for data in versions):
            raise _Conflict
        merged = merge(*(data.decode("latin-1") for data in versions))
        if merged is None:
            raise _Conflict
        return self._objects.put(merged.encode("latin-1"))

    def _apply(self, plan: dict[str, Delta]) -> set[str]:
        """Clears from the leaves up, then fills from the root down. Returns the paths that were reverted."""
        names = sorted(plan)
        cleared = {name for name in reversed(names) if self._attempt(name, plan[name], clearing=True)}
        done = {name for name in names if name in cleared and self._attempt(name, plan[name], clearing=False)}
        for name in reversed(names):  # Last, because a folder's own mode may forbid writing in it.
            if name in done and plan[name].after.kind == Kind.FOLDER:
                with suppress(OSError):
                    (self._snapshots.workspace / name).chmod(plan[name].after.mode)
        for folder in {(self._snapshots.workspace / name).parent for name in done}:
            sync_folder(folder)
        return done

    def _attempt(self, name: str, delta: Delta, *, clearing: bool) -> bool:
        try:
            (self._clear if clearing else self._fill)(name, delta)
        except _Conflict:
            self._conflicts.add(name)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                self._failures[name] = str(error.strerror)
            elif delta.after != ABSENT:  # A new folder that holds the user's files may just stay.
                self._conflicts.add(name)
        else:
            return True
        return False

    def _clear(self, name: str, delta: Delta) -> None:
        if _needs_clearing(delta):
            path = self._checked(name, delta.before)
            (os.rmdir if delta.before.kind == Kind.FOLDER else os.unlink)(path)

    def _fill(self, name: str, delta: Delta) -> None:
        wanted = delta.after
        if wanted == ABSENT:
            return
        path = self._checked(name, ABSENT if _needs_clearing(delta) else delta.before)
        if wanted.kind == Kind.FOLDER:
            path.mkdir(0o700, exist_ok=True)
            path.chmod(wanted.mode | 0o700)
            return
        staged = staged_path(path, f"undo-{os.getpid()}")
        try:
            if wanted.kind == Kind.LINK:
                staged.symlink_to(wanted.ref)
            else:
                write_new(staged, self._objects.get(wanted.ref), wanted.mode, like=path)
                staged.chmod(wanted.mode)
            os.replace(staged, path)
        finally:
            staged.unlink(missing_ok=True)

    def _checked(self, name: str, expected: Entry) -> Path:
        """The path, if it is still as planned and no link has taken the place of one of its folders."""
        path = self._snapshots.workspace / name
        if not (has_real_parent(path) and path.parent.is_dir() and self._snapshots.read(name) == expected):
            raise _Conflict
        return path


def _needs_clearing(delta: Delta) -> bool:
    """Whether what is there must go first. A file or a link is replaced in one step instead."""
    now, wanted = delta
    return now != ABSENT and (wanted == ABSENT or (now.kind == Kind.FOLDER) != (wanted.kind == Kind.FOLDER))
