"""Taking the last reply as the answer, unless the user has typed more meanwhile."""

from fq.core.runs import Run
from fq.nodes.state import AgentState
from fq.nodes.verify import verdict
from fq.store.records import Transaction
from fq.tools.context import RunContext


def finish(state: AgentState, context: RunContext) -> AgentState:
    def close(tx: Transaction, run: Run) -> bool:
        run.turn.closed = not run.turn.steering
        return run.turn.closed

    if not context.leased.write(close):
        return {"sent_back": True}
    result = {"answer": context.transcript.messages[-1].text}
    if verification := verdict(context.run.turn.check):
        result["verification"] = verification
    return {"sent_back": False, "result": result}
