"""Following one run for an editor."""

import asyncio
from contextlib import closing, suppress

import acp
from acp import schema

from fq.acp.updates import Translator, Update, about, chunk
from fq.client import AsyncClient, FqError
from fq.protocol.events import Event, PendingApproval
from fq.protocol.frames import Remark
from fq.protocol.runs import Follow, Paused, Unpaused
from fq.wording.advice import after_failure, how_to_answer, with_advice


async def send_updates(editor: acp.Client, session_id: str, updates: list[Update]) -> None:
    for update in updates:
        checked = schema.SessionNotification.model_validate({"sessionId": session_id, "update": update})
        await editor.session_update(session_id=session_id, update=checked.update)


class Turn:
    def __init__(self, editor: acp.Client, session_id: str, client: AsyncClient, run_id: str) -> None:
        self.run_id = run_id
        self.question = ""  # the approval that the user's next prompt answers
        self._editor, self._session_id, self._client = editor, session_id, client
        self._cwd, self._after = client.blocking.context.cwd, 0
        self._translator = Translator(self._cwd)
        self._asking: tuple[str, asyncio.Task[None]] | None = None

    async def follow(self) -> str:
        """Gives ACP's stop reason."""
        try:
            with closing(self._client.stream(Follow(run=self.run_id, after=self._after))) as stream:
                async for frame in stream:
                    match frame:
                        case Event():
                            self._after = frame.seq
                            await self._send(self._translator.updates(frame))
                        case Remark():
                            said = with_advice(frame.message, frame.code, frame.subject)
                            await self._send([chunk("agent_thought", f"{said}\n")])
                        case Unpaused():
                            self._stop_asking()
                        case Paused() if await self._on_pause(frame):
                            return "end_turn"
        finally:
            self._stop_asking()
        outcome = stream.result
        if outcome.code == "refused":
            await self._send([chunk("agent_message", outcome.error)])
            return "refusal"
        if outcome.status == "failed":
            raise FqError(f"{outcome.error} {after_failure(outcome.run, outcome.code)}")
        return "cancelled" if outcome.status == "cancelled" else "end_turn"

    async def _on_pause(self, pause: Paused) -> bool:
        """True if the turn ends here, since the editor has no way to ask for this."""
        approval = pause.approval
        if approval and self._asking and self._asking[0] == approval.id:
            return False
        self._stop_asking()
        if not approval:
            await self._send([chunk("agent_message", "\n".join(how_to_answer(pause, self.run_id)))])
        elif approval.kind == "question":
            self.question = approval.id
            await self._send([chunk("agent_message", "\n- ".join([f"\n{approval.question}", *approval.options]))])
        else:
            self._asking = approval.id, asyncio.create_task(self._ask(approval))
        return not self._asking

    async def _ask(self, approval: PendingApproval) -> None:
        """With no answer from the editor, the approval stays open for a terminal."""
        options = [("allow", "Allow", "allow_once"), ("reject", "Reject", "reject_once")]
        if approval.always:
            options.insert(1, ("always", f"Always allow {', '.join(approval.always)}", "allow_always"))
        shown = about(approval.id, approval.tool, approval.args, self._cwd, approval.diff)
        if approval.kind == "cost":
            shown["title"] = approval.reason
        with suppress(acp.RequestError, ConnectionError, FqError):
            reply = await self._editor.request_permission(
                session_id=self._session_id,
                tool_call=schema.ToolCallUpdate.model_validate(shown),
                options=[
                    schema.PermissionOption.model_validate({"optionId": i, "name": n, "kind": k}) for i, n, k in options
                ],
            )
            match getattr(reply.outcome, "option_id", ""):
                case "allow":
                    await self._client.approve(approval.id)
                case "always":
                    await self._client.approve(approval.id, scope="always")
                case "reject":
                    await self._client.deny(approval.id)

    def _stop_asking(self) -> None:
        if self._asking:
            self._asking[1].cancel()
        self._asking = None

    async def _send(self, updates: list[Update]) -> None:
        await send_updates(self._editor, self._session_id, updates)
