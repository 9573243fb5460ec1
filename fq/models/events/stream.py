"""From a reply's body, server-sent events or plain JSON, to one chunk for each batch that arrives."""

import codecs
import contextlib
import itertools
import json
import re
import time
from collections.abc import Iterator
from typing import Any

import httpx2
from langchain_core.messages import AIMessageChunk
from pydantic_core import from_json

from fq.models.errors import ModelError
from fq.models.events.base import EventReader
from fq.models.network.error_replies import error_from_event
from fq.models.network.failures import broke_off, not_a_model, stalled
from fq.models.network.receiver import Receiver

MAX_BODY_BYTES = 256 * 1024 * 1024
# How long keep-alives alone may show that a model is still at a thought or a call.
LONGEST_SILENT_WORK_SECONDS = 3600
# What reading an event of an unexpected shape raises.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
# A stream begins with "data:", "event:", "id:", "retry:" or a comment.
_EVENT_INITIALS = b"deir:"
_BETWEEN_OBJECTS = re.compile(rb"\}\n\n(?:event: [\w.]+\n)?data: \{")
_OTHER_LINE = re.compile(rb"\n[^de\n]")  # than data, an event's name, or a blank one
_EVENT_STREAM = httpx2.Headers({"content-type": "text/event-stream"})
_ANY_REQUEST = httpx2.Request("POST", "/")


def read_chunks(arriving: Receiver[bytes], reader: EventReader, timeout: float) -> Iterator[AIMessageChunk]:
    """The content decides how it is read, because servers and proxies mislabel it."""
    batches = _batches(arriving, reader, timeout)
    try:
        first = next((batch for batch in batches if batch.strip()), b"").removeprefix(codecs.BOM_UTF8).lstrip()
        if first[:1] in _EVENT_INITIALS:
            yield from _read_stream(itertools.chain([first], batches, [b"\n\n"]), reader)
        else:
            _read_whole(first + b"".join(batches), reader)
    except ModelError as error:
        # Once the model has finished, a broken connection loses only the token counts.
        if not (reader.finished and error.kind in ("unreachable", "timeout")):
            raise
    yield reader.last_chunk()


def _batches(arriving: Receiver[bytes], reader: EventReader, timeout: float) -> Iterator[bytes]:
    """Gives up on a server that sends only keep-alives, unless the model is at work."""
    progress = alive = time.monotonic()
    size = 0
    with contextlib.suppress(TimeoutError):
        while time.monotonic() < alive + timeout:
            if not (batch := b"".join(arriving.take(alive + timeout))):
                return
            if (size := size + len(batch)) > MAX_BODY_BYTES:
                raise ModelError(f"{reader.endpoint.name} sent over 256 MB. Try again.")
            yield batch
            now = time.monotonic()
            if reader.progressed:
                progress, alive, reader.progressed = now, now, False
            elif reader.working and now < progress + LONGEST_SILENT_WORK_SECONDS:
                alive = now
    raise stalled(reader.endpoint, timeout)


def _read_whole(data: bytes, reader: EventReader) -> None:
    with contextlib.suppress(*_MISSHAPEN):
        reader.read_whole(json.loads(data))
    if not reader.finished:
        raise not_a_model(reader.endpoint, data)


def _read_stream(batches: Iterator[bytes], reader: EventReader) -> Iterator[AIMessageChunk]:
    pending = bytearray()
    for batch in batches:
        searched = max(0, len(pending) - 3)
        pending += batch
        # Only whole events go to the parser, which then never waits while words are held back.
        if (end := max(pending.rfind(b"\n\n", searched), pending.rfind(b"\n\r\n", searched))) < 0:
            continue
        _read_events(bytes(pending[:end]) + b"\n\n", reader)
        del pending[: end + 1]
        if reader.closed:
            return
        if reader.text or reader.thinking:
            reader.progressed = True
            yield reader.chunk()
    if not reader.finished:
        raise broke_off(reader.endpoint)


def _read_events(data: bytes, reader: EventReader) -> None:
    data = b"\n" + data
    if failure := data.partition(b"\nerror:")[2]:  # older llama.cpp
        raise error_from_event(reader.endpoint, failure.partition(b"\n")[0].decode(errors="replace"))
    if not _OTHER_LINE.search(data):
        data = _BETWEEN_OBJECTS.sub(b"},{", data)  # as one event, a batch is parsed in about half the time
    response = httpx2.Response(200, headers=_EVENT_STREAM, content=data, request=_ANY_REQUEST)
    for event in httpx2.EventSource(response, max_event_size=None):
        text = event.data.lstrip()
        if text.startswith("{"):
            try:
                for item in _loads(f"[{text}]"):
                    reader.read_event(item)
                    if reader.closed:
                        return
            except _MISSHAPEN:
                # To skip it could drop a piece from the middle of a command.
                raise error_from_event(reader.endpoint, f"The stream holds an unreadable event: {text}") from None
        elif text.startswith("[DONE]"):
            reader.finished = reader.closed = True
            return


def _loads(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:  # the slower parser also takes control characters and lone surrogates
        return json.loads(text, strict=False)
