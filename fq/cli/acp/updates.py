"""A run's events as ACP's session updates, in their wire form."""

import os
import re

from fq.cli.output import Json
from fq.cli.wording import about_call
from fq.core.text import one_line

_KINDS = {
    **dict.fromkeys(("write_file", "patch_file"), "edit"),
    **dict.fromkeys(("search", "list_files"), "search"),
    "read_file": "read",
    "run_shell": "execute",
    "set_todos": "think",
    "delegate": "think",
}
_STATUSES = {"pending": "pending", "doing": "in_progress", "done": "completed"}


def chunk(speaker: str, text: str) -> Json:
    return {"sessionUpdate": f"{speaker}_chunk", "content": {"type": "text", "text": text}}


def about(call_id: str, tool: str, args: Json, cwd: str, diff: str = "") -> Json:
    title = (
        args["command"] if tool == "run_shell" and "command" in args else f"{tool} {one_line(about_call(args), 200)}"
    )
    described: Json = {
        "toolCallId": call_id,
        "title": str(title).strip(),
        "kind": _KINDS.get(tool, "other"),
        "rawInput": args,
    }
    if isinstance(args.get("path"), str):
        path = os.path.normpath(os.path.join(cwd, os.path.expanduser(args["path"])))
        described |= {"locations": [{"path": path}], **({"content": [_diff(path, diff)]} if diff else {})}
    return described


class Translator:
    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._calls: dict[str, Json] = {}  # those announced, with their arguments

    def updates(self, event: Json) -> list[Json]:
        call_id = f"{event['run']}-{event.get('slot')}"  # which is also the id of the call's approval
        match event["type"]:
            case "text":
                return [chunk("agent_message", event["text"])]
            case "thinking":
                return [chunk("agent_thought", event["text"])]
            case "notice" | "retry" if text := event.get("text") or event.get("reason"):
                return [chunk("agent_thought", f"\n{text}\n")]
            case "approval" if (asked := event["approval"])["kind"] == "tool":
                return [self._announce(asked["id"], asked["tool"], asked["args"], "pending", asked["diff"])]
            case "tool_call":
                return [self._announce(call_id, event["tool"], event["args"], "in_progress")]
            case "tool_result":
                return self._result(call_id, event)
            case "done" if event.get("verification"):
                return [chunk("agent_message", f"\n\n{event['verification']}")]
        return []

    def _announce(self, call_id: str, tool: str, args: Json, status: str, diff: str = "") -> Json:
        if call_id in self._calls:
            return {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
        self._calls[call_id] = args
        return {"sessionUpdate": "tool_call", "status": status, **about(call_id, tool, args, self._cwd, diff)}

    def _result(self, call_id: str, event: Json) -> list[Json]:
        text = "\n".join(filter(None, (event["text"], event["note"])))
        edit = about(call_id, event["tool"], self._calls.get(call_id, {}), self._cwd, event.get("diff", ""))
        content = edit.get("content") or [{"type": "content", "content": {"type": "text", "text": text}}]
        status = "failed" if event["failed"] else "completed"
        updates = [{"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status, "content": content}]
        if "todos" in event:
            entries = [
                {"content": t["text"], "priority": "medium", "status": _STATUSES[t["status"]]} for t in event["todos"]
            ]
            updates.append({"sessionUpdate": "plan", "entries": entries})
        return updates


def replay(messages: list[Json], cwd: str) -> list[Json]:
    """A stored conversation, for an editor that loads it."""
    updates, open_calls = [], list[Json]()
    for position, message in enumerate(messages):
        if message["role"] == "tool" and open_calls:
            made, status = open_calls.pop(0), "failed" if message["failed"] else "completed"
            updates.append(
                {
                    "sessionUpdate": "tool_call",
                    "status": status,
                    **about(f"{message['run']}-{position}", made["name"], made["args"], cwd),
                }
            )
        elif message["role"] != "tool":
            open_calls = list(message["calls"])
            updates += (
                [chunk("user_message" if message["role"] == "user" else "agent_message", message["text"])]
                if message["text"]
                else []
            )
    return updates


def _diff(path: str, unified: str) -> Json:
    """ACP wants the old and the new text, which here are the changed stretches with their context."""
    lines = re.sub(r"(?m)\n^\\ No newline.*$", "\0", unified).split("\n")[2:]
    old, new = (
        "".join(f"{line[1:]}\n" for line in lines if line[:1] in (" ", sign)).replace("\0\n", "") for sign in "-+"
    )
    return {
        "type": "diff",
        "path": path,
        "oldText": None if unified.startswith("--- /dev/null") else old,
        "newText": new,
    }
