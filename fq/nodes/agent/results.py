"""Storing a call's result: for the model, for clients, and with all that must be committed together with it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from fq.core.messages import Message, ToolCall
from fq.core.runs import Run
from fq.core.text import cut_middle, fence
from fq.nodes.agent import loops
from fq.nodes.agent.changes import ChangeRecorder
from fq.nodes.agent.verify import note_evidence
from fq.nodes.hooks.tool_events import after_call
from fq.nodes.state import Clearance
from fq.policy.decide import secret_paths
from fq.policy.secrets import has_redaction_marker, reading
from fq.protocol.events import NoticeEvent, ToolResultEvent
from fq.runtime.context import RunContext
from fq.runtime.instructions import HELD_BACK, instructions_near, paths_in
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.tools import long_output
from fq.tools.base import Tool, ToolInvocation, ToolResult
from fq.workspace.processes.output import without_frame_counts

SHOWN_CHARS = 600
RAN_BEFORE_RESTORE = (
    "This very call had run before the store was put back to an earlier state. It was not run again: "
    "the outcome is from then."
)


@dataclass
class ClearedCall:
    call: ToolCall
    cleared: Clearance
    invocation: ToolInvocation
    tool: Tool | None = None  # None: refused
    args: Json = field(default_factory=dict)
    recorder: ChangeRecorder | None = None


def store_result(context: RunContext, task: ClearedCall, result: ToolResult, repeats: dict[str, int]) -> None:
    call, recorder = task.call, task.recorder
    redact = context.redactor
    if task.tool and task.cleared["risk"] == "high":
        redact = reading(redact, secret_paths(task.tool.action(task.args), context.place))
    text, cut = long_output.shortened(task.invocation, redact(result.text))
    notes = [redact(result.note), cut]
    result.shown = context.redactor.json(result.shown)
    # Hooks run before the snapshot, so that what a formatter changes is undone with the edit.
    text, remarks = _how_it_went(context, task, result, text)
    notes += remarks
    changed = recorder.end() if recorder else []
    if changed or result.pending:
        repeats.clear()
    if (count := loops.count_repeat(repeats, call, text + long_output.without_ids(result.note))) >= loops.WARN_AT:
        notes.append(loops.WARNING.format(count))
    touched = paths_in(task.tool.action(task.args)) if task.tool else []
    touched += [call.args["path"]] if result.note == HELD_BACK else []
    nearby = instructions_near(
        context, [*touched, *(str(context.place.workspace / path) for path in changed[:20] if "/" in path)]
    )
    notes += nearby.parts
    body = "\n".join(part for part in (text and fence(text.rstrip("\n"), "tool_output"), *notes) if part)

    def record(tx: Transaction, run: Run) -> None:
        if recorder:
            recorder.save(tx, run)
        note_evidence(tx.run(run.root).turn.check, changed, task.tool, task.args, result)
        nearby.tell(tx, run)
        shown = {
            "slot": task.invocation.slot,
            "text": cut_middle(without_frame_counts(text), SHOWN_CHARS),
            "note": notes[0],
            **result.shown,
        }
        tx.emit(run, ToolResultEvent(call=call.id, tool=call.name, failed=result.failed, **shown))
        if result.shown.get("unknown"):
            tx.emit(run, NoticeEvent(text=f"The outcome of {call.name} is unknown. It was not run again."))
        if count == loops.WARN_AT:
            tx.emit(run, NoticeEvent(text=f"The model has made the same {call.name} call {count} times."))
        if result.also:
            result.also(tx, run)

    message = Message("tool", body or "No output.", images=result.images, call_id=call.id, failed=result.failed)
    context.transcript.append(message, also=record)
    if "exit_code" in result.shown and has_redaction_marker(text):
        drop_raw_output(task.invocation.folder)


def _how_it_went(context: RunContext, task: ClearedCall, result: ToolResult, text: str) -> tuple[str, list[str]]:
    """The output after the hooks, and what the user, a restored store and the hooks had to do with the call."""
    call, approval, remarks = task.call, task.invocation.approval, []
    if approval and approval.answer and (edited := approval.answer.command):
        call = replace(call, args={**call.args, "command": edited})
        remarks.append(f"The user changed the command to: {edited}")
    if task.invocation.journal.get("restored"):
        remarks.append(RAN_BEFORE_RESTORE)
    text, from_hooks = after_call(context, call, task.invocation.slot, result, text) if task.tool else (text, [])
    return text, remarks + from_hooks


def drop_raw_output(folder: Path) -> None:
    for segment in folder.glob("out.*"):
        segment.unlink(missing_ok=True)
