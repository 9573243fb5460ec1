"""The graph for each kind of run. Each is imported on first use, since most processes need only the agent's."""

from fq.core.errors import FqError
from fq.graphs.wiring import Graph
from fq.runtime.context import RunContext


def graph_of(context: RunContext) -> Graph:
    match context.run.kind:
        case "agent":
            from fq.graphs.agent import graph
        case "analysis":
            from fq.graphs.analysis import graph
        case "workflow":
            from fq.graphs.workflow import graph
        case "shell":
            from fq.graphs.workflow import shell_graph as graph
        case "window":
            from fq.graphs.window import graph
        case "compaction":
            from fq.graphs.compaction import graph
        case "extraction":
            from fq.graphs.extraction import graph
        case "command" | "review" | "title" | "session_end":
            from fq.graphs.one_step import graph
        case unknown:
            raise FqError(f"This worker does not know runs of the kind {unknown!r}. Upgrade fq where it runs.")
    return graph(context)
