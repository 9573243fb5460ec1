"""Confining a command: bubblewrap on Linux, and sandbox-exec on macOS, where it has not been tried."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from fq.core.errors import FqError
from fq.core.text import one_line
from fq.core.trust import SHARED_PATHS
from fq.policy.action import Place
from fq.policy.paths import PROTECTED_NAMES, SETUP_NAMES
from fq.policy.secrets import SECRET_FOLDERS, is_secret_variable
from fq.workspace.processes.placeholders import LOCK_DESCRIPTOR
from fq.workspace.processes.seccomp import MACHINES, socket_filter

Access = Literal["write", "read", "none"]

# Not the run's PATH, which may lead into the workspace.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_HOME_SECRETS = (*SECRET_FOLDERS, ".docker", ".netrc", ".git-credentials", ".pgpass", ".pypirc")
# Tools that stop if they cannot write to their cache.
_CACHES = ("UV_CACHE_DIR", "GOCACHE", "npm_config_cache", "CCACHE_DIR")
# On macOS, mktemp and the shim that starts git ignore TMPDIR. Other programs' files there stay read-only.
MACOS_TEMPORARY = "^/private/var/folders/[^/]+/[^/]+/T/(tmp[.]|xcrun_db)"
_BLOCKED = re.compile(
    r"read-only file system|operation not permitted|permission denied|device or resource busy"
    r"|network is unreachable|connection refused|could(?: not|n't) (?:resolve|connect)|failed to connect"
    r"|failure in name resolution|name or service not known|cannot connect to|dns error|^bwrap: "
    r"|\be(?:rofs|perm|acces|netunreach|connrefused|ai_again|notfound)\b",
    re.MULTILINE,
)


def available() -> bool:
    """Whether a confined command really runs here."""
    return not why_unavailable()


@cache
def why_unavailable() -> str:
    """The cause and its fix, or nothing if the sandbox works."""
    if sys.platform != "darwin" and (sys.platform != "linux" or platform.machine() not in MACHINES):
        return "fq has a sandbox only for macOS, and for Linux on x86-64 and ARM64."
    try:
        with tempfile.TemporaryDirectory(prefix="fq-sandbox-") as name:
            folder = Path(name)
            place = Place(folder, folder, folder / "home")
            argv = confine(["/bin/sh", "-c", ":"], place, writable=False, temp=folder, env={})
            trial = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (FqError, OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if trial.returncode == 0:
        return ""
    return (
        f"The sandbox cannot start: {one_line(trial.stderr.decode(errors='replace'), 200)}. On Linux, allow "
        "unprivileged user namespaces: Ubuntu needs an AppArmor profile for bwrap, and a container needs "
        "seccomp and AppArmor profiles that permit them."
    )


def confine(
    argv: Sequence[str],
    place: Place,
    *,
    writable: bool,
    temp: Path,
    env: Mapping[str, str],
    network: Sequence[str] = (),
) -> list[str]:
    """The command line that runs `argv` confined. Start it in `place.cwd` with `env`; `temp` must exist.

    If `writable`, so must the `mount_points`. `network` is the entrance to a session's network. Without it, the
    command has one of its own.
    """
    workspace, temp = place.workspace.resolve(), temp.resolve()
    # A link cannot be mounted over, so a command could swap it for a folder of its own.
    writable = writable and not any((workspace / name).is_symlink() for name in PROTECTED_NAMES)
    layout = _layout(place, workspace, temp, writable)
    setup = _environment(env, temp)
    if sys.platform == "darwin":
        script = f'{setup}\nexec "$@"'
        return ["/bin/sh", "-c", script, "fq-sandbox", *_seatbelt(layout), *argv]
    run = f"""{{ printf '{_filter_as_octal()}' | "$@" 8<&0 <&7 7<&- {LOCK_DESCRIPTOR}<&-; }} 7<&0"""
    return ["/bin/sh", "-c", f"{setup}\n{run}", "fq-sandbox", *_bubblewrap(layout, network, writable), *argv]


def mount_points(place: Place) -> tuple[str, ...]:
    """Only a path that exists can be mounted read-only. The wrapper puts an empty folder for each that is missing."""
    return tuple(str(place.workspace.resolve() / name) for name in PROTECTED_NAMES if sys.platform == "linux")


def set_up_bytes() -> int:
    """The least that is written to start a sandbox: the seccomp filter, and bubblewrap's user and group maps."""
    return len(socket_filter(platform.machine())) + 25 if sys.platform == "linux" else 0


def looks_blocked(output: str, exit_code: int | None) -> bool:
    """Whether a confined command seems to have failed because of the sandbox."""
    return exit_code != 0 and _BLOCKED.search((output[:20_000] + output[-20_000:]).lower()) is not None


