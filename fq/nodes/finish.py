"""Taking the last reply as the answer, unless the user has typed more meanwhile."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.nodes.giving_up import reminder
from fq.nodes.state import AgentState
from fq.nodes.verify import verdict
from fq.protocol.events import NoticeEvent
from fq.store.records import Transaction
from fq.tools.context import RunContext


def finish(state: AgentState, context: RunContext) -> AgentState:
    if context.transcript.messages[-1].role != "assistant":
        return {"sent_back": True}  # stored just before a crash
    if words := reminder(context):
        notice = NoticeEvent(text="Sent back: the model said that it cannot act, and had tried no tool.")
        context.transcript.append(Message("user", context=words), also=lambda tx, run: tx.emit(run, notice))
        return {"sent_back": True}

    def close(tx: Transaction, run: Run) -> bool:
        run.turn.closed = not run.turn.steering
        return run.turn.closed

    if not context.leased.write(close):
        return {"sent_back": True}
    result = {"answer": context.transcript.messages[-1].text}
    if verification := verdict(context.run.turn.check):
        result["verification"] = verification
    return {"sent_back": False, "result": result}
