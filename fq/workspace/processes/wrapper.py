"""The process that owns a command, so that the command outlives its worker and runs only once.

A worker starts `serve` as a small server, which forks a wrapper for each socket that it is handed. The
wrapper reads a job from the socket. Once the command has an outcome, it says that it is free for another, or closes
the socket if it must stay with what the command left running. A command's folder holds:

    lock      held by the wrapper until there is an outcome; a second wrapper waits here, then leaves
    claim     made exclusively just before the command starts
    out.N     the output in segments, of which the first and the last two are kept
    status    the outcome
    stop      made by anyone, to end the command

It runs without site-packages, so it imports nothing that needs them.
"""

import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from fq.workspace.processes.placeholders import Placeholders, reserve_lock_descriptor
from fq.workspace.processes.write_meter import CAN_METER, WriteMeter

SEGMENT_BYTES = 1 << 20
GRACE_SECONDS = 1.0
POLL_SECONDS = 0.05
STARTED, FREE = b".", b"="


class OutputPipe:
    def __init__(self, pipe: int) -> None:
        self.pipe = pipe
        self.open = True
        self.size = 0

    def copy(self) -> bool:
        """Move what has arrived from the pipe to the disk. False if nothing had."""
        segment, used = divmod(self.size, SEGMENT_BYTES)
        try:
            data = os.read(self.pipe, SEGMENT_BYTES - used)
        except BlockingIOError:
            return False
        self.open, self.size = bool(data), self.size + len(data)
        # With the disk full or the folder gone, the command must still be able to write.
        with suppress(OSError):
            if data and not used and segment > 2:
                os.unlink(f"out.{segment - 2}")
        with suppress(OSError):
            if data:
                with open(f"out.{segment}", "ab", buffering=0) as file:
                    file.write(data)
        return self.open

    def size_now(self) -> int:
        self.copy()
        return self.size


