"""Reading a reply of OpenAI's Responses API."""

from typing import Any

from fq.core.messages import Usage
from fq.models.events.base import EventReader, PartialCall
from fq.models.network.error_replies import error_from_event


class ResponsesReader(EventReader):
    def read_event(self, event: dict[str, Any]) -> None:
        match str(event.get("type")).removeprefix("response."):
            case "output_text.delta":
                self.text.append(str(event["delta"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.thinking.append(str(event["delta"]))
            case "reasoning_summary_part.done":
                self.thinking.append("\n\n")
            case "function_call_arguments.delta" | "refusal.delta":
                self.progressed = True
            case "output_item.added":
                self.progressed, self.working = True, event["item"]["type"] != "message"
            case "output_item.done":
                self._read_item(event["item"])
            case "completed" | "incomplete" | "failed":
                self._finish(event["response"])
            case _ if event.get("type") == "error" or event.get("error"):
                raise error_from_event(self.endpoint, event.get("error") or event)

    def read_whole(self, body: dict[str, Any]) -> None:
        for item in [] if body.get("error") else body["output"]:
            self._read_item(item)
            self.thinking += [part["text"] for part in item.get("summary") or ()]
            if item["type"] == "message":
                self.text += [part.get("text") or "" for part in item["content"]]
        self._finish(body)

    def _read_item(self, item: dict[str, Any]) -> None:
        self.progressed, self.working = True, False
        if item["type"] == "function_call":
            self.calls.append(PartialCall(str(item["call_id"]), str(item["name"]), [str(item["arguments"])]))
            self.cut_off |= item.get("status") == "incomplete"
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            # With its id, the server would look for an item that it was told not to store.
            kept = {name: item.get(name) or [] for name in ("type", "summary", "encrypted_content")}
            self.echo.setdefault("reasoning_items", []).append(kept)
        elif item["type"] == "message":
            self.echo |= {"phase": item["phase"]} if item.get("phase") else {}
            refusals = [str(part["refusal"]) for part in item.get("content") or () if part.get("type") == "refusal"]
            self.refusal = " ".join(refusals) or self.refusal

    def _finish(self, response: dict[str, Any]) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise error_from_event(self.endpoint, response.get("error") or "The reply failed.")
        self.finished = self.closed = True
        self.cut_off |= response.get("status") == "incomplete"
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            self.refusal = self.refusal or "Its content filter stopped the reply."
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        counts = (usage.get("input_tokens"), usage.get("output_tokens"))
        cached = (details.get("cached_tokens"), details.get("cache_write_tokens"))
        self.usage = Usage(*(int(count or 0) for count in counts + cached))
