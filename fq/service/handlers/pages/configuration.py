"""Rules and MCP servers, one at a time, and trying a model."""

import shlex
from typing import Any

from fq.core.config import RULE_LISTS
from fq.core.errors import UsageError
from fq.policy.rules import check_rule
from fq.policy.secrets import redact, secret_values
from fq.protocol import configuration as protocol
from fq.protocol.service import Diagnosis
from fq.protocol.settings import ToolInfo
from fq.service import checkup, config_file
from fq.service.connection import Connection
from fq.store.records import Transaction
from fq.store.tables import GRANTS


def list_rules(connection: Connection, request: protocol.ListRules) -> list[protocol.RuleInfo]:
    caller = connection.caller
    settings, own = caller.config.settings, config_file.read(caller.env)
    lists: dict[protocol.RuleList, list[str]] = {
        "deny": settings.deny,
        "ask": settings.ask,
        "allow": settings.allow,
        "always": GRANTS.get(connection.worker.store, caller.project) or [],
    }
    return [
        protocol.RuleInfo(kind=kind, rule=rule, removable=kind == "always" or rule in own.get(kind, []))
        for kind, rules in lists.items()
        for rule in dict.fromkeys(rules)
    ]


def change_rule(connection: Connection, request: protocol.ChangeRule) -> None:
    rule, project = request.rule, connection.caller.project

    def forget(tx: Transaction) -> None:
        GRANTS.put(tx, project, [other for other in GRANTS.get(tx, project) or [] if other != rule])

    if request.kind not in RULE_LISTS:
        if request.present:
            raise UsageError("Only the answer “always” adds to that list. Add an allow rule instead.")
        connection.commit(request, forget)
        return
    if request.present:
        check_rule(rule)
    with config_file.editing(connection.caller.env) as document:
        rules = document.setdefault(request.kind, [])
        if request.present and rule not in rules:
            rules.append(rule)
        while not request.present and rule in rules:
            rules.remove(rule)


def list_servers(connection: Connection, request: protocol.ListServers) -> list[protocol.ServerInfo]:
    from fq.tools.mcp.servers import read_servers

    caller = connection.caller
    own = {entry.get("name") for entry in config_file.read(caller.env).get("mcp_servers", [])}
    return [
        protocol.ServerInfo(
            name=server.name,
            target=redact(server.url or shlex.join([server.command, *server.args]), secret_values(caller.env)),
            secrets=[*server.env, *server.headers],
            removable=server.name in own,
        )
        for server in read_servers(caller.config.mcp_servers)[0]
    ]


def save_server(connection: Connection, request: protocol.SaveServer) -> None:
    from fq.tools.mcp.servers import read_servers

    entry: dict[str, Any]
    if request.target.startswith(("http://", "https://")):
        entry = {"name": request.name, "url": request.target, "headers": dict(request.secrets)}
    else:
        try:
            command, *args = shlex.split(request.target)
        except ValueError:
            raise UsageError("Give the server's address, or its command with every quote closed.") from None
        entry = {"name": request.name, "command": command, "args": args, "env": dict(request.secrets)}
    if read_servers([entry])[1]:
        raise UsageError("A server needs a command or address, and a name of up to 40 letters, digits and . _ -")
    with config_file.editing(connection.caller.env) as document:
        _drop_server(document, request.name)
        kept = {name: value for name, value in entry.items() if value}
        document["mcp_servers"] = [*document.pop("mcp_servers", []), kept]


def remove_server(connection: Connection, request: protocol.RemoveServer) -> None:
    with config_file.editing(connection.caller.env) as document:
        _drop_server(document, request.name)


def _drop_server(document: Any, name: str) -> None:
    servers = document.get("mcp_servers", [])
    for index in reversed(range(len(servers))):
        if servers[index].get("name") == name:
            del servers[index]


def list_built_in_tools(connection: Connection, request: protocol.ListBuiltInTools) -> list[ToolInfo]:
    from fq.tools.registry import built_in

    tools = built_in()
    return [ToolInfo(name=n, asks=tools[n].effect != "none", about=tools[n].spec.description) for n in sorted(tools)]


def try_model(connection: Connection, request: protocol.TryModel) -> Diagnosis:
    caller = connection.caller
    name = request.model or caller.config.settings.default_model
    return checkup.run_checks({"model": lambda: checkup.check_model(name, caller.environment.for_models)})[0]
