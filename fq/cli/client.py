"""Talking to the local service, which is started if it is not there. `fq.core.wire` has the protocol."""

import _socket  # `socket` adds 4 ms of enums to every start
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from fq.cli.output import Json, remark
from fq.core import wire
from fq.core.errors import FqError, UsageError
from fq.core.paths import state_dir

PATIENCE_SECONDS = 20


class Interrupted(Exception):
    """The service went away, or cannot work for now. Asking again is safe."""


class Link:
    """One request, and the frames that answer it."""

    def __init__(self, op: str, params: Json, *, start: bool = True) -> None:
        self._socket = _connect(start)
        self._unended: list[bytes] = []
        try:
            self._socket.sendall(json.dumps({"op": op, "build": wire.build(), "params": params}).encode() + b"\n")
        except ConnectionError:
            self.close()
            raise Interrupted from None

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def read(self) -> Iterator[Json]:
        """Wait for data, and give the frames that it completes."""
        try:
            data = self._socket.recv(1 << 18)
        except ConnectionError:
            data = b""
        if not data:
            raise Interrupted
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            lines, self._unended = b"".join([*self._unended, lines]), []
        self._unended.append(rest)
        for line in lines.split(b"\n") if newline else ():
            frame = json.loads(line)
            if "exit" in frame and "seq" not in frame:
                kind = Interrupted if frame.get("passing") else UsageError if frame["exit"] == 2 else FqError
                raise kind(frame["error"])
            yield frame


class Patience:
    """Waiting out a restart of the service or of Redis, for a bounded time."""

    def __init__(self, tell: Callable[[str], None] = remark, advice: str = "") -> None:
        self._tell, self._advice = tell, advice
        self._since = 0.0
        self._told = False

    def reset(self) -> None:
        self._since, self._told = 0.0, False

    def wait(self, cause: Interrupted) -> None:
        self._since = self._since or time.monotonic()
        waited = time.monotonic() - self._since
        if waited > PATIENCE_SECONDS:
            reason = str(cause) or f"The service keeps ending. {wire.service_path(os.environ)}.log has the details."
            raise FqError(f"{reason} Gave up after {PATIENCE_SECONDS} s. {self._advice or '`fq doctor` may help.'}")
        if waited > 0.2 and str(cause) and not self._told:
            self._tell(f"{cause} Waiting up to {PATIENCE_SECONDS} s for it.")
            self._told = True
        time.sleep(min(0.25, 0.005 + waited / 4))


def call(op: str, /, **params: Any) -> Any:
    patience = Patience()
    while True:
        try:
            return result_of(Link(op, params))
        except Interrupted as cause:
            patience.wait(cause)


def result_of(link: Link) -> Any:
    try:
        while True:
            for frame in link.read():
                if "result" in frame:
                    return frame["result"]
                if "notice" in frame:
                    remark(frame["notice"])
    finally:
        link.close()


def caller(**flags: Any) -> Json:
    """Where this client stands. The service reads the settings from there."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        cwd = ""
    umask = os.umask(0o077)
    os.umask(umask)
    return {"cwd": cwd, "env": environment(), "umask": umask, "flags": {k: v for k, v in flags.items() if v}}


def environment() -> dict[str, str]:
    env = dict(os.environ)
    if env.get("FQ_HOME"):
        env["FQ_HOME"] = os.path.dirname(state_dir(env))
    return env


def _connect(start: bool) -> _socket.socket:
    path = wire.service_path(os.environ)
    for attempt in range(2):
        link = _socket.socket(_socket.AF_UNIX)
        try:
            wire.at_socket(f"{path}.sock", link.connect)
            return link
        except (FileNotFoundError, ConnectionError, NotADirectoryError):
            link.close()
        except PermissionError:
            raise FqError(f"{path}.sock belongs to another user. Set FQ_HOME to a folder of your own.") from None
        if start and not attempt:
            from fq.cli.starting import start_service

            start_service(path, environment())
    raise Interrupted
