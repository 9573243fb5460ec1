"""Ending a run at its present step, so that the conversation can go on from there."""

import time
from collections.abc import Iterator

from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.text import fence
from fq.store import lifecycle
from fq.store.backends.base import numbered
from fq.store.records import Transaction
from fq.store.tables import EVENTS, REQUESTS, TRANSCRIPT, Json

_INTERRUPTED = "The user interrupted this. Follow what they say next."
_PAGE = 200


def interrupt(tx: Transaction, run: Run) -> list[str]:
    """Gives what the user had typed and the model has not seen."""
    if run.finished:
        return []
    unseen = list(run.turn.steering)
    if run.turn.start is not None:
        _keep_partial_reply(tx, run)
    elif run.kind == "agent" and (request := REQUESTS.get(tx, run.id)):
        unseen.insert(0, request.prompt)
    run.turn.interrupted = True
    lifecycle.finish(tx, run, "cancelled", interrupted=True)
    return unseen


def _keep_partial_reply(tx: Transaction, run: Run) -> None:
    """The scans need no guard: whatever changes these tables also changes the run."""
    table = TRANSCRIPT.of(run.transcript)
    [(key, last)] = table.items(tx.store, reverse=True, limit=1)
    if last.calls or (last.role == "tool" and _has_open_calls(tx, run, int(key))):
        return  # the next turn gives each call a result that says so
    step = list(_last_step(tx, run))
    said = "".join(event["text"] for event in reversed(step) if event["type"] == "text")
    tail = next((event["text"] for event in step if event["type"] == "tool_output" and run.kind == "command"), "")
    note = f"{_INTERRUPTED} Its output ended with:\n{fence(tail, 'tool_output')}" if tail else _INTERRUPTED
    messages = [*([Message("assistant", said)] if said.strip() else []), Message("user", context=note)]
    for position, message in enumerate(messages, int(key) + 1):
        message.run, message.at = run.id, round(time.time(), 3)
        table.put(tx, numbered(position), message)


def _has_open_calls(tx: Transaction, run: Run, last: int) -> bool:
    table, position = TRANSCRIPT.of(run.transcript), last
    while (message := table.get(tx.store, numbered(position))) and message.role == "tool":
        position -= 1
    return bool(message and len(message.calls) > last - position)


def _last_step(tx: Transaction, run: Run) -> Iterator[Json]:
    """The events since the last whole reply, newest first."""
    before = ""
    while page := EVENTS.of(run.id).items(tx.store, reverse=True, before=before, limit=_PAGE):
        for _, event in page:
            if event["type"] in ("reply", "retry", "resumed"):
                return
            yield event
        before = page[-1][0]
