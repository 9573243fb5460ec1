"""Reading a Chat Completions reply, in the many ways that servers write one."""

import json
from typing import Any

from fq.core.messages import Usage
from fq.models.events.base import EventReader, PartialCall
from fq.models.network.error_replies import error_from_event
from fq.models.providers import Endpoint

_FILTERED = ("content_filter", "sensitive")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_FAILED = ("error", "network_error", "insufficient_system_resource", "abort")


class CompletionsReader(EventReader):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._by_index: dict[int, PartialCall] = {}

    def read_event(self, event: dict[str, Any]) -> None:
        if error := event.get("error"):
            raise error_from_event(self.endpoint, error)
        if usage := event.get("usage"):
            self._read_usage(usage)
        if not (choices := event.get("choices")):
            return
        if delta := choices[0].get("delta") or choices[0].get("message"):
            if content := delta.get("content"):
                self._read_content(content)
            if len(delta) > 1 + ("role" in delta) or not content:
                self._read_rest(delta)
        if reason := choices[0].get("finish_reason"):
            self._finish(reason)

    def read_whole(self, body: dict[str, Any]) -> None:
        for choice in body.get("choices") or []:
            for index, call in enumerate(choice["message"].get("tool_calls") or []):
                call["index"] = index
        self.read_event(body)
        self.finished = bool(body.get("choices"))

    def _finish(self, reason: str) -> None:
        if reason in _FAILED or "MALFORMED_FUNCTION_CALL" in reason:  # Gemini could not read its own call
            raise error_from_event(self.endpoint, f"The reply ended with {reason}.")
        self.finished, self.progressed, self.working = True, True, False
        self.cut_off |= reason in _CUT_OFF
        if reason in _FILTERED:
            self.refusal = self.refusal or "Its content filter stopped the reply."

    def _read_usage(self, usage: dict[str, Any]) -> None:
        details = usage.get("prompt_tokens_details") or {}
        sent = int(usage.get("prompt_tokens") or 0)
        # Gemini counts thinking only in the total.
        received = max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - sent)
        cached = int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0)
        self.usage = Usage(sent, received, cached, int(details.get("cache_write_tokens") or 0))

    def _read_content(self, content: Any) -> None:
        if isinstance(content, str):
            self.text.append(content)
            return
        for part in content:  # Mistral's reasoning models send a list of parts
            if part.get("type") == "thinking":
                self.thinking += [str(piece.get("text", "")) for piece in part["thinking"]]
                self.echo["reasoning_field"] = "content"
            elif part.get("text"):
                self.text.append(str(part["text"]))

    def _read_rest(self, delta: dict[str, Any]) -> None:
        for name in ("reasoning_content", "reasoning"):
            if thought := delta.get(name):
                self.thinking.append(str(thought))
                self.echo["reasoning_field"] = name
                break
        if refusal := delta.get("refusal"):
            self.refusal, self.progressed = (self.refusal or "") + str(refusal), True
        if extra := delta.get("extra_content"):
            self.echo["extra_content"] = extra
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail)
        for fragment in delta.get("tool_calls") or ():
            self._read_fragment(fragment)

    def _read_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams a reasoning block in pieces, and wants it back whole."""
        self.progressed = True
        details = self.echo.setdefault("reasoning_details", [])
        same = details and all(details[-1].get(key) == detail.get(key) for key in ("type", "index"))
        if not same or "data" in detail:
            details.append(detail)
            return
        for key, value in detail.items():
            if value:
                joined = key in ("text", "summary")
                details[-1][key] = (details[-1].get(key) or "") + value if joined else value

    def _read_fragment(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        call_id, name = str(fragment.get("id") or ""), str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments)
        index = fragment.get("index")
        call = self._continued(index, call_id, name)
        if call is None or _starts_another(call, call_id, name, piece):
            call = PartialCall()
            self.calls.append(call)
        if index is not None:
            self._by_index[index] = call
        call.id, call.name = call.id or call_id, call.name or name
        call.extra = call.extra or fragment.get("extra_content")
        if piece:
            call.pieces.append(piece)
        self.progressed |= bool(piece or name)
        self.working = True

    def _continued(self, index: int | None, call_id: str, name: str) -> PartialCall | None:
        """The call that a fragment would continue. Servers leave out, repeat or renew both index and id."""
        if index is not None and index not in self._by_index and (name or call_id):
            return None
        indexed = self._by_index.get(index) if index is not None else None
        if indexed and call_id in ("", indexed.id):
            return indexed
        with_id = [call for call in self.calls if call_id and call.id == call_id]
        return with_id[-1] if with_id else indexed or (self.calls[-1] if self.calls else None)


def _starts_another(call: PartialCall, call_id: str, name: str, piece: str) -> bool:
    if not (name and call.name):
        return False
    if name != call.name:
        return True
    opens = piece.lstrip().startswith("{") or (not piece and (not call_id or call_id != call.id))
    if not (opens and call.pieces and call.pieces[-1].rstrip().endswith("}")):
        return False
    try:
        json.loads("".join(call.pieces), strict=False)
    except ValueError:
        return False
    return True
