"""The chat model for every server that speaks Anthropic Messages."""

from typing import Any, ClassVar

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from fq.core.messages import Message
from fq.models.anthropic_reply import AnthropicDraft
from fq.models.draft import Draft
from fq.models.payload import Json, conversions, fitting_id, fitting_name, own_echo, sent_images, words_of
from fq.models.providers import Endpoint
from fq.models.request import Request

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# The protocol demands a limit on output. This one leaves room to write a large file.
MAX_OUTPUT_TOKENS = 32_000
THINKING_BUDGETS = {"low": 2_000, "medium": 8_000, "high": 16_000}
_ID = r"[a-zA-Z0-9_-]+"


class AnthropicChat(ChatAnthropic):
    """Builds requests, with cache markers and signed thinking. It never sees the key."""

    path: ClassVar[str] = "/v1/messages"
    draft: ClassVar[type[Draft]] = AnthropicDraft

    provider: str

    @classmethod
    def at(cls, endpoint: Endpoint) -> "AnthropicChat":
        settings: Json = {"model": endpoint.model, "provider": endpoint.provider, "api_key": "unused"}
        return cls(**settings)

    def payload(self, request: Request) -> Json:
        system = [SystemMessage([{**_text(request.system), **CACHE_MARK}])] if request.system.strip() else []
        payload = self._get_request_payload(system, stream=True, **self._options(request))
        payload["messages"] = self._history(request.messages)
        return payload

    def _options(self, request: Request) -> Json:
        most = (self.profile or {}).get("max_output_tokens") or MAX_OUTPUT_TOKENS
        limit = min(request.max_tokens or MAX_OUTPUT_TOKENS, most)
        options: Json = {"max_tokens": limit, **self._thinking(request.thinking, limit)}
        if request.tools:
            options["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
            if request.forbid_tools:
                options["tool_choice"] = {"type": "none"}
        return options

    def _thinking(self, level: str, limit: int) -> Json:
        if not level:
            return {}
        levels: Any = dict(self.profile or {}).get("reasoning_effort_levels") or ()
        # These models take an effort and refuse a budget, and some cannot stop thinking.
        if "xhigh" in levels:
            return {"output_config": {"effort": "low"}} if level == "off" else {"effort": level}
        budget = min(THINKING_BUDGETS.get(level, 0), limit // 2)
        if budget < 1024:  # the least that the protocol allows
            return {}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}

    def _history(self, messages: list[Message]) -> list[Json]:
        owner = (self.provider, self.model)
        turns: list[Json] = []
        for message in messages:
            turn = conversions.get(owner, message, self._convert)
            if turns and turns[-1]["role"] == turn["role"]:
                turn = {"role": turn["role"], "content": turns.pop()["content"] + turn["content"]}
            turns.append(turn)
        # The last marker writes the cache. The one before it, where the previous request ended, finds
        # that request's entry however many blocks a step has added.
        for at in range(len(turns) - 1, max(len(turns) - 4, -1), -1):
            if turns[at]["role"] == "user":
                *blocks, last = turns[at]["content"]
                turns[at] = {"role": "user", "content": [*blocks, {**last, **CACHE_MARK}]}
        return turns

    def _convert(self, message: Message) -> Json:
        converted: Json = self._get_request_payload([self._to_langchain(message)])["messages"][0]
        return converted

    def _to_langchain(self, message: Message) -> BaseMessage:
        if message.role == "assistant":
            return AIMessage(self._assistant_blocks(message))
        blocks: list[Any] = [
            {"type": "image", "source": {"type": "base64", "media_type": i.media_type, "data": i.base64}}
            for i in sent_images(message)
        ]
        blocks.append(_text(words_of(message)))
        if message.role == "user":
            return HumanMessage(blocks)
        return ToolMessage(
            blocks if len(blocks) > 1 else words_of(message),
            tool_call_id=fitting_id(message.call_id, _ID),
            status="error" if message.failed else "success",
        )

    def _assistant_blocks(self, message: Message) -> list[Any]:
        thoughts = own_echo(message, self.provider, self.model).get("thoughts", [])
        blocks = [thought["block"] for thought in thoughts if not thought["calls_before"]]
        if message.text.strip() or not message.calls:
            blocks.append(_text(words_of(message)))
        for count, call in enumerate(message.calls, 1):
            use = {"id": fitting_id(call.id, _ID), "name": fitting_name(call.name), "input": call.args}
            blocks.append({"type": "tool_use", **use})
            blocks += [thought["block"] for thought in thoughts if thought["calls_before"] == count]
        return blocks


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
