"""What the readers of all protocols share.

LangChain's own readers drop reasoning and signatures, complete a call that was cut off, and cost 100 µs an event.
"""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessageChunk

from fq.core.messages import Usage
from fq.models.providers import Endpoint


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    # What the provider wants back with this call.
    extra: Any = None


class EventReader(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # What has arrived since the last chunk.
        self.text: list[str] = []
        self.thinking: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self.echo: dict[str, Any] = {}
        # Whether an event since the last chunk was more than a keep-alive.
        self.progressed = False
        # The model has begun a thought or a call, which it may work on without sending any of it.
        self.working = False
        # The model has ended its turn; `closed` once the stream has nothing more either.
        self.finished = self.closed = self.cut_off = False
        # The reason, which may be empty, if the model declined.
        self.refusal: str | None = None

    @abstractmethod
    def read_event(self, event: dict[str, Any]) -> None:
        """Take in one event of a stream."""

    @abstractmethod
    def read_whole(self, body: dict[str, Any]) -> None:
        """Take in a reply that came as one JSON body."""

    def chunk(self, **fields: Any) -> AIMessageChunk:
        """The words that have arrived since the last one."""
        text, thinking = "".join(self.text), "".join(self.thinking)
        self.text, self.thinking = [], []
        reasoning = {"reasoning_content": thinking} if thinking else {}
        return AIMessageChunk(content=text, additional_kwargs=reasoning, **fields)

    def last_chunk(self) -> AIMessageChunk:
        arguments = ["".join(call.pieces) for call in self.calls]
        # LangChain would guess the end of broken arguments, in quadratic time, so they travel beside the calls.
        broken = {at: text for at, text in enumerate(arguments) if not _is_json(text)}
        calls = [
            {"index": at, "id": call.id, "name": call.name, "args": "" if at in broken else arguments[at]}
            for at, call in enumerate(self.calls)
        ]
        metadata = {
            "finish_reason": "refusal" if self.refusal is not None else "length" if self.cut_off else "stop",
            "stop_details": {"explanation": self.refusal},
            "broken_arguments": broken,
            "echo": self.echo,
            "call_extras": {at: call.extra for at, call in enumerate(self.calls) if call.extra},
        }
        usage = self.usage
        counts = {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "input_token_details": {"cache_read": usage.cached_tokens, "cache_creation": usage.cache_write_tokens},
        }
        return self.chunk(
            tool_call_chunks=calls, response_metadata=metadata, usage_metadata=counts, chunk_position="last"
        )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
