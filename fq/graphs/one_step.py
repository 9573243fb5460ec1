"""The kinds of run that are a single node."""

from functools import cache

from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.asides import review, user_command
from fq.nodes.hooks.session_events import end_session
from fq.nodes.state import WaitingState
from fq.nodes.title import title
from fq.runtime.context import RunContext

_NODES = {"command": user_command, "review": review, "title": title, "session_end": end_session}


def graph(context: RunContext) -> Graph:
    return _compiled(context.run.kind)


@cache
def _compiled(kind: str) -> Graph:
    return in_sequence(WaitingState, **{kind: _NODES[kind]})