class Child:
    def __init__(self, job: dict[str, Any], lock: int | None, exited: int) -> None:
        """`exited` gets a byte when a child exits, so that one select covers that and the output."""
        self._exited = exited
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self.output = OutputPipe(reader)
        self.exit_code: int | None = None
        self.began = time.time_ns()
        try:
            self._process = subprocess.Popen(
                job["argv"],
                stdout=writer,
                stderr=writer,
                cwd=job["cwd"],
                env=job["env"],
                umask=job["umask"],
                pass_fds=[] if lock is None else [lock],
                start_new_session=True,
            )
        finally:
            os.close(writer)
        self.pid = self._process.pid

    def pump(self, seconds: float) -> None:
        sources: list[int] = [self._exited, *([self.output.pipe] if self.output.open else [])]
        ready = select.select(sources, [], [], seconds)[0]
        if self.output.pipe in ready:
            self.output.copy()
        if self._exited in ready:
            os.read(self._exited, 64)
        self.exit_code = self._process.poll()

    def supervise(self, timeout: float, max_output: float, meter: WriteMeter | None) -> str:
        """Wait until the foreground exits. Returns why it had to be ended, or ""."""
        deadline, cause = time.monotonic() + timeout, ""
        while self.exit_code is None and not cause:
            self.pump(min(POLL_SECONDS, meter.period) if meter else POLL_SECONDS)
            if self.exit_code is None:
                if meter:
                    meter.sample(self.output.size_now, ended=False)
                over = {"timeout": time.monotonic() > deadline, "output": self.output.size > max_output}
                cause = "stop" if os.path.exists("stop") else next((k for k in over if over[k]), "")
        if cause:
            self.end()
        # Bounded, since a child left in the background may go on writing.
        for _ in range(4):
            if not self.output.copy():
                break
        if meter:
            meter.sample(lambda: self.output.size, ended=True)
        return cause

    def left_something(self) -> bool:
        return self._signal(0) or self.output.open

    def linger(self) -> None:
        """Keep the pipe of what was started with `&` open, and stay able to end it."""
        while self.left_something():
            if os.path.exists("stop") or not os.path.exists("claim"):  # with its run expired, nobody could stop it
                self.end()
                return
            self.pump(POLL_SECONDS * 5)

    def end(self) -> None:
        self._signal(signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while (self.exit_code is None or self.output.open) and time.monotonic() < deadline:
            self.pump(POLL_SECONDS)
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> bool:
        if number and os.path.isdir("/proc"):
            # Programs such as `timeout` leave the process group, but stay in the session.
            for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
                with suppress(OSError):
                    if os.getsid(pid) == self.pid != os.getpgid(pid):
                        os.kill(pid, number)
        with suppress(OSError):
            os.killpg(self.pid, number)
            return True
        return False


def claim() -> bool:
    try:
        os.close(os.open("claim", os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def write_status(status: dict[str, object]) -> None:
    with open("status.new", "wb", buffering=0) as file:
        file.write(json.dumps(status).encode())
    os.rename("status.new", "status")


@contextmanager
def listed(path: str, about: dict[str, object]) -> Iterator[None]:
    """Hold an entry in the list of background commands. See `background.py`."""
    folder, name = os.path.split(path)
    with ExitStack() as stack:
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            file = stack.enter_context(open(f"{folder}/.{name}", "wb", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(json.dumps(about).encode())
            os.rename(file.name, path)
            stack.callback(remove, path)
        yield


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def new_names(opened: dict[str, int]) -> dict[str, str]:
    """Where the folders that were opened under these paths are now, for those that were renamed."""
    moved, here = {}, os.open(".", os.O_RDONLY)
    for path, descriptor in opened.items():
        with suppress(OSError):
            if not os.path.isdir(path):
                os.fchdir(descriptor)
                moved[path] = os.getcwd()
        os.close(descriptor)
    os.fchdir(here)
    os.close(here)
    return moved


def wrap(worker: socket.socket) -> None:
    """One job after another. A new fork would spend a millisecond of each on page faults."""
    os.setsid()
    exited, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(notify, warn_on_full_buffer=False)
    for line in worker.makefile("rb"):
        if not run_job(json.loads(line), worker, exited):
            return
        os.chdir("/")
        worker.send(FREE)


def run_job(job: dict[str, Any], worker: socket.socket, exited: int) -> bool:
    """True if the command ran to its end and left nothing behind. Otherwise the wrapper must exit."""
    os.chdir(job["folder"])
    lock = os.open("lock", os.O_CREAT | os.O_RDWR, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if os.path.exists("stop") or not claim():
        return False
    opened = {}
    for path in job["watched"]:
        with suppress(OSError):
            opened[path] = os.open(path, os.O_RDONLY)
    placeholders = Placeholders(job["mount_points"])
    try:
        placeholders.make()
        command = Child(job, placeholders.lock, exited)
    except (OSError, ValueError) as error:
        with suppress(OSError):
            placeholders.remove()
        write_status({"exit_code": None, "cause": f"It could not start: {error}"})
        return False
    with ExitStack() as stack:
        if job["background"]:
            stack.enter_context(listed(job["entry"], job["about"]))
            with suppress(OSError):
                worker.send(STARTED)
        is_metered = CAN_METER and not job["background"]
        meter = WriteMeter(command.pid, command.began, job["set_up_bytes"]) if is_metered else None
        cause = command.supervise(job["timeout"], job["max_output"], meter)
        if cause and job["mount_points"]:
            time.sleep(POLL_SECONDS)  # for the killed shells to let go of the lock
        with suppress(OSError):
            placeholders.remove()
        lingers = not cause and command.left_something()
        if lingers and job["entry"] and not job["background"]:
            stack.enter_context(listed(job["entry"], job["about"]))
        writes = meter.intervals if meter else None
        write_status({"exit_code": command.exit_code, "cause": cause, "moved": new_names(opened), "writes": writes})
        os.close(lock)
        if lingers:
            with suppress(OSError):
                worker.shutdown(socket.SHUT_RDWR)
            command.linger()
    os.close(command.output.pipe)
    return not (cause or lingers)


def serve() -> None:
    """Its standard input is the worker's socket."""
    worker = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no wrapper is left a zombie
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # commands would inherit one that is ignored
        signal.signal(number, signal.SIG_DFL)
    os.umask(0o077)
    reserve_lock_descriptor()
    while (received := socket.recv_fds(worker, 1, 1))[1]:
        message, handed = received[:2]
        if message == b"?":  # the worker keeps its copy open until it hears this
            with suppress(OSError):
                worker.send(b".")
        if os.fork() == 0:
            try:
                worker.close()
                wrap(socket.socket(fileno=handed[0]))
            finally:
                os._exit(0)
        os.close(handed[0])
