"""Printing. Whatever came from a model, a tool or a file goes through `harmless` on its way to a terminal."""

import json
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

from fq.core.text import harmless

Json = dict[str, Any]
LAST_COLUMN = 20


def say(text: str) -> None:
    sys.stdout.write(harmless(text) + "\n")
    sys.stdout.flush()


def say_exactly(text: str) -> None:
    """A document: unchanged in a pipe or a file."""
    sys.stdout.write(harmless(text) if sys.stdout.isatty() else text)


def say_json(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")


def remark(text: str) -> None:
    sys.stderr.write(harmless(text) + "\n")
    sys.stderr.flush()


def complain(text: str) -> None:
    remark(f"fq: {text}")


def say_table(rows: Sequence[Sequence[object]], spare: Sequence[str] = ()) -> None:
    """The first row is the header. A narrow terminal loses the `spare` columns, then the end of the last."""
    columns = [[" ".join(str(cell).split()) for cell in column] for column in zip(*rows, strict=True)]
    room = (os.get_terminal_size(1).columns or 80) if sys.stdout.isatty() else sys.maxsize

    def start_of_last() -> int:
        return sum(max(map(len, column)) + 2 for column in columns[:-1])

    for name in spare:
        if start_of_last() + LAST_COLUMN > room:
            columns = [column for column in columns if column[0] != name]
    room, widths = (
        max(room, start_of_last() + LAST_COLUMN),
        [max(map(len, column)) for column in columns[:-1]],
    )
    lines = ["  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in zip(*columns, strict=True)]
    say("\n".join(line if len(line) <= room else line[: room - 1] + "…" for line in lines))


def duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size * 2:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"


def ago(moment: float) -> str:
    return duration(max(1, time.time() - moment)).replace(".0", "")


def tokens(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1000:.1f}k" if count >= 1000 else str(count)


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"
