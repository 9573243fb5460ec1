"""Cutting what a model must read into windows that fit its context."""

import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fq.core.errors import UsageError
from fq.core.text import cut_middle
from fq.data.figures import counted

# With the plan and the summary, and a second try for each, a job stays under 50 model calls.
MOST_WINDOWS = 20
# A model overlooks more in a long window, and a failed one costs more.
WINDOW_TOKENS = 8000
INSTRUCTION_TOKENS = 650
LEAST_CONTEXT = 2048
OVERLAP = 0.1
_DENSE = (string.digits + string.punctuation).encode()


@dataclass(frozen=True)
class Window:
    label: str  # says what is missing from the report if the window fails
    text: str


@dataclass(frozen=True)
class Room:
    """How a model's context is shared out, in tokens."""

    reply: int
    schema: int
    focus: int  # the question and the perspectives
    summary: int
    evidence: int

    @classmethod
    def within(cls, context: int) -> "Room":
        if context < LEAST_CONTEXT:
            raise UsageError(
                f"The model's context of {context:,} tokens is too small for an analysis, which needs "
                f"{LEAST_CONTEXT:,}. Raise it, choose another model, or use --no-model."
            )
        reply, schema = min(4000, context // 4), min(3000, context // 10)
        focus, summary = min(1000, context // 16), min(500, context // 20)
        left = context - INSTRUCTION_TOKENS - reply - schema - focus - summary
        return cls(reply, schema, focus, summary, min(WINDOW_TOKENS, left))


def tokens(text: str) -> int:
    """An estimate that errs high: many tokenizers spend a token on each digit and punctuation mark."""
    data = text.encode(errors="replace")
    loose = len(data.translate(None, _DENSE))
    return len(data) - loose + loose // 3 + 1


def fit(text: str, most: int) -> str:
    """The text, with its middle cut out if it is longer than `most` tokens."""
    length, cut = len(text), text
    while (size := tokens(cut)) > most and length > 2:
        length = max(2, min(length - 1, length * most // size))
        cut = cut_middle(text, length)
    return cut


def pack(items: list[str], room: int) -> tuple[list[Window], int]:
    """Windows of the items, in order, and how many items at the end did not fit into any."""
    windows, done = list[Window](), 0
    for batch in _batches(((0, item) for item in items), room, overlap=0):
        if len(windows) == MOST_WINDOWS:
            break
        label = f"{counted(len(batch), 'piece')} of evidence ({done + 1} to {done + len(batch)})"
        windows.append(Window(label, "\n".join(text for _, text in batch)))
        done += len(batch)
    return windows, len(items) - done


def slide(table: str, header: str, rows: Iterable[tuple[int, str]], room: int) -> Iterator[Window]:
    """Windows over every row, given with its line. Each begins with the last tenth of the one before."""
    header = fit(header, room // 4)
    for batch in _batches(rows, room - tokens(header), OVERLAP):
        label = f"lines {batch[0][0]:,} to {batch[-1][0]:,} of {table}"
        yield Window(label, "\n".join([header, *(text for _, text in batch)]))


def _batches(items: Iterable[tuple[int, str]], room: int, overlap: float) -> Iterator[list[tuple[int, str]]]:
    batch: list[tuple[int, str]] = []
    used = 0
    for key, text in items:
        if (size := tokens(text)) > room:
            text, size = fit(text, room), room
        if batch and used + size > room:
            yield batch
            batch = batch[len(batch) - round(len(batch) * overlap) :]
            used = sum(tokens(kept) for _, kept in batch)
            if used + size > room:
                batch, used = [], 0
        batch.append((key, text))
        used += size
    if batch:
        yield batch
