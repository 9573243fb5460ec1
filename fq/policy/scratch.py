"""Scratch files and folders, as in `pytest > /tmp/out.log`: new ones in /tmp, and those that fq made there before."""

import os
import re
import stat
from contextlib import suppress

# The sticky bit means nothing on a file or a private folder, so it can mark one as fq's for as long as that lasts.
_MODE = stat.S_ISVTX | 0o600
_FOLDER_MODE = stat.S_ISVTX | 0o700
# Other programs would trust what they find in folders such as tmux-1000, pytest-of-ann or node-compile-cache.
_ANOTHER_PROGRAMS = re.compile(r"^\.|\d{3}$|-of-|cache|^(?:ssh|jest|hsperfdata)", re.IGNORECASE)


def is_scratch(real: str, temp: str) -> bool:
    if os.path.dirname(real) != temp:
        return False
    try:
        status = os.lstat(real)
    except FileNotFoundError:
        return True
    return (status.st_mode, status.st_uid, status.st_nlink) == (stat.S_IFREG | _MODE, os.getuid(), 1)


def folder_of(real: str, temp: str) -> str:
    """The entry of `temp` that the path is or lies in, or nothing."""
    return f"{temp}/{real[len(temp) + 1 :].partition('/')[0]}" if real.startswith(f"{temp}/") else ""


def is_scratch_folder(folder: str, *, or_new: bool = False) -> bool:
    try:
        status = os.lstat(folder)
    except FileNotFoundError:
        return bool(folder) and or_new and not _ANOTHER_PROGRAMS.search(os.path.basename(folder))
    return (status.st_mode, status.st_uid) == (stat.S_IFDIR | _FOLDER_MODE, os.getuid())


def create(path: str) -> bool:
    """Whether the scratch file, or folder if it ends in a slash, is there now. A sandbox can open only what exists."""
    if path.endswith("/"):
        with suppress(OSError):
            os.mkdir(path, _FOLDER_MODE)
            return True
        return is_scratch_folder(path[:-1])
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError:
        return os.path.lexists(path) and is_scratch(path, os.path.dirname(path))
    with suppress(OSError):  # macOS refuses the bit, so the file's next use asks
        os.fchmod(descriptor, _MODE)
    os.close(descriptor)
    return True
