"""Ordinary scrollback, with a few lines at its end that are redrawn."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

CURSOR = "\0"  # its place in a live line that fits the screen's width
_STYLE = re.compile(r"\x1b\[[0-9;]*m|\0")


def cells(text: str) -> int:
    text = _STYLE.sub("", text).expandtabs()
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def wrapped(text: str, width: int) -> str:
    """Prose broken between words, and never inside a `command`. An indented line is output, and is left alone."""
    lines = []
    for line in text.split("\n"):
        lines.append("")
        for word in [line] if line.startswith(" ") else re.findall(r"(?:`[^`]*`|\S)+\s*", line):
            if lines[-1] and cells(lines[-1] + word.rstrip()) >= width:
                lines[-1:] = [lines[-1].rstrip(), ""]
            lines[-1] += word
    return "\n".join(lines)


class Screen:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._live: list[str] = []
        self._rows_below = 0  # the cursor
        self.redraws = os.environ.get("TERM") != "dumb"

    def size(self) -> tuple[int, int]:
        with suppress(OSError):
            columns, rows = os.get_terminal_size(self._descriptor)
            return columns or 80, rows or 24
        return 80, 24

    def update(self, settled: Sequence[str] = (), live: Sequence[str] = ()) -> None:
        """Add lines to the scrollback and replace the live ones, in one write that erases nothing first."""
        columns, rows = self.size()
        live = list(live[-max(1, rows - 2) :]) if self.redraws and self._is_in_front() else []
        if not settled and live == self._live:
            return
        text = "".join(f"{line}\n" for line in settled)
        if self.redraws:
            height = sum(max(1, -(-cells(line) // columns)) for line in self._live)
            home = "\r" + _up(height - 1 - self._rows_below) if height else ""
            lines = [_covering(line, columns) for line in (*text.split("\n")[:-1], *live)]
            text = home + "\n".join(lines) + "\n" * (not live and bool(lines)) + "\x1b[J" * bool(height)
        self._live, self._rows_below = live, 0
        for below, line in enumerate(reversed(live)):
            if CURSOR in line:
                text += f"{_up(below)}\x1b[{cells(line.partition(CURSOR)[0]) + 1}G"
                self._rows_below = below
        self.write(text.replace(CURSOR, ""))

    def _is_in_front(self) -> bool:
        """After `bg`, a redraw would erase the shell's prompt."""
        with suppress(OSError):
            return os.tcgetpgrp(self._descriptor) == os.getpgrp()
        return True

    def write(self, text: str) -> None:
        with open(self._descriptor, "w", encoding="utf-8", errors="replace", closefd=False) as terminal:
            terminal.write(text)


def _covering(line: str, columns: int) -> str:
    """A tab erases nothing that it skips. Erasing after a full line would take its last character."""
    return "\x1b[J" * ("\t" in line) + line + "\x1b[K" * bool(cells(line) % columns or not line)


def _up(rows: int) -> str:
    return f"\x1b[{rows}A" if rows > 0 else ""
