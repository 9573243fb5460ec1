"""Planning an undo: what would become of each file. `restoring.py` carries a plan out."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from fq.core.encoding import printable
from fq.core.errors import UsageError
from fq.protocol.changes import FileAction, PlannedFile, Selection
from fq.workspace.files.ignoring import VCS_FOLDERS
from fq.workspace.files.linediff import merge
from fq.workspace.snapshots.attribution import lineage
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots, Steps, gaps
from fq.workspace.snapshots.repository import history_signature
from fq.workspace.snapshots.run_changes import changes_by_path
from fq.workspace.snapshots.scanning import is_cache, signature

WHY_NOT = {
    Kind.IGNORED: "ignored files are not copied",
    Kind.HISTORY: "commits and branches are left as they are",
    Kind.SECRET: "a secret file is copied only if the call names it",
    Kind.LARGE: "too large to copy",
    Kind.UNREADABLE: "it could not be read",
    Kind.SPECIAL: "a pipe, socket or device",
}


@dataclass
class UndoPlan:
    files: dict[str, PlannedFile] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # why some steps have no snapshots
    edits: dict[str, Delta] = field(default_factory=dict)  # from what is there now to what should be
    moves: dict[str, tuple[str, Entry]] = field(default_factory=dict)  # where it is: where it was, and what

    def listed(self) -> list[PlannedFile]:
        """For showing: in order, and without the folders that their files imply. A cache is one entry."""
        names = [*self.files, *(origin for origin, _ in self.moves.values())]
        folders = {folder for name in names for folder in lineage(name)[1:]}
        implied = ("restore", "remove", "uncertain", "keep")
        shown = {name: file for name, file in self.files.items() if name not in folders or file.action not in implied}
        for name in [name for name, file in shown.items() if file.action == "leave" and is_cache(name)]:
            cache = next(filter(is_cache, reversed(lineage(name))))
            shown[cache] = shown.pop(name).replace(path=printable(cache))
        return [shown[name] for name in sorted(shown)]

    def set(self, name: str, action: FileAction, reason: str = "", *, certain: bool = True) -> None:
        certain &= name not in self.files or self.files[name].certain
        self.files[name] = PlannedFile(path=printable(name), action=action, certain=certain, reason=printable(reason))
        if action not in ("restore", "remove"):
            self.edits.pop(name, None)

    def keep_last_copies(self, unrestored: dict[str, str]) -> None:
        """Spare each file that holds content which is not going back to its old place. Maps content to that place."""
        for name, edit in list(self.edits.items()):
            if edit.before.kind == Kind.FILE and unrestored.get(edit.before.ref, name) != name:
                self.set(name, "keep", f"it is the only copy of {unrestored[edit.before.ref]}")


class Conflict(Exception):
    pass


def plan(snapshots: Snapshots, steps: Steps, selection: Selection) -> UndoPlan:
    """Use within a session of the objects. What is already reverted is passed over."""
    return _Planner(snapshots, steps, selection).run()


class _Planner:
    def __init__(self, snapshots: Snapshots, steps: Steps, selection: Selection) -> None:
        self._snapshots, self._objects, self._steps = snapshots, snapshots.objects, steps
        self._changes = changes_by_path(snapshots, steps)
        self._paths, self._left_out = (
            {snapshots.name_of(path) for path in paths} for paths in (selection.paths, selection.leave_out)
        )
        self._above_paths = {folder for path in self._paths for folder in lineage(path)}
        copies = (snapshots.entries(copied) for step in steps for copied in step.secret_copies)
        self._secret_copies = {signed: entry for entries in copies for signed, entry in entries.items()}
        self._all = selection.uncertain
        self._plan = UndoPlan(gaps=gaps(steps))

    def run(self) -> UndoPlan:
        uncovered = {name: verdict for step in self._steps for name, verdict in step.uncovered.items()}
        known = {".", *(printable(outer) for name in (*self._changes, *uncovered) for outer in lineage(name))}
        if unknown := sorted(self._paths - known):
            raise UsageError(f"The run did not change {unknown[0]}. Its diff shows what it did.")
        settled = self._plan_moves()
        for name, deltas in self._changes.items():
            if self._is_selected(name) and name not in settled and not self._is_inside_a_move(name):
                self._plan_file(name, deltas)
        for name in filter(self._is_selected, uncovered):
            # What the run made there, and is gone again, leaves nothing to take back.
            if uncovered[name][0] != "leave" or not os.path.isabs(name) or os.path.lexists(name):
                self._plan.set(name, *uncovered[name])
        self._spare_last_copies()
        self._drop_needless_folders()
        return self._plan

    def _is_selected(self, name: str) -> bool:
        outers = {".", *lineage(printable(name))}
        wanted = not self._paths or outers & self._paths or printable(name) in self._above_paths
        return bool(wanted) and not outers & self._left_out

    def _may_revert(self, name: str, delta: Delta) -> bool:
        # Putting back a file that was deleted destroys nothing, whoever deleted it.
        return delta.certain or delta.after == ABSENT or self._all or printable(name) in self._above_paths

    def _plan_file(self, name: str, deltas: list[Delta]) -> None:
        certain = all(delta.certain for delta in deltas)
        recorded, deltas = deltas, list(map(self._with_secret_copies, deltas))
        if uncopied := [entry.kind for delta in deltas for entry in delta.sides if not entry.copied]:
            self._plan_uncopied(name, recorded, uncopied[0])
            return
        now = self._snapshots.read(name)
        allowed = [delta for delta in deltas if self._may_revert(name, delta)]
        wanted, whole = self._reverted_through(now, allowed), self._reverted_through(now, deltas)
        if whole == now:
            return
        if wanted in (None, now) and len(allowed) < len(deltas):
            self._plan.set(name, "uncertain", certain=False)
        elif wanted is None:
            self._plan.set(name, "conflict", certain=certain)
        elif wanted != now:
            self._plan.set(name, "remove" if wanted == ABSENT else "restore", certain=certain)
            self._plan.files[name].partly = len(allowed) < len(deltas)
            self._plan.edits[name] = Delta(now, wanted)

    def _with_secret_copies(self, delta: Delta) -> Delta:
        before, after = (side if side.copied else self._secret_copies.get(side.ref, side) for side in delta.sides)
        return Delta(before, after, delta.certain)

    def _plan_uncopied(self, name: str, deltas: list[Delta], kind: Kind) -> None:
        original = deltas[0].before
        if original == ABSENT and not os.path.lexists(self._snapshots.workspace / name):
            return
        if original != ABSENT and original.ref in (self._signature(name), self._snapshots.read(name, secret=False).ref):
            return
        rebuilt = kind == Kind.IGNORED and (original == ABSENT or is_cache(name))
        self._plan.set(name, "leave" if rebuilt or kind == Kind.HISTORY else "lost", WHY_NOT[kind])

    def _plan_moves(self) -> set[str]:
        """After `mv .env saved`, `saved` looks new, but it is the file that was not copied. Gives the names done."""
        gone = {
            delta.before.ref: (name, delta.before)
            for name, deltas in self._changes.items()
            for delta in deltas
            if not delta.before.copied and delta.before.ref
        }
        settled = set[str]()
        for name in sorted(self._changes) if gone else ():
            origin, entry = gone.get(self._signature(name), (name, ABSENT))
            if origin == name or not (self._is_selected(name) or self._is_selected(origin)):
                continue
            deltas = self._changes[name]
            certain = all(delta.certain for delta in deltas)
            is_free = deltas[0].before == ABSENT and not os.path.lexists(self._snapshots.workspace / origin)
            settled.add(name)
            if not all(self._may_revert(name, delta) for delta in deltas):
                self._plan.set(name, "uncertain", certain=False)
            elif is_free and printable(name) not in self._left_out:
                self._plan.set(name, "move_back", origin, certain=certain)
                self._plan.moves[name] = origin, entry
                settled.add(origin)
            else:
                self._plan.set(name, "keep", f"it is the only copy of {origin}", certain=certain)
        return settled

    def _is_inside_a_move(self, name: str) -> bool:
        files = self._plan.files
        return any(outer in files and files[outer].action in ("move_back", "keep") for outer in lineage(name)[1:])

    def _spare_last_copies(self) -> None:
        plan, workspace = self._plan, self._snapshots.workspace
        returning = {str(workspace / origin) for origin, _ in plan.moves.values()}
        edited = {printable(name): name for name in plan.edits}
        for listed, source in (pair for step in self._steps for pair in step.sources.items()):
            if (
                (name := edited.get(printable(listed)))
                and not os.path.lexists(source)
                and returning.isdisjoint(lineage(source))
            ):
                plan.set(name, "keep", f"it may be the only copy of {self._snapshots.name_of(source)}")
        # A repository whose .git cannot go back stays whole.
        for name in [name for name in plan.files if name.endswith("/.git") and plan.files[name].action == "leave"]:
            if self._changes[name][0].before == ABSENT:
                for inner in [inner for inner in plan.edits if os.path.dirname(name) in lineage(inner)]:
                    plan.set(inner, "keep", f"it belongs to the repository {os.path.dirname(name)}")
        unrestored = {
            delta.before.ref: name
            for name, deltas in self._changes.items()
            for delta in deltas
            if name not in plan.edits and delta.before.kind == Kind.FILE and delta.after == ABSENT
            if self._snapshots.read(name, secret=False).ref != delta.before.ref
        }
        plan.keep_last_copies(unrestored)

    def _drop_needless_folders(self) -> None:
        """A folder is neither made again for files that cannot come back, nor removed from under those that stay."""
        plan = self._plan
        coming = [*(name for name in plan.edits if self._is_leaf(name)), *(to for to, _ in plan.moves.values())]
        needed = {folder for name in coming for folder in lineage(name)[1:]}
        staying = {
            folder
            for name in self._changes
            if name not in plan.edits and name not in plan.moves and name in plan.files
            for folder in lineage(name)[1:]
        }
        for name in staying & plan.edits.keys():
            before, after = plan.edits[name].sides
            if (before.kind, after) == (Kind.FOLDER, ABSENT) or (before == ABSENT and name not in needed):
                del plan.edits[name], plan.files[name]

    def _is_leaf(self, name: str) -> bool:
        after = self._plan.edits[name].after
        return after != ABSENT and (after.kind != Kind.FOLDER or name not in self._parents)

    @cached_property
    def _parents(self) -> set[str]:
        return {os.path.dirname(name) for name in self._changes}

    def _signature(self, name: str) -> str:
        path = self._snapshots.workspace / name
        with suppress(OSError):
            return history_signature(str(path)) if path.name in VCS_FOLDERS else signature(path.lstat())
        return "absent"

    def _reverted_through(self, now: Entry, deltas: list[Delta]) -> Entry | None:
        """None if the file has changed since in a way that clashes."""
        try:
            for delta in reversed(deltas):
                now = self._reverted(now, delta)
        except Conflict:
            return None
        return now

    def _reverted(self, now: Entry, delta: Delta) -> Entry:
        before, after = delta.sides
        if now in delta.sides:
            return before
        if not now.kind == before.kind == after.kind or now.kind == Kind.LINK:
            raise Conflict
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
            raise Conflict
        merged = merge(*(data.decode("latin-1") for data in versions))
        if merged is None:
            raise Conflict
        return self._objects.put(merged.encode("latin-1"))
