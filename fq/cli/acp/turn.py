"""Following one run for an editor."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Any

import acp
from acp import schema

from fq.cli.acp.updates import Translator, about, chunk
from fq.cli.client import Interrupted, Link, Patience, call
from fq.cli.output import Json
from fq.cli.wording import how_to_answer
from fq.core.errors import FqError

_ANSWERS: dict[str, Json] = {
    "allow": {"approved": True},
    "always": {"approved": True, "scope": "always"},
    "reject": {"approved": False},
}


async def send_updates(editor: acp.Client, session_id: str, updates: list[Json]) -> None:
    for update in updates:
        checked = schema.SessionNotification.model_validate({"sessionId": session_id, "update": update})
        await editor.session_update(session_id=session_id, update=checked.update)


class Turn:
    def __init__(self, editor: acp.Client, session_id: str, cwd: str, run_id: str, after: int = 0) -> None:
        self.run_id = run_id
        self.question = ""  # the approval that the user's next prompt answers
        self._editor, self._session_id, self._cwd, self._after = editor, session_id, cwd, after
        self._translator = Translator(cwd)
        self._asking: tuple[str, asyncio.Task[None]] | None = None

    async def follow(self) -> str:
        """Gives ACP's stop reason."""
        try:
            async for frame in self._frames():
                if "seq" in frame:
                    self._after = frame["seq"]
                    await self._send(self._translator.updates(frame))
                elif "notice" in frame:
                    await self._send([chunk("agent_thought", frame["notice"] + "\n")])
                elif "pause" in frame:
                    if await self._on_pause(frame["pause"]):
                        return "end_turn"
                elif frame["result"]["type"] == "failed":
                    raise FqError(frame["result"]["error"])
                else:
                    return "cancelled" if frame["result"]["type"] == "cancelled" else "end_turn"
        finally:
            self._stop_asking()
        raise AssertionError("The frames end with a result.")

    async def _frames(self) -> AsyncIterator[Json]:
        patience, loop = Patience(lambda text: None), asyncio.get_running_loop()
        while True:
            try:
                with closing(Link("following.follow", {"run_id": self.run_id, "after": self._after})) as link:
                    while True:
                        readable = asyncio.Event()
                        loop.add_reader(link, readable.set)
                        try:
                            await readable.wait()
                        finally:
                            loop.remove_reader(link)
                        for frame in link.read():
                            patience.reset()
                            yield frame
            except Interrupted as cause:
                await asyncio.to_thread(patience.wait, cause)

    async def _on_pause(self, pause: Json | None) -> bool:
        """True if the turn ends here, since the editor has no way to ask for this."""
        approval = pause.get("approval") if pause else None
        if approval and self._asking and self._asking[0] == approval["id"]:
            return False
        self._stop_asking()
        if pause and not approval:
            await self._send([chunk("agent_message", "\n".join(how_to_answer(pause, self.run_id)))])
        elif approval and approval["kind"] == "question":
            self.question, options = (
                approval["id"],
                "".join(f"\n- {option}" for option in approval["args"]["options"]),
            )
            await self._send([chunk("agent_message", f"\n{approval['args']['question']}{options}")])
        elif approval:
            self._asking = approval["id"], asyncio.create_task(self._ask(approval))
        return bool(pause) and not self._asking

    async def _ask(self, approval: Json) -> None:
        """With no answer from the editor, the approval stays open for a terminal."""
        options = [("allow", "Allow", "allow_once"), ("reject", "Reject", "reject_once")]
        if approval["always"]:
            options.insert(1, ("always", f"Always allow {', '.join(approval['always'])}", "allow_always"))
        shown = about(approval["id"], approval["tool"], approval["args"], self._cwd, approval["diff"])
        if approval["kind"] == "cost":
            shown["title"] = approval["reason"]
        with suppress(acp.RequestError, ConnectionError, FqError):
            reply: Any = await self._editor.request_permission(
                session_id=self._session_id,
                tool_call=schema.ToolCallUpdate.model_validate(shown),
                options=[
                    schema.PermissionOption.model_validate({"optionId": i, "name": n, "kind": k}) for i, n, k in options
                ],
            )
            if answer := _ANSWERS.get(getattr(reply.outcome, "option_id", "")):
                await asyncio.to_thread(call, "runs.answer", approval_id=approval["id"], **answer)

    def _stop_asking(self) -> None:
        if self._asking:
            self._asking[1].cancel()
        self._asking = None

    async def _send(self, updates: list[Json]) -> None:
        await send_updates(self._editor, self._session_id, updates)
