"""`fq doctor`: each check is a topic, whether it passed, and what was found or how to mend it."""

import os
import shutil

from fq.core.errors import FqError
from fq.store.tables import Json
from fq.workers import checkup
from fq.workers.call import Call, Caller
from fq.workers.checkup import Advice
from fq.workers.delays import unserved
from fq.workers.ops import settings

LEAST_FREE_BYTES = 200 << 20


def check(call: Call, caller: Json) -> list[tuple[str, str, str]]:
    client = Caller(**caller)
    return checkup.run_checks(
        {
            "settings": lambda: checkup.check_settings(client.config),
            "model": lambda: checkup.check_model(client.config.settings.default_model, client.environment.for_models),
            "service": lambda: f"process {os.getpid()}",
            "redis" if client.env.get("FQ_REDIS_URL") else "store": lambda: _store(call, client),
            "shell": lambda: checkup.check_shell(client.env),
            "sandbox": lambda: checkup.check_sandbox(client.config, client.env),
            "tools": lambda: _tools(call, caller),
        }
    )


def _store(call: Call, client: Caller) -> str:
    worker = call.worker
    worker.beat()
    if shutil.disk_usage(worker.state_dir).free < LEAST_FREE_BYTES:
        raise Advice(f"The disk that holds {worker.state_dir} is nearly full. Free some space.")
    if reason := unserved(worker, client.config.settings.queue or worker.host):
        raise FqError(reason)
    return worker.store.name


def _tools(call: Call, caller: Json) -> str:
    added, modes = settings.added_tools(call, caller), settings.modes(call, caller)
    if faults := [*added["faults"], *modes["faults"]]:
        raise FqError("\n".join(faults))
    if not shutil.which("rg", path=caller["env"].get("PATH")):
        raise Advice("Searching is slow without ripgrep. Install it.")
    return f"{sum(map(len, added['groups'].values()))} added, {len(modes['modes'])} modes and roles"
