"""The chat model for OpenAI's Responses API, used without its server-side storage."""

import json
from typing import ClassVar

from langchain_core.messages import SystemMessage

from fq.core.messages import Message
from fq.models.draft import Draft
from fq.models.openai_chat import OpenAIChat
from fq.models.payload import Json, conversions, own_echo, words_of
from fq.models.request import Request
from fq.models.responses_reply import ResponsesDraft


class ResponsesChat(OpenAIChat):
    path: ClassVar[str] = "/responses"
    draft: ClassVar[type[Draft]] = ResponsesDraft

    use_responses_api: bool | None = True

    def payload(self, request: Request) -> Json:
        system = [SystemMessage(request.system)] if request.system else []
        payload = self._get_request_payload(system, stream=True, store=False, **self._options(request))
        owner = (self.provider, self.model_name, self.path)
        for message in self._with_tool_images(request.messages):
            payload["input"] += conversions.get(owner, message, self._convert)["items"]
        return payload

    def _options(self, request: Request) -> Json:
        options: Json = {"include": ["reasoning.encrypted_content"]}
        if request.thinking == "off":
            options["reasoning"] = {"effort": "none"}
        elif request.thinking:
            options["reasoning"] = {"effort": request.thinking, "summary": "auto"}
        if request.max_tokens:
            options["max_output_tokens"] = request.max_tokens
        if request.tools:
            # Left unset, `strict` makes every optional parameter a required one.
            options["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
            if request.forbid_tools:
                options["tool_choice"] = "none"
        return options

    def _convert(self, message: Message) -> Json:
        if message.role != "assistant":
            return {"items": self._get_request_payload([self._to_langchain(message)])["input"]}
        echo = own_echo(message, self.provider, self.model_name)
        items = list(echo.get("reasoning_items", []))
        if message.text or not message.calls:
            phase = {"phase": echo["phase"]} if "phase" in echo else {}
            content = [{"type": "output_text", "text": words_of(message), "annotations": []}]
            items.append({"type": "message", "role": "assistant", "content": content, **phase})
        for call in map(self._call, message.calls):
            arguments = json.dumps(call["args"], ensure_ascii=False)
            items.append({"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": arguments})
        return {"items": items}
