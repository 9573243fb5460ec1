"""Snapshots of a workspace, and what changed between them. docs/undo.md gives the limits."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.policy.secrets import is_secret_file
from fq.workspace.linediff import unified
from fq.workspace.objects import ABSENT, Entry, Kind, Objects
from fq.workspace.scanning import Folder, Scan, TooManyFiles, read_entry

# An id is one of these prefixes, then a tree's id or the reason why there is no snapshot.
_WHOLE, _FILES, _NONE = "tree:", "files:", "none:"
_RETRY_SECONDS = 600
_BACKGROUND = {Kind.IGNORED, Kind.HISTORY}


class Span(NamedTuple):
    """The snapshots before a tool call and after it, and their times. Sub-agents' calls can overlap."""

    before: str
    after: str
    began: int = 0
    ended: int = 0


Steps = Sequence[Span]  # in the order in which they began


class Delta(NamedTuple):
    before: Entry
    after: Entry

    @property
    def is_background(self) -> bool:
        """Build output and version control data change without the work itself changing."""
        return bool({self.before.kind, self.after.kind} & _BACKGROUND)


class Snapshots:
    """Keep one per workspace: it remembers the last snapshot, which makes the next one quick."""

    def __init__(self, state_dir: Path, workspace: Path, env: Mapping[str, str]) -> None:
        self.workspace = Path(os.path.realpath(workspace))
        self.objects = Objects(state_dir / "snapshots")
        self._state_dir = os.path.realpath(state_dir)
        self._env = env
        self._is_too_wide = str(self.workspace) in ("/", os.path.realpath(env.get("HOME") or "/"))
        self._last: Folder | None = None
        self._refusal, self._retry_at = "", 0.0

    def take(self) -> str:
        """Never fails: where no snapshot can be had, the id holds the reason, for undo to report."""
        if self._is_too_wide:
            return f"{_NONE}In the home directory and in /, undo covers only the file tools."
        if time.monotonic() < self._retry_at:
            return self._refusal
        try:
            with self.objects.session():
                return _WHOLE + self._scan()
        except TooManyFiles as error:
            self._refusal, self._retry_at = f"{_NONE}{error}", time.monotonic() + _RETRY_SECONDS
            return self._refusal
        except FqError as error:
            return f"{_NONE}{error}"

    def take_files(self, paths: Iterable[Path]) -> str:
        """Like `take`, for these files only, wherever they are. A link stands for its target."""
        files = [Path(os.path.realpath(path)) for path in paths]
        names = {self._name(part) for file in files for part in (file, *file.parents)}
        try:
            with self.objects.session():
                return self.keep({name: self.read(name) for name in names})
        except FqError as error:
            return f"{_NONE}{error}"

    def changed(self, before: str, after: str) -> list[str]:
        """The changed files and empty folders, without ignored ones. Ids can differ when this is empty."""
        if before == after:
            return []
        with self.objects.session():
            histories = self.histories([Span(before, after)])
        return leaves([name for name, (delta,) in histories.items() if not delta.is_background])

    def diff(self, steps: Steps) -> str:
        """A unified diff of what the steps did, without what happened between them."""
        with self.objects.session():
            histories = sorted(self.histories(steps).items())
            parts = [self._describe(name, delta) for name, deltas in histories for delta in deltas]
        return printable("".join([*parts, *(f"Changes may be missing. {gap}\n" for gap in gaps(steps))]))

    def prune(self, keep_days: float) -> None:
        """Forget the snapshots, of every workspace, that were last taken longer ago than this."""
        with self.objects.session(alone=True):
            self.objects.prune(time.time() - keep_days * 86_400)

    # The methods below are for use within a session of `objects`.

    def read(self, name: str) -> Entry:
        """What is at this path now. Nothing is, if one of its folders has become a link."""
        path = self.workspace / name
        try:
            return read_entry(self.objects, str(path), path.lstat()) if has_real_parent(path) else ABSENT
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return Entry(Kind.UNREADABLE)

    def keep(self, entries: Mapping[str, Entry]) -> str:
        tree = self.objects.put_tree(entries)
        self.objects.keep(tree)
        return _FILES + tree

    def histories(self, steps: Steps) -> dict[str, list[Delta]]:
        """Each path's changes in order. Changes with nobody else's between them are joined into one."""
        histories: dict[str, list[Delta]] = {}
        seen_until: dict[str, int] = {}
        for step in steps:
            for name, delta in self._step(step.before, step.after):
                deltas, until = histories.setdefault(name, []), seen_until.get(name, 0)
                if step.ended < until:  # an overlapping step has already seen this change
                    continue
                seen_until[name] = step.ended
                if deltas and (deltas[-1].after == delta.before or step.began < until):
                    delta = Delta(deltas.pop().before, delta.after)
                if delta.before != delta.after:
                    deltas.append(delta)
        return {name: deltas for name, deltas in histories.items() if deltas}

    def _scan(self) -> str:
        if self._last and not self.objects.used_at(self._last.entry.ref):
            self._last = None  # Pruned, and its objects with it.
        try:
            scan = Scan(self.objects, self._env, self._state_dir)
            folder = scan.workspace(f"{self.workspace}/", self._last)
        except OSError as error:
            raise FqError(f"The workspace could not be read: {error.strerror}.") from error
        self.objects.keep(folder.entry.ref)
        self._last = folder
        return folder.entry.ref

    def _name(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.workspace}/")

    def _step(self, before: str, after: str) -> Iterator[tuple[str, Delta]]:
        if before == after or gaps([Span(before, after)]):
            return
        (old_form, old), (new_form, new) = before.split(":"), after.split(":")
        if old_form != new_form:
            raise ValueError("A step is two snapshots of the workspace, or two of the same files.")
        yield from self._compare("", old, new)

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
        before, after = delta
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


def gaps(steps: Steps) -> list[str]:
    """Why some of the steps have no snapshot."""
    return sorted({side.removeprefix(_NONE) for step in steps for side in step[:2] if side.startswith(_NONE)})


def leaves(names: Sequence[str]) -> list[str]:
    """The names, for showing, without the folders that the others imply."""
    folders = {os.path.dirname(name) for name in names}
    return sorted(printable(name) for name in names if name not in folders)


def has_real_parent(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


def _opened(entry: Entry) -> tuple[Entry, str]:
    """The entry apart from what it holds, and the tree of what it holds."""
    return (entry._replace(ref=""), entry.ref) if entry.kind == Kind.FOLDER else (entry, "")
