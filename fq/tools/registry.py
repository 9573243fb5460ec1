"""Which tools a run has. Each module in this package and in `data` registers its own when it is imported.

A mode lists names and patterns. `script:*` and `mcp:*` stand for all tools of that kind, and `script:read` and
`mcp:read` for those that change nothing.

Any change to a request's tools voids the provider's cache, so the list is fixed by the mode. A deferred tool never
joins it: `tool_search` describes the tool, and `call_tool` stands in for it.
"""

import difflib
import importlib
import json
import pkgutil
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, lru_cache

import fq.tools.data
from fq.core.errors import FqError
from fq.core.messages import ToolCall, ToolSpec
from fq.core.modes import Mode
from fq.policy.action import Effect
from fq.runtime.context import RunContext
from fq.tools.base import BUILT_IN, Tool
from fq.tools.extensions import extensions_of, server_tools
from fq.tools.mcp.servers import Server, safe_name
from fq.tools.paths import plain_path

_DISCOVERY = ("tool_search", "call_tool")
# A tool's results refer to these, so a mode that has the one has the others.
_COMPANIONS = {"run_shell": ("list_commands", "read_command", "stop_command"), "query_data": ("load_data",)}
_MEMORY = ("save_memory", "search_memory", "list_memory")


@cache
def built_in() -> dict[str, Tool]:
    for package in (fq.tools, fq.tools.data):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return BUILT_IN


def tools_of(mode: Mode) -> dict[str, Tool]:
    """The built-in tools that a mode has, in its order, each marked as deferred or not in this mode."""
    tools = {name: tool for pattern in mode.patterns for name, tool in _matching(pattern) if name not in _DISCOVERY}
    tools = {name: tool for name, tool in tools.items() if not mode.excludes(name)}
    tools |= {name: built_in()[name] for owner in _COMPANIONS if owner in tools for name in _COMPANIONS[owner]}
    return {name: _placed(mode, tool, "") for name, tool in tools.items() if not mode.excludes(name)}


def rights_of(mode: Mode) -> set[Effect]:
    """The effects that a mode can have. A name that is not built in may be anything."""
    rights = {tool.effect for tool in tools_of(mode).values()} - {"none"}
    others = (pattern for pattern in mode.patterns if not _matching(pattern))
    return rights | {
        "external" for pattern in others if not pattern.endswith(":read") and not pattern.startswith("skill_")
    }


def available(context: RunContext) -> dict[str, Tool]:
    """All but those of MCP servers, which take a connection to know."""
    if "tools" not in context.memo:
        mode, tools, added = context.mode, tools_of(context.mode), extensions_of(context)
        for kind, found in (("script", added.scripts), ("skill", added.skills)):
            tools |= {n: _placed(mode, t, kind) for n, t in found.items() if _has(mode, kind, t)}
        if context.run.delegated:  # a sub-agent has no sub-agents of its own
            tools.pop("delegate", None)
        if mode.short_tools or servers_of(context) or any(tool.deferred for tool in tools.values()):
            tools |= {name: built_in()[name] for name in _DISCOVERY}
        context.memo["tools"] = tools
    known: dict[str, Tool] = context.memo["tools"]
    return known


def searchable(context: RunContext) -> list[Tool]:
    """Those that `tool_search` can describe without a server: all that requests do not show in full."""
    hidden = () if context.settings.memory else _MEMORY
    return [
        tool
        for name, tool in available(context).items()
        if name not in hidden and (tool.deferred or (context.mode.short_tools and _shortened(tool.spec) != tool.spec))
    ]


def servers_of(context: RunContext) -> list[Server]:
    """The servers that may have a tool for this mode."""
    patterns = context.mode.patterns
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
    return {name: tool for name, tool in tools.items() if _has(context.mode, "mcp", tool)}, faults


def find(context: RunContext, name: str) -> Tool:
    tools = available(context)
    if name in tools:
        return tools[name]
    safe = safe_name(name)
    remote, faults = _listed_for_step(context, [s for s in servers_of(context) if safe.startswith(s.prefix)])
    if safe in remote:
        return remote[safe]
    names = ", ".join(name for name, tool in tools.items() if not tool.deferred) or "none"
    near = difflib.get_close_matches(name, [*tools, *remote], cutoff=0.7)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"It has: {names}."
    raise FqError(" ".join(faults) or f"The {context.mode.name} mode has no tool {name!r}. {hint}")


