"""A run's events as ACP's session updates, in their wire form."""

import os
import re
from collections.abc import Mapping, Sequence

from fq.core.text import one_line
from fq.protocol import events
from fq.protocol.sessions import CallInfo, MessageInfo
from fq.wording.calls import about_call

Update = dict[str, object]
_KINDS = {
    **dict.fromkeys(("write_file", "patch_file"), "edit"),
    **dict.fromkeys(("search", "list_files"), "search"),
    "read_file": "read",
    "run_shell": "execute",
    "fetch_url": "fetch",
    "set_todos": "think",
    "delegate": "think",
}
_STATUSES = {"pending": "pending", "doing": "in_progress", "done": "completed"}


def chunk(speaker: str, text: str) -> Update:
    return {"sessionUpdate": f"{speaker}_chunk", "content": {"type": "text", "text": text}}


def fenced(text: str, language: str = "") -> str:
    """An editor reads text as Markdown."""
    marks = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{marks}{language}\n{text.rstrip()}\n{marks}"


def about(call_id: str, tool: str, args: Mapping[str, object], cwd: str, diff: str = "") -> Update:
    title = (
        args["command"] if tool == "run_shell" and "command" in args else f"{tool} {one_line(about_call(args), 200)}"
    )
    described: Update = {
        "toolCallId": call_id,
        "title": str(title).strip(),
        "kind": _KINDS.get(tool, "other"),
        "rawInput": args,
    }
    if isinstance(path := args.get("path"), str):
        content = {"content": [diff_content(path, diff, cwd)]} if diff else {}
        described |= {"locations": [{"path": _absolute(path, cwd)}], **content}
    return described


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))


def _text_content(text: str) -> list[Update]:
    return [{"type": "content", "content": {"type": "text", "text": text}}]


class Translator:
    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._calls: dict[str, Mapping[str, object]] = {}  # those announced, with their arguments
        self._ids: dict[tuple[str, str], str] = {}  # by run and the model's own id
        self._reports: dict[str, str] = {}  # of sub-agents, whole, by their call

    def updates(self, event: events.Event) -> list[Update]:
        """A call's id is that of its approval, if it has one: the run's id and the slot."""
        match event:
            case events.TextEvent():
                return [chunk("agent_message", event.text)]
            case events.ThinkingEvent():
                return [chunk("agent_thought", event.text)]
            case events.NoticeEvent(text=text) | events.RetryEvent(reason=text) if text:
                return [chunk("agent_thought", f"\n{text}\n")]
            case events.ApprovalEvent(approval=asked) if asked.kind == "tool":
                return [self._announce(asked.id, asked.tool, asked.args, "pending", asked.diff)]
            case events.ToolCallEvent():
                call_id = self._ids[event.run, event.call] = f"{event.run}-{event.slot}"
                return [self._announce(call_id, event.tool, event.args, "in_progress")]
            case events.ToolOutputEvent() if known := self._ids.get((event.run, event.call)):
                return [_update(known, content=_text_content(fenced(event.text)))]
            case events.ChildStepEvent():
                steps = [step for step in self.updates(event.step) if step["sessionUpdate"] != "plan"]
                return [
                    {**step, "title": f"{event.mode}: {step['title']}"} if "title" in step else step for step in steps
                ]
            case events.ChildEvent():
                self._reports["-".join(event.child.rsplit(".", 1))] = event.answer
            case events.ToolResultEvent():
                return self._result(f"{event.run}-{event.slot}", event)
            case events.DoneEvent() if event.verification:
                return [chunk("agent_message", f"\n\n{event.verification}")]
        return []

    def _announce(self, call_id: str, tool: str, args: Mapping[str, object], status: str, diff: str = "") -> Update:
        if call_id in self._calls:
            return _update(call_id, status=status)
        self._calls[call_id] = args
        return {"sessionUpdate": "tool_call", "status": status, **about(call_id, tool, args, self._cwd, diff)}

    def _result(self, call_id: str, event: events.ToolResultEvent) -> list[Update]:
        text = self._reports.pop(call_id, "") or "\n".join(
            filter(None, (event.text and fenced(event.text), event.note))
        )
        edit = about(call_id, event.tool, self._calls.get(call_id, {}), self._cwd, event.diff)
        content = edit.get("content") or _text_content(text)
        status = "failed" if event.failed else "completed"
        updates = [_update(call_id, status=status, content=content)]
        if event.todos is not None:
            entries = [{"content": t.text, "priority": "medium", "status": _STATUSES[t.status]} for t in event.todos]
            updates.append({"sessionUpdate": "plan", "entries": entries})
        return updates


def _update(call_id: str, **fields: object) -> Update:
    return {"sessionUpdate": "tool_call_update", "toolCallId": call_id, **fields}


def replay(messages: Sequence[MessageInfo], cwd: str) -> list[Update]:
    """A stored conversation, for an editor that loads it."""
    updates, open_calls = [], list[CallInfo]()
    for position, message in enumerate(messages):
        if message.role == "tool" and open_calls:
            made, status = open_calls.pop(0), "failed" if message.failed else "completed"
            described = about(f"{message.run}-{position}", made.name, made.args, cwd)
            updates.append({"sessionUpdate": "tool_call", "status": status, **described})
        elif message.role != "tool":
            open_calls = list(message.calls)
            if message.text:
                updates.append(chunk("user_message" if message.role == "user" else "agent_message", message.text))
    return updates


def diff_content(path: str, unified: str, cwd: str) -> Update:
    """ACP wants the old and the new text, which here are the changed stretches with their context."""
    lines = re.sub(r"(?m)\n^\\ No newline.*$", "\0", unified).split("\n")[2:]
    old, new = (
        "".join(f"{line[1:]}\n" for line in lines if line[:1] in (" ", sign)).replace("\0\n", "") for sign in "-+"
    )
    return {
        "type": "diff",
        "path": _absolute(path, cwd),
        "oldText": None if unified.startswith("--- /dev/null") else old,
        "newText": new,
    }
