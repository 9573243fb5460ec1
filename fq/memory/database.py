"""Facts and past turns, in SQLite FTS5. Each belongs to one project, or a fact to all of them."""

import hashlib
import math
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from fq.core.errors import FqError, UsageError
from fq.memory.terms import keywords_of, terms_of
from fq.store.backends.sqlite import explain

Kind = Literal["profile", "preference", "project", "decision", "workflow", "note"]
TURN = "turn"
GLOBAL = ""
FACT_CHARS = 1000
MAX_TERMS = 16
# Only a term's newest matches are read, which keeps a search as quick in a large store as in a small one.
MATCHES_PER_TERM = 150
VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
    pinned INTEGER NOT NULL, at REAL NOT NULL, session TEXT NOT NULL, key TEXT NOT NULL UNIQUE
);
CREATE INDEX IF NOT EXISTS facts ON entries (project, pinned, at) WHERE kind != 'turn';
CREATE INDEX IF NOT EXISTS by_session ON entries (session);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    terms, tokenize = 'porter unicode61 categories ''L* N* M*''', detail = none, columnsize = 0
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_COLUMNS = "id, project, kind, text, pinned, at, session"


@dataclass
class MemoryEntry:
    id: int
    project: str
    kind: str
    text: str
    pinned: bool
    at: float
    session: str

    def __str__(self) -> str:
        return f"{time.strftime('%Y-%m-%d', time.localtime(self.at))} {self.kind}: {self.text}"


@cache
def memory_in(state_dir: Path) -> "MemoryDatabase":
    return MemoryDatabase(state_dir / "memory.db")


