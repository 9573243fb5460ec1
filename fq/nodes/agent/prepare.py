"""Adding the prompt to the transcript."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.nodes import structured_answer
from fq.nodes.agent.briefing import turn_context
from fq.nodes.agent.named_files import named_files
from fq.nodes.hooks.turn_events import on_prompt
from fq.nodes.state import AgentState
from fq.runtime.context import RunContext
from fq.runtime.instructions import instructions_near, standing_instructions
from fq.store.notes import UNDONE
from fq.store.records import Transaction
from fq.store.tables import REQUESTS, SEEN
from fq.tools.extensions import extensions_of
from fq.tools.long_output import interrupted_output


def prepare(state: AgentState, context: RunContext) -> AgentState:
    if context.run.turn.start is not None:
        return {}
    transcript, request = context.transcript, context.request
    transcript.close_open_calls(lambda slot: interrupted_output(context, slot))
    from_hooks = on_prompt(context)
    named = named_files(context)
    nearby = instructions_near(context, [*named.seen, *request.files])
    briefing = turn_context(context, [*named.texts, *nearby.parts, *from_hooks])
    if request.schema is not None:
        briefing += f"\n{structured_answer.instruction(request.schema)}"
    prompt = Message("user", request.prompt, briefing, request.images, private=not context.settings.memory)
    standing = standing_instructions(context)
    standing.notices += extensions_of(context).faults

    def mark_started(tx: Transaction, run: Run) -> None:
        run.turn.start = transcript.end
        REQUESTS.put(tx, run.id, request.with_prompt(""))
        UNDONE.delete(tx, run.transcript)
        for path, digest in named.seen.items():
            SEEN.of(run.transcript).put(tx, path, digest)
        if not run.parent:
            standing.tell(tx, run)
        nearby.tell(tx, run)

    transcript.append(prompt, also=mark_started)
    return {}
