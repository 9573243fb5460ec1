"""Join each stack trace, and any other continuation, to the entry that it belongs to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fq.data.logs.levels import SUPPLEMENTS
from fq.data.logs.traces import MESSAGE_CHARS, kind_of, root_exception

# An exception's message may run over this many lines before its frames begin.
MAX_GAP = 30
BATCH_LINES = 2000
_GO_CALL = re.compile(r"[\w./*()\[\]{}-]+\(.*\) *$")
_CARETS = re.compile(r"[ ~^]+$")
_TROUBLE = re.compile(r"(?i)error|exception|fail|retry|unable|cannot|could not|panic|caught")


class LogLine(NamedTuple):
    number: int
    raw: str
    text: str  # without its headers
    depth: int  # how many headers it had: an envelope's, a logger's
    level: str | None
    source: str | None  # the container, where the lines of several are mixed
    trace: str | None  # one that the record holds in a field


@dataclass
class LogEntry:
    lines: list[LogLine]
    has_trace: bool = False
    is_crash: bool = False  # a trace that no logger announced
    root: tuple[str, str] | None = field(default=None, init=False)

    def finish(self) -> "LogEntry":
        first = self.lines[0]
        if self.has_trace or first.trace:
            self.root = root_exception(first.trace or "\n".join(line.text for line in self.lines))
        return self

    @property
    def message(self) -> str:
        text = self.lines[0].text
        if self.root and kind_of(text[:MESSAGE_CHARS]) in ("traceback", "python", "frame", "link"):
            return ": ".join(filter(None, self.root))
        # Some loggers put only the category on the first line.
        if " " not in text.strip() and kind_of(text[:MESSAGE_CHARS]) != "head":
            second = next((line.text.strip() for line in self.lines[1:] if kind_of(line.text) != "blank"), "")
            if not text.strip() or (text.endswith("]") and kind_of(second) in ("other", "head")):
                return f"{text} {second}".strip()
        return text

    @property
    def level(self) -> str | None:
        first = self.lines[0]
        if self.is_crash and first.level not in ("WARN", "ERROR", "FATAL"):
            return "FATAL" if first.text.startswith(("panic", "fatal")) else "ERROR"
        return first.level or ("ERROR" if self.root else None)


def entries_of(lines: Iterable[LogLine]) -> Iterator[LogEntry]:
    """The entries that hold a trace or several lines. `lines` may leave out those far from any continuation."""
    for run in _runs(lines):
        by_source: dict[str | None, list[LogLine]] = {}
        for line in run:
            by_source.setdefault(line.source, []).append(line)
        for own in by_source.values():
            yield from (entry.finish() for entry in _joined(own) if len(entry.lines) > 1 or entry.lines[0].trace)


def _runs(lines: Iterable[LogLine]) -> Iterator[list[LogLine]]:
    """Consecutive lines. A long run is cut before a plain line that follows no frame."""
    run: list[LogLine] = []
    for line in lines:
        if run and (line.number != run[-1].number + 1 or (len(run) > BATCH_LINES and _is_break(run, line))):
            yield run
            run = []
        run.append(line)
    yield run


def _is_break(run: list[LogLine], line: LogLine) -> bool:
    if line.depth > run[-1].depth or len(run) > 100 * BATCH_LINES:
        return True
    is_plain = _kind(line) == "other" and not line.text[0].isspace() and not _GO_CALL.match(line.text[:MESSAGE_CHARS])
    return is_plain and line.depth > 0 and all(_kind(before) != "python" for before in run[-2:])


def _kind(line: LogLine) -> str:
    return kind_of(line.text[:MESSAGE_CHARS])


def _joined(lines: list[LogLine]) -> list[LogEntry]:
    entries: list[LogEntry] = []
    at = 0
    while at < len(lines):
        line, last = lines[at], entries[-1] if entries else None
        end = _trace_end(lines, at)
        if end > at and last and _belongs(lines[at], last):
            last.lines += lines[at:end]
            last.has_trace = True
        elif end > at:
            entries.append(LogEntry(lines[at:end], has_trace=True, is_crash=True))
        elif not line.raw.strip():
            pass
        elif last and _continues(line, last):
            last.lines.append(line)
        else:
            entries.append(LogEntry([line]))
        at = max(end, at + 1)
    return entries


def _continues(line: LogLine, entry: LogEntry) -> bool:
    if line.level in SUPPLEMENTS and f" {line.level}:  " in line.raw:
        return True
    is_tail = line.text[:1].isspace() or line.text.strip() in (")", ");", "}", "]", '"}') or _kind(line) == "blank"
    return is_tail and (line.depth == 0 or (line.depth < entry.lines[0].depth and not line.level))


def _belongs(first: LogLine, entry: LogEntry) -> bool:
    """A trace below a routine entry is not that entry's: the program wrote it as it died."""
    kind, head = _kind(first), entry.lines[0]
    if kind in ("frame", "python", "link"):
        return True
    if kind == "crash" or entry.has_trace:
        return False
    is_logged_with = first.depth < head.depth and kind == "head" and "." in first.text.partition(":")[0]
    return is_logged_with or head.level in ("WARN", "ERROR", "FATAL", "DEBUG") or bool(_TROUBLE.search(head.text))


def _trace_end(lines: list[LogLine], start: int) -> int:
    """Where the trace that begins at `start` ends, or `start` if none does."""
    first = lines[start]
    if _kind(first) in ("other", "blank"):
        return start
    end, frames, previous, in_python = start, 0, "", False
    for at in range(start, len(lines)):
        line, kind = lines[at], _kind(lines[at])
        if line.depth != first.depth or at - end > MAX_GAP:
            break
        if kind in ("frame", "python", "link"):
            frames += kind != "link"
            in_python = kind == "python"
            end = at + 1
        elif kind == "blank" or at == start:
            pass
        elif in_python:
            # Lines of code, and then the exception.
            is_code = line.text[0].isspace() or _CARETS.match(line.text) or (previous == "python" and line.depth > 0)
            in_python = bool(is_code) and (kind != "head" or line.text[0].isspace())
            end = at + 1
        elif kind != "other":
            if frames and not (kind == "traceback" and previous == "link"):
                break
        elif frames and (line.text[0].isspace() or line.text.rstrip() == "}") and at == end:
            end = at + 1
        elif line.depth > 0 and not line.text[0].isspace() and not _GO_CALL.match(line.text[:MESSAGE_CHARS]):
            break
        previous = previous if kind == "blank" else kind
    # Where every line has a header, one that looks like a frame may be a sentence.
    is_trace = frames > (first.depth > 0 and _kind(first) == "frame")
    return end if is_trace else start
