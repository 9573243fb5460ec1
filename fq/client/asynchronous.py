"""The client for asyncio. A short call is the blocking one in a thread, and a long wait holds no thread."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from typing import Concatenate, Generic, Literal, ParamSpec, TypeVar

from fq.client.blocking import Client, Decision, Path, RunHandle, Setting
from fq.client.stream import Stream
from fq.protocol.events import Event, PendingApproval
from fq.protocol.frames import Frame, R, Remark, Request
from fq.protocol.runs import Outcome, RunChanged, RunSummary, Watch

B = TypeVar("B")
P = ParamSpec("P")


class _Facade(Generic[B]):
    blocking: B


def _threaded(method: Callable[Concatenate[B, P], R]) -> Callable[Concatenate[_Facade[B], P], Coroutine[None, None, R]]:
    async def call(self: _Facade[B], /, *args: P.args, **options: P.kwargs) -> R:
        import asyncio  # 30 ms, which the command line does not pay

        return await asyncio.to_thread(method, self.blocking, *args, **options)

    call.__doc__ = method.__doc__
    return call


def _giving_handle(
    method: Callable[Concatenate[Client, P], RunHandle],
) -> "Callable[Concatenate[AsyncClient, P], Coroutine[None, None, AsyncRunHandle]]":
    async def call(self: "AsyncClient", /, *args: P.args, **options: P.kwargs) -> "AsyncRunHandle":
        return AsyncRunHandle(self, await _threaded(method)(self, *args, **options))

    call.__doc__ = method.__doc__
    return call


class AsyncClient(_Facade[Client]):
    """`Client`, with each method awaited."""

    def __init__(self, cwd: Path = ".", env: Mapping[str, str] | None = None, *, client: Client | None = None) -> None:
        """Give `client` for the options that only `Client` takes."""
        self.blocking = client or Client(cwd, env)

    ask = _giving_handle(Client.ask)
    analyze = _giving_handle(Client.analyze)
    run_workflow = _giving_handle(Client.run_workflow)
    workflows = _threaded(Client.workflows)
    worktrees = _threaded(Client.worktrees)
    run = _giving_handle(Client.run)
    runs = _threaded(Client.runs)
    approvals = _threaded(Client.approvals)
    approve = _threaded(Client.approve)
    deny = _threaded(Client.deny)
    add_schedule = _threaded(Client.add_schedule)
    schedules = _threaded(Client.schedules)
    pause_schedule = _threaded(Client.pause_schedule)
    resume_schedule = _threaded(Client.resume_schedule)
    remove_schedule = _threaded(Client.remove_schedule)
    run_schedule = _giving_handle(Client.run_schedule)
    status = _threaded(Client.status)
    stop_service = _threaded(Client.stop_service)

    def using(self, **settings: Setting) -> "AsyncClient":
        return AsyncClient(client=self.blocking.using(**settings))

    def watch(self) -> AsyncIterator[RunSummary]:
        frames = self.frames(self.stream(Watch(since=time.time())))
        return (frame.run async for frame in frames if isinstance(frame, RunChanged))

    async def send(self, request: Request[R]) -> R:
        async for _ in self.frames(stream := self.stream(request)):
            pass
        return stream.result

    def stream(self, request: Request[R]) -> Stream[R]:
        return self.blocking.stream(request)

    async def frames(self, stream: Stream[R]) -> AsyncIterator[Frame]:
        async for frame in stream:
            if isinstance(frame, Remark):
                self.blocking.on_remark(frame)
            yield frame


class AsyncRunHandle(_Facade[RunHandle]):
    """`RunHandle`, with each method awaited."""

    def __init__(self, client: AsyncClient, blocking: RunHandle) -> None:
        self.client, self.blocking, self.id = client, blocking, blocking.id

    summary = _threaded(RunHandle.summary)
    steer = _threaded(RunHandle.steer)
    cancel = _threaded(RunHandle.cancel)
    interrupt = _threaded(RunHandle.interrupt)
    resume = _threaded(RunHandle.resume)
    report = _threaded(RunHandle.report)
    diff = _threaded(RunHandle.diff)
    undo = _threaded(RunHandle.undo)
    merge = _threaded(RunHandle.merge)
    discard = _threaded(RunHandle.discard)
    _decide = _threaded(RunHandle.decide)

    def events(self, after: int = 0, *, until: Literal["pause", "end"] = "pause") -> AsyncIterator[Event]:
        frames = self.client.frames(self.client.stream(self.blocking.following(after, until)))
        return (frame async for frame in frames if isinstance(frame, Event))

    async def wait(
        self, on_approval: Callable[[PendingApproval], Decision | Awaitable[Decision]] | None = None
    ) -> Outcome:
        while True:
            outcome = await self.client.send(self.blocking.waiting())
            decision = on_approval(outcome.approval) if on_approval and outcome.approval else None
            decision = await decision if isinstance(decision, Awaitable) else decision
            if not (outcome.approval and await self._decide(outcome.approval, decision)):
                return outcome
