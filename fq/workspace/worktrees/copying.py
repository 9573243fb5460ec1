"""Copying a project's files into a new checkout.

Times are kept, for `make` and its like. Nothing is copied through a link, or from where a file has gone.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from fq.workspace.snapshots.attribution import lineage

CHUNK_BYTES = 2**20


def copy_files(names: Iterable[str], project: str, checkout: str) -> None:
    by_folder = defaultdict[str, list[str]](list)
    for folder, name in map(os.path.split, names):
        by_folder[folder].append(name)
    for folder in sorted(_make_folders(by_folder, project, checkout) & by_folder.keys()):
        _copy_in_folder(project, checkout, folder, by_folder[folder])


def _make_folders(wanted: Iterable[str], project: str, checkout: str) -> set[str]:
    made = {""}
    for folder in sorted({outer for inner in wanted for outer in lineage(inner)}):
        with suppress(FileNotFoundError):
            if os.path.dirname(folder) in made and stat.S_ISDIR(mode := os.lstat(f"{project}/{folder}").st_mode):
                os.mkdir(f"{checkout}/{folder}")
                os.chmod(f"{checkout}/{folder}", stat.S_IMODE(mode) | stat.S_IRWXU)
                made.add(folder)
    return made


def _copy_in_folder(project: str, checkout: str, folder: str, names: list[str]) -> None:
    """Names are looked up from the open folders, which spares the kernel a walk of the whole path for each."""
    with (
        suppress(FileNotFoundError),
        _opened(f"{project}/{folder}", os.O_DIRECTORY) as source,
        _opened(f"{checkout}/{folder}", os.O_DIRECTORY) as target,
    ):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(name, dir_fd=source)
                if stat.S_ISREG(status.st_mode):
                    _copy_file(name, status, source, target)
                elif stat.S_ISLNK(status.st_mode):
                    os.symlink(_relinked(os.readlink(name, dir_fd=source), project, checkout), name, dir_fd=target)
                elif stat.S_ISDIR(status.st_mode):
                    os.makedirs(os.path.join(checkout, folder, name), exist_ok=True)


def _copy_file(name: str, status: os.stat_result, source: int, target: int) -> None:
    with _opened(name, os.O_NOFOLLOW, source) as old, _opened(name, os.O_WRONLY | os.O_CREAT, target) as new:
        while data := os.read(old, min(CHUNK_BYTES, status.st_size + 4096)):
            while data:
                data = data[os.write(new, data) :]
        os.chmod(new, stat.S_IMODE(status.st_mode))
        os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))


def _relinked(link: str, project: str, checkout: str) -> str:
    """One that leads into the project by its full path would lead out of the worktree."""
    return checkout + link.removeprefix(project) if link.startswith(f"{project}/") else link


@contextmanager
def _opened(path: str, flags: int, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
