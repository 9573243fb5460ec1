"""`fq doctor`: each check is a topic, whether it passed, and what was found or how to mend it."""

import os
import shutil
from pathlib import Path

from fq.core.errors import FqError
from fq.core.paths import home_dir
from fq.protocol.schedules import ListSchedules
from fq.protocol.service import Diagnose, Diagnosis
from fq.protocol.settings import ListAddedTools, ListModes
from fq.service import checkup
from fq.service.checkup import Advice
from fq.service.connection import Connection
from fq.service.handlers import settings
from fq.service.handlers.schedules.listing import list_schedules
from fq.service.unattended_checks import check_notifications, check_schedules
from fq.workers.delays import unserved

LEAST_FREE_BYTES = 200 << 20


def diagnose(connection: Connection, request: Diagnose) -> list[Diagnosis]:
    caller = connection.caller
    return checkup.run_checks(
        {
            "settings": lambda: checkup.check_settings(caller.config),
            "model": lambda: checkup.check_model(caller.config.settings.default_model, caller.environment.for_models),
            "service": lambda: f"process {os.getpid()}",
            "redis" if caller.env.get("FQ_REDIS_URL") else "store": lambda: _store(connection),
            "shell": lambda: checkup.check_shell(caller.env),
            "sandbox": lambda: checkup.check_sandbox(caller.config, caller.env),
            "tools": lambda: _tools(connection),
            "hooks": lambda: checkup.check_hooks(
                caller.config, Path(home_dir(caller.env)), Path(caller.project_folder)
            ),
            "schedules": lambda: check_schedules(list_schedules(connection, ListSchedules())),
            "notify": lambda: check_notifications(caller.config.settings.notify, connection.worker.state_dir),
        }
    )


def _store(connection: Connection) -> str:
    worker = connection.worker
    worker.beat()
    if shutil.disk_usage(worker.state_dir).free < LEAST_FREE_BYTES:
        raise Advice(f"The disk that holds {worker.state_dir} is nearly full. Free some space.")
    if reason := unserved(worker, connection.caller.config.settings.queue or worker.host):
        raise reason
    return worker.store.name


def _tools(connection: Connection) -> str:
    added = settings.list_added_tools(connection, ListAddedTools())
    modes = settings.list_modes(connection, ListModes())
    if faults := [*added.faults, *modes.faults]:
        raise FqError("\n".join(faults))
    if not shutil.which("rg", path=connection.caller.env.get("PATH")):
        raise Advice("Searching is slow without ripgrep. Install it.")
    return f"{sum(map(len, added.groups.values()))} added, {len(modes.modes)} modes and roles"
