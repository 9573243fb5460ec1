"""Finding and calling the tools that are kept out of requests."""

import json
import math
from typing import Any

from fq.core.text import cut_middle, one_line
from fq.memory.terms import keywords_of, terms_of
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
    context = invocation.context
    remote, faults = registry.from_servers(context, registry.servers_of(context))
    found = best_matches(query, [*registry.searchable(context), *remote.values()])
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


def best_matches(query: str, tools: list[Tool]) -> list[Tool]:
    """Those that the query names, then those that have its rarer words, a word in the name counting for more."""
    scores = [100.0 * (tool.name.lower() in query.lower().replace(",", " ").split()) for tool in tools]
    texts = [(terms_of(tool.name), terms_of(tool.spec.description[:DESCRIPTION_CHARS])) for tool in tools]
    for word in keywords_of(query[:500]) or terms_of(query[:500]):
        hits = [2 * _has(name, word) + _has(description, word) for name, description in texts]
        rarity = math.log(1 + len(tools) / max(sum(map(bool, hits)), 1))
        scores = [score + hit * rarity for score, hit in zip(scores, hits, strict=True)]
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -pair[0])[:MAX_FOUND]
    return [tool for score, tool in ranked if score > ranked[0][0] / 4]


def _has(terms: list[str], word: str) -> bool:
    """Also as a part: `website` finds `web`, and `issue` finds `listIssues`."""
    return any(word in term or (len(term) > 2 and word.startswith(term)) for term in terms)


def _describe(found: Tool, context: RunContext) -> str:
    spec = registry.spec_of(found, context)
    schema = json.dumps(spec.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"{spec.name}: {cut_middle(spec.description, DESCRIPTION_CHARS)}\n  arguments: {schema}"
