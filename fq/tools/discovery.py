"""Finding the tools that are kept out of requests until they are needed."""

import re
from typing import Annotated

from fq.store.tables import NOTES
from fq.tools import registry
from fq.tools.base import Result, Tool, Use, tool
from fq.tools.context import RunContext

MAX_FOUND = 5


def _deferred(context: RunContext) -> list[Tool]:
    return [candidate for candidate in registry.available(context).values() if candidate.deferred]


@tool("none", details=lambda context: "Among them: " + ", ".join(found.name for found in _deferred(context)))
def tool_search(use: Use, query: Annotated[str, "A tool's name, or words for what it does"]) -> Result:
    """Load more tools."""
    words = set(re.findall(r"[^\W_]+", query.lower()))

    def score(candidate: Tool) -> int:
        name, description = candidate.name.lower(), candidate.spec.description.lower()
        return sum(3 * (word in name) + (word in description) for word in words)

    found = sorted(filter(score, _deferred(use.context)), key=score, reverse=True)[:MAX_FOUND]
    if not found:
        return Result("", failed=True, note="No tool matches. Try other words, or use the tools you have.")
    notes, names = NOTES.of(use.context.run.transcript), [match.name for match in found]
    return Result(
        "\n".join(f"{match.name}: {match.spec.description}" for match in found),
        note="You can call these now.",
        also=lambda tx, run: notes.put(
            tx, "tools", {"found": [*dict.fromkeys((notes.get(tx, "tools") or {}).get("found", []) + names)]}
        ),
    )
