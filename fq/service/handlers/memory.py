"""The user's own view of memory."""

from contextlib import suppress
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.paths import make_private_dir, state_dir
from fq.memory.database import GLOBAL, MemoryDatabase, MemoryEntry, memory_in
from fq.policy.secrets import has_redaction_marker, redact, secret_values
from fq.protocol.memory import AddMemory, DeleteMemory, ListMemory, MemoryInfo, PinMemory, SearchMemory
from fq.service.connection import Connection

FOUND = 20


def _open(connection: Connection) -> tuple[MemoryDatabase, str]:
    state = Path(state_dir(connection.caller.env))
    make_private_dir(state)
    with suppress(FqError):  # opening the store settles this host's name, but memory works without it
        state = connection.worker.state_dir
    return memory_in(state), connection.caller.project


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
    memory, project = _open(connection)
    return list(map(_shown, memory.facts(project)))


def search(connection: Connection, request: SearchMemory) -> list[MemoryInfo]:
    memory, project = _open(connection)
    return [
        _shown(entry)
        for turns in (False, True)
        for entry in memory.search(project, request.query, FOUND, turns=turns, loose=True)
    ]


def add(connection: Connection, request: AddMemory) -> int:
    memory, project = _open(connection)
    if has_redaction_marker(redact(request.text, secret_values(connection.caller.env))):
        raise UsageError("That holds what looks like a secret, and memory is sent to models. Leave the value out.")
    return memory.add_fact(GLOBAL if request.everywhere else project, request.kind, request.text, pinned=request.pinned)


def pin(connection: Connection, request: PinMemory) -> None:
    memory, project = _open(connection)
    if memory.get(project, request.id).kind == "turn":
        raise UsageError(f"Memory {request.id} is a past turn. Save what matters in it as a pinned fact.")
    memory.pin(request.id, request.pinned)


def delete(connection: Connection, request: DeleteMemory) -> int:
    memory, project = _open(connection)
    entries = [memory.get(project, entry_id) for entry_id in request.ids]
    for entry in entries:
        memory.delete(entry.id)
    count = len(entries) + (memory.forget_project(project) if request.everything else 0)
    memory.erase_deleted()
    return count
