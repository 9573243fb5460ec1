"""File locks, which the kernel frees when their process dies. That makes them a test of life with no pids."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager


def try_lock(path: str | os.PathLike[str]) -> int | None:
    """A descriptor that holds the lock, or None if another has it."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: str | os.PathLike[str]) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
