"""fq's messages as LangChain's, which every chat model takes."""

import hashlib
import itertools
import re
import time
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from fq.core.messages import Image, Message
from fq.models.providers import Endpoint
from fq.models.request import ModelRequest

Json = dict[str, Any]
T = TypeVar("T")

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# Providers refuse an empty message.
NOTHING = "(empty)"
GENERATION_SECONDS = 5


class RecentCache(Generic[T]):
    """Converting a message costs far more than looking it up, and every step sends the whole history.

    An entry lasts while it is used in each generation.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, T] = {}
        self._older: dict[Hashable, T] = {}
        self._began = time.monotonic()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if (now := time.monotonic()) > self._began + GENERATION_SECONDS:
            self._older, self._entries, self._began = self._entries, {}, now
        if (value := self._entries.get(key)) is None:
            value = self._entries[key] = self._older.get(key) or make()
        return value


_messages: RecentCache[BaseMessage] = RecentCache()
_numbers = itertools.count()


def to_langchain(endpoint: Endpoint, request: ModelRequest) -> list[BaseMessage]:
    """A message that has an id is shared between requests, so it must not be changed."""
    history = request.messages if endpoint.protocol == "anthropic" else _with_tool_images(request.messages)
    converted: list[BaseMessage] = [SystemMessage(request.system)] if request.system.strip() else []
    model = endpoint.name
    for message in history:
        if message.images:
            converted.append(_convert(endpoint, message))
            continue
        calls, echo = message.calls and repr(message.calls), message.echo and repr(message.echo)
        texts = (message.role, message.text, message.context, message.thinking, message.call_id)
        key = (model, message.failed, texts, calls or "", echo or "")
        converted.append(_messages.get(key, partial(_numbered, endpoint, message)))
    return converted


def _with_tool_images(messages: list[Message]) -> Iterator[Message]:
    """A tool result cannot hold an image, and nothing may come between the results of one step."""
    images: list[Image] = []
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        yield message
        if message.role == "tool" and message.images:
            images += [image for image in message.images if image.base64]
        if images and not (following and following.role == "tool"):
            yield Message("user", "The images from the tool results above.", images=images)
            images = []


def _numbered(endpoint: Endpoint, message: Message) -> BaseMessage:
    converted = _convert(endpoint, message)
    converted.id = f"fq-{next(_numbers)}"
    return converted


def _convert(endpoint: Endpoint, message: Message) -> BaseMessage:
    if message.role == "assistant":
        return _assistant(endpoint, message)
    shown = message.images if message.role == "user" or endpoint.protocol == "anthropic" else []
    urls = [f"data:{image.media_type};base64,{image.base64}" for image in shown if image.base64]
    images: list[Any] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    content = [*images, text_block(_words(message))] if images else _words(message)
    if message.role == "user":
        return HumanMessage(content)
    status = "error" if message.failed else "success"
    return ToolMessage(content, tool_call_id=_fitting_id(endpoint, message.call_id), status=status)


def _assistant(endpoint: Endpoint, message: Message) -> AIMessage:
    # Signatures mean something only to the model that made them.
    echo = message.echo if message.echo.get("model") == endpoint.name else {}
    calls = [
        {"id": _fitting_id(endpoint, call.id), "name": _fitting_name(call.name), "args": call.args}
        for call in message.calls
    ]
    text = message.text if calls else _words(message)
    if endpoint.protocol == "langchain":
        return AIMessage(**{"content": text, **echo.get("message", {})}, tool_calls=calls)
    extras = [echo.get("calls", {}).get(call.id) for call in message.calls]
    metadata = {"echo": echo, "thinking": message.thinking, "call_extras": extras}
    return AIMessage(text, tool_calls=calls, response_metadata=metadata)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def as_blocks(content: str | list[Any]) -> list[Any]:
    return [text_block(content)] if isinstance(content, str) else content


def with_cache_mark(message: Json) -> Json:
    *blocks, last = as_blocks(message["content"])
    return {**message, "content": [*blocks, {**last, **CACHE_MARK}]}


def _words(message: Message) -> str:
    unsent = [f"[image {image.name or image.digest[:12]}, not shown]" for image in message.images if not image.base64]
    words = "\n\n".join(filter(None, (message.context, *unsent, message.text)))
    return words if words.strip() else NOTHING


def _fitting_id(endpoint: Endpoint, call_id: str) -> str:
    """The id, or a stand-in where it comes from a provider with other rules."""
    if re.fullmatch(endpoint.preset.call_id_pattern, call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def _fitting_name(name: str) -> str:
    """A model may make up a tool name that its provider then refuses in the history."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]
