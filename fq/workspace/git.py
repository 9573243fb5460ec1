"""Reading from git, only in a repository whose own config and hooks would make it run nothing."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from fq.core.errors import FqError
from fq.core.text import one_line
from fq.policy.readonly.options import NotReadOnly
from fq.policy.readonly.repository import tracked_files
from fq.workspace.files import find_program

# A prompt is not held up for longer than this by a very large repository.
STATUS_SECONDS = 0.5
_OPTIONS = ("--no-pager", "--no-optional-locks", "-c", "core.quotepath=false", "-c", "color.ui=false")


def read_git(workspace: Path, env: Mapping[str, str], *arguments: str, seconds: float = 30) -> str:
    git = find_program("git", env)
    if not git or not (workspace / ".git").exists():
        raise FqError(f"{workspace} is not a git repository." if git else "git is not installed.")
    try:
        tracked_files(str(workspace), str(workspace))
        done = subprocess.run(
            [git, *_OPTIONS, *arguments],
            cwd=workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except NotReadOnly as reason:
        raise FqError(f"git is not run unasked {reason}. Use run_shell.") from None
    except subprocess.TimeoutExpired:
        raise FqError(f"git did not answer within {seconds:g} s. Ask for less.") from None
    if done.returncode:
        raise FqError(one_line(done.stderr.decode(errors="replace"), 500))
    return done.stdout.decode(errors="replace")


def short_status(workspace: Path, env: Mapping[str, str]) -> str:
    """The branch and the changed files; the branch alone if git cannot tell; nothing outside a repository."""
    try:
        return read_git(workspace, env, "status", "--short", "--branch", seconds=STATUS_SECONDS)
    except (FqError, OSError):
        head = workspace / ".git" / "HEAD"
        name = head.read_text(errors="replace") if head.is_file() and not head.is_symlink() else ""
        return name and f"## {one_line(name.removeprefix('ref: refs/heads/'), 100)}"
