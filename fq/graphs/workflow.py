"""A workflow's graph: a node for each step, and three that join them.

A step's node starts it, and `collect` takes in its ending. So steps overlap freely, which the branches of a LangGraph
superstep could not: one that waited for a person would hold up all the others.
"""

from functools import cache, lru_cache, partial

from langgraph.graph import END, START
from langgraph.runtime import Runtime

from fq.graphs.wiring import Graph, in_sequence, with_nodes
from fq.nodes.state import WaitingState
from fq.nodes.wait import wait
from fq.nodes.workflow.collect import collect
from fq.nodes.workflow.finish import finish
from fq.nodes.workflow.flow import flow_of
from fq.nodes.workflow.shell import shell_child
from fq.nodes.workflow.step import take_step
from fq.runtime.context import RunContext


def graph(context: RunContext) -> Graph:
    return compile_workflow(tuple(flow_of(context).workflow.steps))


def shell_graph(context: RunContext) -> Graph:
    """Of a `shell` step that is a child run."""
    return _compile_shell()


@cache
def _compile_shell() -> Graph:
    return in_sequence(WaitingState, shell=shell_child)


@lru_cache(maxsize=16)
def compile_workflow(steps: tuple[str, ...]) -> Graph:
    nodes = {f"step.{name}": partial(take_step, name) for name in steps}
    builder = with_nodes(WaitingState, **nodes, collect=collect, wait=wait, finish=finish)
    for name in (START, *nodes, "collect", "wait", "finish"):
        builder.add_conditional_edges(name, _route)
    return builder.compile(name="workflow")


def _route(state: WaitingState, runtime: Runtime[RunContext]) -> str:
    if state.get("wait") or "result" in state:
        return "wait" if state.get("wait") else END
    flow = flow_of(runtime.context)
    if name := flow.next_step:
        return f"step.{name}"
    return "collect" if flow.working else "finish"
