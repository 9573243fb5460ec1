"""The graph for each kind of run. Each is imported on first use, since most processes need only the agent's."""

from functools import cache

from fq.core.errors import FqError
from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.state import AgentState, WaitingState
from fq.runtime.context import RunContext


def graph_of(context: RunContext) -> Graph:
    match context.run.kind:
        case "agent":
            from fq.graphs.agent import graph
        case "analysis":
            from fq.graphs.analysis import graph
        case "workflow":
            from fq.graphs.workflow import graph
        case kind:
            return _one_node(kind)
    return graph(context)


@cache
def _one_node(kind: str) -> Graph:
    match kind:
        case "shell":
            from fq.nodes.workflow.shell import shell_child

            return in_sequence(WaitingState, shell=shell_child)
        case "window":  # of an analysis: it needs only a model, so any worker that has the endpoint can take it
            from fq.nodes.analysis.read import read_window

            return in_sequence(WaitingState, read=read_window)
        case "compaction":
            from fq.nodes.agent.compact import compact_now

            return in_sequence(AgentState, compact=compact_now)
        case "extraction":
            from fq.nodes.extract import extract

            return in_sequence(WaitingState, extract=extract)
        case "command":
            from fq.nodes.asides import user_command

            return in_sequence(WaitingState, command=user_command)
        case "review":
            from fq.nodes.asides import review

            return in_sequence(WaitingState, review=review)
        case "title":
            from fq.nodes.title import title

            return in_sequence(WaitingState, title=title)
        case "session_end":
            from fq.nodes.hooks.session_events import end_session

            return in_sequence(WaitingState, session_end=end_session)
    raise FqError(f"This worker does not know runs of the kind {kind!r}. Upgrade fq where it runs.")
