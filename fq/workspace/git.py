"""Reading from git, only in a repository whose own config and hooks would make it run nothing."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from fq.core.encoding import SHOW_BYTES
from fq.core.errors import FqError
from fq.core.text import one_line
from fq.policy.readonly.options import NotReadOnly
from fq.policy.readonly.repository import tracked_files
from fq.workspace.files.opening import find_program

# A prompt is not held up for longer than this by a very large repository.
STATUS_SECONDS = 0.5
_OPTIONS = ("--no-pager", "--no-optional-locks", "-c", "core.quotepath=false", "-c", "color.ui=false")
# Whatever the user's config says, new files are listed and paths start at the working directory.
STATUS = ("-c", "status.relativePaths=true", "status", "--short", "--branch", "--untracked-files=normal")


def read_git(
    workspace: Path, env: Mapping[str, str], *arguments: str, seconds: float = 30, cwd: Path | None = None
) -> str:
    git = find_program("git", env)
    if not git or not (workspace / ".git").exists():
        raise FqError(f"{workspace} is not a git repository." if git else "git is not installed.")
    # From a subfolder, git might find an inner repository, which was not checked.
    pinned = [] if cwd in (None, workspace) else [f"--git-dir={workspace}/.git", f"--work-tree={workspace}"]
    try:
        tracked_files(str(workspace), str(workspace))
        done = subprocess.run(
            [git, *_OPTIONS, *pinned, *arguments],
            cwd=cwd or workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except NotReadOnly as reason:
        raise FqError(f"git is not run unasked {reason}. Use run_shell.") from None
    except subprocess.TimeoutExpired:
        raise FqError(f"git did not answer within {seconds:g} s.") from None
    if done.returncode:
        raise FqError(one_line(done.stderr.decode(errors="replace"), 500))
    return done.stdout.decode(errors=SHOW_BYTES)


def short_status(workspace: Path, env: Mapping[str, str], cwd: Path | None = None) -> str:
    """The branch and the changed files, or why they are not known. Nothing outside a repository."""
    if not os.path.lexists(workspace / ".git"):
        return ""
    try:
        return read_git(workspace, env, *STATUS, seconds=STATUS_SECONDS, cwd=cwd)
    except (FqError, OSError) as error:
        head = workspace / ".git" / "HEAD"
        name = head.read_text(errors="replace") if head.is_file() and not head.is_symlink() else ""
        branch = name and f"## {one_line(name.removeprefix('ref: refs/heads/'), 100)}\n"
        return f"{branch}Unknown: there may be uncommitted changes. {one_line(str(error), 200)}"
