"""The one reconnect loop: a request's frames, across restarts of the service and of Redis."""

import select
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, suppress
from typing import Generic

from fq.client.link import Disconnected, Link, NotRunning
from fq.core.errors import FqError, UsageError
from fq.protocol import wire
from fq.protocol.frames import Change, Failure, Frame, R, Remark, Request, Success
from fq.protocol.records import from_json

RECONNECT_SECONDS = 20
FROZEN_SECONDS = 15.0
SILENT_SECONDS = 5.0


class Stream(Generic[R]):
    """`read` never waits, so one thread can serve this, a keyboard or an event loop. Iterating over it does wait."""

    result: R

    def __init__(self, context: wire.ClientContext, request: Request[R], *, start: bool = True) -> None:
        """With `start` off it is a probe: it starts no service, and soon gives up on one that does not answer."""
        if isinstance(request, Change) and not request.key:
            request = request.replace(key=wire.new_id())
        self.finished = False
        self._context, self._request, self._start = context, request, start
        self._frozen_after = FROZEN_SECONDS if start else SILENT_SECONDS
        self._link: Link | None = None
        self._trouble_since = self._retry_at = 0.0
        self._told = False

    @property
    def descriptors(self) -> list[int]:
        """Call `read` again when one of these is readable, or after `timeout` seconds."""
        return [self._link.fileno()] if self._link else []

    @property
    def timeout(self) -> float:
        return wire.HEARTBEAT_SECONDS if self._link else max(0.0, self._retry_at - time.monotonic())

    def open(self) -> None:
        """Send the request now, and not at the first `read`. That one reports any trouble."""
        with suppress(Disconnected, TimeoutError):
            self._link = Link(self._context, self._request, start=self._start, timeout=self._frozen_after)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def read(self) -> Iterator[Frame]:
        """The frames that have arrived. After the last, `finished` and `result` are set."""
        try:
            if self._link:
                yield from self._received(self._link)
            elif time.monotonic() >= self._retry_at:
                self._link = Link(self._context, self._request, start=self._start, timeout=self._frozen_after)
        except Disconnected as cause:
            self.close()
            if isinstance(cause, NotRunning) and not self._start:
                raise
            yield from self._back_off(str(cause))
        except TimeoutError:
            message = f"The service has not answered for {self._frozen_after:.0f} s, so it seems to be frozen."
            raise FqError(message, "service_frozen") from None

    def frames(self, timeout: float | None = None) -> Iterator[Frame]:
        """Raises `TimeoutError` once `timeout` seconds have passed."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with closing(self):
            while True:
                yield from self.read()
                if self.finished:
                    return
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"There was no result within {timeout} s.")
                poll = select.poll()
                for descriptor in self.descriptors:
                    poll.register(descriptor, select.POLLIN)
                poll.poll(min(self.timeout, left) * 1000)

    async def __aiter__(self) -> AsyncIterator[Frame]:
        import asyncio

        loop = asyncio.get_running_loop()
        with closing(self):
            while True:
                for frame in self.read():
                    yield frame
                if self.finished:
                    return
                readable, watched = asyncio.Event(), self.descriptors
                for descriptor in watched:
                    loop.add_reader(descriptor, readable.set)
                try:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self.timeout):
                            await readable.wait()
                finally:
                    for descriptor in watched:
                        loop.remove_reader(descriptor)

    def _received(self, link: Link) -> Iterator[Frame]:
        link.receive()
        while frame := link.next_frame():
            if isinstance(frame, Failure):
                if frame.retryable:
                    raise Disconnected(frame.message)
                raise (UsageError if frame.usage else FqError)(frame.message, frame.code, frame.subject)
            self._trouble_since, self._told = 0.0, False
            if isinstance(frame, Success):
                self.result = from_json(self._request.result_type(), frame.value)
                self.finished = self._request is link.request or not self._request.may_be_outdated(self.result)
                self.close()
                return
            self._request = self._request.rest_after(frame)
            yield frame
        if link.silent_for > self._frozen_after:
            link.receive()  # the caller may have been slow with the last frame
        if link.silent_for > self._frozen_after:
            raise TimeoutError
        if link.silent_for > SILENT_SECONDS:
            yield from self._tell("The service does not answer.", self._frozen_after)

    def _back_off(self, cause: str) -> Iterator[Remark]:
        now = time.monotonic()
        self._trouble_since = self._trouble_since or now
        waited = now - self._trouble_since
        if waited > RECONNECT_SECONDS:
            reason = cause or f"The service keeps ending. {wire.service_path(self._context.env)}.log has the details."
            raise FqError(f"{reason} Gave up after {RECONNECT_SECONDS} s.", "service_unavailable")
        self._retry_at = now + min(0.25, 0.005 + waited / 4)
        if waited > 0.2 and cause:
            yield from self._tell(cause, RECONNECT_SECONDS)

    def _tell(self, cause: str, limit: float) -> Iterator[Remark]:
        if not self._told:
            self._told = True
            yield Remark(message=f"{cause} Waiting up to {limit:.0f} s for it.")
