"""Following one run for an editor."""

import asyncio
from contextlib import closing, suppress

import acp
from acp import schema

from fq.acp.updates import Translator, Update, about, chunk, diff_content
from fq.client import AsyncClient, FqError
from fq.core.paths import workspace_of
from fq.protocol.events import Event, PendingApproval, QueuedEvent, ReplyEvent, Scope
from fq.protocol.frames import Remark
from fq.protocol.runs import AnswerApproval, Follow, Paused, Unpaused
from fq.wording.advice import after_failure, how_to_answer, with_advice


async def send_updates(editor: acp.Client, session_id: str, updates: list[Update]) -> None:
    for update in updates:
        checked = schema.SessionNotification.model_validate({"sessionId": session_id, "update": update})
        await editor.session_update(session_id=session_id, update=checked.update)


def _said(remark: Remark) -> Update:
    return chunk("agent_message", f"{with_advice(remark.message, remark.code, remark.subject)}\n\n")


class Turn:
    def __init__(
        self, editor: acp.Client, session_id: str, client: AsyncClient, run_id: str, remarks: list[Remark]
    ) -> None:
        """`remarks` are those of the submit, such as a mention that named no file."""
        self.run_id, self._remarks = run_id, remarks
        self.question = ""  # the approval that the user's next prompt answers
        self.mode, self._model_spoke = "", False
        self._editor, self._session_id, self._client = editor, session_id, client
        self._cwd, self._after = client.blocking.context.cwd, 0
        self._translator = Translator(self._cwd)
        self._asking: tuple[str, asyncio.Task[None]] | None = None

    async def follow(self) -> str:
        """Gives ACP's stop reason."""
        remarks, self._remarks = self._remarks, []
        await self._send(list(map(_said, remarks)))
        try:
            with closing(self._client.stream(Follow(run=self.run_id, after=self._after))) as stream:
                async for frame in stream:
                    match frame:
                        case Event():
                            self._after = frame.seq
                            self.mode = frame.mode if isinstance(frame, QueuedEvent) else self.mode
                            self._model_spoke |= isinstance(frame, ReplyEvent)
                            await self._send(self._translator.updates(frame))
                        case Remark():
                            await self._send([_said(frame)])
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
        if outcome.answer and not self._model_spoke:  # a review, or a compaction
            await self._send([chunk("agent_message", outcome.answer)])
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
            self._asking = approval.id, asyncio.create_task(self._ask(approval, pause.workspace))
        return not self._asking

    async def wants_plan_done(self) -> bool:
        shown = {"toolCallId": f"{self.run_id}-plan", "title": "Carry out this plan?", "kind": "switch_mode"}
        options = [("allow", "Yes, in code mode", "allow_once"), ("reject", "No, go on planning", "reject_once")]
        await self._send([{"sessionUpdate": "tool_call", "status": "pending", **shown}])
        wanted = await self._choice({**shown}, options) == "allow"
        await self._send([{"sessionUpdate": "tool_call_update", "status": "completed", **shown}])
        return wanted

    async def _ask(self, approval: PendingApproval, workspace: str) -> None:
        """With no answer from the editor, the approval stays open for a terminal."""
        options = [("allow", "Allow", "allow_once"), ("reject", "Reject", "reject_once")]
        if approval.always:
            options.insert(1, ("always", f"Always allow {', '.join(approval.always)}", "allow_always"))
        shown = about(approval.id, approval.tool, approval.args, self._cwd, approval.diff)
        if approval.kind in ("cost", "step"):
            shown["title"] = approval.reason
        if workspace and workspace != workspace_of(self._cwd):
            shown["title"] = f"{shown['title']} (in {workspace})"
        if following := approval.following:
            diffs = [(str(approval.args.get("path")), approval.diff), *((edit.path, edit.diff) for edit in following)]
            shown["content"] = [diff_content(path, diff, self._cwd) for path, diff in diffs]
            options[:1] = [
                ("all", f"Allow all {len(diffs)} edits", "allow_once"),
                ("allow", "Only the first", "allow_once"),
            ]
        choice = await self._choice(shown, options)
        scope: Scope = "always" if choice == "always" else "once"
        together = [] if choice == "allow" else [edit.id for edit in following]
        if choice in (option[0] for option in options):
            with suppress(FqError):
                answer = AnswerApproval(
                    approval=approval.id, approved=choice != "reject", scope=scope, together=together
                )
                await self._client.send(answer)

    async def _choice(self, shown: Update, options: list[tuple[str, str, str]]) -> str:
        """The id of the option that the user chose, if any."""
        with suppress(acp.RequestError, ConnectionError):
            reply = await self._editor.request_permission(
                session_id=self._session_id,
                tool_call=schema.ToolCallUpdate.model_validate(shown),
                options=[
                    schema.PermissionOption.model_validate({"optionId": i, "name": n, "kind": k}) for i, n, k in options
                ],
            )
            return getattr(reply.outcome, "option_id", "")
        return ""

    def _stop_asking(self) -> None:
        if self._asking:
            self._asking[1].cancel()
        self._asking = None

    async def _send(self, updates: list[Update]) -> None:
        await send_updates(self._editor, self._session_id, updates)
