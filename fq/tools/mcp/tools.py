"""A server's tools as fq's own, named SERVER__TOOL."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import mcp_types

from fq.core.errors import FqError
from fq.core.messages import ToolSpec
from fq.core.stop import Stop
from fq.core.text import cut_middle
from fq.policy.action import Effect
from fq.tools.base import Tool, ToolInvocation, ToolResult
from fq.tools.mcp.connections import ServerConnection, connection_to, resources_of, wait_for
from fq.tools.mcp.results import call_result, resource_line, result_of
from fq.tools.mcp.servers import Server, safe_name
from fq.tools.schemas import checker

NAME_CHARS = 64
DESCRIPTION_CHARS = 2000
INSTRUCTION_CHARS = 4000
_READ_RESOURCE = mcp_types.Tool(
    name="read_resource",
    description="Read one of this server's resources by its URI. With no URI, list them.",
    input_schema={"properties": {"uri": {"type": "string"}}, "additionalProperties": False},
    annotations=mcp_types.ToolAnnotations(read_only_hint=True),
)


def tools_of_servers(
    servers: Sequence[Server], cwd: str, variables: Mapping[str, str], env: Mapping[str, str], stop: Stop
) -> list[dict[str, Tool] | str]:
    """For each server, its tools or its fault. `variables` fill in the config; a server inherits only `env`."""

    async def ask(server: Server) -> dict[str, Tool] | str:
        try:
            connection = connection_to(server.expanded(variables), cwd, env)
            return _named(connection, await connection.tools())
        except FqError as fault:
            return str(fault)

    async def ask_all() -> list[dict[str, Tool] | str]:
        return await asyncio.gather(*map(ask, servers))

    return wait_for(ask_all(), stop)


def _named(connection: ServerConnection, listed: list[mcp_types.Tool]) -> dict[str, Tool]:
    server, tools = connection.server, dict[str, Tool]()
    guide = cut_middle(connection.instructions.strip(), INSTRUCTION_CHARS)
    guide = guide and f"The server {server.name} says of its tools: {guide}"

    def add(remote: mcp_types.Tool, run: Callable[..., ToolResult]) -> None:
        name = server.prefix + safe_name(remote.name)
        if name in tools or len(name) > NAME_CHARS:
            name = f"{name[: NAME_CHARS - 7]}_{hashlib.sha1(remote.name.encode()).hexdigest()[:6]}"
        reads = server.trust_read_only_hint and remote.annotations and remote.annotations.read_only_hint
        schema = {"type": "object", "properties": {}, **remote.input_schema}
        spec = ToolSpec(name, (remote.description or remote.title or remote.name)[:DESCRIPTION_CHARS], schema)
        effect: Effect = "none" if reads else "external"
        tools[name] = Tool(spec, effect, run, checker(name, schema), deferred=True, guide=guide)

    # A tool whose name needs no change keeps it, if two would get the same.
    for remote in sorted(listed, key=lambda remote: (safe_name(remote.name) != remote.name, remote.name)):
        if not (remote.execution and remote.execution.task_support == "required"):  # fq starts no tasks
            add(remote, partial(_call, connection, remote.name))
    if connection.has_resources:
        add(_READ_RESOURCE, partial(_read_resource, connection))
    return tools


def _call(connection: ServerConnection, name: str, invocation: ToolInvocation, /, **args: Any) -> ToolResult:
    invocation.record(sent=True)  # refused if the run has gone to another worker meanwhile
    reply = wait_for(connection.send(lambda client: client.call_tool(name, args)), invocation.context.stop)
    return call_result(name, reply)


def _read_resource(connection: ServerConnection, invocation: ToolInvocation, /, uri: str = "") -> ToolResult:
    stop = invocation.context.stop
    if uri:
        return result_of("resource", wait_for(connection.send(lambda client: client.read_resource(uri)), stop).contents)
    return ToolResult("\n".join(map(resource_line, wait_for(connection.send(resources_of), stop))) or "There are none.")
