"""Feeding a reply's body, server-sent events or plain JSON, into its draft."""

import codecs
import contextlib
import itertools
import json
import time
from collections.abc import Iterator

from fq.models.draft import Draft
from fq.models.refusals import stream_refusal
from fq.models.transport import broke_off, not_a_model, stalled

# What reading an event of an unexpected shape raises.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
_decode = json.JSONDecoder(strict=False).raw_decode
# A stream begins with "data:", "event:", "id:", "retry:" or a comment.
_EVENT_INITIALS = b"deir:"


def read_body(batches: Iterator[bytes], draft: Draft) -> None:
    """The content decides how it is read, because servers and proxies mislabel it."""
    watched = _watched(batches, draft)
    first = next((batch for batch in watched if batch.strip()), b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if first[:1] in _EVENT_INITIALS:
        _read_events(itertools.chain([first], watched, [b"\n\n"]), draft)
    else:
        _read_whole(first + b"".join(watched), draft)


def _watched(batches: Iterator[bytes], draft: Draft) -> Iterator[bytes]:
    """Flush the draft after each batch, and give up on a server that sends only keep-alives."""
    timeout = draft.request.timeout
    deadline = time.monotonic() + timeout
    for batch in batches:
        yield batch
        if draft.flush():
            deadline = time.monotonic() + timeout
        elif time.monotonic() > deadline:
            raise stalled(draft.endpoint, timeout)


def _read_whole(data: bytes, draft: Draft) -> None:
    with contextlib.suppress(*_MISSHAPEN):
        draft.read_whole(json.loads(data))
    if not draft.finished:
        raise not_a_model(draft.endpoint, data)


def _read_events(batches: Iterator[bytes], draft: Draft) -> None:
    unended: list[bytes] = []
    unparsed = ""
    for batch in batches:
        lines, newline, rest = batch.rpartition(b"\n")
        if newline:
            # Whole lines only, so that no character is split.
            text = b"".join([*unended, lines]).decode(errors="replace")
            unparsed = _read_lines(text.split("\n"), unparsed, draft)
            unended = []
        if draft.closed:
            return
        unended.append(rest)
    if not draft.finished:
        raise broke_off(draft.endpoint)


def _read_lines(lines: list[str], unparsed: str, draft: Draft) -> str:
    """Returns the start of an event whose data goes on in a later line."""
    for line in lines:
        if line.startswith("data:"):
            unparsed = _read_data(unparsed + line[5:].lstrip(), draft)
            if draft.closed:
                break
        elif unparsed and not line.strip():
            # To skip it could drop a piece from the middle of a command.
            raise stream_refusal(draft.endpoint, f"The stream holds a broken event: {unparsed}")
        elif line.startswith("error:"):  # older llama.cpp
            raise stream_refusal(draft.endpoint, line[6:])
    return unparsed


def _read_data(data: str, draft: Draft) -> str:
    if not data.startswith("{"):
        if data.startswith("[DONE]"):
            draft.finished = draft.closed = True
        return ""
    try:
        event, _ = _decode(data)
    except (ValueError, RecursionError):
        return data
    try:
        draft.read_event(event)
    except _MISSHAPEN:
        raise stream_refusal(draft.endpoint, f"The stream holds an unreadable event: {data}") from None
    return ""
