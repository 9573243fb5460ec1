"""A workflow's graph: a node for each kind of step that the file has, and three that join them.

A step's node starts it, and `collect` takes in its ending. So steps overlap freely, which the branches of a LangGraph
superstep could not: one that waited for a person would hold up all the others. Steps of one kind share a node, since
LangGraph's work at each superstep grows with the number of nodes.
"""

from functools import cache

from langgraph.graph import END, START
from langgraph.runtime import Runtime

from fq.graphs.wiring import Graph, with_nodes
from fq.nodes.state import WaitingState
from fq.nodes.wait import wait
from fq.nodes.workflow.collect import collect
from fq.nodes.workflow.finish import finish
from fq.nodes.workflow.flow import flow_of
from fq.nodes.workflow.step import take_step
from fq.runtime.context import RunContext
from fq.workflows.definition import StepKind


def graph(context: RunContext) -> Graph:
    return _compile(frozenset(step.kind for step in flow_of(context).workflow.steps.values()))


@cache
def _compile(kinds: frozenset[StepKind]) -> Graph:
    steps = dict.fromkeys(sorted(map(str, kinds)), take_step)
    builder = with_nodes(WaitingState, **steps, collect=collect, wait=wait, finish=finish)
    for name in (START, *builder.nodes):
        builder.add_conditional_edges(name, _route)
    return builder.compile(name="workflow")


def _route(state: WaitingState, runtime: Runtime[RunContext]) -> str:
    if state.get("wait") or "result" in state:
        return "wait" if state.get("wait") else END
    flow = flow_of(runtime.context)
    if flow.next_step:
        return flow.workflow.steps[flow.next_step].kind
    return "collect" if flow.working else "finish"
