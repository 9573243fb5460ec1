"""Recording a workspace as a tree of objects, reading only what has changed since the last time.

A *stamp* is a hash of a file's status. It includes the change time, which no program can set, so a
rewrite that keeps the size and the modification time still shows. A file changed so recently that
another change could fall in the same clock tick gets no stamp, and is read again next time.
"""

import os
import re
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from fq.core.errors import FqError
from fq.policy.secrets import is_secret_file
from fq.workspace.files.atomic import STAGED_SUFFIX
from fq.workspace.files.ignoring import VCS_FOLDERS, IgnoreRules, user_ignore_file
from fq.workspace.files.opening import MAX_FILE_BYTES
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.objects import Objects, Stamps
from fq.workspace.snapshots.repository import history_signature, tracked_though_ignored

MAX_PATHS = 200_000
MAX_DEPTH = 200
MAX_NEW_BYTES = 2 * 2**30
MAX_NEW_BULKY_BYTES = 256 * 2**20
MAX_IGNORED_PATHS = 500  # in one ignored folder; a larger one is recorded as a single entry
MAX_ALL_IGNORED_PATHS = 3000
_BULKY_BYTES = 2**20
# Folders that programs fill, and can fill again.
_CACHES = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|target|\.?venv|\.(?:\w+_)?cache|\.[tn]ox|\.gradle|\.next)(?:/|$)"
)
# Any change moves the first. The others are for file systems that keep no change time.
_status_fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size")
_IGNORED_OUTSIDE_GIT = "node_modules/\n__pycache__/\n.venv/\n"
_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_100_000_000  # File systems that keep whole seconds, or pairs of them.


class TooManyFiles(FqError):
    pass


class _IgnoredFolderTooLarge(Exception):
    pass


class _Scope(NamedTuple):
    """What decides which of a folder's names are ignored."""

    rules: IgnoreRules
    tracked: frozenset[str] = frozenset()
    all_ignored: bool = False


@dataclass(frozen=True, slots=True)
class _Listing:
    """A folder's names. It stays true for as long as the folder's stamp and scope do."""

    stamp: int | None
    scope: _Scope
    leaves: list[str]
    folders: list[str]
    histories: list[str]
    ignored: frozenset[str]
    has_rules: bool
    is_repository: bool


@dataclass(frozen=True, slots=True)
class Folder:
    """What one scan found, which is what lets the next one skip work."""

    entry: Entry
    listing: _Listing
    stamps: list[int | None]
    inner: dict[str, Entry]
    children: dict[str, "Folder"]


