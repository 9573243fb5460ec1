"""Putting a reply together from the chunks of any LangChain chat model."""

import re
import secrets
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic_core import to_jsonable_python

from fq.core.messages import Message, ToolCall, Usage
from fq.models.errors import ModelError, RefusalError
from fq.models.events.base import PartialCall
from fq.models.network.error_replies import quoted
from fq.models.network.failures import broke_off
from fq.models.providers import Endpoint
from fq.models.replies.arguments import parse_arguments
from fq.models.replies.text_calls import find_text_calls
from fq.models.replies.think_tags import ThinkSplitter
from fq.models.request import Listener, ModelRequest, Reply

CUT_OFF = "This call was cut off by the output limit and did not run. Send it again, in smaller parts."
# Where providers give the reason that a reply ended, and their words for it.
_REASON_FIELD = re.compile(r"(?:finish|stop|done)_?reason$|^status$", re.IGNORECASE)
_OUT_OF_ROOM = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "incomplete"}
_DECLINED = {
    *("refusal", "content_filter", "content_filtered", "guardrail_intervened"),
    *("safety", "prohibited_content", "recitation", "blocklist", "spii"),
}
# The provider could not read the model's own tool call, and sends none of it.
_GARBLED = {"malformed_function_call", "malformed_tool_use", "malformed_model_output"}


class ReplyBuilder:
    def __init__(self, endpoint: Endpoint, request: ModelRequest, listener: Listener) -> None:
        self._endpoint, self._request = endpoint, request
        self._words = ThinkSplitter(listener)
        self._chunks: list[AIMessageChunk] = []
        self._calls: dict[int, PartialCall] = {}
        self._metadata: dict[str, Any] = {}
        self._usage = Usage()

    def add(self, chunk: BaseMessage) -> None:
        assert isinstance(chunk, AIMessage)
        if not isinstance(chunk, AIMessageChunk):  # from a model that cannot stream
            chunk = AIMessageChunk(**chunk.model_dump(exclude={"type"}))
        self._chunks.append(chunk)
        self._words.add_thinking(_thinking_in(chunk))
        self._words.add_text(chunk.content if isinstance(chunk.content, str) else str(chunk.text))
        # LangChain's parsed calls are guesses where the arguments broke off, so only the raw text is used.
        for part in chunk.tool_call_chunks:
            last = max(self._calls, default=-1)
            index = part["index"] if part["index"] is not None else last + bool(part["name"])
            call = self._calls.setdefault(index, PartialCall())
            call.id, call.name = call.id or part["id"] or "", call.name or part["name"] or ""
            call.pieces.append(part["args"] or "")
        self._metadata |= {name: value for name, value in chunk.response_metadata.items() if value}
        if counts := chunk.usage_metadata:
            details = counts.get("input_token_details") or {}
            cached, written = details.get("cache_read") or 0, details.get("cache_creation") or 0
            self._usage += Usage(counts["input_tokens"], counts["output_tokens"], cached, written)

    def reply(self) -> Reply:
        """Raises `RefusalError` if the model declined."""
        self._words.finish()
        reasons = {str(value).lower() for field, value in self._metadata.items() if _REASON_FIELD.search(field)}
        if not reasons and self._endpoint.protocol == "langchain":  # fq's own readers have checked this
            raise broke_off(self._endpoint)
        if reasons & _DECLINED:
            details = self._metadata.get("stop_details") or {}
            reason = quoted(self._endpoint, details.get("explanation") or details.get("category") or "")
            raise RefusalError(self._endpoint.name, reason, self._usage)
        if reasons & _GARBLED:
            raise ModelError(f"{self._endpoint.name} wrote a tool call that its provider could not read.", "server")
        cut_off = bool(reasons & _OUT_OF_ROOM)
        parts = self._partial_calls(cut_off)
        taken = {call.id for message in self._request.messages for call in message.calls} if parts else set()
        calls = [_checked(part, taken, cut_off) for part in parts]
        echo = self._whole_message(calls) if self._endpoint.protocol == "langchain" else self._metadata.get("echo", {})
        if extras := {call.id: part.extra for call, part in zip(calls, parts, strict=True) if part.extra}:
            echo = {**echo, "calls": extras}
        message = Message("assistant", self._words.text, calls=calls, thinking=self._words.thinking)
        message.echo = {"model": self._endpoint.name, **echo} if echo else {}
        return Reply(message, self._usage, cut_off)

    def _partial_calls(self, cut_off: bool) -> list[PartialCall]:
        if self._request.forbid_tools:
            return []
        for index, text in self._metadata.get("broken_arguments", {}).items():
            self._calls[index].pieces = [text]
        for index, extra in self._metadata.get("call_extras", {}).items():
            self._calls[index].extra = extra
        if self._calls or cut_off or not self._request.tools:
            return list(self._calls.values())
        text, found = find_text_calls(self._words.text, self._request.tools, bare_json=self._endpoint.local)
        if found:
            self._words.replace(self._words.thinking, text)
        return [PartialCall(name=name, pieces=[arguments]) for name, arguments in found]

    def _whole_message(self, calls: list[ToolCall]) -> dict[str, Any]:
        """An installed model's reasoning and signatures, in its own form, if fq has changed nothing in the reply."""
        unchanged = [call.id for call in calls if not call.fault] == [call.id for call in self._calls.values()]
        if not (unchanged and self._chunks):
            return {}
        bare = [chunk.model_copy(update={"tool_call_chunks": []}) for chunk in self._chunks]
        whole = add_ai_message_chunks(*bare)
        kept = {name: value for name, value in whole.additional_kwargs.items() if name != "tool_calls" and value}
        if not (kept or (isinstance(whole.content, list) and whole.content)):
            return {}
        made_by = {
            name: self._metadata[name] for name in ("model_provider", "output_version") if name in self._metadata
        }
        fields = {"content": whole.content, "additional_kwargs": kept, "response_metadata": made_by}
        return {"message": to_jsonable_python(fields, bytes_mode="base64", fallback=str)}


def _thinking_in(chunk: AIMessageChunk) -> str:
    if isinstance(chunk.content, str):
        return str(chunk.additional_kwargs.get("reasoning_content") or "")
    return "".join(str(block.get("reasoning") or "") for block in chunk.content_blocks if block["type"] == "reasoning")


def _checked(part: PartialCall, taken: set[str], cut_off: bool) -> ToolCall:
    call_id = part.id if part.id and part.id not in taken else f"call_{secrets.token_hex(8)}"
    taken.add(call_id)
    call = ToolCall(call_id, part.name or "unnamed", {})
    if cut_off:
        call.fault = CUT_OFF
        return call
    try:
        call.args = parse_arguments("".join(part.pieces))
    except ValueError as error:
        call.fault = f"The arguments are not valid JSON ({error}), so the call did not run. Send it again."
    return call
