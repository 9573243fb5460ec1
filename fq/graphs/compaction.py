"""`/compact`: summarising a session on request, in its turn."""

from functools import cache

from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.agent.compact import compact_now
from fq.nodes.state import AgentState
from fq.runtime.context import RunContext


def graph(context: RunContext) -> Graph:
    return _compiled()


@cache
def _compiled() -> Graph:
    return in_sequence(AgentState, compact=compact_now)