def signature(status: os.stat_result) -> str:
    """Stands in for content that is not copied. Unlike a stamp, it survives a rename."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def is_cache(name: str) -> bool:
    return _CACHES.search(name) is not None


def read_entry(objects: Objects, path: str, status: os.stat_result, *, secret: bool = False) -> Entry:
    """Copy one path, following no link. A folder's contents are not included, and a secret file's only if asked."""
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return Entry(Kind.FOLDER, mode)
    try:
        if stat.S_ISLNK(status.st_mode):
            return Entry(Kind.LINK, 0, os.readlink(path))
        if not stat.S_ISREG(status.st_mode):
            return Entry(Kind.SPECIAL)
        if not secret and is_secret_file(path):
            return Entry(Kind.SECRET, 0, signature(status))
        if status.st_size > MAX_FILE_BYTES:
            return Entry(Kind.LARGE, mode, signature(status))
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            return Entry(Kind.FILE, mode, objects.put(file.readall() or b""))
    except FileNotFoundError:
        return ABSENT
    except OSError:
        return Entry(Kind.UNREADABLE, mode, signature(status))


class Scan:
    """One pass over a workspace. Folder paths end with a slash."""

    def __init__(self, objects: Objects, env: Mapping[str, str], skipped: str, too_large: set[str]) -> None:
        """`too_large` holds the ignored folders that are not looked through. The scan adds to it."""
        self._too_large = too_large
        self._ignored_paths = self._ignored_limit = 0
        self._objects = objects
        self._env = env
        self._skipped = skipped
        self._started = time.time_ns()
        self._paths = self._bytes = self._bulky_bytes = 0

    def workspace(self, root: str, last: Folder | None) -> Folder:
        return self._folder(root, _Scope(IgnoreRules(((root, _IGNORED_OUTSIDE_GIT),))), last, 0)

    def _folder(self, path: str, scope: _Scope, last: Folder | None, depth: int) -> Folder:
        descriptor = os.open(path[:-1], os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            status = os.fstat(descriptor)
            listing = self._listing(path, status, scope, last.listing if last else None)
            self._paths += len(listing.leaves) + 1
            if self._paths > MAX_PATHS or depth > MAX_DEPTH:
                raise TooManyFiles(f"The workspace has over {MAX_PATHS:,} files or {MAX_DEPTH} levels.")
            if self._ignored_limit:
                self._ignored_paths += len(listing.leaves) + 1
                if self._ignored_paths > self._ignored_limit:
                    raise _IgnoredFolderTooLarge
            stamps = _stamps_in(descriptor, listing.leaves)
        finally:
            os.close(descriptor)
        same = last and last.listing is listing and last.stamps == stamps
        if last and same and not (listing.folders or listing.histories):
            return last
        inner, children = self._subfolders(path, listing, last.children if last else {}, depth)
        if last and same and last.inner == inner:
            return Folder(last.entry, listing, last.stamps, inner, children)
        tree, stamps = self._record(path, listing, stamps, inner, last)
        return Folder(Entry(Kind.FOLDER, stat.S_IMODE(status.st_mode), tree), listing, stamps, inner, children)

    def _subfolders(
        self, path: str, listing: _Listing, last: dict[str, Folder], depth: int
    ) -> tuple[dict[str, Entry], dict[str, Folder]]:
        inner = {name: Entry(Kind.HISTORY, 0, history_signature(path + name)) for name in listing.histories}
        children = {}
        for name in listing.folders:
            scope = listing.scope._replace(all_ignored=True) if name in listing.ignored else listing.scope
            is_untracked = name in listing.ignored and path + name not in scope.tracked
            scan = self._ignored_folder if is_untracked and not self._ignored_limit else self._folder
            try:
                if child := scan(f"{path}{name}/", scope, last.get(name), depth + 1):
                    children[name] = child
                inner[name] = child.entry if child else Entry(Kind.IGNORED, 0, signature(os.lstat(path + name)))
            except FileNotFoundError:
                continue
            except OSError:
                inner[name] = Entry(Kind.UNREADABLE)
        return inner, children

    def _ignored_folder(self, path: str, scope: _Scope, last: Folder | None, depth: int) -> Folder | None:
        """Looked through, so that undo can name what was lost in it, unless that would slow every step."""
        if path in self._too_large:
            return None
        counted = self._ignored_paths
        self._ignored_limit = min(counted + MAX_IGNORED_PATHS, MAX_ALL_IGNORED_PATHS)
        try:
            return self._folder(path, scope, last, depth)
        except _IgnoredFolderTooLarge:
            self._too_large.add(path)
            self._ignored_paths = counted
            return None
        finally:
            self._ignored_limit = 0

    def _listing(self, path: str, status: os.stat_result, outer: _Scope, last: _Listing | None) -> _Listing:
        if (
            last
            and last.stamp == hash(_status_fields(status))
            and last.scope == self._scope(path, outer, last.has_rules, last.is_repository)
        ):
            return last
        with os.scandir(path) as entries:
            found = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        has_rules, is_repository = ".gitignore" in found, ".git" in found
        scope = self._scope(path, outer, has_rules, is_repository)
        leaves, folders, histories, ignored = list[str](), list[str](), [], set()
        for name, is_folder in found.items():
            if name.endswith(STAGED_SUFFIX) or path + name == self._skipped:
                continue
            if is_folder and name in VCS_FOLDERS:
                histories.append(name)
                continue
            matched = scope.all_ignored or scope.rules.ignores(path, name, is_folder)
            tracked = matched and path + name in scope.tracked
            if matched and (is_folder or not tracked):
                ignored.add(name)
            (folders if is_folder and (tracked or not matched or not is_cache(name)) else leaves).append(name)
        stamp = self._settled_stamp(status)
        return _Listing(stamp, scope, leaves, folders, histories, frozenset(ignored), has_rules, is_repository)

    def _scope(self, path: str, outer: _Scope, has_rules: bool, is_repository: bool) -> _Scope:
        if self._ignored_limit:
            return outer
        if is_repository:
            rules = outer.rules.entering(path, user_ignore_file(self._env), is_repository=True)
            return _Scope(rules, tracked_though_ignored(path, self._env))
        return outer._replace(rules=outer.rules.entering(path, "", is_repository=False)) if has_rules else outer

    def _record(
        self,
        path: str,
        listing: _Listing,
        stamps: list[int | None],
        inner: dict[str, Entry],
        last: Folder | None,
    ) -> tuple[str, list[int | None]]:
        """Store the folder's tree. Returns its id and the stamps that can be trusted next time."""
        old_stamps: Stamps
        if last:
            old_tree, old_stamps = last.entry.ref, dict(zip(last.listing.leaves, last.stamps, strict=True))
        else:
            old_tree, old_stamps = self._objects.stamps(path)
        old = self._objects.tree(old_tree)
        entries, trusted = dict(inner), {}
        for name, stamp in zip(listing.leaves, stamps, strict=True):
            entry, ignored = old.get(name), name in listing.ignored
            if not (entry and stamp and stamp == old_stamps.get(name) and ignored == (entry.kind == Kind.IGNORED)):
                entry, stamp = self._leaf(path + name, ignored)
            trusted[name] = stamp
            if entry != ABSENT:
                entries[name] = entry
        tree = old_tree if old_tree and entries == old else self._objects.put_tree(entries)
        if (tree, trusted) != (old_tree, old_stamps):
            self._objects.put_stamps(path, tree, trusted)
        return tree, list(trusted.values())

    def _leaf(self, path: str, ignored: bool) -> tuple[Entry, int | None]:
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            return ABSENT, None
        left_out = Kind.IGNORED if ignored else self._reason_not_to_copy(path, status)
        entry = Entry(left_out, 0, signature(status)) if left_out else read_entry(self._objects, path, status)
        return entry, self._settled_stamp(status)

    def _reason_not_to_copy(self, path: str, status: os.stat_result) -> Kind | None:
        size = status.st_size
        if not stat.S_ISREG(status.st_mode) or size > MAX_FILE_BYTES:
            return None
        # Bulky files have a budget of their own, so that a folder of photos cannot crowd out the code.
        bulky = size * (size > _BULKY_BYTES)
        if self._bytes + size > MAX_NEW_BYTES or self._bulky_bytes + bulky > MAX_NEW_BULKY_BYTES:
            return Kind.LARGE
        self._bytes += size
        self._bulky_bytes += bulky
        return None

    def _settled_stamp(self, status: os.stat_result) -> int | None:
        tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
        return hash(_status_fields(status)) if status.st_ctime_ns + tick < self._started else None


def _stamps_in(folder: int, names: list[str]) -> list[int | None]:
    lstat = os.lstat
    try:
        return [hash(_status_fields(lstat(name, dir_fd=folder))) for name in names]
    except FileNotFoundError:
        return [0] * len(names)  # Equal to no stamp, so each name is looked at on its own.
