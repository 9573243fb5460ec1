"""What joins a conversation without being a turn of it: the user's own command, and a fresh reviewer's report."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import cut_middle, fence
from fq.nodes.agent.results import SHOWN_CHARS, drop_raw_output
from fq.nodes.state import WaitingState
from fq.policy.decide import secret_paths
from fq.protocol.events import ToolCallEvent, ToolResultEvent
from fq.runtime.context import RunContext
from fq.store import journal
from fq.store.records import Transaction
from fq.tools import long_output
from fq.tools.base import ToolInvocation
from fq.tools.delegation import delegate
from fq.tools.shell import MAX_SECONDS, run_shell

CALL_ID = "user"


def user_command(state: WaitingState, context: RunContext) -> WaitingState:
    """The user typed it, so it is not judged or confined, and undo leaves what it changes alone."""
    command = context.request.prompt
    slot = _begin(context, f"The user ran this command themselves:\n{fence(command, 'shell_history')}")
    if context.transcript.end > slot:  # its result was stored just before a crash
        return {"result": {}}
    entry = journal.find(context.leased.store, context.run.id, slot)
    invocation = ToolInvocation(context, slot, journal=entry or {}, repeated=entry is not None, call_id=CALL_ID)
    if not invocation.repeated:
        _journal(invocation, command)
    result = run_shell.function(invocation, command=command, timeout=MAX_SECONDS)
    assert not isinstance(result, str)
    text = long_output.redactor_of(context, invocation.folder)(result.text)
    shown = ToolResultEvent(
        call=CALL_ID, slot=slot, tool=run_shell.name, failed=result.failed, text=text, note=result.note, **result.shown
    )
    message = Message("user", context=f"{fence(text.rstrip(), 'tool_output')}\n{result.note}")
    context.transcript.append(message, also=lambda tx, run: tx.emit(run, shown))
    if text != result.text:
        drop_raw_output(invocation.folder)
    return {"result": {}}


def _journal(invocation: ToolInvocation, command: str) -> None:
    context, args = invocation.context, {"command": command}
    journal.name_folder(invocation.journal, invocation.slot, context.run.created, run_shell.name, args)
    invocation.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    long_output.note_secret_files(invocation.folder, [*map(str, secret_paths(run_shell.action(args), context.place))])
    shown = {"command": cut_middle(context.redact(command), SHOWN_CHARS)}
    call = ToolCallEvent(
        call=CALL_ID,
        slot=invocation.slot,
        tool=run_shell.name,
        args=shown,
        verdict="user",
        risk="",
        reason="",
        confined=False,
    )

    def begin(tx: Transaction, run: Run) -> None:
        journal.save(tx, run.id, invocation.slot, invocation.journal, has_effect=True)
        tx.emit(run, call)

    context.leased.write(begin)


def review(state: WaitingState, context: RunContext) -> WaitingState:
    """The reviewer is a sub-agent, so it sees nothing of the conversation."""
    task = context.request.prompt
    slot = _begin(context, f"The user asked a reviewer, who has not seen this conversation: {task}")
    report = delegate.function(ToolInvocation(context, slot), mode=context.run.mode, task=task)
    assert not isinstance(report, str)
    if context.transcript.end == slot:
        context.transcript.append(Message("user", context=f"The review:\n{fence(report.text, 'tool_output')}"))
    return {"result": {"answer": report.text}}


def _begin(context: RunContext, what: str) -> int:
    """Tell the conversation what was asked for, once. Gives the position for the outcome."""
    transcript = context.transcript
    if context.run.turn.start is None:
        transcript.close_open_calls(lambda slot: long_output.interrupted_output(context, slot))
        transcript.append(
            Message("user", context=what), also=lambda tx, run: setattr(run.turn, "start", transcript.end)
        )
    assert context.run.turn.start is not None
    return context.run.turn.start + 1
