"""Running the calls that the gate cleared: journal first, then the effect, then the result."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

from fq.core.errors import FqError
from fq.core.messages import ToolCall
from fq.core.runs import Run, Waits
from fq.core.stop import Stopped
from fq.core.text import cut_middle
from fq.nodes.agent.admission import admitted
from fq.nodes.agent.changes import ChangeRecorder
from fq.nodes.agent.gate import approval_of, arguments
from fq.nodes.agent.results import RAN_BEFORE_RESTORE, SHOWN_CHARS, ClearedCall, store_result
from fq.nodes.hooks.tool_events import as_rewritten
from fq.nodes.state import AgentState, Clearance
from fq.policy.decide import secret_paths
from fq.protocol.events import NoticeEvent, ToolCallEvent
from fq.runtime.context import RunContext
from fq.store import journal
from fq.store.backends.base import StoreDown, StoreFull
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.tools import long_output, registry
from fq.tools.base import UNKNOWN_OUTCOME, ToolInvocation, ToolResult
from fq.workspace.processes.commands import Command

MAX_PARALLEL = 8
log = logging.getLogger(__name__)


def act(state: AgentState, context: RunContext) -> AgentState:
    with admitted(context, state["batch"]):
        return _act(state, context)


def _act(state: AgentState, context: RunContext) -> AgentState:
    transcript = context.transcript
    calls = dict(enumerate(map(registry.unwrap, transcript.open_calls()), transcript.end))
    # A call that is missing here had its result stored just before a crash.
    tasks = [_task(context, calls[c["slot"]], c) for c in state["batch"] if c["slot"] in calls]
    if new := [task for task in tasks if not task.invocation.repeated]:
        context.leased.write(lambda tx, run: _begin(tx, run, new))
    if len(tasks) > 1:
        with ThreadPoolExecutor(MAX_PARALLEL) as pool:
            outcomes = list(pool.map(_run, tasks))
    else:
        outcomes = list(map(_run, tasks))
    repeats = dict(state.get("repeats", {}))
    for task, outcome in zip(tasks, outcomes, strict=True):
        if isinstance(outcome, Waits):
            raise outcome
        store_result(context, task, outcome, repeats)
    return {"calls_open": bool(transcript.open_calls()), "batch": [], "repeats": repeats}


def _task(context: RunContext, call: ToolCall, cleared: Clearance) -> ClearedCall:
    slot, read_only = cleared["slot"], cleared["risk"] == "read-only"
    call = as_rewritten(context, call, slot)
    entry = journal.find(context.leased.store, context.run.id, slot)
    invocation = ToolInvocation(
        context, slot, cleared["confined"], read_only, journal=entry or {}, repeated=entry is not None
    )
    if cleared["verdict"] == "refused":
        return ClearedCall(call, cleared, invocation)
    try:
        tool = registry.find(context, call.name)
        invocation.approval = approval_of(context, call, slot) if cleared["verdict"] == "approved" else None
        task = ClearedCall(call, cleared, invocation, tool, arguments(tool, call, invocation.approval))
    except FqError as error:  # a server or script that was there at the gate is gone
        reason = UNKNOWN_OUTCOME if invocation.repeated else str(error)
        return ClearedCall(call, {**cleared, "verdict": "refused", "reason": reason}, invocation)
    if not invocation.repeated:
        reply = next(message for message in reversed(context.transcript.messages) if message.role == "assistant")
        # What only reads is better run anew than collected.
        journal.name_folder(invocation.journal, slot, time.time() if read_only else reply.at, call.name, task.args)
        if Command(invocation.folder).claimed:
            invocation.journal["restored"] = True
    if tool.effect != "none" and (read_only or not invocation.repeated):
        invocation.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if tool.command and cleared["risk"] == "high" and not invocation.repeated:
        long_output.note_secret_files(
            invocation.folder, [*map(str, secret_paths(tool.action(task.args), context.place))]
        )
    if tool.effect != "none" and not read_only:
        task.recorder = ChangeRecorder(invocation, tool.action(task.args))
    return task


def _begin(tx: Transaction, run: Run, tasks: list[ClearedCall]) -> None:
    for task in tasks:
        if task.recorder:
            task.recorder.begin(tx, run)
        journal.save(tx, run.id, task.invocation.slot, task.invocation.journal, has_effect=task.recorder is not None)
        if task.invocation.journal.get("restored"):
            tx.emit(run, NoticeEvent(text=RAN_BEFORE_RESTORE))
        args = {**task.call.args, **({"command": task.args["command"]} if "command" in task.args else {})}
        shown = {k: cut_middle(v, SHOWN_CHARS) if isinstance(v, str) else v for k, v in args.items()}
        decision: Json = {key: value for key, value in task.cleared.items() if key != "alone"}
        tx.emit(run, ToolCallEvent(call=task.call.id, tool=task.call.name, args=shown, **decision))


def _run(task: ClearedCall) -> ToolResult | Waits:
    if not task.tool:
        return ToolResult("", failed=True, note=task.cleared["reason"])
    if task.recorder and task.invocation.repeated and not task.tool.recovers:
        return ToolResult("", failed=True, note=UNKNOWN_OUTCOME, shown={"unknown": True})
    try:
        task.invocation.context.stop.check()
        result = task.tool.function(task.invocation, **task.args)
    except Waits as waits:
        return waits
    except (Stopped, StoreDown, StoreFull):
        raise
    except (FqError, OSError) as error:
        return ToolResult(str(error), failed=True)
    except Exception as error:
        log.exception("The tool %s failed", task.call.name)
        return ToolResult(f"{task.call.name} failed: {error!r}", failed=True)
    return ToolResult(result) if isinstance(result, str) else result
