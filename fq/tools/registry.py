"""Which tools a run has. Each module in this package registers its own when it is imported."""

import importlib
import pkgutil
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

import fq.tools
from fq.core.errors import FqError
from fq.core.messages import ToolSpec
from fq.core.modes import Mode
from fq.tools.base import BUILT_IN, Tool
from fq.tools.context import RunContext

# A sub-agent has no sub-agents of its own.
_NOT_FOR_CHILDREN = ("delegate",)


@cache
def built_in() -> dict[str, Tool]:
    for module in pkgutil.iter_modules(fq.tools.__path__, "fq.tools."):
        importlib.import_module(module.name)
    return BUILT_IN


def tools_of(mode: Mode) -> dict[str, Tool]:
    """The built-in tools that a mode names, in its order."""
    known = sorted(built_in().items())
    return {name: tool for pattern in mode.tools for name, tool in known if fnmatchcase(name, pattern)}


def available(context: RunContext) -> dict[str, Tool]:
    tools = tools_of(context.mode)
    return {name: tools[name] for name in tools if not (context.run.parent and name in _NOT_FOR_CHILDREN)}


def find(context: RunContext, name: str) -> Tool:
    tools = available(context)
    if name not in tools:
        raise FqError(
            f"The {context.mode.name} mode has no tool {name!r}. It has: {', '.join(tools) or 'none'}."
        )
    return tools[name]


def offered(context: RunContext) -> list[ToolSpec]:
    """What goes in a request. Tools that were searched for come last, so that the start stays cached."""
    tools = available(context)
    names = [name for name, tool in tools.items() if not tool.deferred]
    names += [name for name in context.notes("tools").get("found", []) if name in tools and name not in names]
    return [_spec(tools[name], context) for name in names]


def _spec(tool: Tool, context: RunContext) -> ToolSpec:
    if not tool.details:
        return tool.spec
    return replace(tool.spec, description=f"{tool.spec.description}\n{tool.details(context)}")
