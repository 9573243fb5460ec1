"""Snapshots of a workspace, and what differs between two of them. docs/undo.md gives the limits."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.policy.secrets import is_secret_file
from fq.store.tables import Step
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.objects import Objects, SnapshotsDamaged
from fq.workspace.snapshots.scanning import Folder, Scan, TooManyFiles, read_entry, signature

# An id is one of these prefixes, then a tree's id or the reason why there is no snapshot.
_WHOLE, _FILES, _NONE = "tree:", "files:", "none:"
_RETRY_SECONDS = 600
_BACKGROUND = {Kind.IGNORED, Kind.HISTORY}


Steps = Sequence[Step]  # in the order in which they began; sub-agents' steps can overlap


class Delta(NamedTuple):
    before: Entry
    after: Entry
    certain: bool = True  # whether the change is known to be its step's

    @property
    def sides(self) -> tuple[Entry, Entry]:
        return self.before, self.after

    @property
    def is_background(self) -> bool:
        """Build output and version control data change without the work itself changing."""
        return bool({self.before.kind, self.after.kind} & _BACKGROUND)

    @property
    def is_ignored(self) -> bool:
        return Kind.IGNORED in (self.before.kind, self.after.kind)


class Snapshots:
    """Keep one per workspace: it remembers the last snapshot, which makes the next one quick."""

    def __init__(self, state_dir: Path, workspace: Path, env: Mapping[str, str], kept_in: Path | None = None) -> None:
        """They are kept with those of all other workspaces, unless `kept_in` is a folder for these alone."""
        self.workspace = Path(os.path.realpath(workspace))
        self.objects = Objects((kept_in or state_dir) / "snapshots")
        self._state_dir = os.path.realpath(state_dir)
        self.env = env
        self._notices: list[str] = []
        self._too_large = set[str]()
        self._is_too_wide = str(self.workspace) in ("/", os.path.realpath(env.get("HOME") or "/"))
        self._last: Folder | None = None
        self._refusal, self._retry_at = "", 0.0

    def take(self) -> str:
        """Never fails: where no snapshot can be had, the id holds the reason, for undo to report."""
        if self._is_too_wide:
            return gap("In the home directory and in /, undo covers only the file tools.")
        if time.monotonic() < self._retry_at:
            return self._refusal
        return self._taken(lambda: _WHOLE + self._scan())

    def take_files(self, paths: Iterable[Path]) -> str:
        """Like `take`, for these files only, wherever they are and secret ones too. A link stands for its target."""
        files = [Path(os.path.realpath(path)) for path in paths]
        names = {str(part).removeprefix(f"{self.workspace}/") for file in files for part in (file, *file.parents)}
        return self._taken(lambda: self.keep({name: self.read(name) for name in names}))

    def copy_secret_files(self, paths: Iterable[str]) -> list[str]:
        """Those among the paths, of which `take` records only a signature. Gives an id for `entries`, if any."""
        signatures = {}
        for path in filter(is_secret_file, paths):
            with suppress(OSError):
                if path.startswith(f"{self.workspace}/") and os.path.isfile(path):
                    signatures[signature(os.lstat(path))] = path
        if not signatures:
            return []
        copied = self._taken(lambda: self.keep({key: self.read(path) for key, path in signatures.items()}))
        return [] if why_missing(copied) else [copied]

    def take_notices(self) -> list[str]:
        """What has gone wrong with the snapshots since the last call, for the user."""
        notices, self._notices = self._notices, []
        return list(dict.fromkeys(notices))

    def survive(self, error: FqError) -> str:
        """Note a failure for the user, and make way for later snapshots if it can. Gives the gap that it leaves."""
        if isinstance(error, SnapshotsDamaged):
            self._notices.append(f"{error} They were set aside: earlier steps cannot be undone, and later ones can.")
            self.objects.start_afresh()
        else:
            self._notices.append(f"This step cannot be undone. {error}")
        return gap(str(error))

    def name_of(self, path: str) -> str:
        """A path as the snapshots name it, for comparing and showing: from the workspace, if it is inside."""
        full = self.workspace / path
        real = full.parent.resolve() / full.name if full.name != ".." else full.resolve()
        is_root = self.workspace in (real, full.resolve())
        return "." if is_root else printable(str(real).removeprefix(f"{self.workspace}/"))

    def prune(self, keep_days: float, spared: Iterable[str] = ()) -> None:
        """Forget the snapshots, of every workspace, that were last taken longer ago than this."""
        with self.objects.session(alone=True):
            self.objects.prune(time.time() - keep_days * 86_400, [snapshot.partition(":")[2] for snapshot in spared])

    def forget_workspace(self) -> None:
        """It has been removed. Its snapshots stay, and what only made the next one quick goes."""
        with self.objects.session():
            self._last = None
            self._too_large.clear()
            self.objects.forget_stamps(f"{self.workspace}/")

    # The methods below are for use within a session of `objects`.

    def entries(self, kept: str) -> Mapping[str, Entry]:
        """What `keep` was given."""
        return self.objects.tree(kept.removeprefix(_FILES))

    def read(self, name: str, *, secret: bool = True) -> Entry:
        """What is at this path now. Nothing is, if one of its folders has become a link.

        A secret file is copied too, unless `secret` is false.
        """
        path = self.workspace / name
        try:
            return read_entry(self.objects, str(path), path.lstat(), secret=secret) if has_real_parent(path) else ABSENT
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return Entry(Kind.UNREADABLE)

    def keep(self, entries: Mapping[str, Entry]) -> str:
        tree = self.objects.put_tree(entries)
        self.objects.keep(tree)
        return _FILES + tree

    def lookup(self, snapshot: str, name: str) -> Entry | None:
        """What a snapshot of the workspace had at this path, or None if it did not look there."""
        entry = Entry(Kind.FOLDER, 0, snapshot.removeprefix(_WHOLE))
        for part in name.split("/"):
            if entry.kind != Kind.FOLDER:
                return ABSENT if entry.copied else None
            entry = self.objects.tree(entry.ref).get(part, ABSENT)
        return _opened(entry)[0]

    def deltas(self, step: Step) -> Iterator[tuple[str, Delta]]:
        """All that differs between the step's snapshots, whoever changed it."""
        if step.before != step.after and not gaps([step]):
            yield from self._compare("", step.before.partition(":")[2], step.after.partition(":")[2])

    def _taken(self, take: Callable[[], str], *, again: bool = False) -> str:
        try:
            with self.objects.session():
                return take()
        except TooManyFiles as error:
            self._refusal, self._retry_at = gap(str(error)), time.monotonic() + _RETRY_SECONDS
            return self._refusal
        except FqError as error:
            missing = self.survive(error)
            return self._taken(take, again=True) if isinstance(error, SnapshotsDamaged) and not again else missing

    def _scan(self) -> str:
        if self._last and not self.objects.used_at(self._last.entry.ref):
            self._last = None  # Pruned, and its objects with it.
        try:
            scan = Scan(self.objects, self.env, self._state_dir, self._too_large)
            folder = scan.workspace(f"{self.workspace}/", self._last)
        except OSError as error:
            raise FqError(f"The workspace could not be read: {error.strerror}.") from error
        self.objects.keep(folder.entry.ref)
        self._last = folder
        return folder.entry.ref

    def _compare(self, prefix: str, old_tree: str, new_tree: str) -> Iterator[tuple[str, Delta]]:
        old, new = self.objects.tree(old_tree), self.objects.tree(new_tree)
        for name in {name for name, _ in old.items() ^ new.items()}:
            (before, old_inner), (after, new_inner) = (_opened(side.get(name, ABSENT)) for side in (old, new))
            if before != after:
                yield prefix + name, Delta(before, after)
            # What an ignored or unreadable folder held is unknown, which is not the same as nothing.
            if old_inner != new_inner and before.copied and after.copied:
                yield from self._compare(f"{prefix}{name}/", old_inner, new_inner)


def gap(reason: str) -> str:
    """What stands in for the id of a snapshot that could not be had."""
    return _NONE + reason


def gaps(steps: Steps) -> list[str]:
    """Why some of the steps have no snapshot."""
    return sorted({why_missing(side) for step in steps for side in (step.before, step.after)} - {""})


def why_missing(snapshot: str) -> str:
    """Empty if it could be had."""
    return snapshot.removeprefix(_NONE) if snapshot.startswith(_NONE) else ""


def leaves(names: Sequence[str], without: Collection[str] = ()) -> list[str]:
    """The names, for showing, without the folders that the others imply."""
    folders = {os.path.dirname(name) for name in names}
    return sorted(printable(name) for name in names if name not in folders and name not in without)


def has_real_parent(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


def _opened(entry: Entry) -> tuple[Entry, str]:
    """The entry apart from what it holds, and the tree of what it holds."""
    return (entry._replace(ref=""), entry.ref) if entry.kind == Kind.FOLDER else (entry, "")
