"""Where snapshots are kept: file contents and folder listings, each stored once under its digest.

An object is a packed blob or, for a large file, a text that lists the objects which are its chunks.
"""

import fcntl
import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fq.core.errors import FqError
from fq.workspace.files.opening import digest
from fq.workspace.snapshots.chunking import MAX_BYTES, chunks
from fq.workspace.snapshots.entries import Entry, Kind
from fq.workspace.snapshots.packing import DamagedObject, Packer

_VERSION = 1
_BATCH_BYTES = 8 * 2**20
_CACHED_ENTRIES = 20_000
_REFRESH_SECONDS = 3600
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE objects (id TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE snapshots (tree TEXT PRIMARY KEY, used_at REAL NOT NULL);
CREATE TABLE stamps (folder BLOB PRIMARY KEY, tree TEXT NOT NULL, by_name TEXT NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# What steps changed themselves, by which a step that ran at the same time tells that from its own work.
_EDITS = """
CREATE TABLE IF NOT EXISTS edits (at INTEGER PRIMARY KEY, step INTEGER, workspace BLOB NOT NULL, by_name TEXT NOT NULL);
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class SnapshotsDamaged(FqError):
    pass


Stamps = Mapping[str, int | None]


class Objects:
    """Use within `session`. Any number of threads and processes may share the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = str(folder / f"v{_VERSION}.db")
        self._mutex = threading.RLock()
        self._opened: int | None = None
        self._db: sqlite3.Connection
        self._packer: Packer
        self._pending: dict[str, bytes | str] = {}
        self._pending_stamps: list[tuple[bytes, str, str]] = []
        self._pending_bytes = 0
        self._trees: dict[str, Mapping[str, Entry]] = {}  # a step reads the same few again and again
        self._cached_entries = 0

    @contextmanager
    def session(self, *, alone: bool = False) -> Iterator[None]:
        """Pruning runs alone, as it would take the objects of a half-made snapshot for garbage."""
        with self._mutex:
            try:
                if not self._is_open():
                    self._open()
                with self._locked("prune.lock", fcntl.LOCK_EX if alone else fcntl.LOCK_SH):
                    yield
            except (OSError, sqlite3.Error, DamagedObject) as error:
                if isinstance(error, DamagedObject) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                    raise SnapshotsDamaged(f"The snapshots in {self._folder} are damaged: {error}.") from error
                raise FqError(
                    f"The snapshots in {self._folder} cannot be used: {error}. Check that disk's space and permissions."
                ) from error
            finally:
                self._drop_pending()

    def start_afresh(self) -> None:
        """Set a damaged file aside, so that later steps have snapshots again."""
        with self._mutex, suppress(OSError), self._locked("create.lock", fcntl.LOCK_EX):
            self._db.close()
            self._opened = None
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    os.replace(self._file + suffix, f"{self._folder}/damaged.db{suffix}")

    def put(self, data: bytes) -> str:
        key = object_id(data)
        if len(data) <= MAX_BYTES:
            self._add(key, data)
        elif not self._has(key):
            keys = [self._add(object_id(chunk), chunk, if_new=True) for chunk in chunks(data)]
            self._pending[key] = " ".join(keys)
        return key

    def get(self, key: str) -> bytes:
        row = (self._pending[key],) if key in self._pending else self._select("data", key)
        if row is None:
            raise FqError("The snapshots of those changes are no longer kept.")
        stored = row[0]
        return b"".join(map(self.get, stored.split())) if isinstance(stored, str) else self._packer.unpack(stored)

    def announce(self, workspace: str, step: int, edits: Mapping[str, tuple[Entry, Entry]]) -> None:
        """A step is known by the time at which it began."""
        if edits:
            with self._db:
                row = (time.time_ns(), step, os.fsencode(workspace), json.dumps(edits))
                self._db.execute("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)", row)

    def edits_during(self, workspace: str, step: int, end: int) -> dict[str, list[tuple[Entry, Entry]]]:
        """By name, what the steps that overlap with this one have announced so far, in order."""
        found: dict[str, list[tuple[Entry, Entry]]] = {}
        query = "SELECT by_name FROM edits WHERE at >= ?1 AND step <= ?2 AND step != ?1 AND workspace = ?3 ORDER BY at"
        for (by_name,) in self._db.execute(query, (step, end, os.fsencode(workspace))):
            for name, (before, after) in json.loads(by_name).items():
                found.setdefault(name, []).append((_entry(*before), _entry(*after)))
        return found

    def put_tree(self, entries: Mapping[str, Entry]) -> str:
        key = self.put(json.dumps(entries, sort_keys=True, separators=(",", ":")).encode())
        self._cache(key, entries)
        return key

    def tree(self, key: str) -> Mapping[str, Entry]:
        if key and key not in self._trees:
            self._cache(key, {name: _entry(*row) for name, row in json.loads(self.get(key)).items()})
        return self._trees.get(key, {})

    def put_stamps(self, folder: str, tree: str, stamps: Stamps) -> None:
        """Note how the files in `tree` looked, so that the next process need not read them again."""
        self._pending_stamps.append((os.fsencode(folder), tree, json.dumps(stamps)))

    def stamps(self, folder: str) -> tuple[str, Stamps]:
        query = "SELECT tree, by_name FROM stamps WHERE folder = ?"
        tree, by_name = self._db.execute(query, (os.fsencode(folder),)).fetchone() or ("", "{}")
        return tree, json.loads(by_name)

    def used_at(self, tree: str) -> float:
        """When this snapshot was last taken, to the hour; 0 if it is not kept."""
        row = self._db.execute("SELECT used_at FROM snapshots WHERE tree = ?", (tree,)).fetchone()
        return float(row[0]) if row else 0

    def keep(self, tree: str) -> None:
        """Make `tree` a snapshot. Only a new one waits for the disk."""
        if self.used_at(tree) > time.time() - _REFRESH_SECONDS:
            self._flush()
            return
        self._db.execute("PRAGMA synchronous = FULL")
        try:
            self._flush(snapshot=tree)
        finally:
            self._db.execute("PRAGMA synchronous = NORMAL")

    def forget_stamps(self, root: str) -> None:
        with self._db:
            start = os.fsencode(root)
            self._db.execute("DELETE FROM stamps WHERE folder >= ? AND folder < ?", (start, start[:-1] + b"0"))

    def prune(self, unused_since: float, spared: Sequence[str] = ()) -> None:
        with self._db:
            rows = [(max(time.time(), unused_since), tree) for tree in spared]
            self._db.executemany("UPDATE snapshots SET used_at = ? WHERE tree = ?", rows)
            self._db.execute("DELETE FROM edits WHERE at < ?", (int(unused_since * 1e9),))
            if not self._db.execute("DELETE FROM snapshots WHERE used_at < ?", (unused_since,)).rowcount:
                return
            live = self._reachable()
            dead = [row for row in self._db.execute("SELECT id FROM objects") if row[0] not in live]
            self._db.executemany("DELETE FROM objects WHERE id = ?", dead)
            self._db.execute("DELETE FROM stamps WHERE tree NOT IN (SELECT id FROM objects)")
        self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _reachable(self) -> set[str]:
        pending = [tree for (tree,) in self._db.execute("SELECT tree FROM snapshots")]
        trees, files = set(pending), set()
        while pending:
            for entry in self.tree(pending.pop()).values():
                if entry.kind == Kind.FILE:
                    files.add(entry.ref)
                elif entry.kind == Kind.FOLDER and entry.ref not in trees:
                    trees.add(entry.ref)
                    pending.append(entry.ref)
        live = trees | files
        for key, keys in self._db.execute("SELECT id, data FROM objects WHERE typeof(data) = 'text'"):
            if key in live:
                live.update(keys.split())
        return live

    def _cache(self, key: str, entries: Mapping[str, Entry]) -> None:
        if self._cached_entries > _CACHED_ENTRIES and len(self._trees) > 1:
            self._trees, self._cached_entries = {}, 0
        self._trees[key] = entries
        self._cached_entries += len(entries) + 1

    def _select(self, column: str, key: str) -> tuple[bytes | str] | None:
        row: tuple[bytes | str] | None = self._db.execute(
            f"SELECT {column} FROM objects WHERE id = ?", (key,)
        ).fetchone()
        return row

    def _has(self, key: str) -> bool:
        return key in self._pending or self._select("id", key) is not None

    def _add(self, key: str, data: bytes, *, if_new: bool = False) -> str:
        if key not in self._pending and not (if_new and self._has(key)):
            self._pending[key] = packed = self._packer.pack(data)
            self._pending_bytes += len(packed)
            if self._pending_bytes > _BATCH_BYTES:
                self._flush()
        return key

    def _flush(self, snapshot: str | None = None) -> None:
        with self._db:
            if self._pending:
                self._db.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?)", self._pending.items())
            if self._pending_stamps:
                self._db.executemany("REPLACE INTO stamps VALUES (?, ?, ?)", self._pending_stamps)
            if snapshot:
                self._db.execute("REPLACE INTO snapshots VALUES (?, ?)", (snapshot, time.time()))
        self._drop_pending()

    def _drop_pending(self) -> None:
        self._pending, self._pending_stamps, self._pending_bytes = {}, [], 0

    def _is_open(self) -> bool:
        return os.path.exists(self._file) and os.stat(self._file).st_ino == self._opened

    def _open(self) -> None:
        self._trees.clear()
        self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.mkdir(0o700, exist_ok=True)
        with self._locked("create.lock", fcntl.LOCK_EX):
            self._packer = Packer(self._folder / "key")
            self._db = sqlite3.connect(self._file, timeout=60, check_same_thread=False)
            os.chmod(self._file, 0o600)
            if not self._db.execute("PRAGMA user_version").fetchone()[0]:
                self._db.executescript(_SCHEMA)
            self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304;")
            self._db.execute("PRAGMA fullfsync = ON")
            self._db.execute(_EDITS)
            self._opened = os.stat(self._file).st_ino

    @contextmanager
    def _locked(self, name: str, how: int) -> Iterator[None]:
        descriptor = os.open(f"{self._folder}/{name}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)


def _entry(kind: str, mode: int, ref: str) -> Entry:
    return Entry(Kind(kind), mode, ref)


def object_id(data: bytes) -> str:
    return digest(data)[:32]
