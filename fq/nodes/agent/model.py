"""Asking the model for the next step."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.models.errors import ModelError
from fq.nodes.agent.budget import Budget, size_of
from fq.nodes.agent.loops import STOP_AT
from fq.nodes.agent.named_files import attached
from fq.nodes.agent.streaming import EventStream, emit_deltas
from fq.nodes.calling import call_model
from fq.nodes.hooks.running import check_halted
from fq.nodes.hooks.turn_events import on_steering
from fq.nodes.spending import check_caps
from fq.nodes.state import AgentState
from fq.protocol.events import NoticeEvent, ReplyEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction

MAX_OVERFLOWS = 5
MAX_SCALE = 3.0
_SUM_UP = "Call no more tools. Tell the user what is done, what is not, and what to do next."


def model(state: AgentState, context: RunContext) -> AgentState:
    transcript = context.transcript
    if not transcript.open_calls():
        check_halted(context)
        _take_steering(context)
        # Otherwise the reply was stored just before a crash.
        if not transcript.messages or transcript.messages[-1].role != "assistant":
            check_caps(context)
            budget = Budget(context)
            if budget.size > budget.room and not state.get("made_room"):
                return {"crowded": True}
            try:
                _add_reply(context, budget, _reason_to_stop(state, context))
            except ModelError as error:
                if error.kind != "overflow" or state.get("overflows", 0) >= MAX_OVERFLOWS:
                    raise
                _learn_window(context, budget, error)
                return {"crowded": True, "overflows": state.get("overflows", 0) + 1}
    return {
        "calls_open": bool(transcript.open_calls()),
        "sent_back": False,
        "crowded": False,
        "made_room": False,
        "overflows": 0,
    }


def _take_steering(context: RunContext) -> None:
    if typed := list(context.run.turn.steering):
        files, images = context.run.turn.steering_files, context.run.turn.steering_images

        def taken(tx: Transaction, run: Run) -> None:
            del run.turn.steering[: len(typed)], run.turn.steering_images[: len(images)]
            run.turn.steering_files = dict(run.turn.steering_files.items() - files.items())

        if (added := on_steering(context, words := "\n\n".join(typed))) is None:
            context.leased.write(taken)
            return
        named = "\n".join([*(attached(name, text) for name, text in files.items()), *filter(None, [added])])
        message = Message("user", words, named, images, private=not context.settings.memory)
        context.transcript.append(message, also=taken)


def _reason_to_stop(state: AgentState, context: RunContext) -> str:
    limit = min(context.mode.max_steps or context.settings.max_steps, context.settings.max_steps)
    if context.run.turn.steps >= limit:
        return f"Stopped at the limit of {limit} steps (max_steps)."
    if max(state.get("repeats", {}).values(), default=0) >= STOP_AT:
        return f"Stopped a loop: the same call gave the same result {STOP_AT} times."
    return ""


def _learn_window(context: RunContext, budget: Budget, error: ModelError) -> None:
    """The error's own figure if that explains it; else the request that was refused is taken as too large."""
    sent = (budget.fixed + min(budget.size, budget.room)) * context.history.scales.get(budget.model, 1)
    context.history.windows[budget.model] = error.window if error.window and error.window < sent else int(sent * 0.85)
    context.leased.write(context.save_history)


def _add_reply(context: RunContext, budget: Budget, stopped: str) -> None:
    stream, history = EventStream(context.leased), context.history
    last_word = [Message("user", context=f"{stopped} {_SUM_UP}")] if stopped else []
    if budget.size > budget.room and not context.run.turn.warned_of_overflow:
        context.leased.write(lambda tx, run: setattr(run.turn, "warned_of_overflow", True))
        context.notice(
            f"This is more than {budget.model} can take ({budget.window:,} tokens), so it sees only the start and the "
            "end of the longest parts. `fq analyze` reads all of a log or a table."
        )
    try:
        call = call_model(context, budget.request(last_word), context.mode.model, stream)
    finally:
        deltas = stream.take()
    message = call.reply.message
    if stopped:
        message.calls, message.text = [], message.text or stopped
    scale = min(MAX_SCALE, max(1.0, call.reply.usage.input_tokens / (budget.fixed + min(budget.size, budget.room))))
    rescaled = call.reply.usage.input_tokens and abs(scale - history.scales.get(budget.model, 1)) > 0.05
    if rescaled:
        history.scales[budget.model] = round(scale, 2)
    window_used = budget.share(call.reply.usage.input_tokens, size_of(message))

    def count_step(tx: Transaction, run: Run) -> None:
        call.bill(run)
        run.turn.steps += 1
        emit_deltas(tx, run, deltas)
        run.turn.window_used = window_used
        tx.emit(run, ReplyEvent(model=call.model, calls=len(message.calls), window_used=window_used))
        if rescaled:
            context.save_history(tx, run)
        if stopped:
            run.turn.check.sent_back = run.turn.closed = True
            tx.emit(run, NoticeEvent(text=stopped))
        elif call.reply.cut_off and not message.calls:
            tx.emit(run, NoticeEvent(text="The answer was cut off at the model's output limit (max_output_tokens)."))
        elif not message.calls and not message.text.strip():
            tx.emit(run, NoticeEvent(text="The model gave an empty answer."))

    context.transcript.append(*last_word, message, also=count_step)
