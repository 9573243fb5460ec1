"""What every graph is built with."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from fq.graphs.inline_saves import save_inline
from fq.nodes.wait import may_wait, wait
from fq.runtime.context import RunContext

Builder = StateGraph[Any, RunContext, Any, Any]
Graph = CompiledStateGraph[Any, RunContext, Any, Any]

save_inline()


def with_nodes(state: type[Any], **nodes: Callable[[Any, RunContext], Any]) -> Builder:
    """A node takes the state and the run's context. If it raises `Waits`, its output is `wait` alone."""
    builder: Builder = StateGraph(state, context_schema=RunContext)
    for name, node in nodes.items():
        builder.add_node(name, _adapt(node))
    return builder


def in_sequence(state: type[Any], **nodes: Callable[[Any, RunContext], Any]) -> Graph:
    """One node after another. Each has an interrupt node beside it, after which it is repeated."""
    builder = with_nodes(state, **nodes, **{f"{name}_waits": wait for name in nodes})
    builder.add_edge(START, next(iter(nodes)))
    for name, following in pairwise([*nodes, END]):
        builder.add_conditional_edges(name, _waits, {True: f"{name}_waits", False: following})
        builder.add_edge(f"{name}_waits", name)
    return builder.compile()


def _waits(state: Any) -> bool:
    return bool(state.get("wait"))


def _adapt(node: Callable[[Any, RunContext], Any]) -> Any:
    def step(state: Any, runtime: Runtime[RunContext]) -> Any:
        return may_wait(node, state, runtime.context)

    return step
