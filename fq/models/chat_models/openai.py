"""The chat model for every server that speaks Chat Completions."""

import re
from typing import Any, ClassVar, Self

from langchain_core.messages import BaseMessage
from langchain_openai import ChatOpenAI

from fq.models.chat_models.messages import NOTHING, Json, as_blocks, text_block, with_cache_mark
from fq.models.chat_models.streaming import BatchedChatModel
from fq.models.events.base import EventReader
from fq.models.events.openai import CompletionsReader
from fq.models.network.sdk import SdkClient
from fq.models.providers import Endpoint
from fq.models.unsupported_options import unsupported_at


class OpenAIChat(BatchedChatModel, ChatOpenAI):
    """Adds the reasoning and signatures that ChatOpenAI drops."""

    path: ClassVar[str] = "/chat/completions"
    reader: ClassVar[type[EventReader]] = CompletionsReader

    use_responses_api: bool | None = False

    @classmethod
    def at(cls, endpoint: Endpoint, sdk: SdkClient) -> Self:
        # The stand-ins keep ChatOpenAI from building clients of its own.
        clients = {"root_client": sdk.client, "client": "unused", "async_client": "unused"}
        settings: Json = {"model": endpoint.model, "api_key": "unused", "streaming": True, **clients}
        return cls(endpoint=endpoint, sdk=sdk, **settings)

    def _payload(self, messages: list[BaseMessage], options: Json) -> Json:
        preset = self.endpoint.preset
        take_turns = preset.strict_turns or unsupported_at(self.endpoint).take_turns
        history: list[Json] = []
        for message in map(self._converted, messages):
            previous = history[-1]["role"] if history and message["role"] == "user" else ""
            if previous == "user" and take_turns:
                message = {"role": "user", "content": _joined(history.pop()["content"], message["content"])}
            elif previous == "tool" and preset.strict_turns:
                history.append({"role": "assistant", "content": NOTHING})
            history.append(message)
        if re.search(preset.cache_markers, self.model_name):
            for at in {0, len(history) - 1}:
                history[at] = with_cache_mark(history[at]) if history[at]["content"] else history[at]
        return {**options, "messages": history}

    def _convert(self, message: BaseMessage) -> Any:
        converted = self._get_request_payload([message])["messages"][0]
        if message.type == "ai":
            self._restore(converted, message)
        return converted

    def _restore(self, converted: Json, message: BaseMessage) -> None:
        """Put back what the provider wants to see again."""
        preset, kept = self.endpoint.preset, message.response_metadata
        echo, calls = kept.get("echo", {}), converted.get("tool_calls", [])
        converted |= {name: echo[name] for name in ("reasoning_details", "extra_content") if name in echo}
        field = echo.get("reasoning_field")
        if field == "content":
            thought = {"type": "thinking", "thinking": [text_block(kept["thinking"])]}
            converted["content"] = _joined([thought], message.content) if message.content else [thought]
        elif field and "reasoning_details" not in echo:
            converted[field] = kept["thinking"]
        elif re.search(preset.reasoning_required, self.model_name):
            converted["reasoning_content"] = ""
        extras = kept.get("call_extras", [])
        for call, extra in zip(calls, extras if any(extras) else [preset.unsigned_call], strict=False):
            if extra:
                call["extra_content"] = extra


def _joined(first: str | list[Any], second: str | list[Any]) -> str | list[Any]:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return as_blocks(first) + as_blocks(second)
