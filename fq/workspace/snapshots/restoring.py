"""Carrying out an undo's plan: first all that can fail for lack of room, then its record, and only then the files."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from fq.core.errors import FqError
from fq.protocol.changes import Selection
from fq.store.tables import Step
from fq.workspace.files import atomic
from fq.workspace.snapshots.attribution import lineage
from fq.workspace.snapshots.entries import ABSENT, Kind
from fq.workspace.snapshots.history import Delta, Snapshots, Steps, has_real_parent
from fq.workspace.snapshots.objects import object_id
from fq.workspace.snapshots.undo import Conflict, UndoPlan, plan

_SYNCS_AT_ONCE = 16


def undo(
    snapshots: Snapshots, steps: Steps, selection: Selection, record: Callable[[UndoPlan, Step], None]
) -> UndoPlan:
    """Gives the plan as it turned out. Safe to repeat after a crash.

    `record` gets the step that takes this undo back, before any file is changed. If it raises, none is.
    """
    with snapshots.objects.session():
        restorer = _Restorer(snapshots, plan(snapshots, steps, selection))
        try:
            restorer.stage()
            if restorer.plan.edits or restorer.plan.moves:
                record(restorer.plan, restorer.as_step())
                restorer.apply()
        finally:
            restorer.discard_staged()
        return restorer.plan


class _Restorer:
    def __init__(self, snapshots: Snapshots, plan: UndoPlan) -> None:
        self.plan = plan
        self._snapshots = snapshots
        self._root = snapshots.workspace
        self._staged: dict[str, Path] = {}
        self._folders: dict[Path, list[Path]] = {}  # at and above each, those that are there and no link

    def stage(self) -> None:
        """Write each file that comes back under a temporary name, in the nearest folder that is there."""
        edits = dict(self.plan.edits)
        for name, edit in edits.items():
            if edit.after.kind in (Kind.FILE, Kind.LINK):
                with self._attempt(name, staging=True):
                    self._stage(name, edit)
        # One by one, each would wait for the disk on its own.
        files = [name for name, edit in self.plan.edits.items() if edit.after.kind == Kind.FILE]
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
            for name, synced in [(name, pool.submit(atomic.sync_path, self._staged[name])) for name in files]:
                with self._attempt(name, staging=True):
                    synced.result()
                    self._staged[name].chmod(edits[name].after.mode)
        self._keep_copies_of_failed(edits)

    def as_step(self) -> Step:
        sides = {name: edit.sides for name, edit in self.plan.edits.items()}
        for name, (origin, entry) in self.plan.moves.items():
            sides |= {name: (entry, ABSENT), origin: (ABSENT, entry)}
        before, after = (self._snapshots.keep({name: pair[i] for name, pair in sides.items()}) for i in (0, 1))
        now = time.time_ns()
        self._snapshots.objects.announce(f"{self._root}/", now, sides)
        return Step(before, after, paths=[], began=now, ended=now)

    def apply(self) -> None:
        """Files are put back before others are removed, apart from those in their way."""
        edits, planned, names = self.plan.edits, dict(self.plan.edits), sorted(self.plan.edits)
        for name, (origin, _) in self.plan.moves.items():
            with self._attempt(name):
                self._move(self._root / name, self._root / origin)
        retyped = {name for name in names if _needs_clearing(edits[name]) and edits[name].after != ABSENT}
        in_the_way = {name for name in names if not retyped.isdisjoint(lineage(name))}
        self._each(self._clear, [name for name in reversed(names) if name in in_the_way])
        self._each(self._fill, names)
        self._keep_copies_of_failed(planned)
        self._each(self._clear, [name for name in reversed(names) if name not in in_the_way])
        for name in reversed(names):  # Last, because a folder's own mode may forbid writing in it.
            if name in edits and edits[name].after.kind == Kind.FOLDER:
                with suppress(OSError):
                    (self._root / name).chmod(edits[name].after.mode)
        for folder in {(self._root / name).parent for name in (*edits, *self.plan.moves)}:
            atomic.sync_folder(folder)

    def discard_staged(self) -> None:
        for staged in self._staged.values():
            with suppress(OSError):
                staged.unlink()

    def _each(self, change: Callable[[str, Delta], None], names: list[str]) -> None:
        for name in filter(self.plan.edits.__contains__, names):
            with self._attempt(name):
                change(name, self.plan.edits[name])

    def _keep_copies_of_failed(self, planned: dict[str, Delta]) -> None:
        failed = {edit.after.ref: name for name, edit in planned.items() if name not in self.plan.edits}
        self.plan.keep_last_copies(failed)

    @contextmanager
    def _attempt(self, name: str, *, staging: bool = False) -> Iterator[None]:
        try:
            yield
        except Conflict:
            self.plan.set(name, "conflict")
        except OSError as error:
            if staging and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise FqError("The disk is full, so no file was changed. Free some space, and try again.") from error
            if error.errno != errno.ENOTEMPTY:
                self.plan.set(name, "lost", str(error.strerror))
            elif name in self.plan.edits and self.plan.edits[name].after == ABSENT:
                del self.plan.edits[name], self.plan.files[name]  # a new folder that holds others' files stays
            else:
                self.plan.set(name, "conflict")

    def _stage(self, name: str, edit: Delta) -> None:
        path, tag = self._root / name, f"undo-{object_id(os.fsencode(name))[:12]}"
        if path.parent not in self._folders:
            real = [outer for outer in path.parents if outer.is_dir() and os.path.realpath(outer) == str(outer)]
            self._folders[path.parent] = real
        folders = self._folders[path.parent]
        for folder in folders[: name.count("/") + 1]:  # a try that was killed may have left it in any of them
            with suppress(OSError):
                atomic.staged_path(folder / path.name, tag).unlink()
        staged = self._staged[name] = atomic.staged_path(folders[0] / path.name, tag)
        if edit.after.kind == Kind.LINK:
            staged.symlink_to(edit.after.ref)
        else:
            atomic.write_new(staged, self._snapshots.objects.get(edit.after.ref), 0o600, like=path, synced=False)

    def _move(self, path: Path, origin: Path) -> None:
        if not (has_real_parent(path) and has_real_parent(origin)) or os.path.lexists(origin):
            raise Conflict
        origin.parent.mkdir(parents=True, exist_ok=True)
        path.rename(origin)

    def _clear(self, name: str, edit: Delta) -> None:
        if _needs_clearing(edit):
            self._check(name, edit)
            (os.rmdir if edit.before.kind == Kind.FOLDER else os.unlink)(self._root / name)

    def _fill(self, name: str, edit: Delta) -> None:
        path, wanted = self._root / name, edit.after
        if wanted == ABSENT:
            return
        # A folder may be there already, for something that was moved back into it.
        if not wanted.kind == self._snapshots.read(name).kind == Kind.FOLDER:
            self._check(name, Delta(ABSENT, wanted) if _needs_clearing(edit) else edit)
        if wanted.kind == Kind.FOLDER:
            path.mkdir(stat.S_IRWXU, exist_ok=True)
            path.chmod(wanted.mode | stat.S_IRWXU)
        elif edit.before.kind == wanted.kind == Kind.FILE:
            atomic.replace(self._staged[name], path)
            with suppress(PermissionError):  # a file of another user's is written in place
                path.chmod(wanted.mode)
        else:
            os.replace(self._staged[name], path)

    def _check(self, name: str, edit: Delta) -> None:
        """That the path is still as planned, and no link has taken the place of one of its folders."""
        path = self._root / name
        if not (has_real_parent(path) and path.parent.is_dir() and self._snapshots.read(name) == edit.before):
            raise Conflict


def _needs_clearing(edit: Delta) -> bool:
    """Whether what is there must go first. A file or a link is replaced in one step instead."""
    now, wanted = edit.sides
    return now != ABSENT and (wanted == ABSENT or (now.kind == Kind.FOLDER) != (wanted.kind == Kind.FOLDER))
