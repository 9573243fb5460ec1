"""Asking the model for the next step."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.models.chat import Request
from fq.nodes.briefing import system_prompt
from fq.nodes.calling import call_model
from fq.nodes.loops import STOP_AT
from fq.nodes.spending import check_caps
from fq.nodes.state import AgentState
from fq.nodes.streaming import EventStream, emit_deltas
from fq.store.records import Transaction
from fq.tools import registry
from fq.tools.context import RunContext

_SUM_UP = "Call no more tools. Tell the user what is done, what is not, and what to do next."


def model(state: AgentState, context: RunContext) -> AgentState:
    transcript = context.transcript
    if not transcript.open_calls():
        _take_steering(context)
        # Otherwise the reply was stored just before a crash.
        if transcript.messages[-1].role != "assistant":
            check_caps(context)
            _add_reply(context, _reason_to_stop(state, context))
    return {"calls_open": bool(transcript.open_calls()), "sent_back": False}


def _take_steering(context: RunContext) -> None:
    if typed := list(context.run.steering):

        def taken(tx: Transaction, run: Run) -> None:
            del run.steering[: len(typed)]

        context.transcript.append(Message("user", "\n\n".join(typed)), also=taken)


def _reason_to_stop(state: AgentState, context: RunContext) -> str:
    limit = min(context.mode.max_steps or context.settings.max_steps, context.settings.max_steps)
    if context.run.steps >= limit:
        return f"Stopped at the limit of {limit} steps (max_steps)."
    if max(state.get("repeats", {}).values(), default=0) >= STOP_AT:
        return f"Stopped a loop: the same call gave the same result {STOP_AT} times."
    return ""


def _add_reply(context: RunContext, stopped: str) -> None:
    mode, stream = context.mode, EventStream(context.held)
    last_word = [Message("user", context=f"{stopped} {_SUM_UP}")] if stopped else []
    request = Request(
        system_prompt(context),
        [*context.transcript.messages, *last_word],
        registry.offered(context),
        thinking=context.settings.thinking or mode.thinking,
        forbid_tools=bool(stopped),
    )
    try:
        call = call_model(context, request, mode.model, stream)
    finally:
        deltas = stream.take()
    message = call.reply.message
    if stopped:
        message.calls, message.text = [], message.text or stopped

    def count_step(tx: Transaction, run: Run) -> None:
        call.bill(run)
        run.steps += 1
        emit_deltas(tx, run, deltas)
        tx.emit(run, "reply", model=call.model, calls=len(message.calls))
        if stopped:
            run.check.sent_back = run.closed = True
            tx.emit(run, "notice", text=stopped)
        elif call.reply.cut_off and not message.calls:
            tx.emit(
                run, "notice", text="The answer was cut off at the model's output limit (max_output_tokens)."
            )

    context.transcript.append(*last_word, message, also=count_step)
