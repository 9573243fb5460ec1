"""Showing libraries a run's variables. The SDKs read `os.environ`, which in the service is no run's."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_shown: ContextVar[Mapping[str, str] | None] = ContextVar("environ", default=None)


class _ScopedEnviron(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, name: str) -> str:
        return str(super().__getitem__(name)) if (shown := _shown.get()) is None else shown[name]

    def __iter__(self) -> Iterator[str]:
        return super().__iter__() if (shown := _shown.get()) is None else iter(shown)

    def __len__(self) -> int:
        return super().__len__() if (shown := _shown.get()) is None else len(shown)


@contextmanager
def environ_of(variables: Mapping[str, str]) -> Iterator[None]:
    """In the block, this thread reads only these in `os.environ`. Other threads and child processes see no change."""
    os.environ.__class__ = _ScopedEnviron
    token = _shown.set(variables)
    try:
        yield
    finally:
        _shown.reset(token)
