"""Starting a command, collecting its outcome and reading its output. `wrapper.py` is the other side."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from fq.core.locks import is_locked
from fq.core.stop import Stop
from fq.workspace.processes import wrapper
from fq.workspace.processes.output import SavedOutput
from fq.workspace.processes.write_meter import Interval

MAX_OUTPUT_BYTES = 256 << 20
FIRST_TICK_SECONDS = 0.3
MAX_FREE_WRAPPERS = 2
# macOS can lose a descriptor that its sender closes before it has been received.
NEEDS_RECEIPT = sys.platform == "darwin"
_SERVE = f"import sys; sys.path.append(sys.argv[1]); from {wrapper.__name__} import serve; serve()"
_PACKAGES = str(Path(wrapper.__file__).parents[3])


@dataclass(frozen=True)
class CommandSpec:
    argv: list[str]  # the program as a full path
    cwd: str
    env: dict[str, str]
    umask: int
    timeout: float
    may_start: bool = True  # false if it can have started with no claim to show for it
    max_output: float = MAX_OUTPUT_BYTES
    background: bool = False
    watched: tuple[str, ...] = ()  # folders to follow if it renames them
    mount_points: tuple[str, ...] = ()  # siblings that must exist while it runs
    set_up_bytes: int = 0  # what its sandbox writes before it starts
    entry: str = ""  # the file that lists it if it outlives its call, and what that holds
    about: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class CommandOutcome:
    exit_code: int | None
    cause: str  # "", "timeout", "output" or "stop", or a sentence on why it did not start
    moved: dict[str, str] = field(default_factory=dict)  # watched folders: their new paths
    writes: list[Interval] | None = None  # None: they were not metered


def find_bash(env: Mapping[str, str]) -> str:
    return shutil.which("bash", path=env.get("PATH")) or shutil.which("bash") or "/bin/sh"


@cache
def boot_id() -> str:
    """It changes when the machine restarts. A system that has none is taken to restart with each worker."""
    with suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return os.urandom(8).hex()


class _Launcher:
    """Forking a small server takes a fraction of the time of starting Python for each command."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._free: list[socket.socket] = []

    def start(self) -> socket.socket:
        with self._lock:
            if not self._server or self._server[0].poll() is not None:
                ours, theirs = socket.socketpair()
                with theirs:
                    argv = [sys.executable, "-I", "-S", "-c", _SERVE, _PACKAGES]
                    null = subprocess.DEVNULL
                    process = subprocess.Popen(
                        argv,
                        stdin=theirs.fileno(),
                        stdout=null,
                        stderr=null,
                        cwd="/",
                        env={"LC_ALL": "C.UTF-8"},
                        start_new_session=True,
                    )
                self._server = process, ours
            return self._server[1]

    def take_wrapper(self) -> socket.socket:
        with self._lock:
            while self._free:
                link = self._free.pop()
                link.settimeout(None)
                try:
                    with suppress(ConnectionError):
                        link.recv(1, socket.MSG_DONTWAIT)  # returns only if it has died
                except BlockingIOError:
                    return link
                link.close()
        return self._fork()

    def give_back(self, link: socket.socket) -> None:
        with self._lock:
            self._free.append(link)
            if len(self._free) > MAX_FREE_WRAPPERS:
                self._free.pop(0).close()

    def _fork(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs, self._lock:
            server = self.start()
            socket.send_fds(server, [b"?" if NEEDS_RECEIPT else b"."], [theirs.fileno()])
            if NEEDS_RECEIPT:
                server.recv(1)
        return ours


LAUNCHER = _Launcher()


class Command:
    """One call's command, known by its folder, which must exist."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output = SavedOutput(folder)

    def run(self, job: CommandSpec, stops: Iterable[Stop], tick: Callable[[], None] = lambda: None) -> None:
        """Start the command unless it ever was, and wait for its end, or for a background command's start.

        A stop ends the waiting, not the command. `tick` is called meanwhile, ever less often.
        """
        if not (job.may_start or self.claimed):
            (self.folder / "claim").touch()
        link, said = LAUNCHER.take_wrapper(), b""
        try:
            link.sendall(json.dumps({**vars(job), "folder": str(self.folder)}).encode() + b"\n")
            with ExitStack() as stack, suppress(ConnectionError):
                for stop in stops:
                    stack.enter_context(stop.on_stop(lambda: _hang_up(link)))
                said = _wait(link, tick)
        finally:
            LAUNCHER.give_back(link) if said == wrapper.FREE else link.close()
        for stop in stops:
            stop.check()

    @property
    def claimed(self) -> bool:
        return (self.folder / "claim").exists()

    def outcome(self) -> CommandOutcome | None:
        """None while it runs, and for good if its wrapper was lost."""
        try:
            return CommandOutcome(**json.loads((self.folder / "status").read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut can leave the file empty
            return None

    def is_running(self) -> bool:
        return is_locked(self.folder / "lock")

    def stop(self) -> None:
        """End it and all that it started, or keep it from ever starting."""
        with suppress(FileNotFoundError):
            (self.folder / "stop").touch()


def stop_all(commands: Sequence[Command]) -> None:
    for command in commands:
        command.stop()
    deadline = time.monotonic() + 3 * wrapper.GRACE_SECONDS
    while any(command.is_running() for command in commands) and time.monotonic() < deadline:
        time.sleep(0.01)


def _wait(link: socket.socket, tick: Callable[[], None]) -> bytes:
    began = time.monotonic()
    while True:
        # Events are stored, so a day-long command must not send one a second: this gives about 800.
        link.settimeout(max(FIRST_TICK_SECONDS, (time.monotonic() - began) / 80))
        try:
            return link.recv(1)
        except TimeoutError:
            tick()


def _hang_up(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
