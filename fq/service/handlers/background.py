"""Listing and stopping background commands. It needs no store."""

from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import state_dir
from fq.protocol.background import BackgroundInfo, ListBackground, StopBackground
from fq.runtime.dev_servers import network_of
from fq.service.connection import Connection
from fq.workspace.processes import background


def list_running(connection: Connection, request: ListBackground) -> list[BackgroundInfo]:
    folder = Path(state_dir(connection.caller.env))
    return [
        _info(command).replace(addresses=list(network_of(folder, command.session).addresses().values()))
        for command in background.running(folder, session=request.session)
    ]


def stop(connection: Connection, request: StopBackground) -> list[BackgroundInfo]:
    folder = Path(state_dir(connection.caller.env))
    stopped = background.stop(folder, id=request.id) or background.stop(folder, run=request.id)
    if request.id and not stopped:
        raise UsageError(f"No background command of {request.id!r} is running.", "unknown_command")
    return list(map(_info, stopped))


def _info(command: background.BackgroundCommand) -> BackgroundInfo:
    return BackgroundInfo(**{name: value for name, value in vars(command).items() if name != "folder"})
