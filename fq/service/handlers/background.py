"""Listing and stopping background commands. It needs no store."""

from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import state_dir
from fq.protocol.background import BackgroundInfo, ListBackground, StopBackground
from fq.service.connection import Connection
from fq.workspace.processes import background


def list_running(connection: Connection, request: ListBackground) -> list[BackgroundInfo]:
    found = background.running(Path(state_dir(connection.caller.env)), session=request.session)
    return list(map(_info, found))


def stop(connection: Connection, request: StopBackground) -> list[BackgroundInfo]:
    folder = Path(state_dir(connection.caller.env))
    stopped = background.stop(folder, id=request.id) or background.stop(folder, run=request.id)
    if request.id and not stopped:
        raise UsageError(f"No background command of {request.id!r} is running.", "unknown_command")
    return list(map(_info, stopped))


def _info(command: background.BackgroundCommand) -> BackgroundInfo:
    return BackgroundInfo(**{name: value for name, value in vars(command).items() if name != "folder"})
