"""The edits that follow one in the same reply, so that the user can review and answer them together."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fq.core.errors import FqError
from fq.core.messages import ToolCall
from fq.core.runs import Approval
from fq.policy.action import Action
from fq.policy.decide import Decision
from fq.policy.secrets import has_redaction_marker
from fq.runtime.context import RunContext
from fq.runtime.hidden_values import shown_diff
from fq.store.tables import Json
from fq.tools import registry
from fq.tools.base import Tool
from fq.workspace.files import edits
from fq.workspace.files.edits import FileEdit

MOST_EDITS = 30


def following_edits(
    context: RunContext, first: FileEdit, slot: int, decide: Callable[[Action], Decision]
) -> list[Approval]:
    """Up to the first call that could change what they apply to, is high risk, or cannot work.

    Each is bound to the file as the edits before it leave it, so it is made only if they all were.
    """
    transcript, planned, found = context.transcript, {first.path: first}, list[Approval]()
    later = list(enumerate(map(registry.unwrap, transcript.open_calls()), transcript.end))[slot - transcript.end + 1 :]
    with suppress(FqError, OSError, ValueError, RuntimeError):  # the gate meets the same fault in its turn
        for position, call in later[:MOST_EDITS]:
            if call.fault or not (tool := registry.available(context).get(call.name)):
                break
            decision = decide(tool.action(args := tool.check(call.args)))
            if tool.effect == "none" and decision.verdict == "allow":
                continue
            if (
                decision.verdict != "ask"
                or decision.risk == "high"
                or not (change := _plan(context, tool, args, planned))
            ):
                break
            planned[change.path] = change
            found.append(edit_approval(context, call, position, decision, change, args[tool.writes]))
    return found


def call_approval(context: RunContext, call: ToolCall, slot: int, decision: Decision) -> Approval:
    name = f"{context.run.id}-{slot}"
    return Approval(name, call.name, call.args, decision.risk, decision.reason, always=list(decision.always))


def edit_approval(
    context: RunContext, call: ToolCall, slot: int, decision: Decision, change: FileEdit, path: str
) -> Approval:
    approval = call_approval(context, call, slot, decision)
    approval.diff, approval.fingerprint = shown_diff(context, change, path), change.before_digest
    return approval


def _plan(context: RunContext, tool: Tool, args: Json, planned: dict[Path, FileEdit]) -> FileEdit | None:
    if not tool.plan:
        return None
    if not (earlier := planned.get(context.path(args[tool.writes]).resolve())):
        return tool.plan(context, **args)
    if "old" not in args or has_redaction_marker(str(args)):
        return None
    replacements = [(args["old"], args["new"]), *((more.old, more.new) for more in args["more"] or [])]
    return edits.plan_patch(earlier.path, replacements, every=args["every"], after=earlier)
