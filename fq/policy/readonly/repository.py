"""Whether git will only read in a repository, whose config and hooks can name programs to run."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from fq.policy.readonly.options import NotReadOnly
from fq.policy.secrets import is_secret_file

_INERT_SETTINGS = re.compile(
    r"""core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks
              |autocrlf|eol|safecrlf|quotepath|longpaths|untrackedcache|sparsecheckout(?:cone)?|abbrev
              |commentchar|whitespace|sharedrepository|editor|sshcommand|hookspath|worktree)
      | remote\..*\.(?:url|pushurl|fetch|push|prune|tagopt|mirror|gh-resolved)
      | submodule\.(?:.*\.)?(?:url|active|branch|recurse)
      | extensions\.(?:objectformat|refstorage|worktreeconfig)
      | diff\.(?:algorithm|renames|renamelimit|colormoved|mnemonicprefix|noprefix)
      | (?:user|branch|pull|push|fetch|init|color|advice|gc|maintenance|rerere|rebase|merge|commit|tag|lfs
          |alias|credential|http|url|gui|index|pack|feature|receive)\..*""",
    re.VERBOSE,
)
_MOST_SUBMODULE_LEVELS = 8

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Tracked:
    """Files in the index, named from the root of the repository."""

    files: Sequence[str] = ()
    secret: Sequence[str] = ()
    submodules: Sequence[str] = ()


def tracked_files(folder: str, workspace: str) -> tuple[str, Tracked]:
    """The root, if any, and files of the repository at `folder`. Raises NotReadOnly if it may run things."""
    root = folder
    while not os.path.lexists(os.path.join(root, ".git")):
        if os.path.lexists(os.path.join(root, "HEAD")):
            raise NotReadOnly("in what may be a bare repository")
        if root == "/":
            return "", Tracked()
        root = os.path.dirname(root)
    if len(root) < len(workspace):
        raise NotReadOnly("in a repository that reaches outside the workspace")
    return root, _inspect(root, _MOST_SUBMODULE_LEVELS)


def _inspect(root: str, levels: int) -> Tracked:
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        git_dir = _pointer(git_dir, root)
    common = os.path.join(git_dir, "commondir")
    common = _pointer(common, git_dir) if os.path.isfile(common) else git_dir
    if not levels or not os.path.isfile(os.path.join(git_dir, "HEAD")):
        raise NotReadOnly("in a repository that fq cannot read")
    hooks = [os.path.join(common, "hooks")]
    for file in (os.path.join(common, "config"), os.path.join(git_dir, "config.worktree")):
        for key, value in _settings(file, _stamp(file)):
            elsewhere = key == "core.worktree" and os.path.realpath(os.path.join(git_dir, value)) != root
            if elsewhere or not _INERT_SETTINGS.fullmatch(key):
                raise NotReadOnly(f"in a repository whose config sets {key}")
            hooks += [os.path.join(root, os.path.expanduser(value))] if key == "core.hookspath" else []
    # The one hook that status and diff run, when they refresh the index.
    if any(os.path.exists(os.path.join(folder, "post-index-change")) for folder in hooks):
        raise NotReadOnly("in a repository with a post-index-change hook")
    tracked = _index(git_dir, _stamp(os.path.join(git_dir, "index")))
    for submodule in tracked.submodules:
        if os.path.lexists(os.path.join(root, submodule, ".git")):
            _inspect(os.path.join(root, submodule), levels - 1)
    return tracked


def _pointer(file: str, base: str) -> str:
    with open(file, errors="surrogateescape") as text:
        return os.path.join(base, text.read(4096).removeprefix("gitdir: ").rstrip("\r\n"))


def _stamp(path: str) -> Stamp:
    """Changes whenever the file does. Empty if there is no such file."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _settings(file: str, stamp: Stamp) -> list[tuple[str, str]]:
    entries = _git("config", "--file", file, "--no-includes", "--list", "-z") if stamp else []
    return [entry.partition("\n")[::2] for entry in entries]


@lru_cache(maxsize=8)
def _index(git_dir: str, stamp: Stamp) -> Tracked:
    entries = _git(f"--git-dir={git_dir}", "--work-tree=/", "ls-files", "--stage", "-z") if stamp else []
    submodules = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]
    files = [entry.partition("\t")[2] for entry in entries]
    return Tracked(files, list(filter(is_secret_file, files)), submodules)


def _git(*arguments: str) -> list[str]:
    done = run_git(*arguments)
    if done.returncode:
        raise NotReadOnly("in a repository that fq cannot read")
    return os.fsdecode(done.stdout).split("\0")[:-1]


def run_git(*arguments: str, seconds: float = 10) -> subprocess.CompletedProcess[bytes]:
    """With none of the user's settings. If git is missing or slow, it has failed."""
    command = ["git", *arguments]
    environment = {"PATH": "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/run/current-system/sw/bin"}
    try:
        return subprocess.run(
            command, cwd="/", env=environment, input=b"", capture_output=True, check=False, timeout=seconds
        )
    except (OSError, subprocess.SubprocessError):
        return subprocess.CompletedProcess(command, -1, b"", b"")
