"""Why a model call failed, and what to do about it."""

from typing import Literal

from fq.core.errors import FqError
from fq.core.messages import Usage

Kind = Literal["auth", "unreachable", "rate_limit", "quota", "server", "overflow", "request", "timeout", "refusal"]


class ModelError(FqError):
    def __init__(
        self,
        message: str,
        kind: Kind = "request",
        retry_after: float | None = None,
        window: int | None = None,
        said: str = "",
        status: int = 0,
    ) -> None:
        super().__init__(message, "refused" if kind == "refusal" else "model_failed")
        self.kind = kind
        self.retry_after = retry_after
        # The most tokens that a request may hold, when an overflow error names it.
        self.window = window
        # The server's own words, and its HTTP status.
        self.said = said
        self.status = status

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed soon."""
        return self.kind in ("unreachable", "rate_limit", "server", "timeout")


class RefusalError(ModelError):
    """The model, or its provider's filter, declined to answer. The call is still billed."""

    def __init__(self, model: str, reason: str, usage: Usage) -> None:
        advice = "Reword the request in a new session, or choose another model."
        super().__init__(f"{model} refused to answer{': ' if reason else '.'}{reason}\n{advice}", "refusal")
        self.usage = usage
