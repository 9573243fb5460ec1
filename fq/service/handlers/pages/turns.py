"""A session's turns, with their events."""

import json
from collections.abc import Iterator
from itertools import groupby, takewhile

from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import cut_middle
from fq.protocol import events
from fq.protocol.overview import GetTurn, GetTurns, StoredTurn, TurnPage
from fq.protocol.records import from_json
from fq.protocol.sessions import ImageInfo
from fq.service.connection import Connection
from fq.service.handlers import sessions
from fq.service.handlers.pages.overview import card_of
from fq.store.backends.base import Store, numbered
from fq.store.tables import EVENTS, REQUESTS, RUNS, SESSION_RUNS, TRANSCRIPT
from fq.workers.worker import Worker

RESULT_CHARS = 600


def get_turn(connection: Connection, request: GetTurn) -> StoredTurn:
    records = connection.worker.records
    return _turn_of(connection.worker, records.run(records.run(request.run).root))


def get_turns(connection: Connection, request: GetTurns) -> TurnPage:
    worker, session, limit = connection.worker, sessions.find(connection, request.session), max(1, request.limit)
    members = SESSION_RUNS.of(session.id).items(worker.store, before=request.before)
    shown = [run_id for run_id, kind in members if kind != "rewound" and "." not in run_id]
    turns = [_turn_of(worker, run) for run in RUNS.get_many(worker.store, shown[-limit:])]
    return TurnPage(session=session, turns=turns, more=len(shown) > limit)


def _turn_of(worker: Worker, run: Run) -> StoredTurn:
    store = worker.store
    # The request loses its prompt as the transcript gains it, so they are read in that order.
    request, run = REQUESTS.get(store, run.id), worker.records.run(run.id)
    first = None if run.turn.start is None else TRANSCRIPT.of(run.transcript).get(store, numbered(run.turn.start))
    prompt, images = run.prompt, []
    if run.kind == "agent" and first and first.run == run.id:
        prompt, images = first.text, first.images
    elif run.kind == "agent" and request and request.prompt:
        prompt, images = request.prompt, request.images
    return StoredTurn(
        run=card_of(worker, run),
        prompt=prompt,
        images=[ImageInfo(media_type=image.media_type, digest=image.digest, name=image.name) for image in images],
        events=[*(() if request else _rebuilt(store, run)), *_joined(store, run)],
    )


def _joined(store: Store, run: Run) -> Iterator[events.Event]:
    stored = (json.loads(data) for _, data in store.scan(EVENTS.of(run.id).bucket))
    for kind, alike in groupby(stored, lambda event: event["type"]):
        group = list(alike)
        if kind in ("text", "thinking"):
            group = [{**group[-1], "text": "".join(event["text"] for event in group)}]
        elif kind == "tool_output":
            group = sorted({event["call"]: event for event in group}.values(), key=lambda event: event["seq"])
        yield from (from_json(events.Event, event) for event in group)


def _rebuilt(store: Store, run: Run) -> Iterator[events.Event]:
    """Of a run whose events have expired, all but the last."""
    for slot, message in enumerate(_messages_after_prompt(store, run)):
        if message.role == "tool":
            text = cut_middle(message.text.replace("<tool_output>\n", "").replace("\n</tool_output>", ""), RESULT_CHARS)
            yield events.ToolResultEvent(
                call=message.call_id, slot=slot, tool="", failed=message.failed, text=text, note=""
            )
        elif message.text:
            yield (events.SteeredEvent if message.role == "user" else events.TextEvent)(text=message.text)
        for call in message.calls:
            yield events.ToolCallEvent(
                call=call.id, slot=slot, tool=call.name, args=call.args, verdict="", risk="", reason="", confined=False
            )


def _messages_after_prompt(store: Store, run: Run) -> Iterator[Message]:
    if run.turn.start is None:
        return
    after = numbered(run.turn.start)
    while page := TRANSCRIPT.of(run.transcript).items(store, after=after, limit=20):
        own = list(takewhile(lambda message: message.run == run.id, (message for _, message in page)))
        yield from own
        if len(own) < len(page):
            return
        after = page[-1][0]
