"""Where a schedule's client stood. Its variables can hold keys, so they are kept in an owner-only file."""

import json
import os
from pathlib import Path

from fq.core.errors import FqError
from fq.core.paths import write_private
from fq.protocol.records import from_json, to_json
from fq.protocol.wire import ClientContext
from fq.store.schedules import Schedule


def save(schedule: Schedule, context: ClientContext) -> None:
    write_private(path := path_of(schedule), to_json(context).encode())
    with path.open("rb") as file:
        os.fsync(file)


def load(schedule: Schedule) -> ClientContext:
    try:
        return from_json(ClientContext, json.loads(path_of(schedule).read_bytes()))
    except (OSError, ValueError):
        raise FqError(f"Its environment, {path_of(schedule)}, is lost. Remove the schedule and add it again.") from None


def remove(schedule: Schedule) -> None:
    path_of(schedule).unlink(missing_ok=True)


def path_of(schedule: Schedule) -> Path:
    return Path(schedule.origin.state_dir, "schedules", schedule.id)
