"""What every graph is built with."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from fq.nodes.waiting import may_wait
from fq.tools.context import RunContext

Builder = StateGraph[Any, RunContext, Any, Any]
Graph = CompiledStateGraph[Any, RunContext, Any, Any]


def with_nodes(state: type[Any], **nodes: Callable[[Any, RunContext], Any]) -> Builder:
    """A node takes the state and the run's context. If it raises `Waits`, its output is `wait` alone."""
    builder: Builder = StateGraph(state, context_schema=RunContext)
    for name, node in nodes.items():
        builder.add_node(name, _adapt(node))
    return builder


def _adapt(node: Callable[[Any, RunContext], Any]) -> Any:
    def step(state: Any, runtime: Runtime[RunContext]) -> Any:
        return may_wait(node, state, runtime.context)

    return step
