"""The base of every type that crosses the socket, and its JSON form."""

import binascii
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    NoReturn,
    Self,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

T = TypeVar("T")
_Decoder = Callable[[Any], object]


class Malformed(ValueError):
    """JSON that is not of the expected type."""


@dataclass_transform(kw_only_default=True)
class Record:
    """A dataclass to a type checker. Real ones take 0.3 ms each to define, which would double the client's start."""

    def __init__(self, **values: object) -> None:
        self.__dict__ = values

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __eq__(self, other: object) -> bool:
        fields = _fields(cast(Any, type(self)))
        return type(self) is type(other) and all(getattr(self, name) == getattr(other, name) for name in fields)

    def replace(self, **changes: object) -> Self:
        return type(self)(**{**vars(self), **changes})


class Tagged(Record):
    """A record whose JSON names its class in `type`. A subclass that sets `type` is found by it."""

    type: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "type" in vars(cls):
            _TAGS[cls.type] = cls


_TAGS: dict[str, type[Tagged]] = {}


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return {"type": value.type, **vars(value)} if isinstance(value, Tagged) else vars(value)
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    raise TypeError(f"{type(value).__name__} has no JSON form")


# A field that was not given is left out, and reads as its default.
to_json: Callable[[object], str] = json.JSONEncoder(default=_plain).encode


def to_plain(value: object) -> Any:
    """As its JSON reads when parsed."""
    return json.loads(to_json(value))


def from_json(kind: type[T], data: object) -> T:
    """Check parsed JSON against a type, and build its records. Fields that the type lacks are kept as they are."""
    return cast(T, _decoder(cast(Any, kind))(data))


@cache
def _fields(kind: type) -> dict[str, object]:
    hints = {name: hint for base in kind.__mro__[::-1] for name, hint in getattr(base, "__annotations__", {}).items()}
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}


@cache
def _decoder(kind: Any) -> _Decoder:
    origin, args = get_origin(kind), get_args(kind)
    if kind is object:
        return lambda data: data
    if origin is Literal:
        return lambda data: data if data in args else _refuse(data, kind)
    if origin in (Union, UnionType):  # the only unions are `X | None`
        present = _decoder(args[0])
        return lambda data: None if data is None else present(data)
    if origin in (list, Sequence):
        item = _decoder(args[0])
        return lambda data: list(map(item, data)) if isinstance(data, list) else _refuse(data, kind)
    if origin in (dict, Mapping):
        item = _decoder(args[1])
        return lambda data: {k: item(v) for k, v in data.items()} if isinstance(data, dict) else _refuse(data, kind)
    if kind is bytes:
        return lambda data: binascii.a2b_base64(data) if isinstance(data, str) else _refuse(data, kind)
    if issubclass(kind, Record):
        return lambda data: _record(kind, data)
    allowed = (int, float) if kind is float else kind
    return lambda data: data if isinstance(data, allowed) else _refuse(data, kind)


def _record(kind: type[Record], data: object) -> Record:
    if not isinstance(data, dict):
        _refuse(data, kind)
    if issubclass(kind, Tagged):
        tagged = _TAGS.get(str(data.get("type")))
        kind = tagged if tagged and issubclass(tagged, kind) else _refuse(data.get("type"), kind)
    record = object.__new__(kind)
    record.__dict__ = values = dict(data)
    for name, decode, required in _plan(cast(Any, kind)):
        if name in values:
            values[name] = decode(values[name])
        elif required:
            raise Malformed(f"{kind.__name__} lacks {name}")
    return record


@cache
def _plan(kind: type) -> list[tuple[str, _Decoder, bool]]:
    return [(name, _decoder(hint), not hasattr(kind, name)) for name, hint in _fields(kind).items()]


def _refuse(data: object, kind: object) -> NoReturn:
    raise Malformed(f"{data!r:.60} is not {getattr(kind, '__name__', kind)}")
