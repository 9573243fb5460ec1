"""Why a model call failed, and what to do about it."""

from typing import Literal

from fq.core.errors import FqError

Kind = Literal["auth", "unreachable", "rate_limit", "server", "overflow", "request", "timeout"]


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
        super().__init__(message, "model_failed")
        self.kind = kind
        self.retry_after = retry_after
        # The model's real context window, when an overflow error names it.
        self.window = window
        # The server's own words.
        self.said = said
        self.status = status

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("unreachable", "rate_limit", "server", "timeout")
