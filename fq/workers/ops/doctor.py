"""`fq doctor`: each check is a topic, whether it passed, and what was found or how to mend it."""

import os
import shutil
from collections.abc import Callable

from fq.core.errors import FqError
from fq.models.choice import choose_endpoint, list_models
from fq.models.errors import ModelError
from fq.store.tables import Json
from fq.workers.call import Call, Caller
from fq.workers.ops import settings
from fq.workers.ops.following import unserved

LEAST_FREE_BYTES = 200 << 20


class Advice(FqError):
    """fq works, but not at its best."""


def check(call: Call, caller: Json) -> list[tuple[str, str, str]]:
    client, results = Caller(**caller), []
    checks: dict[str, Callable[[], str]] = {
        "settings": lambda: _settings(client),
        "model": lambda: _model(client),
        "service": lambda: f"process {os.getpid()}",
        "redis" if client.env.get("FQ_REDIS_URL") else "store": lambda: _store(call, client),
        "sandbox": lambda: _sandbox(client),
        "tools": lambda: _tools(call, caller),
    }
    for topic, look in checks.items():
        try:
            results.append((topic, "ok", look()))
        except FqError as fault:
            if all(str(fault) != text for _, _, text in results):
                results.append((topic, "warn" if isinstance(fault, Advice) else "fail", str(fault)))
    return results


def _settings(client: Caller) -> str:
    if client.config.notices:
        raise Advice(" ".join(client.config.notices))
    return f"{client.config.folders[0] / 'config.toml'}; approval_policy is {client.config.settings.approval_policy}"


def _model(client: Caller) -> str:
    env = client.environment.for_models
    endpoint = choose_endpoint(client.config.settings.default_model, env)
    about = f"{endpoint.name} at {endpoint.address}, with {endpoint.key_source or 'no key'}"
    try:
        listed = list_models(endpoint.provider, env)
    except ModelError as error:
        if error.kind != "request":
            raise FqError(f"{about}\n{error}") from None
        return f"{about} (it lists no models, so the key was not tried)"
    if endpoint.model not in listed and not endpoint.local:
        raise Advice(f"{about}, which does not list that model. `fq model show` lists those that it has.")
    return about


def _store(call: Call, client: Caller) -> str:
    worker = call.worker
    worker.beat()
    if shutil.disk_usage(worker.state_dir).free < LEAST_FREE_BYTES:
        raise Advice(f"The disk that holds {worker.state_dir} is nearly full. Free some space.")
    if reason := unserved(worker, client.config.settings.queue or worker.host):
        raise FqError(reason)
    return worker.store.name


def _sandbox(client: Caller) -> str:
    from fq.workspace.sandbox import why_unavailable

    if client.config.settings.sandbox == "off":
        return "off, by your setting"
    if reason := why_unavailable():
        raise Advice(f"{reason} Until then, `focused` asks before each command.")
    return "commands that pass unasked are confined"


def _tools(call: Call, caller: Json) -> str:
    added, modes = settings.added_tools(call, caller), settings.modes(call, caller)
    if faults := [*added["faults"], *modes["faults"]]:
        raise FqError("\n".join(faults))
    if not shutil.which("rg", path=caller["env"].get("PATH")):
        raise Advice("Searching is slow without ripgrep. Install it.")
    return f"{sum(map(len, added['groups'].values()))} added, {len(modes['modes'])} modes and roles"
