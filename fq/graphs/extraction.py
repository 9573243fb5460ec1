"""Extracting lasting facts from a session that has gone quiet."""

from functools import cache

from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.extract import extract
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext


def graph(context: RunContext) -> Graph:
    return _compiled()


@cache
def _compiled() -> Graph:
    return in_sequence(WaitingState, extract=extract)