class MemoryDatabase:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._db = sqlite3.connect(path, timeout=5, check_same_thread=False)
        with self._using() as db:
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")
            db.execute("PRAGMA fullfsync = ON")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise FqError(f"{path} was written by a newer fq. Upgrade fq.")
            if not version:
                db.executescript(_SCHEMA)

    def add_fact(self, project: str, kind: Kind, text: str, *, pinned: bool = False, session: str = "") -> int:
        """The same words again only renew the fact."""
        text = " ".join(text.split())
        if not text or len(text) > FACT_CHARS:
            raise UsageError(f"A fact must have 1 to {FACT_CHARS:,} characters. Put longer guidance in AGENTS.md.")
        return self._add(project, kind, text, pinned, session, _fact_key(project, text))

    def add_turn(self, project: str, session: str, run_id: str, text: str) -> None:
        self._add(project, TURN, text, False, session, run_id)

    def facts(self, project: str, limit: int = -1, *, standing: bool = False) -> list[MemoryEntry]:
        """Pinned first, then newest. `standing`: only those that bear on every request."""
        only = "AND (pinned OR kind IN ('profile', 'preference'))" if standing else ""
        return self._select(
            f"kind != 'turn' AND project IN (?, '') {only} ORDER BY pinned DESC, at DESC LIMIT ?",
            project,
            limit,
        )

    def search(
        self, project: str, query: str, limit: int, *, turns: bool, besides: str = "", loose: bool = False
    ) -> list[MemoryEntry]:
        """The best facts, or past turns outside the session `besides`. A rare term counts for more."""
        terms = keywords_of(query[:2000]) or (terms_of(query[:200]) if loose else [])
        terms = sorted(terms, key=len, reverse=True)[:MAX_TERMS]
        prefixes = [_term_prefix(project, TURN)] if turns else [_term_prefix(project, ""), _term_prefix(GLOBAL, "")]
        scores, hits = dict[int, float](), Counter[int]()
        with self._using() as db:
            for term in terms:
                sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"
                match = " OR ".join(f'"{prefix}{term}"' for prefix in prefixes)
                found = [row for (row,) in db.execute(sql, (match, MATCHES_PER_TERM))]
                hits.update(found)
                for row in found:
                    scores[row] = scores.get(row, 0) + math.log(1.5 + MATCHES_PER_TERM / len(found))
        # One shared word out of many is chance.
        least = 2 if turns and len(terms) > 4 and not loose else 1
        ranked = sorted((row for row in scores if hits[row] >= least), key=lambda row: (-scores[row], -row))
        best: list[MemoryEntry] = []
        for start in range(0, len(ranked), 50):
            rows = ranked[start : start + 50]
            entries = self._select(f"id IN ({','.join(map(str, rows))}) AND +project IN (?, '')", project)
            kept = [entry for entry in entries if not (turns and entry.session == besides)]
            best += sorted(kept, key=lambda entry: rows.index(entry.id))
            if len(best) >= limit:
                break
        return best[:limit]

    def get(self, project: str, entry_id: int) -> MemoryEntry:
        if not 0 < entry_id < 2**63 or not (found := self._select("id = ? AND project IN (?, '')", entry_id, project)):
            raise UsageError(f"There is no memory {entry_id} here.", "unknown_memory")
        return found[0]

    def pin(self, entry_id: int, pinned: bool) -> None:
        with self._using() as db:
            db.execute("UPDATE entries SET pinned = ? WHERE id = ?", (pinned, entry_id))

    def delete(self, entry_id: int) -> None:
        self._delete("id = ?", entry_id)

    def forget_session(self, session: str) -> None:
        self._delete("session = ? AND NOT pinned", session)

    def forget_turn(self, run_id: str) -> None:
        self._delete("key = ?", run_id)

    def forget_project(self, project: str) -> int:
        return self._delete("project IN (?, '')", project)

    def turn_runs(self) -> set[str]:
        with self._using() as db:
            return {key for (key,) in db.execute("SELECT key FROM entries WHERE kind = 'turn'")}

    def hosts_without_turns(self) -> list[str]:
        """A project is a host, a colon and a path."""
        sql = "SELECT substr(project, 1, instr(project, ':') - 1) FROM entries GROUP BY 1 HAVING NOT max(kind = 'turn')"
        with self._using() as db:
            return [host for (host,) in db.execute(sql) if host]

    def rename_host(self, old: str, new: str) -> None:
        """In one commit. A fact that both had is kept once, pinned if either was."""
        with self._using() as db:
            sql = "SELECT id, project, kind, text, pinned, key FROM entries WHERE instr(project, ?) = 1"
            for row, project, kind, text, pinned, key in db.execute(sql, (f"{old}:",)).fetchall():
                project = new + project.removeprefix(old)
                key = key if kind == TURN else _fact_key(project, text)
                merge = "UPDATE entries SET pinned = max(pinned, ?) WHERE key = ? AND id != ?"
                if db.execute(merge, (pinned, key, row)).rowcount:
                    db.execute("DELETE FROM words WHERE rowid = ?", (row,))
                    db.execute("DELETE FROM entries WHERE id = ?", (row,))
                else:
                    db.execute("UPDATE entries SET project = ?, key = ? WHERE id = ?", (project, key, row))
                    _index(db, row, project, kind, text)

    def erase_deleted(self) -> None:
        """The index and the log keep deleted words until they are rewritten."""
        with self._using() as db:
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
            db.commit()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _add(self, project: str, kind: str, text: str, pinned: bool, session: str, key: str) -> int:
        text = text.encode(errors="replace").decode()
        with self._using() as db:
            [(row,)] = db.execute(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
                "SET at = excluded.at, text = excluded.text, pinned = max(pinned, excluded.pinned) RETURNING id",
                (project, kind, text, pinned, time.time(), session, key),
            ).fetchall()
            _index(db, row, project, kind, text)
        return int(row)

    def _select(self, where: str, *values: object) -> list[MemoryEntry]:
        with self._using() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM entries WHERE {where}", values).fetchall()
        return [MemoryEntry(row[0], row[1], row[2], row[3], bool(row[4]), row[5], row[6]) for row in rows]

    def _delete(self, where: str, value: object) -> int:
        with self._using() as db:
            db.execute(f"DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE {where})", (value,))
            return db.execute(f"DELETE FROM entries WHERE {where}", (value,)).rowcount

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            raise FqError(str(explain(error, str(self._path)))) from error


def _fact_key(project: str, text: str) -> str:
    words = " ".join(word.strip(".,;:!?。") for word in text.casefold().split())
    return hashlib.sha1(f"{project}\0{words}".encode(errors="replace")).hexdigest()


def _index(db: sqlite3.Connection, row: int, project: str, kind: str, text: str) -> None:
    prefix = _term_prefix(project, kind)
    terms = " ".join(prefix + term for term in terms_of(text, indexing=True))
    db.execute("INSERT OR REPLACE INTO words (rowid, terms) VALUES (?, ?)", (row, terms))


def _term_prefix(project: str, kind: str) -> str:
    """Goes before each term, so that a project's facts and its turns each have an index to themselves."""
    digest = hashlib.sha1(f"{project}\0{kind == TURN}".encode(errors="replace")).digest()
    return f"{int.from_bytes(digest[:3]):08d}"
