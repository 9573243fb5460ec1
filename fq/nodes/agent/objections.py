"""Catching a final reply that the run's own record contradicts. The model is sent back at most once a turn."""

import re

from fq.core.messages import Message, ToolCall
from fq.models.chat import ModelRequest
from fq.models.unsupported_options import unsupported_at
from fq.nodes.calling import endpoint_of
from fq.runtime.context import RunContext
from fq.tools import registry

OPENING_CHARS = 200
# A claim about its means. A model that declines a request ("I can't help with that") is left alone.
_UNABLE = re.compile(
    r"\bI(?:(?:['’]m| am) (?:not |un)able to| can(?:['’]t|not)) (?:directly )?"
    r"(?:access|run|execute|read|open|view|inspect|look|retrieve|create|modify|edit|rename|move|delete)"
    r"|\bI (?:don['’]t|do not|couldn['’]t) (?:have|find) (?:direct )?(?:access|the (?:cap)?ability|a way|a tool)"
)
_EDITED = re.compile(r"(?<!not )\b(?:successfully|(?:has|have) been (?:updated|fixed|changed|added|applied|replaced))")
_TRY = "You do have access: run_shell runs any command on this computer. Try again, and use it if you need to."
_NOT_EDITED = (
    "That edit failed, so the file is unchanged. Call patch_file again, with `old` copied exactly from the file, "
    "or say that it is not done."
)


def objection(context: RunContext) -> tuple[str, str] | None:
    """What to tell the user, and the model."""
    own = [message for message in context.transcript.messages if message.run == context.run.id]
    if not own or context.run.turn.closed or any(message.context in (_TRY, _NOT_EDITED) for message in own):
        return None
    opening = own[-1].text[:OPENING_CHARS]
    calls = [call for message in own for call in message.calls]
    if _UNABLE.search(opening) and all(call.name == "tool_search" for call in calls) and _can_act(context):
        return "the model said that it cannot act, and had not tried", _TRY
    if _EDITED.search(opening) and _last_edit_failed(calls, own):
        return "the model reported an edit that failed", _NOT_EDITED
    return None


def _can_act(context: RunContext) -> bool:
    if "run_shell" not in registry.available(context) or context.settings.approval_policy == "never":
        return False
    request = ModelRequest("", [], registry.offered(context))
    return bool(unsupported_at(endpoint_of(context, context.mode.model)).trim_request(request).tools)


def _last_edit_failed(calls: list[ToolCall], messages: list[Message]) -> bool:
    """By its own fault. A call that was denied has no output, and must not be tried another way."""
    if not calls or registry.unwrap(calls[-1]).name != "patch_file":
        return False
    result = [message for message in messages if message.role == "tool"][-1]
    return result.failed and result.text.startswith("<tool_output>")
