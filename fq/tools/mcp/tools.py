"""A server's tools as fq's own, named SERVER__TOOL."""

import asyncio
import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import mcp_types

from fq.core.errors import FqError
from fq.core.messages import ToolSpec
from fq.core.stop import Stop
from fq.core.text import cut_middle
from fq.tools.base import Tool, ToolInvocation, ToolResult, with_files
from fq.tools.mcp.connections import ServerConnection, connection_to, wait_for
from fq.tools.mcp.servers import Server
from fq.tools.schemas import checker
from fq.workspace.files.images import media_type_of

NAME_CHARS = 64
DESCRIPTION_CHARS = 2000
INSTRUCTION_CHARS = 4000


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
    """Providers take only letters, digits, _ and - in a name. Each tool keeps the name that its server knows."""
    server, tools = connection.server, dict[str, Tool]()
    guide = cut_middle(connection.instructions.strip(), INSTRUCTION_CHARS)
    guide = guide and f"The server {server.name} says of its tools: {guide}"
    for remote in sorted(listed, key=lambda remote: (_fitted(remote.name) != remote.name, remote.name)):
        name = server.prefix + _fitted(remote.name)
        if name in tools or len(name) > NAME_CHARS:
            name = f"{name[: NAME_CHARS - 7]}_{hashlib.sha1(remote.name.encode()).hexdigest()[:6]}"
        reads = server.trust_read_only_hint and remote.annotations and remote.annotations.read_only_hint
        schema = {"type": "object", "properties": {}, **remote.input_schema}
        spec = ToolSpec(name, (remote.description or remote.title or remote.name)[:DESCRIPTION_CHARS], schema)
        run = partial(_call, connection, remote.name)
        tools[name] = Tool(
            spec, "none" if reads else "external", run, checker(name, schema), deferred=True, guide=guide
        )
    return tools


def _fitted(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _call(connection: ServerConnection, name: str, invocation: ToolInvocation, /, **args: Any) -> ToolResult:
    invocation.record(sent=True)  # refused if the run has gone to another worker meanwhile
    reply = wait_for(connection.call(name, args), invocation.context.stop)
    texts, images = list[str](), list[tuple[str, str, bytes]]()
    for block in reply.content:
        data = base64.b64decode(block.data) if isinstance(block, mcp_types.ImageContent) else b""
        if media_type := media_type_of(data):
            images.append((f"{name}-{len(images) + 1}", media_type, data))
        else:
            texts.append(_text_of(block))
    if reply.structured_content is not None and not repeats(texts, reply.structured_content):
        texts.append(json.dumps(reply.structured_content, ensure_ascii=False))
    return with_files(ToolResult("\n".join(texts), failed=bool(reply.is_error)), images)


def repeats(texts: list[str], structured: Any) -> bool:
    """Whether the text blocks hold just this value. An SDK wraps one that is no object, and gives each item a block."""
    value = structured["result"] if isinstance(structured, dict) and [*structured] == ["result"] else structured

    def is_shown(item: Any, text: str) -> bool:
        with suppress(ValueError, RecursionError):
            return bool(item == text or item == json.loads(text))
        return False

    if any(is_shown(structured, text) or is_shown(value, text) for text in texts):
        return True
    return isinstance(value, list) and 0 < len(value) == len(texts) and all(map(is_shown, value, texts))


def _text_of(block: Any) -> str:
    holder = getattr(block, "resource", block)
    if (text := getattr(holder, "text", None)) is not None:
        return str(text)
    return f"[{block.type} {getattr(holder, 'uri', '') or getattr(holder, 'mime_type', '')}]"
