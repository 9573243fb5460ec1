"""Cutting a large file where its content says, so that an edit changes only the chunks around it."""

import zlib
from collections.abc import Iterator

MIN_BYTES = 16 * 2**10
MAX_BYTES = 256 * 2**10
_WINDOW_BYTES = 48
_LINES_PER_CUT = 128


def chunks(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = _cut(data, start + MIN_BYTES, start + MAX_BYTES)
        yield data[start:end]
        start = end


def _cut(data: bytes, earliest: int, latest: int) -> int:
    # Hashing only at newline bytes is what makes this quick in Python. Binary data has them too.
    position = data.find(b"\n", earliest, latest)
    while position >= 0:
        if zlib.crc32(data[position - _WINDOW_BYTES : position + _WINDOW_BYTES]) % _LINES_PER_CUT == 0:
            return position + 1
        position = data.find(b"\n", position + _WINDOW_BYTES, latest)
    return latest
