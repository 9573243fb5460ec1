"""Naming a session by how it began."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import cut_middle, fence, one_line
from fq.models.chat import ModelRequest
from fq.nodes.calling import call_model
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.sessions import TITLE_CHARS
from fq.store.tables import SESSIONS, TRANSCRIPT

FIRST_MESSAGES = 60
MOST_TEXTS = 6
TEXT_CHARS = 400
_NAME_IT = (
    "Write a title for this conversation: three to six words that name its task, in the user's language. "
    "Reply with the title alone."
)


def title(state: WaitingState, context: RunContext) -> WaitingState:
    messages = TRANSCRIPT.of(context.run.session).values(context.leased.store, limit=FIRST_MESSAGES)
    texts = [f"{m.role}: {cut_middle(context.redact(m.text), TEXT_CHARS)}" for m in messages if _is_said(m)]
    request = ModelRequest(_NAME_IT, [Message("user", fence("\n".join(texts[:MOST_TEXTS])))], max_tokens=60)
    call = call_model(context, request, "small")
    first_line = call.reply.message.text.strip().partition("\n")[0]
    written = context.redact(first_line.removeprefix("Title:").strip(" #*\"'“”."))

    def save(tx: Transaction, run: Run) -> None:
        call.bill(run)
        if (session := SESSIONS.get(tx, run.session)) and session.untitled:  # else the user renamed it meanwhile
            # A model that rambles has answered the conversation, and not named it.
            session.title = one_line(written, TITLE_CHARS) if 0 < len(written) < 2 * TITLE_CHARS else session.title
            session.untitled = False
            SESSIONS.put(tx, session.id, session)

    context.leased.write(save)
    return {"result": {}}


def _is_said(message: Message) -> bool:
    return message.role != "tool" and bool(message.text) and not message.calls
