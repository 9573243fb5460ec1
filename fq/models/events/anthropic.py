"""Reading an Anthropic Messages reply."""

import json
from typing import Any

from langchain_core.messages import AIMessageChunk

from fq.core.messages import Usage
from fq.models.events.base import EventReader, PartialCall
from fq.models.network.error_replies import error_from_event
from fq.models.providers import Endpoint

_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "schema_enforcement_failed")


class MessagesReader(EventReader):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._calls: dict[int, PartialCall] = {}
        self._inputs: dict[int, Any] = {}
        # Each thinking block, and how many calls came before it: it must go back in the same place.
        self._thoughts: dict[int, tuple[dict[str, Any], int]] = {}
        self._thought_pieces: dict[int, list[str]] = {}
        self._counts: dict[str, int] = {}

    def read_event(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(event.get("index", 0), event["delta"])
            case "content_block_start":
                self._start_block(event.get("index", 0), event["content_block"])
            case "content_block_stop":
                self.working = False
            case "message_start":
                self._read_usage(event["message"])
            case "message_delta":
                self._read_usage(event)
                self._finish(event["delta"].get("stop_reason"), event["delta"])
            case "message_stop":
                self.finished = self.closed = True
            case "error" | None if "error" in event or "message" in event:
                raise error_from_event(self.endpoint, event.get("error", event))

    def read_whole(self, body: dict[str, Any]) -> None:
        if error := body.get("error"):
            raise error_from_event(self.endpoint, error)
        for index, block in enumerate(body["content"]):
            self._start_block(index, block)
        self._read_usage(body)
        self._finish(body.get("stop_reason") or "end_turn", body)

    def last_chunk(self) -> AIMessageChunk:
        for index, call in self._calls.items():
            call.pieces = call.pieces or [json.dumps(self._inputs[index])]
        for index, (block, calls_before) in self._thoughts.items():
            if block["type"] == "thinking":
                block["thinking"] = "".join(self._thought_pieces[index])
            # A block that was cut off has no signature, and would be refused.
            if block.get("signature") or block.get("data") or not self.cut_off:
                self.echo.setdefault("thoughts", []).append({"block": block, "calls_before": calls_before})
        return super().last_chunk()

    def _start_block(self, index: int, block: dict[str, Any]) -> None:
        self.progressed, self.working = True, block["type"] != "text"
        if block["type"] == "text" and block.get("text"):
            self.text.append(str(block["text"]))
        elif block["type"] == "tool_use":
            self._calls[index] = PartialCall(str(block.get("id") or ""), str(block.get("name") or ""))
            self._inputs[index] = block.get("input")
            self.calls.append(self._calls[index])
        elif block["type"] in ("thinking", "redacted_thinking"):
            self._thoughts[index] = block, len(self.calls)
            self._thought_pieces[index] = []
            self._read_delta(index, {"thinking": block.get("thinking")})

    def _read_delta(self, index: int, delta: dict[str, Any]) -> None:
        if text := delta.get("text"):
            self.text.append(str(text))
        elif thought := delta.get("thinking"):
            self.thinking.append(str(thought))
            self._thought_pieces.setdefault(index, []).append(str(thought))
        elif (piece := delta.get("partial_json")) and index in self._calls:
            self._calls[index].pieces.append(str(piece))
            self.progressed = True
        elif (signature := delta.get("signature")) and index in self._thoughts:
            block = self._thoughts[index][0]
            block["signature"] = (block.get("signature") or "") + signature

    def _finish(self, reason: str | None, holder: dict[str, Any]) -> None:
        if reason:
            self.finished = self.progressed = True
            self.cut_off = reason in _CUT_OFF
        if reason == "refusal":
            details = holder.get("stop_details") or {}
            category = f"({details['category']})" if details.get("category") else ""
            self.refusal = f"{details.get('explanation') or ''} {category}".strip()

    def _read_usage(self, holder: dict[str, Any]) -> None:
        """Counts are running totals, and a later event may leave some out."""
        usage = holder.get("usage") or {}
        self._counts |= {name: count for name, count in usage.items() if count and isinstance(count, int)}
        read = self._counts.get("cache_read_input_tokens", 0)
        written = self._counts.get("cache_creation_input_tokens", 0)
        sent = self._counts.get("input_tokens", 0) + read + written
        self.usage = Usage(sent, self._counts.get("output_tokens", 0), read, written)
