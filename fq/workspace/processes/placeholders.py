"""Folders that exist only to be mounted over. The wrapper imports this, so it uses only the standard library."""

import fcntl
import os
import stat
from contextlib import suppress

LOCK_DESCRIPTOR = 9


class Placeholders:
    """Empty folders for the sandbox's mount points that are missing. The sticky bit marks them as fq's.

    Removing one would lift its mount, so each confined command holds a shared lock on their parent, and the last to
    leave removes them. The command's outer shell inherits the lock, so it holds even if the wrapper is killed.
    """

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self.lock: int | None = None

    def make(self) -> None:
        if self._paths:
            parent = os.open(os.path.dirname(self._paths[0]), os.O_RDONLY)
            self.lock = os.dup2(parent, LOCK_DESCRIPTOR, inheritable=False)
            os.close(parent)
            fcntl.flock(self.lock, fcntl.LOCK_SH)
        for path in self._paths:
            with suppress(FileExistsError):
                os.mkdir(path, stat.S_ISVTX | 0o700)

    def remove(self) -> None:
        if self.lock is None:
            return
        # A new descriptor, since the old one's lock is shared with the shell. The parent may have been renamed.
        parent = os.open(".", os.O_RDONLY, dir_fd=self.lock)
        reserve_lock_descriptor()
        with suppress(BlockingIOError):
            fcntl.flock(parent, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for name in map(os.path.basename, self._paths):
                with suppress(OSError):
                    if os.lstat(name, dir_fd=parent).st_mode & stat.S_ISVTX:
                        os.rmdir(name, dir_fd=parent)
        os.close(parent)


def reserve_lock_descriptor() -> None:
    """Keep any other file from getting its number. This closes the lock that had it."""
    os.dup2(0, LOCK_DESCRIPTOR, inheritable=False)
