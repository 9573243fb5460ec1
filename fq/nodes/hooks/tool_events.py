"""The hooks around a tool call."""

import os
from dataclasses import replace

from fq.core.entries.hooks import HookEvent, matching_hooks, tool_names
from fq.core.messages import ToolCall
from fq.core.runs import Approval
from fq.core.text import cut_middle
from fq.nodes.hooks.conditions import holds
from fq.nodes.hooks.running import run_all, run_hooks
from fq.runtime.context import RunContext
from fq.store.tables import HOOK_REPLIES, HookReply, Json
from fq.tools.base import ToolResult
from fq.tools.long_output import RESULT_CHARS

# fq's arguments, under the names that hooks know.
_ARGUMENTS = {
    "run_shell": {"background": "run_in_background"},
    "read_file": {"path": "file_path"},
    "write_file": {"path": "file_path"},
    "patch_file": {"path": "file_path", "old": "old_string", "new": "new_string", "every": "replace_all"},
    "list_files": {"glob": "pattern"},
    "delegate": {"task": "prompt", "mode": "subagent_type"},
}


def before_call(context: RunContext, call: ToolCall, slot: int) -> HookReply:
    """What the hooks add to the call is stored for `as_rewritten` and `after_call`."""
    reply = _run(context, "PreToolUse", call, slot)
    if reply.updated_input or reply.context:
        context.leased.write(lambda tx, run: HOOK_REPLIES.of(run.id).put(tx, f"call:{slot}", reply))
    return reply


def as_rewritten(context: RunContext, call: ToolCall, slot: int) -> ToolCall:
    """The call as it is judged, shown and run. A hook may give back all of its input, so only differences count."""
    if not (updated := _earlier(context, slot).updated_input):
        return call
    given, ours = _tool_input(context, call), {theirs: name for name, theirs in _ARGUMENTS.get(call.name, {}).items()}
    changes = {ours.get(name, name): value for name, value in updated.items() if value != given.get(name)}
    if call.name == "run_shell":
        changes.pop("description", None)
        if isinstance(changes.get("timeout"), int | float):
            changes["timeout"] /= 1000
    return replace(call, args=call.args | changes)


def on_permission(context: RunContext, call: ToolCall, slot: int) -> HookReply:
    """A yes to another call than this one is no yes."""
    reply = _run(context, "PermissionRequest", call, slot)
    given = _tool_input(context, call) if reply.updated_input else {}
    changed = any(value != given.get(name) for name, value in reply.updated_input.items())
    return HookReply() if changed and reply.decision == "allow" else reply


def on_waiting(context: RunContext, approval: Approval) -> None:
    message, kind = f"fq needs your permission to use {tool_names(approval.tool)[0]}", "permission_prompt"
    fields = {"title": "fq", "message": message, "notification_type": kind}
    run_hooks(context, "Notification", approval.id, fields, [kind])


def after_call(context: RunContext, call: ToolCall, slot: int, result: ToolResult, text: str) -> tuple[str, list[str]]:
    """The output of a call that has run, which a hook may replace, and what the hooks say of it. `text` is redacted."""
    if not context.environment.hooks or result.shown.get("unknown"):
        return text, []
    response: Json = {"success": not result.failed, "output": text}
    if "exit_code" in result.shown:
        response |= {"stdout": text, "stderr": "", "interrupted": False, "exit_code": result.shown["exit_code"]}
    if path := _tool_input(context, call).get("file_path"):
        response["filePath"] = path
    if result.failed:
        error = f"{text}\n{context.redact(result.note)}".strip()
        reply = _run(context, "PostToolUseFailure", call, slot, tool_response=response, error=error)
    else:
        reply = _run(context, "PostToolUse", call, slot, tool_response=response)
    before = _earlier(context, slot)
    said = (before.context, reply.reason if reply.decision == "deny" else "", reply.context)
    rewritten = [f"A hook changed the arguments to: {call.args}"] if before.updated_input else []
    output = text if reply.updated_output is None else cut_middle(reply.updated_output, RESULT_CHARS)
    return output, [*rewritten, *(f"A hook says: {words}" for words in said if words)]


def _earlier(context: RunContext, slot: int) -> HookReply:
    stored = context.environment.hooks and HOOK_REPLIES.of(context.run.id).get(context.leased.store, f"call:{slot}")
    return stored or HookReply()


def _run(context: RunContext, event: HookEvent, call: ToolCall, slot: int, **more: object) -> HookReply:
    names = tool_names(call.name)
    if not (hooks := matching_hooks(context.environment.hooks, event, names)):
        return HookReply()
    given = _tool_input(context, call)
    hooks = [hook for hook in hooks if holds(hook.condition, names, given, context.place)]
    fields = {"tool_name": names[0], "tool_input": given, "tool_use_id": call.id, **more}
    return run_all(context, hooks, [slot, call.id, call.name, call.args], fields)


def _tool_input(context: RunContext, call: ToolCall) -> Json:
    """The arguments under both names. As hooks expect, `file_path` is absolute and `timeout` is in milliseconds."""
    names = _ARGUMENTS.get(call.name, {})
    given = call.args | {theirs: call.args[name] for name, theirs in names.items() if name in call.args}
    if names and isinstance(given.get("file_path"), str):
        given["file_path"] = os.path.normpath(context.path(given["file_path"]))
    if call.name == "run_shell" and isinstance(given.get("timeout"), int | float):
        given["timeout"] *= 1000
    if call.name == "patch_file" and given.get("more"):
        edits = [call.args, *given["more"]]
        given["edits"] = [{"old_string": edit.get("old"), "new_string": edit.get("new")} for edit in edits]
    return given
