"""What goes into a model call, and what comes out."""

from dataclasses import dataclass, field

from fq.core.messages import Message, ToolSpec, Usage

DEFAULT_TIMEOUT = 600.0


@dataclass
class ModelRequest:
    system: str
    messages: list[Message]
    tools: list[ToolSpec] = field(default_factory=list)
    # "" (the model's own default), "off", "low", "medium" or "high".
    thinking: str = ""
    max_tokens: int | None = None
    # Seconds with no progress.
    timeout: float = DEFAULT_TIMEOUT
    # The tools are still described, so that the provider's cache hits, but none may be called.
    forbid_tools: bool = False


@dataclass
class Reply:
    message: Message
    usage: Usage
    cut_off: bool = False
    # What the model could not take, for the user to hear.
    notices: list[str] = field(default_factory=list)


class Listener:
    """Hears a reply as it arrives."""

    def text(self, delta: str) -> None:
        pass

    def thinking(self, delta: str) -> None:
        pass

    def restart(self, reason: str) -> None:
        """Discard all that this call has streamed. `reason` is empty unless it is a retry."""
