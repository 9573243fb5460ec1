"""One window of an analysis. It needs only a model, so any worker that has the endpoint can take it."""

from functools import cache

from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.analysis.read import read_window
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext


def graph(context: RunContext) -> Graph:
    return _compiled()


@cache
def _compiled() -> Graph:
    return in_sequence(WaitingState, read=read_window)
