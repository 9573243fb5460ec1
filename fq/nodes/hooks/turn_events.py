"""The hooks around a prompt, an answer and a summary."""

from fq.core.entries.hooks import HookEvent
from fq.core.errors import FqError
from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import one_line
from fq.nodes.hooks.running import check_halted, run_hooks
from fq.nodes.hooks.session_events import on_start, open_session
from fq.protocol.events import NoticeEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction

MAX_BLOCKS = 8


def on_prompt(context: RunContext) -> list[str]:
    """What the hooks add to the run's prompt. Raises `FqError` if one blocks it."""
    if not context.environment.hooks or context.run.step:
        return []
    if context.run.parent:
        said = run_hooks(context, "SubagentStart", "start", {}, [context.run.mode]).context
        return [f"From a hook:\n{said}"] if said else []
    started = open_session(context)
    reply = run_hooks(context, "UserPromptSubmit", "prompt", {"prompt": context.request.prompt})
    if reply.halt or reply.decision == "deny":
        raise FqError(f"A hook blocked the prompt: {reply.halt or reply.reason}", "stopped_by_hook")
    check_halted(context)
    return [f"From a hook:\n{text}" for text in (started, reply.context) if text]


def on_steering(context: RunContext, text: str) -> str | None:
    """What the hooks add to words typed during the run, or None if one blocks them."""
    reply = run_hooks(context, "UserPromptSubmit", [context.transcript.end, text], {"prompt": text})
    if reply.halt or reply.decision == "deny":
        context.notice(f"A hook blocked what you typed: {reply.halt or reply.reason}")
        return None
    return reply.context and f"From a hook:\n{reply.context}"


def sends_back(context: RunContext) -> bool:
    """Whether a hook refuses to let the run end. Its reason has then been added to the conversation."""
    turn, answer = context.run.turn, context.transcript.messages[-1].text
    event: HookEvent = "SubagentStop" if context.run.delegated else "Stop"
    fields = {"stop_hook_active": turn.hook_blocks > 0, "last_assistant_message": answer}
    names = [context.run.mode] if context.run.delegated else []
    reply = run_hooks(context, event, context.transcript.end, fields, names)
    if reply.halt:
        context.notice(f"A hook ended the run: {reply.halt}")
    objection = reply.reason if reply.decision == "deny" else reply.context
    if reply.halt or not (objection or reply.decision == "deny"):
        return False
    if turn.closed or turn.hook_blocks >= MAX_BLOCKS:
        context.notice(f"The run ends, though a {event} hook still objects: {one_line(objection, 300)}")
        return False

    def count(tx: Transaction, run: Run) -> None:
        run.turn.hook_blocks += 1
        tx.emit(run, NoticeEvent(text=f"Sent back by a hook: {one_line(objection, 300)}"))

    words = f"A hook of the user's says that you are not done: {objection}"
    context.transcript.append(Message("user", context=words), also=count)
    return True


def before_summary(context: RunContext, focus: str) -> None:
    _around_summary(context, "PreCompact", custom_instructions=focus)


def after_summary(context: RunContext) -> None:
    """What a hook gave at the session's start has been summarised away, so it is asked again."""
    _around_summary(context, "PostCompact", compact_summary="\n".join(part.text for part in context.history.warm))
    if not context.run.parent and (text := on_start(context, "compact")) != context.history.hook_context:
        context.history.hook_context = text
        context.leased.write(context.save_history)


def _around_summary(context: RunContext, event: HookEvent, **fields: str) -> None:
    trigger = "manual" if context.run.kind == "compaction" else "auto"
    run_hooks(context, event, context.transcript.end, {"trigger": trigger, **fields}, [trigger])
