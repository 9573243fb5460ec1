"""The private network that a session's confined commands share, on Linux. `network_keeper.py` is the other side.

Only a background command outlives its call, so only that starts one. Until then, each command has a network of its own.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import FqError
from fq.core.locks import is_locked, locked
from fq.workspace.processes import network_keeper
from fq.workspace.processes.sandbox import system_tool

START_SECONDS = 20


@dataclass(frozen=True)
class _State:
    pid: int
    namespaces: dict[str, str]
    ports: list[tuple[int, int]]


class SessionNetwork:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def entrance(self, *, start: bool) -> list[str]:
        """What to put before a command so that it runs in the network. Nothing if there is none."""
        if not (self._state() or (start and sys.platform == "linux")):
            return []
        with suppress(FqError, OSError, subprocess.SubprocessError):
            hold = [system_tool("flock"), "--shared", "--close", str(self._folder / "users"), system_tool("nsenter")]
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self._folder / "start"):
                (self._folder / "start").touch()
                if start and not self._state():
                    self._start()
                if state := self._state():
                    namespaces = (f"--{kind}={path}" for kind, path in state.namespaces.items())
                    return [*hold, *namespaces, "--preserve-credentials", "--"]
        return []

    @property
    def exists(self) -> bool:
        return self._state() is not None

    def addresses(self) -> dict[int, str]:
        """For each port that listens inside, where the user can open it."""
        deadline = time.monotonic() + 5 * network_keeper.POLL_SECONDS
        while state := self._state():
            inside = network_keeper.listening(state.pid)
            found = {port: f"http://127.0.0.1:{outside}" for port, outside in state.ports if port in inside}
            if len(found) >= min(len(inside), network_keeper.MOST_PORTS) or time.monotonic() > deadline:
                return found
            time.sleep(0.02)
        return {}

    def new_addresses(self) -> dict[int, str]:
        """Each is given once."""
        found = {}
        for port, address in self.addresses().items():
            with suppress(FileExistsError):
                (self._folder / f"told-{port}-{address.rpartition(':')[2]}").touch(exist_ok=False)
                found[port] = address
        return found

    def _start(self) -> None:
        (self._folder / "state").unlink(missing_ok=True)
        for told in self._folder.glob("told-*"):
            told.unlink()
        argv = [sys.executable, "-I", "-S", network_keeper.__file__, system_tool("bwrap")]
        null = subprocess.DEVNULL
        subprocess.check_output(
            argv, stdin=null, stderr=null, cwd=self._folder, env={}, start_new_session=True, timeout=START_SECONDS
        )

    def _state(self) -> _State | None:
        with suppress(FileNotFoundError, ValueError):
            if is_locked(self._folder / "alive"):
                return _State(**json.loads((self._folder / "state").read_bytes()))
        return None
