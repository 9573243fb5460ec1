"""Which tools a run has. Each module in this package registers its own when it is imported.

A mode lists names and patterns. `script:*` and `mcp:*` stand for all tools of that kind, and `script:read` and
`mcp:read` for those that change nothing.
"""

import importlib
import pkgutil
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, lru_cache

import fq.tools
from fq.core.errors import FqError
from fq.core.messages import ToolSpec
from fq.core.modes import Mode
from fq.tools.base import BUILT_IN, Effect, Tool
from fq.tools.context import RunContext
from fq.tools.extensions import extensions_of, server_tools
from fq.tools.mcp.servers import Server


@cache
def built_in() -> dict[str, Tool]:
    for module in pkgutil.iter_modules(fq.tools.__path__, "fq.tools."):
        importlib.import_module(module.name)
    return BUILT_IN


def tools_of(mode: Mode) -> dict[str, Tool]:
    """The built-in tools that a mode names, in its order."""
    return {name: tool for pattern in mode.tools for name, tool in _matching(pattern)}


def rights_of(mode: Mode) -> set[Effect]:
    """The effects that a mode can have. A name that is not built in may be anything."""
    rights = {tool.effect for tool in tools_of(mode).values()} - {"none"}
    others = (pattern for pattern in mode.tools if not _matching(pattern))
    return rights | {
        "external" for pattern in others if not pattern.endswith(":read") and not pattern.startswith("skill_")
    }


def available(context: RunContext) -> dict[str, Tool]:
    """All but those of MCP servers, which take a connection to know."""
    mode, tools, added = context.mode, tools_of(context.mode), extensions_of(context)
    tools |= {name: tool for name, tool in added.scripts.items() if _admits(mode, "script", tool)}
    tools |= {name: tool for name, tool in added.skills.items() if _admits(mode, "skill", tool)}
    # A sub-agent has no sub-agents of its own.
    unwanted = ["delegate"] if context.run.parent else []
    unwanted += [] if context.settings.memory else ["save_memory", "search_memory", "list_memory"]
    return {name: tool for name, tool in tools.items() if name not in unwanted}


def servers_of(context: RunContext) -> list[Server]:
    """The servers that may have a tool for this mode."""
    patterns = context.mode.tools
    return [
        server
        for server in extensions_of(context).servers
        if "mcp:*" in patterns
        or ("mcp:read" in patterns and server.trust_read_only_hint)
        or any(pattern == "*" or pattern.startswith(server.prefix) for pattern in patterns)
    ]


def from_servers(context: RunContext, servers: list[Server]) -> tuple[dict[str, Tool], list[str]]:
    tools, faults = server_tools(context, servers)
    for fault in faults:
        context.notice(fault)
    return {name: tool for name, tool in tools.items() if _admits(context.mode, "mcp", tool)}, faults


def find(context: RunContext, name: str) -> Tool:
    tools = available(context)
    if name in tools:
        return tools[name]
    fitted = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    remote, faults = from_servers(
        context, [server for server in servers_of(context) if fitted.startswith(server.prefix)]
    )
    if fitted in remote:
        return remote[fitted]
    names = ", ".join(name for name, tool in tools.items() if not tool.deferred) or "none"
    raise FqError(" ".join(faults) or f"The {context.mode.name} mode has no tool {name!r}. It has: {names}.")


def offered(context: RunContext) -> list[ToolSpec]:
    """What goes in a request. Tools that were searched for come last, so that the start stays cached."""
    tools, found = available(context), context.notes("tools")
    specs = {name: _spec(tool, context) for name, tool in tools.items() if not tool.deferred}
    prefixes = tuple(server.prefix for server in servers_of(context))
    for name, remote in found.items():
        if name in tools:
            specs.setdefault(name, tools[name].spec)
        # A server's tool is offered as it was found, so that no request waits for the server.
        elif remote and name.startswith(prefixes) and _admits_name(context.mode, "mcp", name, remote["effect"]):
            specs[name] = ToolSpec(**remote["spec"])
    return list(specs.values())


@lru_cache(maxsize=512)
def _matching(pattern: str) -> list[tuple[str, Tool]]:
    return [(name, tool) for name, tool in sorted(built_in().items()) if fnmatchcase(name, pattern)]


def _admits(mode: Mode, kind: str, tool: Tool) -> bool:
    return _admits_name(mode, kind, tool.name, tool.effect)


def _admits_name(mode: Mode, kind: str, name: str, effect: Effect) -> bool:
    """A pattern for built-in tools, such as `git_*`, does not bring in a script or a server of that name."""
    if f"{kind}:*" in mode.tools or (effect == "none" and f"{kind}:read" in mode.tools):
        return True
    return any(fnmatchcase(name, pattern) and (pattern == "*" or not _matching(pattern)) for pattern in mode.tools)


def _spec(tool: Tool, context: RunContext) -> ToolSpec:
    if not tool.details:
        return tool.spec
    return replace(tool.spec, description=f"{tool.spec.description}\n{tool.details(context)}")
