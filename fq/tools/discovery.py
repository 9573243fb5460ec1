"""Finding the tools that are kept out of requests until they are needed."""

import re
from typing import Annotated

from fq.core.text import one_line
from fq.tools import registry
from fq.tools.base import Result, Tool, Use, offer_from_now, tool
from fq.tools.context import RunContext

MAX_FOUND = 5
LISTED_CHARS = 700


def _deferred(context: RunContext) -> list[Tool]:
    return [candidate for candidate in registry.available(context).values() if candidate.deferred]


def _details(context: RunContext) -> str:
    names = [
        *(f"{server.prefix}*" for server in registry.servers_of(context)),
        *(t.name for t in _deferred(context)),
    ]
    return f"Among them: {one_line(', '.join(names), LISTED_CHARS)}"


@tool("none", details=_details)
def tool_search(use: Use, query: Annotated[str, "A tool's name, or words for what it does"]) -> Result:
    """Load more tools."""
    words = set(re.findall(r"[^\W_]+", query.lower()))

    def score(candidate: Tool) -> int:
        name, description = candidate.name.lower(), candidate.spec.description.lower()
        whole = {*re.findall(r"[^\W_]+", f"{name} {description}")}
        return 100 * (name in query.lower().split()) + sum(
            3 * (w in name) + (w in description) + 2 * (w in whole) for w in words
        )

    remote, faults = registry.from_servers(use.context, registry.servers_of(use.context))
    found = sorted(filter(score, [*_deferred(use.context), *remote.values()]), key=score, reverse=True)[:MAX_FOUND]
    if not found:
        return Result("\n".join(faults), failed=True, note="No tool matches. Try other words, or use those you have.")
    kept = {t.name: {"spec": vars(t.spec), "effect": t.effect} if t.name in remote else {} for t in found}
    return Result(
        "\n".join([*(f"{match.name}: {one_line(match.spec.description, 200)}" for match in found), *faults]),
        note="You can call these now.",
        also=lambda tx, run: offer_from_now(tx, run, kept),
    )
