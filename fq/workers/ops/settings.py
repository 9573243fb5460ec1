"""Settings, models, modes, trust and added tools."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from fq.core import trust as trusting
from fq.core.config import RULE_LISTS, check_settings, parse_setting
from fq.core.errors import FqError, UsageError
from fq.core.paths import config_dir, write_private
from fq.core.settings import Settings
from fq.core.stop import Stop
from fq.graphs.mode_files import built_in_modes, choose_mode, own_modes
from fq.models.choice import check_provider, choose_endpoint, configured_endpoints, list_models
from fq.models.providers import KEY_VARIABLES, PROVIDERS
from fq.policy.rules import check_rule
from fq.policy.secrets import redact, secret_values
from fq.store.tables import Json
from fq.workers import watching
from fq.workers.call import Call, Caller

_MODEL_SETTINGS = ("default_model", "small_model", "fallback_model")


def value(call: Call, caller: Json, name: str) -> Any:
    return getattr(Caller(**caller).config.settings, name)


def show(call: Call, caller: Json, name: str = "") -> list[Json]:
    config = Caller(**caller).config
    if name and name not in Settings.model_fields:
        check_settings({name: ""}, "the command")
    for notice in config.notices:
        call.send({"notice": notice})
    return [
        {
            "name": key,
            "value": getattr(config.settings, key),
            "source": config.sources.get(key, "default"),
            "about": field.description,
        }
        for key, field in Settings.model_fields.items()
        if name in ("", key)
    ]


def store(call: Call, caller: Json, name: str, text: str | None) -> str:
    """Set a value in the user's file, or with None remove it. The file's comments stay."""
    import tomlkit

    client = Caller(**caller)
    path = Path(config_dir(client.env), "config.toml").resolve()
    try:
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Fix that line.") from None
    if text is not None:
        document[name] = _checked(client, name, text)
    elif document.pop(name, None) is None and name not in Settings.model_fields:
        check_settings({name: ""}, "the command")
    write_private(path, tomlkit.dumps(document).encode())
    with suppress(FqError):
        after = Caller(**{**caller, "flags": {}})
        watching.tell_window(after.env, "model", after.config.settings.default_model)
        source = after.config.sources.get(name)
        if source and Path(source).resolve() != path and name not in RULE_LISTS:
            call.send({"notice": f"Here, {source} still overrides it."})
    return str(path)


def _checked(client: Caller, name: str, text: str) -> Any:
    parsed = getattr(check_settings({name: parse_setting(name, text)}, "the command"), name)
    for rule in parsed if name in RULE_LISTS else ():
        check_rule(rule)
    if name in _MODEL_SETTINGS:
        check_provider(parsed)
    if name == "default_mode":
        own, faults = own_modes(client.config.folders)
        choose_mode(parsed, built_in_modes() | own, faults)
    return int(parsed) if isinstance(parsed, float) and parsed.is_integer() else parsed


def model(call: Call, caller: Json) -> str:
    client = Caller(**caller)
    return choose_endpoint(client.config.settings.default_model, client.environment.for_models).name


def models(call: Call, caller: Json, provider: str = "") -> Json:
    """Asked of each provider that is set up, and of the local servers."""
    env = Caller(**caller).environment.for_models
    if provider:
        return {"models": [f"{provider}:{name}" for name in list_models(provider, env)], "faults": []}
    configured = [endpoint.provider for endpoint in configured_endpoints(env)]
    providers = list(dict.fromkeys([*configured, *(name for name in PROVIDERS if PROVIDERS[name].local)]))
    found: Json = {"models": [], "faults": []}
    with ThreadPoolExecutor(len(providers)) as pool:
        for name, listing in [(name, pool.submit(list_models, name, env)) for name in providers]:
            try:
                found["models"] += [f"{name}:{listed}" for listed in listing.result()]
            except FqError as fault:
                found["faults"] += [str(fault).splitlines()[0]] if name in configured else []
    return found


def modes(call: Call, caller: Json) -> Json:
    config = Caller(**caller).config
    own, faults = own_modes(config.folders)
    listed = [vars(mode) for mode in (built_in_modes() | own).values() if mode.tools or not mode.role]
    return {
        "current": config.settings.default_mode,
        "modes": listed,
        "faults": list(map(str, faults.values())),
    }


def trust(call: Call, caller: Json, trusted: bool) -> Json:
    client = Caller(**caller)
    workspace = Path(client.workspace)
    (trusting.trust if trusted else trusting.distrust)(workspace, client.env)
    return {
        "workspace": client.workspace,
        "files": [os.path.relpath(f, workspace) for f in trusting.project_files(workspace)],
    }


def added_tools(call: Call, caller: Json) -> Json:
    """Connects to each MCP server."""
    from fq.tools.extensions import read_extensions
    from fq.tools.registry import built_in

    client = Caller(**caller)
    built_in()
    added = read_extensions(client.config.folders, client.environment.mcp_servers)
    groups = {"scripts": added.scripts, "skills": added.skills}
    if added.servers:
        from fq.tools.mcp.tools import tools_of_servers

        env = {name: text for name, text in client.env.items() if name not in (*KEY_VARIABLES, "FQ_REDIS_URL")}
        answers = tools_of_servers(added.servers, client.workspace, client.env, env, Stop())
        added.faults += [redact(answer, secret_values(client.env)) for answer in answers if isinstance(answer, str)]
        named = zip(added.servers, answers, strict=True)
        groups |= {f"server {server.name}": answer for server, answer in named if isinstance(answer, dict)}
    listed = {
        title: [{"name": t.name, "asks": t.effect != "none", "about": t.spec.description} for t in tools.values()]
        for title, tools in groups.items()
        if tools or title.startswith("server")
    }
    for notice in client.config.notices:
        call.send({"notice": notice})
    return {"groups": listed, "faults": added.faults}
