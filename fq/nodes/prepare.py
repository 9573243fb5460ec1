"""Adding the prompt to the transcript."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.nodes.briefing import turn_context
from fq.nodes.state import AgentState
from fq.store.records import Transaction
from fq.store.tables import REQUESTS
from fq.tools.context import RunContext

_INTERRUPTED = "The run ended before this call had a result. It may have run in part, or not at all."


def prepare(state: AgentState, context: RunContext) -> AgentState:
    if context.run.start is not None:
        return {}
    transcript, request = context.transcript, context.request
    # Providers refuse a history in which a call has no result.
    closing = [
        Message("tool", _INTERRUPTED, call_id=call.id, failed=True) for call in transcript.open_calls()
    ]
    prompt = Message("user", request.prompt, turn_context(context), request.images)

    def mark_started(tx: Transaction, run: Run) -> None:
        run.start = transcript.end + len(closing)
        REQUESTS.put(tx, run.id, request.with_prompt(""))

    transcript.append(*closing, prompt, also=mark_started)
    return {}
