"""What the chat models of both protocols share when they build a request."""

import hashlib
import re
from collections.abc import Callable, Hashable
from typing import Any

from fq.core.messages import Image, Message

Json = dict[str, Any]

# Providers refuse an empty message.
NOTHING = "(empty)"
MAX_CACHED_CHARACTERS = 8_000_000


class ConversionCache:
    """Converting a message costs far more than looking it up, and every step sends the whole history.

    Its values are shared between requests, so they must not be changed.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, Json] = {}
        self._size = 0

    def get(self, owner: Hashable, message: Message, convert: Callable[[Message], Json]) -> Json:
        if message.images:
            return convert(message)
        calls = repr(message.calls) if message.calls else ""
        echo = repr(message.echo) if message.echo else ""
        texts = (message.role, message.text, message.context, message.thinking, message.call_id, calls, echo)
        key = (owner, message.failed, texts)
        if (converted := self._entries.get(key)) is None:
            self._size += sum(map(len, texts)) + 1000
            if self._size > MAX_CACHED_CHARACTERS:
                self._entries, self._size = {}, 0
            converted = self._entries[key] = convert(message)
        return converted


conversions = ConversionCache()


def words_of(message: Message) -> str:
    unsent = [
        f"[image {image.name or image.digest[:12]}, not shown]"
        for image in message.images
        if not image.base64
    ]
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