def _listed_for_step(context: RunContext, servers: list[Server]) -> tuple[dict[str, Tool], list[str]]:
    """Asking a server takes a round trip, and one step looks for a tool twice: to judge the call, and to run it."""
    step = (context.transcript.end, servers)
    if context.memo.get("listed for") != step:
        context.memo |= {"listed": from_servers(context, servers), "listed for": step}
    listed: tuple[dict[str, Tool], list[str]] = context.memo["listed"]
    return listed


def unwrap(call: ToolCall) -> ToolCall:
    """The call that the model means, which is the one that is judged, shown and run."""
    call = _inner_call(call)
    if call.name.startswith("mcp__") and call.name.count("__") > 1:  # as skills written for Claude Code name it
        return replace(call, name=call.name.removeprefix("mcp__"))
    tool = built_in().get(call.name)
    for argument in (tool.reads, tool.writes) if tool else ():
        if isinstance(given := call.args.get(argument), str):
            call = replace(call, args={**call.args, argument: plain_path(given)})
        elif isinstance(given, list):
            call = replace(call, args={**call.args, argument: [plain_path(str(path)) for path in given]})
    return call


def _inner_call(call: ToolCall) -> ToolCall:
    """The one that a `call_tool` stands for."""
    if call.name != "call_tool" or call.fault:
        return call
    name, args = call.args.get("name"), call.args.get("arguments") or {}
    if isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args)
    if isinstance(name, str) and name != call.name and isinstance(args, dict):
        # Models also put the arguments beside the name.
        beside = {key: value for key, value in call.args.items() if key not in ("name", "arguments")}
        return replace(call, name=name, args=beside | args)
    return replace(call, fault="call_tool takes `name`, another tool's, and `arguments`, a JSON object.")


def offered(context: RunContext) -> list[ToolSpec]:
    """What goes in every request."""
    specs = [spec_of(tool, context) for tool in available(context).values() if not tool.deferred]
    return list(map(_shortened, specs)) if context.mode.short_tools else specs


def spec_of(tool: Tool, context: RunContext) -> ToolSpec:
    if not tool.details:
        return tool.spec
    return replace(tool.spec, description=f"{tool.spec.description} {tool.details(context)}")


def _shortened(spec: ToolSpec) -> ToolSpec:
    """Models tend to fill in every argument that a schema shows, which costs tokens and invites wrong values."""
    properties, required = spec.parameters.get("properties", {}), spec.parameters.get("required", [])
    optional = [name for name in properties if name not in required]
    if spec.name not in built_in() or spec.name in _DISCOVERY or not (required and optional):
        return spec
    parameters = {**spec.parameters, "properties": {name: properties[name] for name in required}}
    return ToolSpec(spec.name, f"{spec.description} More options: {', '.join(optional)}.", parameters)


@lru_cache(maxsize=512)
def _matching(pattern: str) -> list[tuple[str, Tool]]:
    return [(name, tool) for name, tool in sorted(built_in().items()) if fnmatchcase(name, pattern)]


def _placed(mode: Mode, tool: Tool, kind: str) -> Tool:
    """Named in `tools`, it is offered. Matched by a pattern there, it keeps its own setting. Else it is deferred."""
    waits = tool.name not in mode.tools and (tool.deferred or not _selects(mode.tools, kind, tool))
    return tool if waits == tool.deferred else replace(tool, deferred=waits)


def _has(mode: Mode, kind: str, tool: Tool) -> bool:
    return _selects(mode.patterns, kind, tool) and not (mode.excludes(tool.name) or mode.excludes(f"{kind}:*"))


def _selects(patterns: list[str], kind: str, tool: Tool) -> bool:
    """A pattern for built-in tools, such as `git_*`, does not bring in a script or a server's tool of that name."""
    if f"{kind}:*" in patterns or (tool.effect == "none" and f"{kind}:read" in patterns):
        return True
    return any(fnmatchcase(tool.name, p) and (not kind or p == "*" or not _matching(p)) for p in patterns)
