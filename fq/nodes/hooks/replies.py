"""What a hook's exit code and output mean."""

import json
from typing import Any

from fq.core.entries.hooks import HookEvent
from fq.core.text import cut_middle, one_line
from fq.store.tables import HookReply, Json

TEXT_CHARS = 10_000
BLOCKING_EXIT = 2
_PLAIN_OUTPUT_IS_CONTEXT = ("UserPromptSubmit", "SessionStart")
_CANNOT_BLOCK = (
    *("SessionStart", "SessionEnd", "SubagentStart", "StopFailure"),
    *("Notification", "PreCompact", "PostCompact"),
)
_DECISIONS = {"allow": "allow", "approve": "allow", "ask": "ask", "deny": "deny", "block": "deny"}
_STRICTEST_FIRST = ("deny", "ask", "allow", "")


def read_reply(event: HookEvent, label: str, exit_code: int, out: str, err: str) -> HookReply:
    output = _json_object(out)
    reply = _from_json(event, label, output or {})
    if exit_code == BLOCKING_EXIT and event not in _CANNOT_BLOCK:
        return HookReply("deny", _text(err) or reply.reason or f"{label} gave no reason.", halt=reply.halt)
    if exit_code and (reply.decision in ("deny", "ask") or reply.halt):  # a hook that failed can only tighten
        return HookReply(reply.decision.replace("allow", ""), reply.reason, halt=reply.halt)
    if exit_code:
        return HookReply(notice=f"{label} failed with exit code {exit_code}. {one_line(err, 300)}".strip())
    if output is not None:
        return reply
    if event in _PLAIN_OUTPUT_IS_CONTEXT:
        return HookReply(context=_text(out))
    broken = out.lstrip().startswith("{") or "hookSpecificOutput" in out
    return HookReply(notice=f"{label} printed more than one JSON object, or a broken one. It is ignored." * broken)


def combined(replies: list[HookReply]) -> HookReply:
    """The strictest decision stands."""
    decision = min((reply.decision for reply in replies), key=_STRICTEST_FIRST.index, default="")
    return HookReply(
        decision,
        "\n".join(reply.reason for reply in replies if reply.decision == decision and reply.reason),
        "\n".join(reply.context for reply in replies if reply.context),
        halt=" ".join(reply.halt for reply in replies if reply.halt),
        updated_input={key: value for reply in replies for key, value in reply.updated_input.items()},
        updated_output=next((reply.updated_output for reply in replies if reply.updated_output is not None), None),
    )


def _from_json(event: HookEvent, label: str, output: Json) -> HookReply:
    specific = _table(output.get("hookSpecificOutput"))
    answer = _table(specific.get("decision"))  # to a PermissionRequest
    word = specific.get("permissionDecision") or answer.get("behavior") or output.get("decision")
    reply = HookReply(
        "" if event in _CANNOT_BLOCK else _DECISIONS.get(str(word), ""),
        _text(specific.get("permissionDecisionReason") or answer.get("message") or output.get("reason")),
        _text(specific.get("additionalContext")),
        _text(output.get("systemMessage")),
        updated_input=_table(specific.get("updatedInput") or answer.get("updatedInput")),
        updated_output=_output_text(specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput"))),
    )
    if word and str(word) not in _DECISIONS:
        reply.notice = f"{label} gave the decision {one_line(str(word), 40)!r}, which is not known. It is ignored."
    if output.get("continue") is False or answer.get("interrupt") is True:
        reply.halt = _text(output.get("stopReason")) or reply.reason or f"{label} gave no reason."
    return reply


def _json_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _output_text(value: Any) -> str | None:
    """From a text, or from an object in the shape of `tool_response`."""
    if isinstance(value, dict) and value.keys() & {"stdout", "output"}:
        value = "".join(
            str(value.get(key) or "") for key in (("stdout", "stderr") if "stdout" in value else ("output",))
        )
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return cut_middle(str(value or "").strip(), TEXT_CHARS).encode(errors="replace").decode()
