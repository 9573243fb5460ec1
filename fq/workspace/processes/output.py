"""A command's output as a reader wants it: each line as it last looked, in parts that fit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fq.core.encoding import SHOW_BYTES
from fq.workspace.processes.wrapper import SEGMENT_BYTES

# Colours, cursor movements, and titles or links.
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|\([A-Z0-9])|\x08+")
_TO_LINE_START = re.compile(rb"\r|\x1b\[[01]?G")
_WORD_END = re.compile(rb"[^\s\"',;]{1,500}\Z")
_WORD_START = re.compile(rb"[^\s\"',;]{0,500}")
_CONTEXT_BYTES = 16_000


@dataclass(frozen=True)
class OutputPart:
    text: str
    start: int  # byte positions in the raw output
    end: int


class SavedOutput:
    """The files `out.N` in a call's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, data: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number, start in enumerate(range(0, len(data), SEGMENT_BYTES)):
            (self._folder / f"out.{number}").write_bytes(data[start : start + SEGMENT_BYTES])

    def size(self) -> int:
        last = max(self._segments(), default=None)
        return 0 if last is None else last * SEGMENT_BYTES + (self._folder / f"out.{last}").stat().st_size

    def head(self, start: int, end: int, limit: int) -> OutputPart:
        """Whole lines from `start`, of about `limit` bytes once cleaned."""
        if start < end and not (data := self._read(start, min(end, start + SEGMENT_BYTES))):
            kept = min([*(at for n in self._segments() if (at := n * SEGMENT_BYTES) > start), end])
            return OutputPart(f"[... {kept - start:,} bytes are no longer kept ...]\n", start, kept)
        lines: list[bytes] = []
        position = start
        for raw in _lines(data if start < end else b""):
            if len(line := _last_frame(raw)) > limit:
                if not lines:
                    # Cut between words, so that no secret is split into two halves that redaction would miss.
                    raw = _WORD_END.sub(b"", raw[:limit]) or raw[:limit]
                    lines, position = [_last_frame(raw)], position + len(raw)
                break
            lines.append(line)
            position, limit = position + len(raw), limit - len(line)
        return OutputPart(b"".join(lines).decode(errors=SHOW_BYTES), start, position)

    def tail(self, start: int, end: int, limit: int, reach: int = SEGMENT_BYTES) -> OutputPart:
        """Whole lines up to `end`, of about `limit` bytes once cleaned, from the last `reach` raw bytes."""
        first = max(start, end - reach)
        raws = list(_lines(self._read(first, end)))
        lines: list[bytes] = []
        position = end
        for raw in reversed(raws[first > start and len(raws) > 1 :]):
            if len(line := _last_frame(raw)) > limit:
                if not lines:
                    raw = _WORD_START.sub(b"", raw[-limit:], count=1)
                    lines, position = [_last_frame(raw)], position - len(raw)
                break
            lines.append(line)
            position, limit = position - len(raw), limit - len(line)
        return OutputPart(b"".join(reversed(lines)).decode(errors=SHOW_BYTES), position, end)

    def whole(self) -> str:
        parts, size = [OutputPart("", 0, 0)], self.size()
        while parts[-1].end < size:
            parts.append(self.head(parts[-1].end, size, SEGMENT_BYTES // 2))
        return "".join(part.text for part in parts)

    def rewrite(self, change: Callable[[bytes], bytes], *, ended: bool) -> None:
        """Change in place what has come since the last time. `change` keeps the length.

        While the command runs, its last line is left alone, since half of a secret is not recognised.
        """
        record, size = self._folder / "rewritten", self.size()
        done = int(record.read_text() or 0) if record.exists() else 0
        if size <= done:
            return
        numbers = sorted(self._segments())
        for first in (number for number in numbers if number - 1 not in numbers):  # the middle may be gone
            start = max(first * SEGMENT_BYTES, done - _CONTEXT_BYTES)
            data = self._read(start, size)
            data = data if ended else data[: data.rfind(b"\n") + 1]
            if (changed := change(data)) != data:
                self._write(start, changed)
        record.write_text(str(start + len(data)))

    def _write(self, start: int, data: bytes) -> None:
        while data:
            segment, offset = divmod(start, SEGMENT_BYTES)
            with (self._folder / f"out.{segment}").open("r+b") as file:
                file.seek(offset)
                written = file.write(data[: SEGMENT_BYTES - offset])
            start, data = start + written, data[written:]

    def _segments(self) -> list[int]:
        return [int(path.suffix[1:]) for path in self._folder.glob("out.*")]

    def _read(self, start: int, end: int) -> bytes:
        """It stops at a segment that is no longer kept."""
        parts = []
        while start < end:
            segment, offset = divmod(start, SEGMENT_BYTES)
            length = min(end - start, SEGMENT_BYTES - offset)
            try:
                with (self._folder / f"out.{segment}").open("rb") as file:
                    file.seek(offset)
                    parts.append(file.read(length))
            except FileNotFoundError:
                break
            start += length
        return b"".join(parts)


def without_frame_counts(text: str) -> str:
    """For people, who know a progress bar when they see one."""
    return re.sub(r" \[after \d+ overwritten by \\r\]$", "", text, flags=re.MULTILINE)


def _lines(data: bytes) -> Iterator[bytes]:
    return (line[0] for line in re.finditer(rb"[^\n]*\n|[^\n]+", data))


def _last_frame(line: bytes) -> bytes:
    """What a terminal would end up showing. Dropped frames are counted, in case they were a file's lines."""
    if b"\r" not in line and b"\x1b" not in line and b"\b" not in line:
        return line
    body = line.removesuffix(b"\n")
    frames = [frame for part in _TO_LINE_START.split(body) if (frame := _ESCAPES.sub(b"", part)).strip()] or [b""]
    dropped = b" [after %d overwritten by \\r]" % (len(frames) - 1) if len(frames) > 1 else b""
    return frames[-1] + dropped + line[len(body) :]
