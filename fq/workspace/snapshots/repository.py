"""The little that snapshots need to know of a git repository. Nothing here writes to it."""

import hashlib
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fq.core.project_rules import main_worktree
from fq.workspace.files.opening import find_program
from fq.workspace.snapshots.polling import change_time

_REFLOG_LINE = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\t?(.*)$", re.MULTILINE)
_RAW_DIFF = re.compile(r":\d+ \d+ (\w+) (\w+) \w+\0([^\0]*)\0")
_STAGED = re.compile(r"\d+ (\w+) 0\t([^\0]*)\0")


class HeadMove(NamedTuple):
    """A line of the reflog."""

    old: str
    new: str
    message: str

    @property
    def rewrites_files(self) -> bool:
        """A reset is left out, as it throws work away: having those files back is what an undo is for."""
        return self.old != self.new and not self.message.startswith(("commit", "reset"))

    @property
    def way_back(self) -> str:
        left = re.match(r"checkout: moving from (\S+) to ", self.message)
        return f"git checkout {shlex.quote(left[1])}" if left else f"git reset --keep {self.old[:12]}"


def tracked_though_ignored(folder: str, env: Mapping[str, str]) -> frozenset[str]:
    """Files added with `git add -f`, and their folders. Git runs only after its index or .gitignore changed."""
    version = _signature(f"{_git_folder(folder)}/index")
    if not version:
        return frozenset()
    return _ask_git(folder, version + _signature(f"{folder}.gitignore"), env.get("PATH", ""), env.get("HOME", ""))


def history_signature(git_folder: str) -> str:
    """Changes with each commit, checkout or reset, and not with `git status` or a move of the folder."""
    with suppress(OSError):
        return f"{os.stat(git_folder).st_ino} {_size(f'{git_folder}/logs/HEAD')}"
    return ""


def records_changed(folder: str, since: int) -> bool:
    """Whether the index, a branch, a tag or the settings have been written since then, in nanoseconds."""
    common = f"{main_worktree(Path(folder))}/.git"
    paths = [f"{_git_folder(folder)}/index", f"{common}/config", f"{common}/packed-refs"]
    paths += [inner for kind in ("heads", "tags") for inner, _, _ in os.walk(f"{common}/refs/{kind}")]
    return any(change_time(path) >= since for path in paths)


def reflog_size(folder: str) -> int:
    return _size(f"{_git_folder(folder)}/logs/HEAD")


def head_moves(folder: str, since: int) -> list[HeadMove]:
    """What the reflog has gained since it had that size."""
    with suppress(OSError), open(f"{_git_folder(folder)}/logs/HEAD", "rb") as reflog:
        reflog.seek(since)
        return [HeadMove(*parts) for parts in _REFLOG_LINE.findall(os.fsdecode(reflog.read()))]
    return []


def changed_blobs(folder: str, env: Mapping[str, str], old: str, new: str) -> dict[str, tuple[str, str]]:
    """By path, the blobs that differ between two commits. An id of zeros is no file."""
    listing = _git(folder, env, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules", old, new)
    return {name: (before, after) for before, after, name in _RAW_DIFF.findall(listing)}


def staged_blobs(folder: str, env: Mapping[str, str]) -> dict[str, str]:
    return {name: blob for blob, name in _STAGED.findall(_git(folder, env, "ls-files", "-z", "--stage"))}


def is_blob(blob: str, data: bytes) -> bool:
    """Whether git would store `data` under this id, with or without converting its line ends."""
    algorithm = "sha256" if len(blob) == 64 else "sha1"
    forms = (data, data.replace(b"\r\n", b"\n"))
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)


@lru_cache(maxsize=256)
def _ask_git(folder: str, _version: str, path: str, home: str) -> frozenset[str]:
    listing = _git(
        folder, {"PATH": path, "HOME": home}, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"
    )
    files = [Path(name) for name in listing.split("\0") if name]
    return frozenset(f"{folder}{part}" for file in files for part in (file, *file.parents[:-1]))


def _git(folder: str, env: Mapping[str, str], *arguments: str) -> str:
    """The output, or nothing if git cannot tell."""
    if git := find_program("git", env):
        # The file system monitor and a partial clone's fetch are what a repository's config could make these run.
        command = [git, "-C", folder, "-c", "core.fsmonitor=false", *arguments]
        variables = {"HOME": env.get("HOME", ""), "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        with suppress(OSError, subprocess.TimeoutExpired):
            return os.fsdecode(subprocess.run(command, env=variables, capture_output=True, timeout=30).stdout)
    return ""


def _size(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_size
    return 0


def _git_folder(folder: str) -> str:
    """A worktree or a submodule has a .git file that names the real folder."""
    dot_git = f"{folder}.git"
    with suppress(OSError):
        if os.path.isfile(dot_git):
            return os.path.join(folder, os.fsdecode(Path(dot_git).read_bytes().removeprefix(b"gitdir:").strip()))
    return dot_git


def _signature(path: str) -> str:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return f"{status.st_ino} {status.st_size} {status.st_ctime_ns};"
    return ""
