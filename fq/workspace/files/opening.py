"""Opening a file safely, and saying in plain words why that failed."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fq.core.errors import FqError

MAX_FILE_BYTES = 32 * 2**20  # A larger file is read in windows, but never edited or copied.

_ADVICE = {
    errno.ENOSPC: "Ask the user to free some disk space.",
    errno.EDQUOT: "Ask the user to free some disk space.",
    errno.EACCES: "Use another path, or ask the user to change the permissions.",
    errno.EROFS: "Use another path.",
}


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "Check the path.")
        raise FqError(f"Cannot {action} {path}: {error.strerror}. {advice}") from error


def open_regular(path: Path) -> BinaryIO:
    # Checked before opening: a pipe would block, and merely opening a device can act on it.
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        raise FqError(f"{path} is a directory. Use list_files to see what it holds.")
    if not stat.S_ISREG(mode):
        raise FqError(f"{path} is a pipe, socket or device. Name a regular file.")
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def read_head(file: BinaryIO) -> bytes:
    """The whole file, or one byte more than MAX_FILE_BYTES of it."""
    return file.read(MAX_FILE_BYTES + 1) or b""


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    # A relative entry of PATH could name a program that the workspace supplies.
    folders = filter(os.path.isabs, env.get("PATH", "").split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))


def size_text(size: int) -> str:
    return f"{size:,} bytes" if size < 2**20 else f"{size / 2**20:,.0f} MB"
