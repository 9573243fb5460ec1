"""Giving up the optional parts of a request that a server turns out to refuse."""

import re
from dataclasses import replace
from functools import lru_cache

from fq.core.messages import Message
from fq.models.errors import ModelError
from fq.models.payload import Json
from fq.models.providers import Endpoint
from fq.models.request import Request

LEAST_OUTPUT_TOKENS = 4096

# Each option that a request can do without, and how a refusal speaks of it.
_OPTIONS = {
    "stream_options": r"stream_options",
    "tool_stream": r"tool_stream",
    "tool_choice": r"tool_choice",
    "chat_template_kwargs": r"chat_template_kwargs",
    "include": r"encrypted content is not supported",
    "reasoning_effort": r"reasoning[_ ]?effort|thinking|think value",
    "reasoning": r"reasoning(?!_content)",
    "thinking": r"thinking(?! mode)",
    "output_config": r"output_config|effort",
}
_NO_IMAGES = re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE)
_STALE = re.compile(
    r"signature|thinking.{0,30}blocks?\b|encrypted.content.{0,120}(verif|decrypt)"
    r"|^(?!.*passed back).*reasoning_content",
    re.IGNORECASE,
)


class Concessions:
    """What one endpoint has refused, so that only the first request pays for finding out."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._openai = endpoint.protocol == "openai"
        # OpenAI's reasoning models call tools only through its Responses API.
        self.use_responses = self._openai and endpoint.host.endswith("api.openai.com")
        self._options: set[tuple[str, str]] = set()
        self._echoes: set[int] = set()
        self._images: set[str] = set()
        self._renamed_limit = False

    def trim_request(self, request: Request) -> Request:
        if not (self._echoes or self._images):
            return request
        return replace(request, messages=list(map(self._trim_message, request.messages)))

    def _trim_message(self, message: Message) -> Message:
        images = [replace(image, base64="") if image.digest in self._images else image for image in message.images]
        return replace(message, images=images, echo={} if _echo_id(message) in self._echoes else message.echo)

    def give_up_images(self, error: ModelError, request: Request) -> bool:
        """Else one image that a model cannot take would fail every later turn of its session."""
        if error.kind not in ("request", "overflow", "server") or not _NO_IMAGES.search(error.said):
            return False
        sent = {image.digest for message in request.messages for image in message.images if image.base64}
        self._images |= sent
        return bool(sent)

    def trim_payload(self, payload: Json) -> Json:
        for name, value in tuple(self._options):
            if repr(payload.get(name)) == value:
                del payload[name]
        if self._renamed_limit and "max_tokens" in payload:
            payload["max_completion_tokens"] = payload.pop("max_tokens")
        return payload

    def concede(self, error: ModelError, request: Request, payload: Json) -> Request | None:
        """The request to try instead, or None if there is nothing to give up. Each one asks for less."""
        said, limit = error.said, payload.get("max_tokens", 0)
        if error.kind not in ("request", "overflow"):
            return None
        if limit and self._openai and "max_completion_tokens" in said and "upported" in said:
            self._renamed_limit = True
            return request
        if limit > LEAST_OUTPUT_TOKENS and re.search(r"max_tokens|output tokens|the completion", said):
            return replace(request, max_tokens=max(limit // 4, LEAST_OUTPUT_TOKENS))
        return request if error.kind == "request" and self._learn(said, request, payload) else None

    def _learn(self, said: str, request: Request, payload: Json) -> bool:
        if "v1/responses" in said and self._openai and "messages" in payload:
            self.use_responses = True
            return True
        if _STALE.search(said):
            # Signed thinking is bound to the history before it, which compaction rewrites.
            echoes = {_echo_id(message) for message in request.messages if message.echo}
            self._echoes |= echoes
            return bool(echoes)
        named = [name for name, words in _OPTIONS.items() if name in payload and re.search(words, said, re.I)]
        self._options |= {(name, repr(payload[name])) for name in named}
        return bool(named)


@lru_cache(maxsize=32)
def concessions_to(endpoint: Endpoint) -> Concessions:
    return Concessions(endpoint)


def _echo_id(message: Message) -> int:
    return hash(repr(message.echo))
