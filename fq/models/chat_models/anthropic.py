"""The chat model for every server that speaks Anthropic Messages."""

from typing import Any, ClassVar, Self

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, BaseMessage

from fq.models.chat_models.messages import CACHE_MARK, Json, as_blocks, text_block, with_cache_mark
from fq.models.chat_models.streaming import BatchedChatModel
from fq.models.events.anthropic import MessagesReader
from fq.models.events.base import EventReader
from fq.models.network.sdk import SdkClient
from fq.models.providers import Endpoint


class AnthropicChat(BatchedChatModel, ChatAnthropic):
    """Adds cache markers, and puts signed thinking back in its place."""

    path: ClassVar[str] = "/v1/messages"
    reader: ClassVar[type[EventReader]] = MessagesReader

    @classmethod
    def at(cls, endpoint: Endpoint, sdk: SdkClient) -> Self:
        settings: Json = {"model": endpoint.model, "client": sdk.client, "streaming": True}
        return cls(endpoint=endpoint, sdk=sdk, **settings)

    def _payload(self, messages: list[BaseMessage], options: Json) -> Json:
        system = [{**text_block(message.text), **CACHE_MARK} for message in messages if message.type == "system"]
        turns: list[Json] = []
        for turn in (self._converted(message) for message in messages if message.type != "system"):
            if turns and turns[-1]["role"] == turn["role"]:
                turn = {"role": turn["role"], "content": turns.pop()["content"] + turn["content"]}
            turns.append(turn)
        # The last marker writes the cache. The one before it, where the previous request ended, finds
        # that request's entry however many blocks a step has added.
        turns[-3:] = [with_cache_mark(turn) if turn["role"] == "user" else turn for turn in turns[-3:]]
        return {"max_tokens": self.max_tokens, **options, **({"system": system} if system else {}), "messages": turns}

    def _convert(self, message: BaseMessage) -> Any:
        if isinstance(message, AIMessage):
            message = AIMessage(_assistant_blocks(message))
        turn = self._get_request_payload([message])["messages"][0]
        return {"role": turn["role"], "content": as_blocks(turn["content"])}


def _assistant_blocks(message: AIMessage) -> list[Any]:
    thoughts = message.response_metadata.get("echo", {}).get("thoughts", [])
    blocks = [thought["block"] for thought in thoughts if not thought["calls_before"]]
    if message.text.strip():
        blocks.append(text_block(str(message.text)))
    for count, call in enumerate(message.tool_calls, 1):
        blocks.append({"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]})
        blocks += [thought["block"] for thought in thoughts if thought["calls_before"] == count]
    return blocks
