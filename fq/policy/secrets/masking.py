"""Overwriting the secrets in raw output. Its length stays the same, so a cursor into it still holds."""

import re

from fq.policy.secrets.redactor import Redactor


def masked(data: bytes, redactor: Redactor) -> bytes:
    text = data.decode(errors="surrogateescape")
    pieces, position = [], 0
    for start, end, _ in redactor.spans(text):
        pieces += [_encode(text[position:start]), re.sub(rb"[^\r\n]", b"*", _encode(text[start:end]))]
        position = end
    return b"".join([*pieces, _encode(text[position:])])


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
