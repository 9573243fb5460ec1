"""A page's one stream of server-sent events.

    changed  some run's status or approval, or the list of sessions, may have changed
    state    the number of runs that wait, and at first the theme
    outline  the recent sessions, and the title and rewound runs of the page's own
    problem  why the stream ends
    patch    HTML that replaces the element with its id, or else is added to a named one

The page says which `seq` it has of each run. It gets every block that changed after that, whole.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress

from starlette.responses import Response, StreamingResponse

from fq.client import FqError, UsageError
from fq.protocol.events import Event
from fq.protocol.frames import Remark
from fq.protocol.overview import GetOutline, GetOverview, GetTurn, GetTurns, Outline
from fq.protocol.runs import Follow, RunChanged, RunSummary, Watch
from fq.protocol.settings import GetSetting
from fq.web.render.patches import Patcher
from fq.web.render.templates import macro
from fq.web.render.turns import TurnView
from fq.web.screen import Visit, WebScreen, explained

CHECK_SECONDS = 0.25
HEARTBEAT_SECONDS = 5
# No run announces a rename, a rewind or a deletion, so they are looked for.
OUTLINE_SECONDS = 1
# A large block is sent whole each time, so it is sent less often as it grows.
BYTES_A_SECOND = 1_000_000
_COUNTS = GetOverview(limit=0, unfinished=0)
screen = WebScreen()


@screen.get("/live")
async def live(visit: Visit) -> Response:
    stream = LiveStream(visit)
    return StreamingResponse(stream.lines(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


class LiveStream:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.client, self.session = visit, visit.client, visit["session"]
        pairs = (pair.partition(":") for pair in visit["seen"].split(","))
        self.seen = {run: int(seq) for run, _, seq in pairs if seq.isascii() and seq.isdecimal() and len(seq) < 12}
        self.patchers: dict[str, Patcher] = {}
        self.followers: dict[str, asyncio.Task[None]] = {}
        self.outdated: set[str] = set()  # runs to read anew
        self.stale: set[str] = set()  # runs whose status must be shown again
        self.news, self.changes = asyncio.Event(), asyncio.Event()
        self.notices: dict[str, object] = {}  # by name, the next event of each kind but `patch`
        self.tasks: set[asyncio.Task[None]] = set()
        self.outline: Outline | None = None
        self.failure: BaseException | None = None

    async def lines(self) -> AsyncIterator[str]:
        self._start(self._keep_up())
        spoke = time.monotonic()
        try:
            while not (self.visit.device.revoked or self.visit.server.closing):
                if isinstance(self.failure, FqError):
                    yield _event("problem", {"error": explained(self.failure)})
                    return
                if self.failure:
                    raise self.failure
                self.news.clear()
                text = "".join(self._pending())
                if text or time.monotonic() - spoke > HEARTBEAT_SECONDS:
                    yield text or ":\n\n"
                    spoke = time.monotonic()
                    await asyncio.sleep(min(1, len(text) / BYTES_A_SECOND))
                await _wait_for(self.news, CHECK_SECONDS)
        finally:
            for task in list(self.tasks):
                task.cancel()

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            if not task.cancelled() and task.exception():
                self.failure = task.exception()
                self.news.set()

        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task

    def _notify(self, name: str, **data: object) -> None:
        self.notices[name] = data
        self.news.set()

    async def _watch(self, cursor: int) -> None:
        self._notify("changed")  # since the page was rendered
        async for frame in self.client.stream(Watch(since=time.time(), cursor=cursor)):
            if isinstance(frame, RunChanged):
                if frame.run.id in self.seen or (self.session and frame.run.session == self.session):
                    self._note_change(frame.run)
                self._notify("changed")
                self.changes.set()

    def _note_change(self, run: RunSummary) -> None:
        """A workflow is queued anew at each step, which is no reason to read all its events again."""
        view = self.patchers[run.id].view if run.id in self.patchers else None
        if view and not (view.ended or view.run.needs_user) and {view.run.status, run.status} <= {"queued", "running"}:
            view.run = view.run.replace(status=run.status)
            self.stale.add(run.id)
        else:
            self.outdated.add(run.id)

    async def _keep_up(self) -> None:
        self._start(self._watch((await self.client.send(_COUNTS)).cursor))
        theme = await self.client.send(GetSetting(name="theme"))
        await self._read_outline()
        if self.outline and self.outline.title is not None:
            oldest = min(self.seen, default="")
            page = await self.client.send(GetTurns(session=self.session))
            for turn in (turn for turn in page.turns if turn.run.id >= oldest):
                self._show(TurnView(turn))
        self.outdated |= self.seen.keys() - self.patchers.keys()
        while True:
            self.changes.clear()
            outdated, self.outdated = self.outdated, set()
            for run in sorted(outdated):
                with suppress(UsageError):  # deleted meanwhile
                    self._show(TurnView(await self.client.send(GetTurn(run=run))))
            self._notify("state", waiting=(await self.client.send(_COUNTS)).waiting, theme=theme)
            theme = ""  # the page may have changed it since
            while not self.changes.is_set():
                await _wait_for(self.changes, OUTLINE_SECONDS)
                await self._read_outline()

    async def _read_outline(self) -> None:
        outline = await self.client.send(GetOutline(session=self.session))
        if outline != self.outline:
            recent = macro("parts.html", "recent_chats", outline.recent, self.session)
            self._notify("outline", recent=recent, title=outline.title, rewound=outline.rewound)
            self._notify("changed")
        self.outline = outline

    def _show(self, view: TurnView) -> None:
        run = view.run.id
        if follower := self.followers.pop(run, None):
            follower.cancel()
        self.patchers[run] = Patcher(view)
        if not view.ended:
            self.followers[run] = self._start(self._follow(view))
        self.stale.add(run)
        self.news.set()

    async def _follow(self, view: TurnView) -> None:
        async for frame in self.client.stream(Follow(run=view.run.id, after=view.seq)):
            if isinstance(frame, Event):
                view.add(frame)
                self.news.set()
            elif isinstance(frame, Remark):
                view.delay = frame.message
                self.stale.add(view.run.id)
                self.news.set()
        if not view.run.finished:
            self.outdated.add(view.run.id)
            self.changes.set()

    def _pending(self) -> list[str]:
        found = []
        for run, patcher in sorted(self.patchers.items()):
            had = self.seen.get(run)
            if had is None or patcher.view.seq > had or run in self.stale:
                self.seen[run] = seq = max(patcher.view.seq, had or 0)
                patch = {"run": run, "seq": seq, "parts": patcher.parts_after(had)}
                found.append(_event("patch", patch, f"{run}:{seq}"))
        self.stale.clear()
        found += [_event(name, data) for name, data in self.notices.items()]
        self.notices.clear()
        return found


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _event(name: str, data: object, position: str = "") -> str:
    return f"event: {name}\n" + f"id: {position}\n" * bool(position) + f"data: {json.dumps(data)}\n\n"
