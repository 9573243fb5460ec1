"""Saving checkpoints in the run's own thread.

LangGraph hands each save to a thread and then waits for it, which is 5% of a quick command's step. fq's graphs run one
node at a time, so nothing else uses that pool. If LangGraph stops calling this name, its own pool takes over again.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from langgraph.pregel import _executor

T = TypeVar("T")


class _InlineExecutor(Executor):
    def submit(self, function: Callable[..., T], /, *args: Any, **options: Any) -> Future[T]:
        future = Future[T]()
        try:
            future.set_result(function(*args, **options))
        except BaseException as error:
            future.set_exception(error)
        return future


def save_inline() -> None:
    vars(_executor)["get_executor_for_config"] = lambda config: _InlineExecutor()
