"""Settings, models, modes, trust and added tools."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from fq.core import trust as trusting
from fq.core.config import RULE_LISTS, check_settings, parse_setting
from fq.core.errors import FqError, UsageError
from fq.core.settings import Settings
from fq.core.stop import Stop
from fq.graphs.mode_files import built_in_modes, choose_mode, own_modes
from fq.models.choice import check_provider, choose_endpoint, configured_endpoints, list_models
from fq.models.providers import KEY_VARIABLES, PROVIDERS
from fq.policy.rules import check_rule
from fq.policy.secrets import redact, secret_values
from fq.protocol import settings as protocol
from fq.service import config_file, shell_notices
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.service.unattended_checks import check_addresses

_MODEL_SETTINGS = ("default_model", "small_model", "fallback_model")


def get_setting(connection: Connection, request: protocol.GetSetting) -> str:
    return str(connection.caller.config.settings.shown(_known(request.name)))


def list_settings(connection: Connection, request: protocol.ListSettings) -> list[protocol.SettingInfo]:
    config = connection.caller.config
    connection.remark(*config.notices)
    return [
        protocol.SettingInfo(
            name=name,
            value=config.settings.shown(name),
            source=config.sources.get(name, "default"),
            about=Settings.model_fields[name].description or "",
        )
        for name in ([_known(request.name)] if request.name else Settings.model_fields)
    ]


def _known(name: str) -> str:
    if name not in Settings.model_fields:
        check_settings({name: ""}, "the command")
    return name


def store_setting(connection: Connection, request: protocol.StoreSetting) -> str:
    caller, name, text = connection.caller, request.name, request.text
    path = config_file.path_of(caller.env)
    with config_file.editing(caller.env) as document:
        if text is not None:
            document[name] = _checked(caller, name, text)
        elif document.pop(name, None) is None:
            _known(name)
    with suppress(FqError):
        after = Caller(caller.context.replace(settings={}))
        shell_notices.tell_window(after.env, "model", after.config.settings.default_model)
        source = after.config.sources.get(name)
        if source and Path(source).resolve() != path and name not in RULE_LISTS:
            connection.remark(f"Here, {source} still overrides it.")
    return str(path)


def _checked(caller: Caller, name: str, text: str) -> Any:
    parsed = getattr(check_settings({name: parse_setting(name, text)}, "the command"), name)
    for rule in parsed if name in RULE_LISTS else ():
        check_rule(rule)
    if name in _MODEL_SETTINGS:
        check_provider(parsed)
    if name == "notify":
        check_addresses(parsed, UsageError)
    if name == "default_mode":
        own, faults = own_modes(caller.config.folders)
        choose_mode(parsed, built_in_modes() | own, faults)
    return int(parsed) if isinstance(parsed, float) and parsed.is_integer() else parsed


def get_model(connection: Connection, request: protocol.GetModel) -> str:
    caller = connection.caller
    return choose_endpoint(caller.config.settings.default_model, caller.environment.for_models).name


def list_all_models(connection: Connection, request: protocol.ListModels) -> protocol.ModelList:
    env, provider = connection.caller.environment.for_models, request.provider
    if provider:
        return protocol.ModelList(models=[f"{provider}:{name}" for name in list_models(provider, env)], faults=[])
    configured = [endpoint.provider for endpoint in configured_endpoints(env)]
    providers = list(dict.fromkeys([*configured, *(name for name in PROVIDERS if PROVIDERS[name].local)]))
    models, faults = list[str](), list[str]()
    with ThreadPoolExecutor(len(providers)) as pool:
        for name, listing in [(name, pool.submit(list_models, name, env)) for name in providers]:
            try:
                models += [f"{name}:{listed}" for listed in listing.result()]
            except FqError as fault:
                faults += [str(fault).splitlines()[0]] if name in configured else []
    return protocol.ModelList(models=models, faults=faults)


def list_modes(connection: Connection, request: protocol.ListModes) -> protocol.ModeList:
    config = connection.caller.config
    own, faults = own_modes(config.folders)
    modes = [
        protocol.ModeInfo(**vars(mode)) for mode in (built_in_modes() | own).values() if mode.tools or not mode.role
    ]
    return protocol.ModeList(current=config.settings.default_mode, modes=modes, faults=list(map(str, faults.values())))


def set_trust(connection: Connection, request: protocol.SetTrust) -> protocol.TrustedFiles:
    workspace = Path(connection.caller.project_folder)
    (trusting.trust if request.trusted else trusting.distrust)(workspace, connection.caller.env)
    files = [os.path.relpath(file, workspace) for file in trusting.project_files(workspace, connection.caller.env)]
    return protocol.TrustedFiles(workspace=str(workspace), files=files)


def list_prompts(connection: Connection, request: protocol.ListPrompts) -> list[protocol.PromptInfo]:
    from fq.service.saved_prompts import read_prompts

    saved = sorted(read_prompts(connection.caller.setup).by_name.items())
    return [protocol.PromptInfo(name=name, about=prompt.about, hint=prompt.hint) for name, prompt in saved]


def list_added_tools(connection: Connection, request: protocol.ListAddedTools) -> protocol.ToolList:
    from fq.tools.extensions import read_extensions
    from fq.tools.registry import built_in

    caller = connection.caller
    built_in()
    added = read_extensions(caller.setup, caller.environment.mcp_servers)
    groups = {"scripts": added.scripts, "skills": added.skills}
    if added.servers:
        from fq.tools.mcp.tools import tools_of_servers

        env = {
            name: text for name, text in caller.env.items() if name not in (*KEY_VARIABLES, "FQ_REDIS_URL", "FQ_NOTIFY")
        }
        answers = tools_of_servers(added.servers, caller.workspace, caller.env, env, Stop())
        added.faults += [redact(answer, secret_values(caller.env)) for answer in answers if isinstance(answer, str)]
        named = zip(added.servers, answers, strict=True)
        groups |= {f"server {server.name}": answer for server, answer in named if isinstance(answer, dict)}
    listed = {
        title: [
            protocol.ToolInfo(name=t.name, asks=t.effect != "none", about=t.spec.description) for t in tools.values()
        ]
        for title, tools in groups.items()
        if tools or title.startswith("server")
    }
    connection.remark(*caller.config.notices)
    return protocol.ToolList(groups=listed, faults=added.faults)
