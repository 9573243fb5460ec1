"""Starting a command, collecting its outcome and reading its output. `wrapper.py` is the other side."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from fq.core.locks import is_locked
from fq.core.stop import Stop
from fq.workspace import wrapper

MAX_OUTPUT_BYTES = 256 << 20


@dataclass(frozen=True)
class Job:
    argv: list[str]  # the program as a full path
    cwd: str
    env: dict[str, str]
    umask: int
    timeout: float
    max_output: float = MAX_OUTPUT_BYTES


@dataclass(frozen=True)
class Outcome:
    exit_code: int | None
    cause: str  # "", "timeout", "output" or "stop", or a sentence on why it did not start


class _Launcher:
    """Forking a small server takes a fraction of the time of starting Python for each command."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        with self._lock:
            if not self._server or self._server[0].poll() is not None:
                ours, theirs = socket.socketpair()
                with theirs:
                    argv = [sys.executable, "-I", "-S", wrapper.__file__, str(theirs.fileno())]
                    null = subprocess.DEVNULL
                    process = subprocess.Popen(
                        argv,
                        stdin=null,
                        stdout=null,
                        stderr=null,
                        cwd="/",
                        env={"LC_ALL": "C.UTF-8"},
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,
                    )
                self._server = process, ours
            return self._server[1]

    def new_wrapper(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self.start(), [b"."], [theirs.fileno()])
        return ours


LAUNCHER = _Launcher()


class Command:
    """One call's command, known by its folder, which must exist."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, job: Job, stops: Iterable[Stop], *, wait: bool = True) -> None:
        """Start the command unless it ever was, and wait for its end or only its start.

        A stop ends the waiting, not the command.
        """
        with LAUNCHER.new_wrapper() as link, ExitStack() as stack:
            link.sendall(json.dumps({**asdict(job), "folder": str(self.folder)}).encode() + b"\n")
            for stop in stops:
                stack.enter_context(stop.on_stop(lambda: _hang_up(link)))
            with suppress(ConnectionError):
                while link.recv(1) and wait:
                    pass
        for stop in stops:
            stop.check()

    @property
    def claimed(self) -> bool:
        return (self.folder / "claim").exists()

    def outcome(self) -> Outcome | None:
        """None while it runs, and for good if its wrapper was lost."""
        try:
            return Outcome(**json.loads((self.folder / "status").read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut can leave the file empty
            return None

    def is_running(self) -> bool:
        return is_locked(self.folder / "lock")

    def stop(self) -> None:
        """End it and all that it started, or keep it from ever starting."""
        with suppress(FileNotFoundError):
            (self.folder / "stop").touch()

    def size(self) -> int:
        last = max((int(path.suffix[1:]) for path in self.folder.glob("out.*")), default=None)
        return 0 if last is None else last * wrapper.SEGMENT_BYTES + (self.folder / f"out.{last}").stat().st_size

    def read(self, start: int, end: int) -> str:
        """The output between two byte positions, with what is no longer kept marked."""
        parts = []
        while start < end:
            segment, offset = divmod(start, wrapper.SEGMENT_BYTES)
            length = min(end - start, wrapper.SEGMENT_BYTES - offset)
            try:
                with (self.folder / f"out.{segment}").open("rb") as file:
                    file.seek(offset)
                    parts.append(file.read(length))
            except FileNotFoundError:
                parts.append(b"\n[... %d bytes are no longer kept ...]\n" % length)
            start += length
        return b"".join(parts).decode(errors="replace")

    def both_ends(self, limit: int, start: int = 0, end: int | None = None) -> str:
        end = self.size() if end is None else end
        if end - start <= limit:
            return self.read(start, end)
        head, tail = start + limit // 3, end - limit * 2 // 3
        return f"{self.read(start, head)}\n[... {tail - head:,} bytes cut ...]\n{self.read(tail, end)}"


def stop_all(commands: Sequence[Command]) -> None:
    for command in commands:
        command.stop()
    deadline = time.monotonic() + 3 * wrapper.GRACE_SECONDS
    while any(command.is_running() for command in commands) and time.monotonic() < deadline:
        time.sleep(0.01)


def _hang_up(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
