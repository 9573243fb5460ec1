"""Reading a reply of OpenAI's Responses API."""

from typing import Any

from fq.core.messages import Usage
from fq.models.draft import CallDraft, Draft
from fq.models.refusals import stream_refusal


class ResponsesDraft(Draft):
    def read_event(self, event: dict[str, Any]) -> None:
        match str(event.get("type")).removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.text.append(str(event["delta"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.thinking.append(str(event["delta"]))
            case "reasoning_summary_part.done":
                self.thinking.append("\n\n")
            case "function_call_arguments.delta" | "output_item.added":
                self.progressed = True
            case "output_item.done":
                self._read_item(event["item"])
            case "completed" | "incomplete" | "failed":
                self._finish(event["response"])
            case _ if event.get("type") == "error" or event.get("error"):
                raise stream_refusal(self.endpoint, event.get("error") or event)

    def read_whole(self, body: dict[str, Any]) -> None:
        for item in [] if body.get("error") else body["output"]:
            self._read_item(item)
            self.thinking += [part["text"] for part in item.get("summary") or ()]
            if item["type"] == "message":
                self.text += [part.get("text") or part.get("refusal") or "" for part in item["content"]]
        self._finish(body)

    def _read_item(self, item: dict[str, Any]) -> None:
        self.progressed = True
        if item["type"] == "function_call":
            self.calls.append(CallDraft(str(item["call_id"]), str(item["name"]), [str(item["arguments"])]))
            self.cut_off |= item.get("status") == "incomplete"
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            # With its id, the server would look for an item that it was told not to store.
            kept = {name: item[name] for name in ("type", "summary", "encrypted_content")}
            self.echo.setdefault("reasoning_items", []).append(kept)
        elif item["type"] == "message" and item.get("phase"):
            self.echo["phase"] = item["phase"]

    def _finish(self, response: dict[str, Any]) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise stream_refusal(self.endpoint, response.get("error") or "The reply failed.")
        self.finished = self.closed = True
        self.cut_off |= response.get("status") == "incomplete"
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        counts = (usage.get("input_tokens"), usage.get("output_tokens"))
        cached = (details.get("cached_tokens"), details.get("cache_write_tokens"))
        self.usage = Usage(*(int(count or 0) for count in counts + cached))
