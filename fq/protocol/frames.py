"""A request, and the frames that answer any request."""

from collections.abc import Callable
from typing import Generic, Self, TypeVar, cast, get_args

from fq.core.errors import ErrorCode
from fq.protocol.records import Record, Tagged

R = TypeVar("R")
C = TypeVar("C")


class Frame(Tagged):
    """One line of the service's answer."""


class Success(Frame):
    type = "success"
    value: object


class Failure(Frame):
    type = "failure"
    message: str
    code: ErrorCode
    subject: str = ""
    usage: bool = False  # the request itself was wrong
    retryable: bool = False


class Remark(Frame):
    """Something to tell the user that is no part of a run."""

    type = "remark"
    message: str
    code: ErrorCode | None = None
    subject: str = ""


class Request(Record, Generic[R]):
    """`R` is the type of its result."""

    @classmethod
    def result_type(cls) -> type[R]:
        return cast(type[R], get_args(getattr(cls, "__orig_bases__")[0])[0])  # noqa: B009

    @classmethod
    def handled_by(cls, handler: Callable[[C, Self], R]) -> tuple[type[Self], Callable[[C, Self], R]]:
        """A row of the service's table, which a type checker holds to this request and its result."""
        return cls, handler

    def rest_after(self, frame: Frame) -> "Request[R]":
        """What to ask for if the connection is lost after this frame."""
        return self

    def may_be_outdated(self, result: R) -> bool:
        """Whether the caller may have changed this result, in answer to the frames that came before it."""
        return False


class Change(Request[R]):
    """A request that changes something. Sent again with the same key, it gets its first result and changes nothing."""

    key: str = ""  # the client makes one up if there is none
