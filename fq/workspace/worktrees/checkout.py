"""Making and removing a worktree's branch and files. Git checks nothing out, so no hook or filter has a say."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.locks import locked
from fq.core.text import one_line
from fq.core.trust import project_files
from fq.workspace.files.opening import find_program
from fq.workspace.snapshots.history import Snapshots, why_missing
from fq.workspace.snapshots.scanning import MAX_PATHS
from fq.workspace.worktrees.copying import copy_files
from fq.workspace.worktrees.record import MergeBase, Worktree

INCLUDE_FILE = ".worktreeinclude"
# People keep these out of git, and a run would follow other instructions without them.
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_RUN_NOTHING = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false")
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "PATH")


@dataclass(frozen=True)
class Git:
    """Git with the user's settings, less those that start programs."""

    env: Mapping[str, str]
    lock: int | None = None  # git holds it too, so a retry after a kill waits for git to end

    def run(self, folder: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        if not (git := find_program("git", self.env)):
            raise UsageError("A worktree needs git, which is not installed.")
        variables = {name: self.env[name] for name in _KEPT_VARIABLES if name in self.env}
        return subprocess.run(
            [git, "-C", folder, *(word for setting in _RUN_NOTHING for word in ("-c", setting)), *arguments],
            env={**variables, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[] if self.lock is None else [self.lock],
            start_new_session=True,  # killed along with fq, it would leave locks in the user's repository
        )

    def output(self, folder: str, *arguments: str) -> str:
        done = self.run(folder, *arguments)
        if done.returncode:
            raise FqError(f"git failed in {folder}: {one_line(done.stderr.decode(errors='replace'), 500)}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def commit_of(self, folder: str, name: str) -> str:
        """Empty if there is none."""
        return self.run(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").stdout.decode().strip()


def make(worktree: Worktree, git: Git, snapshots: Snapshots) -> None:
    """It is recorded before anything is made, and ready only once all is. `snapshots` are of its path."""
    project = worktree.project
    if not os.path.lexists(f"{project}/.git"):
        raise UsageError(f"A worktree needs a git repository, and {project} is not in one. Run `git init`, and commit.")
    folders = git.output(project, "rev-parse", "--absolute-git-dir", "--git-common-dir").split("\n")
    worktree.git_dir, worktree.commit = os.path.join(project, folders[1]), git.commit_of(project, "HEAD")
    if not worktree.commit:
        raise UsageError(f"A worktree's branch starts at a commit, and {project} has none yet. Make a first commit.")
    names = _present_files(git, project, skipped=os.path.dirname(os.path.dirname(worktree.path)))
    worktree.save()
    # Git reads every worktree's files as it adds one, and fails on those that another git is still writing.
    with locked(_git_lock(worktree)):
        if git.commit_of(project, f"refs/heads/{worktree.branch}"):  # an earlier worktree's commits were kept on it
            git.output(project, "branch", "--move", worktree.branch, f"{worktree.branch}-{int(worktree.used)}")
        adding = ("worktree", "add", "--quiet", "--no-checkout", "-b", worktree.branch, worktree.path, worktree.commit)
        git.output(project, *adding)
    copy_files(names, project, worktree.path)
    for index in (*Path(folders[0]).glob("index"), *Path(folders[0]).glob("sharedindex.*")):
        shutil.copyfile(index, _own_git_dir(worktree) / index.name)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_refresh_index, git, worktree.path)
        snapshot = snapshots.take()
    if reason := why_missing(snapshot):
        raise FqError(f"No worktree was made, since its work could not be merged. {reason}")
    worktree.base = MergeBase(snapshot)
    worktree.save()


def remove(worktree: Worktree, git: Git, *, keep_commits: bool) -> str:
    """Gives the branch's last commit, if it has gained any. Safe to repeat, and on one that is half made."""
    worktree.base = MergeBase()
    with suppress(OSError):  # removing must work on a full disk
        worktree.save()
    _remove_folder(worktree.path)
    with locked(_git_lock(worktree)):
        # `git worktree prune` would also drop the user's own worktrees that are out of reach just now.
        _remove_folder(str(_own_git_dir(worktree)))
        tip = git.commit_of(worktree.git_dir, f"refs/heads/{worktree.branch}")
        if tip and not (keep_commits and _has_own_commits(git, worktree.git_dir, tip, besides=worktree.branch)):
            git.run(worktree.git_dir, "branch", "--delete", "--force", worktree.branch)
    return "" if tip == worktree.commit else tip


def is_held_by_git(worktree: Worktree, git: Git) -> bool:
    """Whether the user has locked it, or it is on commits that no branch has."""
    return (_own_git_dir(worktree) / "locked").exists() or _has_own_commits(git, worktree.path, "HEAD")


def _has_own_commits(git: Git, folder: str, tip: str, besides: str = "") -> bool:
    others = [*([f"--exclude={besides}"] if besides else []), "--branches", "--tags", "--remotes"]
    return bool(git.run(folder, "rev-list", "-1", tip, "--not", *others, "--").stdout)


def _present_files(git: Git, project: str, skipped: str) -> list[str]:
    names = {*_listed(git, project, "--cached", "--exclude-standard"), *_INSTRUCTIONS}
    # A hook names its script from the workspace.
    names.update(
        str(path.relative_to(project)) for path in project_files(Path(project), git.env) if path.name != ".env"
    )
    if len(names) > MAX_PATHS:
        raise UsageError(f"{project} has over {MAX_PATHS:,} files, which is more than a worktree can have.")
    if os.path.isfile(f"{project}/{INCLUDE_FILE}"):
        names.update(_listed(git, project, "--ignored", f"--exclude-from={INCLUDE_FILE}"))
    return sorted(name for name in names if not f"{project}/{name}".startswith(f"{skipped}/"))


def _listed(git: Git, folder: str, *options: str) -> Iterator[str]:
    """A submodule or another repository inside comes as its files."""
    for name in git.output(folder, "ls-files", "-z", "--others", *options).split("\0")[:-1]:
        yield (name := name.removesuffix("/"))
        if os.path.lexists(f"{folder}/{name}/.git") and not os.path.islink(f"{folder}/{name}"):
            yield from (
                f"{name}/{inner}" for inner in _listed(git, f"{folder}/{name}", "--cached", "--exclude-standard")
            )


def _refresh_index(git: Git, checkout: str) -> None:
    """The copied index describes the originals, so each `git status` would read every file again."""
    listed = git.run(checkout, "config", "--null", "--name-only", "--get-regexp", r"^filter\.").stdout
    settings = os.fsdecode(listed).split("\0")[:-1]
    if not any("=" in setting for setting in settings):  # such a name cannot be overridden
        no_filters = (word for setting in settings for word in ("-c", f"{setting}="))
        git.run(checkout, *no_filters, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")


def _remove_folder(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):  # build tools leave read-only folders
        for folder, inner, _ in os.walk(path):
            for name in (name for name in inner if not os.path.islink(f"{folder}/{name}")):
                os.chmod(f"{folder}/{name}", stat.S_IRWXU)
        shutil.rmtree(path)


def _own_git_dir(worktree: Worktree) -> Path:
    return Path(worktree.git_dir, "worktrees", worktree.id)


def _git_lock(worktree: Worktree) -> str:
    return os.path.join(os.path.dirname(worktree.path), ".git.lock")
