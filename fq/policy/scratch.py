"""Scratch files, as in `pytest > /tmp/out.log`: new ones in /tmp, and those that fq made there before."""

import os
import stat
from contextlib import suppress

# The sticky bit means nothing on a file, so it can mark one as fq's, for just as long as the file lasts.
_MODE = stat.S_ISVTX | 0o600


def is_scratch(real: str, temp: str) -> bool:
    if os.path.dirname(real) != temp:
        return False
    try:
        status = os.lstat(real)
    except FileNotFoundError:
        return True
    return (status.st_mode, status.st_uid, status.st_nlink) == (stat.S_IFREG | _MODE, os.getuid(), 1)


def create(path: str) -> bool:
    """Whether the scratch file is there now. A sandbox can open only an existing path for writing."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError:
        return os.path.lexists(path) and is_scratch(path, os.path.dirname(path))
    with suppress(OSError):  # macOS refuses the bit, so the file's next use asks
        os.fchmod(descriptor, _MODE)
    os.close(descriptor)
    return True
