"""The little that snapshots need to know of a git repository. Nothing here writes to it."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fq.workspace.files import find_program

# The file system monitor is the one program that a repository's config could make ls-files run.
_LIST_IGNORED = [
    "-c",
    "core.fsmonitor=false",
    "ls-files",
    "-z",
    "--cached",
    "--ignored",
    "--exclude-standard",
]


def tracked_though_ignored(folder: str, env: Mapping[str, str]) -> frozenset[str]:
    """Files added with `git add -f`, and their folders. Git runs only after its index or .gitignore changed."""
    version = _sign(f"{_git_folder(folder)}/index")
    if not version:
        return frozenset()
    return _ask_git(folder, version + _sign(f"{folder}.gitignore"), env.get("PATH", ""), env.get("HOME", ""))


def history_sign(git_folder: str) -> str:
    """Changes with each commit, checkout or reset, and not with `git status`."""
    with suppress(OSError):
        return str(os.stat(f"{git_folder}/logs/HEAD").st_size)
    return ""


@lru_cache(maxsize=256)
def _ask_git(folder: str, _version: str, path: str, home: str) -> frozenset[str]:
    git = find_program("git", {"PATH": path})
    listing = b""
    if git:
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [git, "-C", folder, *_LIST_IGNORED]
            listing = subprocess.run(command, env={"HOME": home}, capture_output=True, timeout=30).stdout
    files = [Path(os.fsdecode(name)) for name in listing.split(b"\0") if name]
    return frozenset(f"{folder}{part}" for file in files for part in (file, *file.parents[:-1]))


def _git_folder(folder: str) -> str:
    """A worktree or a submodule has a .git file that names the real folder."""
    dot_git = f"{folder}.git"
    with suppress(OSError):
        if os.path.isfile(dot_git):
            return os.path.join(folder, os.fsdecode(Path(dot_git).read_bytes().removeprefix(b"gitdir:").strip()))
    return dot_git


def _sign(path: str) -> str:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return f"{status.st_ino} {status.st_size} {status.st_ctime_ns};"
    return ""
