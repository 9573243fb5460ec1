"""Reading a file in numbered windows."""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TextIO

from fq.core.encoding import SHOW_BYTES, SHOWN_BYTE, encoding_of, is_pdf
from fq.core.errors import FqError
from fq.workspace.files import pdf
from fq.workspace.files.near_misses import missing
from fq.workspace.files.opening import MAX_FILE_BYTES, digest, explained, open_regular, read_head, size_text

DEFAULT_LINES = 2000
MAX_CHARS = 40_000
MAX_LINE_CHARS = 2000
MAX_SCAN_CHARS = 2**30
_CHUNK_CHARS = 2**18
NOT_UTF8 = "[This file is not UTF-8. <0xNN> stands for one byte of its own encoding; write it so in an edit.]"


class PastTheEnd(FqError):
    def __init__(self, lines: int) -> None:
        super().__init__(f"The file ends at line {lines}. Use an offset no greater than that.")
        self.lines = lines


@dataclass(frozen=True)
class TextWindow:
    text: str
    fingerprint: str
    next_line: int = 0  # the first line after those shown; 0 if they reach the end
    images: list[tuple[str, str, bytes]] = field(default_factory=list)  # a PDF's scanned pages


def fingerprint(path: Path) -> str:
    """A digest of the file's content; empty if there is no such file."""
    with explained("read", path):
        try:
            with open_regular(path) as file:
                return _fingerprint(file, read_head(file))
        except (FileNotFoundError, NotADirectoryError):
            return ""


def read_window(path: Path, offset: int = 1, limit: int | None = None, max_images: int = 0) -> TextWindow:
    """Up to `limit` numbered lines from line `offset`, and how to read on."""
    if offset < 0 or (limit is not None and limit < 1):
        raise FqError("offset is the first line to read and limit the number of lines: both start at 1.")
    with explained("read", path):
        if not path.exists():
            raise missing(path)
        with open_regular(path) as file:
            head = read_head(file)
            if is_pdf(head):
                if len(head) > MAX_FILE_BYTES:
                    raise FqError(f"The PDF is over the limit of {size_text(MAX_FILE_BYTES)}. Split it first.")
                pages = pdf.read_pages(head, max(offset, 1), limit or DEFAULT_LINES, MAX_CHARS, max_images)
                return TextWindow(pages.text, digest(head), images=pages.images)
            text, next_line = _window_text(file, head, max(offset, 1), limit or DEFAULT_LINES, MAX_CHARS)
            return TextWindow(text, _fingerprint(file, head), next_line)


def line_count(path: Path) -> int:
    try:
        read_window(path, sys.maxsize)
    except PastTheEnd as end:
        return end.lines
    return 0  # it is not text


def _fingerprint(file: BinaryIO, head: bytes) -> str:
    if len(head) <= MAX_FILE_BYTES:
        return digest(head)
    status = os.fstat(file.fileno())
    return digest(f"{digest(head)} {status.st_size} {status.st_mtime_ns}".encode())


def _window_text(file: BinaryIO, head: bytes, offset: int, limit: int, max_chars: int) -> tuple[str, int]:
    size = size_text(os.fstat(file.fileno()).st_size)
    encoding = encoding_of(head)
    if encoding is None:
        return f"[A binary file of {size}: it holds NUL bytes, so it cannot be shown as text.]", 0
    source = io.BytesIO(head) if len(head) <= MAX_FILE_BYTES else file
    source.seek(len(encoding.mark))
    # Lines end at LF, as they do for search, unless the file has only CR.
    stream = io.TextIOWrapper(source, encoding.codec, SHOW_BYTES, newline="\n" if b"\n" in head else None)
    try:
        width = max_chars if limit == 1 else min(MAX_LINE_CHARS, max_chars)
        text, next_line = _numbered(_lines(stream, offset, width), offset, limit, max_chars)
    finally:
        stream.detach()
    undecoded = (byte := SHOWN_BYTE.search(text)) and byte[0].encode() not in head
    return (f"{text}\n{NOT_UTF8}" if undecoded else text), next_line


def _numbered(lines: Iterator[str], offset: int, limit: int, max_chars: int) -> tuple[str, int]:
    rows: list[str] = []
    for number, line in enumerate(lines, offset):
        row = f"{number}\t{line}"
        max_chars -= len(row) + 1
        if rows and (len(rows) == limit or max_chars < 0):
            rows.append(f"[Lines {offset}-{number - 1} shown. Read on with offset={number}.]")
            return "\n".join(rows), number
        rows.append(row)
    return "\n".join(rows) or "[The file is empty.]", 0


def _lines(stream: TextIO, offset: int, width: int) -> Iterator[str]:
    """The lines from number `offset` on, cut to `width`, holding one chunk in memory at a time."""
    count, partial = 0, ""
    for _ in range(MAX_SCAN_CHARS // _CHUNK_CHARS):
        chunk = stream.read(_CHUNK_CHARS)
        if not chunk:
            break
        if count + (ends := chunk.count("\n")) < offset - 1:
            count, partial = count + ends, chunk.rpartition("\n")[2][:1]
            continue
        *whole, partial = (partial + chunk).split("\n")
        yield from (_cut(line, width) for line in whole[max(offset - 1 - count, 0) :])
        count, partial = count + len(whole), partial[: width + 2]
    else:
        raise FqError("That is too far into a very large file. Use search, or `tail` in the shell.")
    count += bool(partial)
    if offset > max(count, 1):
        raise PastTheEnd(count)
    if partial:
        yield _cut(partial, width)


def _cut(line: str, width: int) -> str:
    line = line.removesuffix("\r")
    if len(line) <= width:
        return line
    advice = "; read it alone with limit=1 to see more" if width == MAX_LINE_CHARS else ""
    return f"{line[:width]}[... line cut{advice}]"
