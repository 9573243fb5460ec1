"""Where fq keeps its files. The client imports this on every start, so it uses little but `os`."""

import os
from collections.abc import Mapping
from contextlib import suppress


def home_dir(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def config_dir(env: Mapping[str, str]) -> str:
    return _fq_home(env) or os.path.join(_xdg(env, "XDG_CONFIG_HOME", ".config"), "fq")


def state_dir(env: Mapping[str, str]) -> str:
    if fq_home := _fq_home(env):
        return os.path.join(fq_home, "state")
    return os.path.join(_xdg(env, "XDG_STATE_HOME", ".local/state"), "fq")


def worktrees_dir(state: str | os.PathLike[str]) -> str:
    return os.path.join(os.path.realpath(state), "worktrees")


def disk_usage(top: str) -> int:
    """In bytes, following no link."""
    total, folders = 0, [top]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    total += entry.stat(follow_symlinks=False).st_blocks * 512
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    return total


def workspace_of(cwd: str) -> str:
    """The git root above the directory, else the directory."""
    folder = cwd
    while not _is_git_root(folder):
        if folder == os.path.dirname(folder):
            return cwd
        folder = os.path.dirname(folder)
    return folder


def make_private_dir(path: str | os.PathLike[str]) -> None:
    os.makedirs(path, mode=0o700, exist_ok=True)
    if os.stat(path).st_mode & 0o077:
        os.chmod(path, 0o700)


def write_private(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step with one that only its owner can read."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.unlink(draft)
        raise


def _is_git_root(folder: str) -> bool:
    """Sandboxes, fq's among them, leave an empty .git for a while, even in /tmp. It must not widen a workspace."""
    try:
        return bool(os.listdir(os.path.join(folder, ".git")))
    except OSError:
        return os.path.exists(os.path.join(folder, ".git"))


def _fq_home(env: Mapping[str, str]) -> str:
    folder = env.get("FQ_HOME", "")
    if folder == "~" or folder.startswith("~/"):
        folder = home_dir(env) + folder[1:]
    return folder and os.path.abspath(folder)


def _xdg(env: Mapping[str, str], variable: str, default: str) -> str:
    # The XDG specification says to ignore a relative path.
    folder = env.get(variable, "")
    return folder if os.path.isabs(folder) else os.path.join(home_dir(env), default)
