"""A typed view of a bucket."""

import copy
import json
from collections.abc import Sequence
from functools import cache
from typing import Any, Generic, Protocol, Self, TypeVar

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError

from fq.store.backends.base import Batch, Store

T = TypeVar("T")


class Reader(Protocol):
    """A store, or a transaction, which then commits only if what it read is unchanged."""

    def get(self, bucket: str, key: str) -> bytes | None: ...


class Writer(Protocol):
    batch: Batch


class StoreTable(Generic[T]):
    def __init__(self, bucket: str, kind: type[T]) -> None:
        self.bucket = bucket
        self._adapter = cache(lambda: TypeAdapter(kind))  # built at its first use, as a start needs only some

    def of(self, owner: str) -> Self:
        """The table of this kind that belongs to one run, session or project."""
        table = copy.copy(self)
        table.bucket = f"{self.bucket}:{owner}"
        return table

    def get(self, reader: Reader, key: str) -> T | None:
        data = reader.get(self.bucket, key)
        return None if data is None else self.decode(data)

    def get_many(self, store: Store, keys: Sequence[str]) -> list[T]:
        return [self.decode(data) for data in store.get_many(self.bucket, keys) if data is not None]

    def items(self, store: Store, **bounds: Any) -> list[tuple[str, T]]:
        return [(key, self.decode(data)) for key, data in store.scan(self.bucket, **bounds)]

    def values(self, store: Store, **bounds: Any) -> list[T]:
        return [value for _, value in self.items(store, **bounds)]

    def put(self, writer: Writer, key: str, value: T) -> None:
        writer.batch.writes[self.bucket, key] = self.encode(value)

    def delete(self, writer: Writer, key: str) -> None:
        writer.batch.writes[self.bucket, key] = None

    def append(self, writer: Writer, value: T) -> None:
        """Add to a table that is a log, and signal the topic that is named after it."""
        writer.batch.appends.append((self.bucket, self.encode(value)))
        writer.batch.topics.add(self.bucket)

    def drop(self, writer: Writer) -> None:
        writer.batch.drops.add(self.bucket)
        for address in [address for address in writer.batch.writes if address[0] == self.bucket]:
            del writer.batch.writes[address]

    def decode(self, data: bytes) -> T:
        return self._adapter().validate_json(data)

    def encode(self, value: T) -> bytes:
        try:
            return self._adapter().dump_json(value, exclude_defaults=True)
        except PydanticSerializationError:
            # Half of a surrogate pair, from a model or a file name, has no UTF-8 form.
            plain = self._adapter().dump_python(value, exclude_defaults=True)
            return json.dumps(plain, ensure_ascii=False).encode(errors="replace")
