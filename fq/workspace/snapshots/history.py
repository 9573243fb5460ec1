"""Snapshots of a workspace, and what changed between them. docs/undo.md gives the limits."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.policy.secrets import is_secret_file
from fq.protocol.changes import FileDiff
from fq.store.tables import Step
from fq.workspace.files.linediff import unified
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

    def diff(self, steps: Steps) -> list[FileDiff]:
        """What the steps did, without what happened between them or is known to be another's."""
        with self.objects.session():
            return self.diff_of(self.histories(steps))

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

    def diff_of(self, histories: Mapping[str, Sequence[Delta]]) -> list[FileDiff]:
        found = []
        for name, deltas in sorted(histories.items()):
            if text := "".join(self._describe(name, delta) for delta in deltas):
                certain = all(delta.certain for delta in deltas)
                found.append(FileDiff(path=printable(name), text=printable(text), certain=certain))
        return found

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

    def histories(self, steps: Steps) -> dict[str, list[Delta]]:
        """Each path's changes in order, without others'. Like changes with nothing between them are joined."""
        histories: dict[str, list[Delta]] = {}
        seen_until: dict[str, int] = {}
        for step in steps:
            found = dict(self.deltas(step))
            own = set(found) if step.own is None else among(found, step.own)
            others = among(found, step.others)
            others |= self._claimed_since(step, {name: found[name] for name in found.keys() - own - others})
            for name, (before, after, _) in found.items():
                deltas, until = histories.setdefault(name, []), seen_until.get(name, 0)
                if name in others or step.ended < until:  # else an overlapping step has already seen this change
                    continue
                seen_until[name] = step.ended
                certain = name in own
                if deltas and (step.began < until or (deltas[-1].after, deltas[-1].certain) == (before, certain)):
                    before, _, was_certain = deltas.pop()
                    certain &= was_certain
                if before != after:
                    deltas.append(Delta(before, after, certain))
        return {name: deltas for name, deltas in histories.items() if deltas}

    def _claimed_since(self, step: Step, uncertain: Mapping[str, Delta]) -> set[str]:
        """The step's uncertain changes that are the work of a step which was still running when it ended."""
        edits = self.objects.edits_during(f"{self.workspace}/", step.began, step.ended) if uncertain else {}
        return {name for name in uncertain.keys() & edits.keys() if accounts_for(edits[name], uncertain[name])}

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

    def _describe(self, name: str, delta: Delta) -> str:
        before, after = delta.sides
        if delta.is_background:
            return ""
        if not (before.copied and after.copied) or is_secret_file(self.workspace / name):
            verb = "added" if before == ABSENT else "removed" if after == ABSENT else "changed"
            return f"File {name} was {verb}; its content is not shown\n"
        new_mode = before.kind == after.kind and before.mode != after.mode
        note = f"Mode of {name} changed from {before.mode:o} to {after.mode:o}\n" if new_mode else ""
        return note + unified(name, self._content(before), self._content(after))

    def _content(self, entry: Entry) -> bytes | None:
        if entry.kind == Kind.LINK:
            return os.fsencode(f"symbolic link to {entry.ref}\n")
        return self.objects.get(entry.ref) if entry.kind == Kind.FILE else None


def among(names: Iterable[str], stored: Iterable[str]) -> set[str]:
    """The names that are in a step's list, which holds each in its printable form."""
    listed = set(stored)
    return {name for name in names if name in listed or printable(name) in listed}


def accounts_for(edits: Iterable[tuple[Entry, Entry]], delta: Delta) -> bool:
    """Whether these edits, in order, make all of the change."""
    reached = delta.before
    for before, after in edits:
        if before == reached:
            reached = after
        if reached == delta.after:
            return True
    return False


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
