"""One request from a client, as the operations in `fq.workers.ops` see it."""

import json
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fq.core.config import Config, load_config
from fq.core.errors import FqError, UsageError
from fq.core.paths import state_dir, workspace_of
from fq.core.runs import Environment
from fq.store.approvals import project_key
from fq.workers.environments import environment_of
from fq.workers.hosts import name_in
from fq.workers.process import Process
from fq.workers.worker import Worker


class Passing(FqError):
    """The client should ask again."""


class Call:
    def __init__(self, client: socket.socket, process: Process, open_worker: Callable[[], Worker]) -> None:
        self.process = process
        self._client = client
        self._open_worker = open_worker

    @cached_property
    def worker(self) -> Worker:
        """Opened on first use, so that settings can be read and mended while the store is down."""
        return self._open_worker()

    def send(self, frame: dict[str, Any]) -> None:
        self.send_lines([json.dumps(frame).encode()])

    def send_lines(self, lines: list[bytes]) -> None:
        self._client.sendall(b"\n".join(lines) + b"\n")

    def check_wanted(self) -> None:
        """Raise if the client has gone, or should move to the next service."""
        if self.process.asked_to_leave.is_set():
            raise Passing("The service is restarting.")
        try:
            gone = not self._client.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            gone = False
        if gone:
            raise ConnectionResetError


@dataclass
class Caller:
    """Where the client stands: its directory, variables and flags."""

    cwd: str
    env: dict[str, str]
    umask: int
    flags: dict[str, Any]
    mcp_servers: list[dict[str, Any]] = field(default_factory=list)  # an editor's

    @cached_property
    def workspace(self) -> str:
        if not self.cwd or not os.path.isdir(self.cwd):
            raise UsageError("The current directory no longer exists. Change to one that does.")
        if self.cwd != self.cwd.encode(errors="replace").decode():
            raise UsageError("The current directory's name is not UTF-8. Rename it, or work from its parent.")
        return workspace_of(self.cwd)

    @property
    def project(self) -> str:
        return project_key(name_in(state_dir(self.env)), self.workspace)

    @cached_property
    def config(self) -> Config:
        return load_config(self.env, Path(self.workspace), self.flags)

    @cached_property
    def environment(self) -> Environment:
        environment = environment_of(self.env, self.config, self.umask)
        return replace(environment, mcp_servers=[*environment.mcp_servers, *self.mcp_servers])

    @property
    def window(self) -> str:
        """The shell window, if the zsh plugin is there to announce what happens."""
        return self.env.get("_FQ_WINDOW", "")
