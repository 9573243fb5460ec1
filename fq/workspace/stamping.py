"""Stamping files, which is nearly all the time of a snapshot of an unchanged tree.

Threads cannot share that work, so for a large tree this file is also run as a second process. It starts without
site-packages, and so imports nothing of fq's.
"""

import marshal
import os
import sys
from operator import attrgetter

# Any change moves the first. The others are for file systems that keep no change time.
status_fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size")


def stamps_in(folder: int, names: list[str]) -> list[int | None]:
    lstat = os.lstat
    try:
        return [hash(status_fields(lstat(name, dir_fd=folder))) for name in names]
    except FileNotFoundError:
        return [0] * len(names)  # Equal to no stamp, so each name is looked at on its own.


def _stamp_folders(folders: dict[str, list[str]]) -> dict[str, list[int | None]]:
    found = {}
    for path, names in folders.items():
        descriptor = os.open(path[:-1], os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        found[path] = stamps_in(descriptor, names)
        os.close(descriptor)
    return found


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(_stamp_folders(marshal.loads(sys.stdin.buffer.read()))))
    sys.stdout.flush()
    os._exit(0)