def _layout(place: Place, workspace: Path, temp: Path, writable: bool) -> list[tuple[Path, Access]]:
    """The exceptions to a read-only system, outermost first."""
    access: dict[Path, Access] = {workspace: "write" if writable else "read", temp: "write"}
    secrets = [path for name in _HOME_SECRETS if os.path.exists(path := place.home / name)]
    if writable:
        access |= dict.fromkeys((workspace / name for name in PROTECTED_NAMES), "read")
        access |= dict.fromkeys(place.scratch, "write")
        links = [link for name in ("hooks", "config") if (link := workspace / ".git" / name).is_symlink()]
        links += [workspace / name for name in (*SETUP_NAMES, *SHARED_PATHS)]
        # A mount inside a hidden folder would show that part of it.
        hidden = [path.resolve() for path in (*secrets, *place.private)]
        targets = [link.resolve() for link in links if os.path.exists(link)]
        access |= {path: "read" for path in targets if not any(map(path.is_relative_to, hidden))}
        # The project's .env can hold the model's key.
        secrets += [file for file in [workspace / ".env"] if file.is_file()]
        for folder in place.private:
            if folder.resolve().is_relative_to(workspace):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    access |= {path.resolve(): "none" for path in (*secrets, *place.private) if os.path.exists(path)}
    if writable:
        # A mount point cannot be renamed, so these keep a guarded path from being moved out of its guard.
        for parent in {parent for path in access for parent in path.parents if workspace in parent.parents}:
            if access[next(outer for outer in (parent, *parent.parents) if outer in access)] == "write":
                access[parent] = "write"
    return sorted(access.items(), key=lambda item: len(item[0].parts))


def _environment(env: Mapping[str, str], temp: Path) -> str:
    """Shell lines. They run before the sandbox starts, whose first process shows its environment in /proc."""
    dropped = [name for name in env if name.startswith("FQ_") or is_secret_variable(name)]
    # No proxy can be reached, and one would take the requests for localhost.
    dropped += [name for name in env if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    dropped = [name for name in dropped if name.isascii() and name.isidentifier()]
    values = {"TMPDIR": temp, "GIT_OPTIONAL_LOCKS": 0, **{name: temp / name.lower() for name in _CACHES}}
    exports = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in values.items())
    return f"unset CDPATH {' '.join(dropped)}; export {exports}"


def _bubblewrap(layout: list[tuple[Path, Access]], network: Sequence[str], metered: bool) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--seccomp", "8"]
    options += ["--share-net"] if network else []
    mounts = ["--ro-bind", "/", "/"]
    system = ["--dev", "/dev", "--proc", "/proc"]
    sealed = []
    for path, access in layout:
        name = str(path)
        if name != "/":  # a workspace of / goes under the sandbox's own /dev and /proc, all else over them
            mounts, system = mounts + system, []
        if access != "none":
            mounts += ["--bind" if access == "write" else "--ro-bind", name, name]
        elif path.is_dir():
            mounts += ["--tmpfs", name]
            sealed += ["--remount-ro", name]
        else:
            mounts += ["--ro-bind", "/dev/null", name]
    # The command gets a session of its own, so it reaches no terminal and signals nothing outside. The
    # sandbox's first process stays in the caller's process group, and everything inside ends with it.
    # Nobody waits for bubblewrap's own first process, so the write meter would lose its count. A shell takes its place.
    first = ["--as-pid-1", "--", "/bin/sh", "-c", '"$@"; exit', "fq-sandbox"] if metered else ["--"]
    return [*network, system_tool("bwrap"), *options, *mounts, *sealed, *first, system_tool("setsid"), "--wait"]


def _seatbelt(layout: list[tuple[Path, Access]]) -> list[str]:
    """Later rules win. Paths go in as parameters, so that none is read as part of the profile."""
    rules = [
        "(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read* ipc-posix-sem)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
        # Terminals that the command opens itself, which alone carry the extension.
        '(allow pseudo-tty) (allow file-write* file-ioctl (literal "/dev/ptmx"))',
        '(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
        # Many system programs read preferences as they start.
        '(allow user-preference-read) (allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple.cfprefs."))',
        '(allow mach-lookup (global-name "com.apple.cfprefsd.daemon" "com.apple.cfprefsd.agent"))',
        '(allow mach-lookup (local-name "com.apple.cfprefsd.agent") (global-name "com.apple.bsd.dirhelper"))',
        f'(allow file-write* (regex #"{MACOS_TEMPORARY}"))',
    ]
    templates = {
        "write": "(allow file-read* file-write* {0})",
        "read": "(allow file-read* {0}) (deny file-write* {0})",
        "none": "(deny file-read-data file-write* {0})",
    }
    parameters = []
    for index, (path, access) in enumerate(layout):
        rules.append(templates[access].format(f'(subpath (param "P{index}"))'))
        rules.append(f'(deny file-write-unlink (literal (param "P{index}")))')
        parameters += ["-D", f"P{index}={path}"]
    return [system_tool("sandbox-exec"), "-p", "\n".join(rules), *parameters, "--"]


@cache
def _filter_as_octal() -> str:
    return "".join(f"\\{byte:o}" for byte in socket_filter(platform.machine()))


@cache
def system_tool(name: str) -> str:
    if path := shutil.which(name, path=_SYSTEM_PATH):
        return path
    package = {"bwrap": "bubblewrap", **dict.fromkeys(("flock", "setsid", "nsenter"), "util-linux")}.get(name, name)
    raise FqError(f"The sandbox needs {name}. Install the {package} package, then run `fq stop`.")
