"""What the chat models of both protocols share when they build a request."""

import hashlib
import re
import time
from collections.abc import Callable, Hashable
from typing import Any

from fq.core.messages import Image, Message

Json = dict[str, Any]

# Providers refuse an empty message.
NOTHING = "(empty)"
GENERATION_SECONDS = 5


class ConversionCache:
    """Converting a message costs far more than looking it up, and every step sends the whole history.

    An entry lasts while it is used in each generation. Values are shared between requests, so they must not be changed.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, Json] = {}
        self._older: dict[Hashable, Json] = {}
        self._began = time.monotonic()

    def get(self, owner: Hashable, message: Message, convert: Callable[[Message], Json]) -> Json:
        if message.images:
            return convert(message)
        calls = repr(message.calls) if message.calls else ""
        echo = repr(message.echo) if message.echo else ""
        texts = (message.role, message.text, message.context, message.thinking, message.call_id, calls, echo)
        key = (owner, message.failed, texts)
        if (now := time.monotonic()) > self._began + GENERATION_SECONDS:
            self._older, self._entries, self._began = self._entries, {}, now
        if (converted := self._entries.get(key)) is None:
            converted = self._entries[key] = self._older.get(key) or convert(message)
        return converted


conversions = ConversionCache()


def words_of(message: Message) -> str:
    unsent = [f"[image {image.name or image.digest[:12]}, not shown]" for image in message.images if not image.base64]
    words = "\n\n".join(filter(None, (message.context, *unsent, message.text)))
    return words if words.strip() else NOTHING


def own_echo(message: Message, provider: str, model: str) -> Json:
    """Signatures mean something only to the model that made them."""
    return message.echo if message.echo.get("model") == f"{provider}:{model}" else {}


def sent_images(message: Message) -> list[Image]:
    return [image for image in message.images if image.base64]


def fitting_id(call_id: str, pattern: str) -> str:
    """The id, or a stand-in where it comes from a provider with other rules."""
    if re.fullmatch(pattern, call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def fitting_name(name: str) -> str:
    """A model may make up a tool name that its provider then refuses in the history."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]
