"""The store in one SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fq.core.errors import FqError
from fq.store.backends.base import LOG_LENGTH, Batch, StoreDown, StoreFull, numbered
from fq.store.backends.signals import Signals

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA wal_autocheckpoint = 250;
PRAGMA journal_size_limit = 1048576;
CREATE TABLE IF NOT EXISTS entries (
    bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (bucket, key)
);
"""
_GET = "SELECT value FROM entries WHERE bucket = ? AND key = ?"
_PUT = "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT (bucket, key) DO UPDATE SET value = excluded.value"
_DELETE = "DELETE FROM entries WHERE bucket = ? AND key = ?"
_LAST_KEY = chr(0x10FFFF)
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_TRUNCATE")


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.signals = Signals()
        # One connection, since threads would only queue for the GIL and the write lock anyway.
        self._lock = threading.Lock()
        with self._using():
            self._db = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
            self._set_up()

    def get(self, bucket: str, key: str) -> bytes | None:
        return self.get_many(bucket, [key])[0]

    def get_many(self, bucket: str, keys: Sequence[str]) -> list[bytes | None]:
        with self._using():
            return [self._get(bucket, key) for key in keys]

    def scan(
        self, bucket: str, *, after: str = "", before: str = "", limit: int = -1, reverse: bool = False
    ) -> list[tuple[str, bytes]]:
        sql = "SELECT key, value FROM entries WHERE bucket = ? AND key > ? AND key < ? ORDER BY key"
        sql += " DESC LIMIT ?" if reverse else " LIMIT ?"
        with self._using():
            return self._db.execute(sql, (bucket, after, before or _LAST_KEY, limit)).fetchall()

    def count(self, bucket: str) -> int:
        with self._using():
            rows = self._db.execute("SELECT count(*) FROM entries WHERE bucket = ?", (bucket,)).fetchall()
        return int(rows[0][0])

    def commit(self, batch: Batch) -> bool:
        with self._using():
            if batch.durable:
                self._db.execute("PRAGMA synchronous = FULL")
            try:
                applied = self._apply(batch)
            finally:
                self._db.rollback()
                if batch.durable:
                    self._db.execute("PRAGMA synchronous = NORMAL")
        if applied:
            self.signals.send(batch.topics)
        return applied

    def erase_deleted(self) -> None:
        with self._using():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._using():
            self._db.close()

    def _set_up(self) -> None:
        # Two processes that switch a new file to WAL at once fail without waiting for the lock.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self._db.executescript(_SETUP)
                return
            time.sleep(0.01)
        self._db.executescript(_SETUP)

    def _get(self, bucket: str, key: str) -> bytes | None:
        rows = self._db.execute(_GET, (bucket, key)).fetchall()
        return rows[0][0] if rows else None

    def _apply(self, batch: Batch) -> bool:
        self._db.execute("BEGIN IMMEDIATE")
        if any(self._get(*address) != value for address, value in batch.guards.items()):
            return False
        for bucket in batch.drops:
            self._db.execute("DELETE FROM entries WHERE bucket = ?", (bucket,))
        for address, value in batch.writes.items():
            if value is None:
                self._db.execute(_DELETE, address)
            else:
                self._db.execute(_PUT, (*address, value))
        for bucket, value in batch.appends:
            [(last,)] = self._db.execute("SELECT max(key) FROM entries WHERE bucket = ?", (bucket,)).fetchall()
            number = int(last or 0) + 1
            self._db.execute(_PUT, (bucket, numbered(number), value))
            self._db.execute(_DELETE, (bucket, numbered(number - LOG_LENGTH)))
        self._db.commit()
        return True

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise explain(error, self.name) from error


def explain(error: sqlite3.Error, path: str) -> FqError:
    code = getattr(error, "sqlite_errorname", "")
    if code in _NO_ROOM:
        return StoreFull(f"The disk that holds {path} is full. Free some space; what is stored is whole.")
    if code in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
        return FqError(f"{path} is damaged ({error}). Restore it from a backup, or move it away to start anew.")
    return StoreDown(f"Cannot use {path}: {error}.")
