"""The user's own view of memory."""

from contextlib import suppress
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.paths import make_private_dir, state_dir
from fq.memory.book import GLOBAL, Book, Entry, Kind, book_in
from fq.policy.secrets import has_redaction_marker, redact, secret_values
from fq.store.tables import Json
from fq.workers.call import Call, Caller

FOUND = 20


def _open(call: Call, caller: Json) -> tuple[Book, str]:
    client = Caller(**caller)
    state = Path(state_dir(client.env))
    make_private_dir(state)
    with suppress(FqError):  # opening the store settles this host's name, but memory works without it
        state = call.worker.state_dir
    return book_in(state), client.project


def _shown(entry: Entry) -> Json:
    scope = "global" if entry.project == GLOBAL else "project"
    return {
        "id": entry.id,
        "scope": scope,
        "kind": entry.kind,
        "text": entry.text,
        "pinned": entry.pinned,
        "at": entry.at,
    }


def show(call: Call, caller: Json) -> list[Json]:
    book, project = _open(call, caller)
    return list(map(_shown, book.facts(project)))


def search(call: Call, caller: Json, query: str) -> list[Json]:
    book, project = _open(call, caller)
    return [
        _shown(entry)
        for turns in (False, True)
        for entry in book.search(project, query, FOUND, turns=turns, loose=True)
    ]


def add(call: Call, caller: Json, text: str, kind: Kind, everywhere: bool, pinned: bool) -> int:
    book, project = _open(call, caller)
    if has_redaction_marker(redact(text, secret_values(caller["env"]))):
        raise UsageError("That holds what looks like a secret, and memory is sent to models. Leave the value out.")
    return book.add_fact(GLOBAL if everywhere else project, kind, text, pinned=pinned)


def pin(call: Call, caller: Json, entry_id: int, pinned: bool) -> None:
    book, project = _open(call, caller)
    if book.get(project, entry_id).kind == "turn":
        raise UsageError(f"Memory {entry_id} is a past turn. Save what matters in it with `fq memory add --pin`.")
    book.pin(entry_id, pinned)


def delete(call: Call, caller: Json, ids: list[int], everything: bool) -> int:
    book, project = _open(call, caller)
    entries = [book.get(project, entry_id) for entry_id in ids]
    for entry in entries:
        book.delete(entry.id)
    count = len(entries) + (book.forget_project(project) if everything else 0)
    book.erase_deleted()
    return count
