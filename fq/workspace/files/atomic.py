"""Writing a file in two steps, so that it ends as the old one or the new one, whole, and loses nothing else."""

import errno
import fcntl
import io
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from fq.core.errors import FqError
from fq.workspace.files.edits import FileEdit
from fq.workspace.files.opening import digest, explained
from fq.workspace.files.reading import fingerprint

STAGED_SUFFIX = ".fq-staged"
_OVERWRITING = "overwriting"
_OF_CONTENT = ("security.ima", "security.evm")  # hashes, which differ with the content


def stage(change: FileEdit, tag: str, umask: int) -> Path:
    """Put the new content on disk beside the target. `umask` is the user's, for what is newly made."""
    staged = staged_path(change.path, tag)
    with explained("write", change.path):
        make_folder(staged.parent, umask)
        write_new(staged, change.after, 0o666 & ~umask, like=change.path)
    return staged


def commit(change: FileEdit, staged: Path) -> None:
    with explained("write", change.path):
        try:
            if change.path.is_symlink() or fingerprint(change.path) != change.before_digest:
                raise FqError(f"{change.path} has changed since it was read. Read it again, then redo the edit.")
            replace(staged, change.path)
        finally:
            staged.unlink(missing_ok=True)
    sync_folder(change.path.parent)


def replace(staged: Path, target: Path) -> None:
    """Give `target` the staged content: by a rename, or in place where a rename would lose something."""
    if not _rename_would_lose(staged, target):
        try:
            os.replace(staged, target)
            return
        except OSError as error:
            if error.errno != errno.EBUSY:  # a file that is mounted, as in a container
                raise
    # Under this name it outlives a crash, for `finish_overwrite`.
    os.replace(staged, staged_path(target, _OVERWRITING))
    sync_folder(target.parent)
    finish_overwrite(target)


def finish_overwrite(target: Path) -> None:
    """Carry out the write in place that was begun for `target`, if there is one."""
    pending = staged_path(target, _OVERWRITING)
    if pending.is_symlink() or not pending.is_file():
        return
    try:
        data = pending.read_bytes()
        with open(os.open(target, os.O_RDWR | os.O_NOFOLLOW), "r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            try:
                _write_all(file, data[size:])  # what needs new space goes first, so a full disk changes nothing
            except OSError:
                file.truncate(size)
                raise
            file.seek(0)
            _write_all(file, data[:size])
            file.truncate(len(data))
            sync(file.fileno())
    finally:
        pending.unlink(missing_ok=True)


def _write_all(file: io.FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _rename_would_lose(staged: Path, target: Path) -> bool:
    """Whether `target` has other names, or an owner or attributes that `staged` could not be given."""
    if staged.is_symlink() or target.is_symlink() or not target.is_file():
        return False
    return target.stat().st_nlink > 1 or _identity(staged) != _identity(target)


def _identity(path: Path) -> tuple[int, int, dict[str, bytes]]:
    status, attributes = path.stat(), {}
    if sys.platform == "linux":
        with suppress(OSError):
            attributes = {name: os.getxattr(path, name) for name in os.listxattr(path) if name not in _OF_CONTENT}
    return status.st_uid, status.st_gid, attributes


def discard_staged(path: Path, tag_prefix: str) -> None:
    """Remove what an earlier worker staged for `path`, so that its commit can no longer succeed."""
    pattern = staged_path(Path(os.path.realpath(path)), tag_prefix)
    prefix = pattern.name.removesuffix(STAGED_SUFFIX)
    with explained("write", path), suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(pattern.parent):
            if name.startswith(prefix) and name.endswith(STAGED_SUFFIX):
                pattern.with_name(name).unlink(missing_ok=True)


def staged_path(path: Path, tag: str) -> Path:
    # The target's name is hashed because it may already be as long as a name can be.
    return path.with_name(f".{digest(os.fsencode(path.name))[:8]}.{quote(tag, safe='')}{STAGED_SUFFIX}")


def make_folder(folder: Path, umask: int) -> None:
    if folder.is_dir():
        return
    make_folder(folder.parent, umask)
    with suppress(FileExistsError):
        folder.mkdir()
        # Set outright, as the service's own umask is not the user's. An inherited setgid bit stays.
        folder.chmod(folder.stat().st_mode & 0o2000 | 0o777 & ~umask)
        sync_folder(folder.parent)


def write_new(path: Path, data: bytes, mode: int, like: Path, *, synced: bool = True) -> None:
    """Create `path`, with the owner and attributes of `like` if that is a file, else with `mode`."""
    path.unlink(missing_ok=True)
    inherits = like.is_file() and not like.is_symlink()
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if inherits and sys.platform == "darwin":
                # There, Python copies neither extended attributes nor ACLs.
                subprocess.run(["/bin/cp", "-p", like, path], capture_output=True, check=False)
            file.write(data)
            file.truncate()
            if inherits:
                _copy_attributes(like, path)
            else:
                os.fchmod(file.fileno(), mode)
            if synced:
                sync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    # Some network file systems cannot sync a folder; the rename has happened all the same.
    with suppress(OSError):
        sync_path(folder)


def _copy_attributes(source: Path, target: Path) -> None:
    status = source.stat()
    # Only root may give a file away, but any member may keep its group.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(PermissionError):
            os.chown(target, owner, group)
    shutil.copystat(source, target)
    os.utime(target)
