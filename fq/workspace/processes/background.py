"""The commands on this machine that go on after their call: started in the background, or left behind by `&`.

Each has a file in the state folder's `background/`, which its wrapper holds locked for as long as it lives.
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from fq.core.locks import is_locked
from fq.protocol.background import BackgroundInfo
from fq.workspace.processes.wrapper import GRACE_SECONDS


class BackgroundCommand(BackgroundInfo):
    folder: str  # its call's


def entry_path(state_dir: Path, id: str) -> Path:
    return state_dir / "background" / id


def running(state_dir: Path, *, id: str = "", run: str = "", session: str = "") -> list[BackgroundCommand]:
    """Those that fit every filter given, oldest first. A run's include its sub-agents'."""
    found = []
    for path in entry_path(state_dir, "").glob("[!.]*"):
        with suppress(FileNotFoundError):
            if is_locked(path):
                found.append(BackgroundCommand(**json.loads(path.read_bytes())))
            else:  # its wrapper was killed, or the machine restarted
                path.unlink()
    return [
        command
        for command in sorted(found, key=lambda command: command.started)
        if id in ("", command.id)
        and session in ("", command.session)
        and (not run or f"{command.run}.".startswith(f"{run}."))
    ]


def stop(state_dir: Path, *, id: str = "", run: str = "", session: str = "") -> list[BackgroundCommand]:
    """End those that fit every filter given, with all that they started."""
    chosen = running(state_dir, id=id, run=run, session=session)
    for command in chosen:
        with suppress(FileNotFoundError):
            Path(command.folder, "stop").touch()
    deadline = time.monotonic() + 3 * GRACE_SECONDS
    while any(is_locked(entry_path(state_dir, command.id)) for command in chosen) and time.monotonic() < deadline:
        time.sleep(0.01)
    return chosen
