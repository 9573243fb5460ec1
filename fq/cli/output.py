"""Printing. Whatever came from a model, a tool or a file goes through `harmless` on its way to a terminal."""

import errno
import os
import sys
from collections.abc import Callable, Sequence

from fq.core.errors import FqError
from fq.core.text import harmless
from fq.protocol.records import to_json
from fq.wording.advice import with_advice

LAST_COLUMN = 20


def say(text: str) -> None:
    sys.stdout.write(harmless(text) + "\n")
    sys.stdout.flush()


def say_exactly(text: str) -> None:
    """A document: unchanged in a pipe or a file."""
    sys.stdout.write(harmless(text) if sys.stdout.isatty() else text)


def say_json(value: object) -> None:
    sys.stdout.write(to_json(value) + "\n")


def remark(text: str) -> None:
    sys.stderr.write(harmless(text) + "\n")
    sys.stderr.flush()


def complain(error: FqError) -> None:
    remark(f"fq: {with_advice(str(error), error.code, error.subject)}")


def exit_code_of(command: Callable[[], int | None]) -> int:
    """Run it, and say what went wrong."""
    try:
        return int(command() or 0)
    except FqError as error:
        complain(error)
        return error.exit_code
    except OSError as error:
        if error.errno == errno.EPIPE or not error.filename:
            raise
        complain(FqError(f"Cannot use {error.filename}: {error.strerror}."))
        return 1


def say_table(rows: Sequence[Sequence[object]], spare: Sequence[str] = ()) -> None:
    """The first row is the header. A narrow terminal loses the `spare` columns, then the end of the last."""
    columns = [[" ".join(str(cell).split()) for cell in column] for column in zip(*rows, strict=True)]
    room = (os.get_terminal_size(1).columns or 80) if sys.stdout.isatty() else sys.maxsize

    def start_of_last() -> int:
        return sum(max(map(len, column)) + 2 for column in columns[:-1])

    for name in spare:
        if start_of_last() + LAST_COLUMN > room:
            columns = [column for column in columns if column[0] != name]
    room = max(room, start_of_last() + LAST_COLUMN)
    widths = [max(map(len, column)) for column in columns[:-1]]
    lines = ["  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in zip(*columns, strict=True)]
    say("\n".join(line if len(line) <= room else line[: room - 1] + "…" for line in lines))
