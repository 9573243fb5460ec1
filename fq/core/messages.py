"""A conversation as fq stores it, independent of any provider."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class ToolCall:
    id: str
    name: str
    args: dict[str, Any]
    # Why the call must not run (cut off, or not JSON). The model gets this as the result.
    fault: str = ""


@dataclass
class Usage:
    input_tokens: int = 0  # includes the cached ones
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass
class Image:
    media_type: str
    digest: str
    name: str = ""
    # Filled in only for the request that sends the image; the transcript holds the digest.
    base64: str = ""


@dataclass
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    # What fq adds to a user's words (piped input, the time, recalled facts). It is sent before `text`.
    context: str = ""
    images: list[Image] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    thinking: str = ""
    # What the provider wants back with this message, such as signatures. Only fq.models reads it.
    echo: dict[str, Any] = field(default_factory=dict)
    call_id: str = ""
    failed: bool = False
    private: bool = False  # typed with memory off, so no fact is ever taken from it
    run: str = ""
    at: float = 0.0


@dataclass
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
