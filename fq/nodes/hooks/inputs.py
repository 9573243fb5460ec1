"""What every hook is told, and the copy of the conversation that it can read."""

import json
from datetime import UTC, datetime
from pathlib import Path

from fq.core.entries.hooks import tool_names
from fq.core.messages import Message
from fq.core.paths import write_private
from fq.runtime.context import RunContext, session_folder
from fq.store.tables import TRANSCRIPT, Json

_PERMISSION_MODES = {"ask": "default", "focused": "acceptEdits", "auto": "bypassPermissions", "never": "plan"}


def common_input(context: RunContext) -> Json:
    run = context.run
    fields = {
        "session_id": context.root_session,
        "transcript_path": str(_transcript_file(context)),
        "cwd": context.request.cwd,
        "permission_mode": _PERMISSION_MODES[run.turn.policy or context.settings.approval_policy],
    }
    if run.delegated:
        fields |= {"agent_id": run.id, "agent_type": run.mode, "agent_transcript_path": fields["transcript_path"]}
    return fields


def _transcript_file(context: RunContext) -> Path:
    """Written anew by each run, since a rewind may have shortened the conversation, and then only added to."""
    run, transcript = context.run, context.transcript
    path = (session_folder(context.state_dir, run.session) if run.session else context.folder) / "transcript.jsonl"
    written = context.memo.get("hook transcript", -1)
    if written < transcript.first:
        older = TRANSCRIPT.of(run.transcript).values(context.leased.store, limit=transcript.first)
        write_private(path, _lines(context, older))
    with path.open("ab") as file:
        file.write(_lines(context, transcript.messages[max(written - transcript.first, 0) :]))
    context.memo["hook transcript"] = transcript.end
    return path


def _lines(context: RunContext, messages: list[Message]) -> bytes:
    return "".join(json.dumps(_entry(context, message)) + "\n" for message in messages).encode()


def _entry(context: RunContext, message: Message) -> Json:
    """In the shape of Claude Code's transcripts."""
    role = "assistant" if message.role == "assistant" else "user"
    content: str | list[Json]
    if message.role == "user":
        content = context.redact(message.text or message.context)
    elif message.role == "tool":
        content = [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    else:
        content = [{"type": "text", "text": message.text}] if message.text else []
        content += [
            {"type": "tool_use", "id": c.id, "name": tool_names(c.name)[0], "input": c.args} for c in message.calls
        ]
    at = datetime.fromtimestamp(message.at, UTC).isoformat()
    return {"type": role, "timestamp": at, "message": {"role": role, "content": content}}
