"""Stopping the service, by force if it does not answer."""

import fcntl
import os
import select
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from fq.client.link import Disconnected, Link, NotRunning
from fq.client.stream import SILENT_SECONDS
from fq.core.errors import FqError
from fq.protocol import wire
from fq.protocol.frames import Remark
from fq.protocol.service import StopService


def stop_service(context: wire.ClientContext, on_remark: Callable[[Remark], object]) -> bool:
    """Returns when it has ended. False if it was not running."""
    try:
        with closing(Link(context, StopService(), start=False, timeout=SILENT_SECONDS)) as link:
            while True:
                if not select.select([link], [], [], SILENT_SECONDS)[0]:
                    _kill(f"{wire.service_path(context.env)}.pid")
                link.receive()
                while frame := link.next_frame():
                    if isinstance(frame, Remark):
                        on_remark(frame)
    except Disconnected as ending:
        return not isinstance(ending, NotRunning)


def _kill(pid_file: str) -> None:
    """With its supervisor. Nothing is lost, since runs outlive a kill."""
    if (pid := _lock_holder(pid_file)) <= 0:
        raise FqError(f"The service does not answer, and no process here holds {pid_file}. End it where it runs.")
    with suppress(ProcessLookupError):
        os.killpg(os.getpgid(pid), signal.SIGKILL)


def _lock_holder(path: str) -> int:
    """The kernel names it, so the id is never a stale one, or one from another container."""
    query = {"start": 0, "length": 0, "pid": 0, "type": fcntl.F_WRLCK, "whence": os.SEEK_SET}
    layout, names = (
        ("hhqqi", ("type", "whence", "start", "length", "pid")) if sys.platform == "linux" else ("qqihh", query)
    )
    with suppress(FileNotFoundError), open(path, "rb") as file:
        answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, *(query[name] for name in names)) + bytes(4))
        return int(dict(zip(names, struct.unpack_from(layout, answer), strict=True))["pid"])
    return 0
