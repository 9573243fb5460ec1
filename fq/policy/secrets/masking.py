"""Overwriting the secrets in raw output. Its length stays the same, so a cursor into it still holds."""

import re

from fq.policy.secrets.redactor import Redactor

_LABEL = b"[fq-redacted]"


def masked(data: bytes, redactor: Redactor) -> bytes:
    text = data.decode(errors="surrogateescape")
    pieces, position = [], 0
    for start, end, _ in redactor.spans(text):
        pieces += [_encode(text[position:start]), re.sub(rb"[^\r\n]+", _filler, _encode(text[start:end]))]
        position = end
    return b"".join([*pieces, _encode(text[position:])])


def _filler(line: re.Match[bytes]) -> bytes:
    return (_LABEL if len(line[0]) >= len(_LABEL) else b"").ljust(len(line[0]), b"*")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
