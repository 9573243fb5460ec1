"""Finding and calling the tools that are kept out of requests."""

import json
import re
from typing import Any

from fq.core.text import cut_middle, one_line
from fq.runtime.context import RunContext
from fq.tools import registry
from fq.tools.base import Tool, ToolInvocation, ToolResult, tool

MAX_FOUND = 5
LISTED_CHARS = 700
DESCRIPTION_CHARS = 2000


def _details(context: RunContext) -> str:
    tools = [candidate.name for candidate in registry.available(context).values() if candidate.deferred]
    # The user's own come first, since the list may be cut.
    tools.sort(key=lambda name: name in registry.built_in())
    names = [*(f"{server.prefix}*" for server in registry.servers_of(context)), *tools]
    return f"There are also: {one_line(', '.join(names), LISTED_CHARS)}"


@tool("none", details=_details)
def tool_search(invocation: ToolInvocation, query: str) -> ToolResult:
    """Get the definition of a tool."""
    context, words = invocation.context, set(re.findall(r"[^\W_]+", query.lower()))

    def score(candidate: Tool) -> int:
        name, description = candidate.name.lower(), candidate.spec.description.lower()
        whole = {*re.findall(r"[^\W_]+", f"{name} {description}")}
        return 100 * (name in query.lower().split()) + sum(
            3 * (w in name) + (w in description) + 2 * (w in whole) for w in words
        )

    remote, faults = registry.from_servers(context, registry.servers_of(context))
    found = sorted(filter(score, [*registry.searchable(context), *remote.values()]), key=score, reverse=True)[
        :MAX_FOUND
    ]
    if not found:
        return ToolResult(
            "\n".join(faults), failed=True, note="No tool matches. Use those you have, or answer from what you know."
        )
    guides = dict.fromkeys(match.guide for match in found if match.guide)
    described = [_describe(match, context) for match in found]
    return ToolResult("\n".join([*guides, *described, *faults]), note="Call one of these with call_tool.")


@tool("none")
def call_tool(invocation: ToolInvocation, name: str, arguments: dict[str, Any] | None = None) -> ToolResult:
    """Call a tool that tool_search found."""
    raise AssertionError("registry.unwrap replaces this call before the gate")


def _describe(found: Tool, context: RunContext) -> str:
    spec = registry.spec_of(found, context)
    schema = json.dumps(spec.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"{spec.name}: {cut_middle(spec.description, DESCRIPTION_CHARS)}\n  arguments: {schema}"
