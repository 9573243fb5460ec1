"""The agent's loop. Each mode compiles to a graph of its own from the same nodes."""

from functools import lru_cache

from langgraph.graph import END, START

from fq.graphs.wiring import Graph, with_nodes
from fq.nodes.agent.act import act
from fq.nodes.agent.compact import compact
from fq.nodes.agent.finish import finish
from fq.nodes.agent.gate import gate
from fq.nodes.agent.model import model
from fq.nodes.agent.prepare import prepare
from fq.nodes.agent.verify import verify
from fq.nodes.state import AgentState
from fq.nodes.wait import wait
from fq.runtime.context import RunContext
from fq.tools.registry import tools_of


def graph(context: RunContext) -> Graph:
    return compile_mode(context.mode.name, verifies="run_shell" in tools_of(context.mode))


@lru_cache(maxsize=64)
def compile_mode(name: str, *, verifies: bool) -> Graph:
    ending = {"verify": verify, "finish": finish} if verifies else {"finish": finish}
    first_ending = next(iter(ending))

    def after_model(state: AgentState) -> str:
        if state.get("wait") or state.get("crowded"):
            return "wait" if state.get("wait") else "compact"
        return "gate" if state["calls_open"] else first_ending

    def after_gate(state: AgentState) -> str:
        return "approve" if state.get("wait") else "act"

    def after_act(state: AgentState) -> str:
        return "wait" if state.get("wait") else "gate" if state["calls_open"] else "model"

    def sent_back(state: AgentState) -> bool:
        return state["sent_back"]

    builder = with_nodes(
        AgentState,
        prepare=prepare,
        model=model,
        compact=compact,
        gate=gate,
        approve=wait,
        act=act,
        wait=wait,
        **ending,
    )
    builder.add_edge(START, "prepare")
    builder.add_edge("prepare", "model")
    builder.add_conditional_edges("model", after_model, ["wait", "compact", "gate", first_ending])
    builder.add_conditional_edges("compact", lambda state: bool(state.get("wait")), {True: "wait", False: "model"})
    builder.add_conditional_edges("gate", after_gate, ["approve", "act"])
    builder.add_edge("approve", "gate")
    builder.add_conditional_edges("act", after_act, ["wait", "gate", "model"])
    builder.add_edge("wait", "model")
    if verifies:
        builder.add_conditional_edges("verify", sent_back, {True: "model", False: "finish"})
    builder.add_conditional_edges("finish", sent_back, {True: "model", False: END})
    return builder.compile(name=name)
