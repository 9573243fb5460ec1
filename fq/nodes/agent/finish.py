"""Taking the last reply as the answer, unless it is plainly untrue or the user has typed more meanwhile."""

from fq.core.errors import FqError
from fq.core.messages import Message
from fq.core.runs import Run
from fq.nodes import structured_answer
from fq.nodes.agent.objections import objection
from fq.nodes.agent.verify import verdict
from fq.nodes.hooks.turn_events import sends_back
from fq.nodes.state import AgentState
from fq.protocol.events import NoticeEvent
from fq.runtime import dev_servers
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import Json

MAX_MISFITS = 3


def finish(state: AgentState, context: RunContext) -> AgentState:
    if context.transcript.messages[-1].role != "assistant":
        return {"sent_back": True}  # stored just before a crash
    if found := objection(context):
        reason, words = found
        notice = NoticeEvent(text=f"Sent back: {reason}.")
        context.transcript.append(Message("user", context=words), also=lambda tx, run: tx.emit(run, notice))
        return {"sent_back": True}
    result: Json = {"answer": context.transcript.messages[-1].text}
    if context.request.schema is not None:
        try:
            value = structured_answer.value_in(result["answer"], context.request.schema)
        except FqError as fault:
            _send_back_misfit(context, str(fault))
            return {"sent_back": True}
        result = {"answer": structured_answer.as_text(value), "value": value}
    if sends_back(context):
        return {"sent_back": True}

    def close(tx: Transaction, run: Run) -> bool:
        run.turn.closed = not run.turn.steering
        return run.turn.closed

    if not context.leased.write(close):
        return {"sent_back": True}
    dev_servers.announce(context)
    if verification := verdict(context.run.turn.check):
        result["verification"] = verification
    if context.request.require_verified and not context.run.parent and not context.run.turn.check.command:
        result |= {"verification": verification or "not verified: no code was changed", "code": "not_verified"}
    return {"sent_back": False, "result": result}


def _send_back_misfit(context: RunContext, fault: str) -> None:
    """The last one is answered too, so that a resume asks again."""

    def count(tx: Transaction, run: Run) -> None:
        run.turn.misfits = (run.turn.misfits + 1) % MAX_MISFITS
        if run.turn.misfits:
            tx.emit(run, NoticeEvent(text=f"Sent back: the answer does not fit the schema ({fault})."))

    words = f"That does not fit the schema: {fault}. Reply with the corrected JSON value alone."
    context.transcript.append(Message("user", context=words), also=count)
    if not context.run.turn.misfits:
        raise FqError(f"{MAX_MISFITS} answers did not fit the schema. The last: {fault}.", "schema_mismatch")
