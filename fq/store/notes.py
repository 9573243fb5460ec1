"""A session's working memory. Each topic has a type, and all are deleted with the session."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fq.store.table import Reader, StoreTable, Writer
from fq.store.tables import NOTES, Json

T = TypeVar("T")


class Topic(Generic[T]):
    def __init__(self, name: str, kind: type[T]) -> None:
        self._name, self._kind = name, kind
        self._table = StoreTable(NOTES.bucket, kind)

    def get(self, reader: Reader, session: str) -> T:
        """An empty one if none is stored."""
        return self._table.of(session).get(reader, self._name) or self._kind()

    def put(self, writer: Writer, session: str, value: T) -> None:
        self._table.of(session).put(writer, self._name, value)

    def delete(self, writer: Writer, session: str) -> None:
        self._table.of(session).delete(writer, self._name)


@dataclass
class SavedTodo:
    text: str
    status: str


@dataclass
class TodoList:
    todos: list[SavedTodo] = field(default_factory=list)


@dataclass
class Undone:
    """What the user has reverted since the last turn, which the next one tells the model."""

    files: list[str] = field(default_factory=list)


@dataclass
class Extracted:
    until: str = ""  # the key of the last message that was searched for lasting facts


@dataclass
class RateLimitWaits:
    progress: str = ""  # changes with each answer of the model
    waits: int = 0  # in a row, since it last changed


@dataclass
class StartedCommand:
    command: str
    folder: str


@dataclass
class LoadedTable:
    table: Json  # a `fq.data.table.Table`
    columns: str
    options: Json = field(default_factory=dict)
    stamps: dict[str, list[int] | None] = field(default_factory=dict)  # of its files, as they were when loaded
    notes: list[str] = field(default_factory=list)


TODOS = Topic("todos", TodoList)
UNDONE = Topic("undone", Undone)
EXTRACTED = Topic("extracted", Extracted)
RATE_LIMIT = Topic("rate_limit", RateLimitWaits)
COMMANDS = Topic("commands", dict[str, StartedCommand])  # by the id that the model knows
TABLES = Topic("tables", dict[str, LoadedTable])  # by name
