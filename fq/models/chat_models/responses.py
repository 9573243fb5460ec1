"""The chat model for OpenAI's Responses API, used without its server-side storage."""

import json
from typing import Any, ClassVar

from langchain_core.messages import AIMessage, BaseMessage

from fq.models.chat_models.messages import Json
from fq.models.chat_models.openai import OpenAIChat
from fq.models.events.base import EventReader
from fq.models.events.responses import ResponsesReader


class ResponsesChat(OpenAIChat):
    path: ClassVar[str] = "/responses"
    reader: ClassVar[type[EventReader]] = ResponsesReader

    use_responses_api: bool | None = True

    def _payload(self, messages: list[BaseMessage], options: Json) -> Json:
        return {**options, "store": False, "input": [item for message in messages for item in self._converted(message)]}

    def _convert(self, message: BaseMessage) -> Any:
        if not isinstance(message, AIMessage):
            return self._get_request_payload([message])["input"]
        echo = message.response_metadata.get("echo", {})
        items = list(echo.get("reasoning_items", []))
        if message.content:
            phase = {"phase": echo["phase"]} if "phase" in echo else {}
            content = [{"type": "output_text", "text": message.content, "annotations": []}]
            items.append({"type": "message", "role": "assistant", "content": content, **phase})
        for call in message.tool_calls:
            arguments = json.dumps(call["args"], ensure_ascii=False)
            items.append({"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": arguments})
        return items
