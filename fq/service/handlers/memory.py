"""The user's own view of memory."""

from contextlib import suppress
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.paths import make_private_dir, state_dir
from fq.memory.book import GLOBAL, Book, MemoryEntry, book_in
from fq.policy.secrets import has_redaction_marker, redact, secret_values
from fq.protocol.memory import AddMemory, DeleteMemory, ListMemory, MemoryInfo, PinMemory, SearchMemory
from fq.service.connection import Connection

FOUND = 20


def _open(connection: Connection) -> tuple[Book, str]:
    state = Path(state_dir(connection.caller.env))
    make_private_dir(state)
    with suppress(FqError):  # opening the store settles this host's name, but memory works without it
        state = connection.worker.state_dir
    return book_in(state), connection.caller.project


def _shown(entry: MemoryEntry) -> MemoryInfo:
    return MemoryInfo(
        id=entry.id,
        scope="global" if entry.project == GLOBAL else "project",
        kind=entry.kind,
        text=entry.text,
        pinned=entry.pinned,
        at=entry.at,
    )


def show(connection: Connection, request: ListMemory) -> list[MemoryInfo]:
    book, project = _open(connection)
    return list(map(_shown, book.facts(project)))


def search(connection: Connection, request: SearchMemory) -> list[MemoryInfo]:
    book, project = _open(connection)
    return [
        _shown(entry)
        for turns in (False, True)
        for entry in book.search(project, request.query, FOUND, turns=turns, loose=True)
    ]


def add(connection: Connection, request: AddMemory) -> int:
    book, project = _open(connection)
    if has_redaction_marker(redact(request.text, secret_values(connection.caller.env))):
        raise UsageError("That holds what looks like a secret, and memory is sent to models. Leave the value out.")
    return book.add_fact(GLOBAL if request.everywhere else project, request.kind, request.text, pinned=request.pinned)


def pin(connection: Connection, request: PinMemory) -> None:
    book, project = _open(connection)
    if book.get(project, request.id).kind == "turn":
        raise UsageError(f"Memory {request.id} is a past turn. Save what matters in it as a pinned fact.")
    book.pin(request.id, request.pinned)


def delete(connection: Connection, request: DeleteMemory) -> int:
    book, project = _open(connection)
    entries = [book.get(project, entry_id) for entry_id in request.ids]
    for entry in entries:
        book.delete(entry.id)
    count = len(entries) + (book.forget_project(project) if request.everything else 0)
    book.erase_deleted()
    return count
