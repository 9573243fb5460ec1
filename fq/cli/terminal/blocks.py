"""Cutting streamed Markdown into pieces that later text cannot change, so that each is rendered once."""

import re

# A longer block is cut, which bounds the work for each new word.
MAX_LINES = 30
MAX_CHARS = 3000
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")


class Blocks:
    """Each piece comes with whether it continues the one before, with no gap between them."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial = ""
        self._fence = ""  # the line that opened the code block
        self._continues = False
        self._ready: list[tuple[str, bool]] = []

    def add(self, text: str) -> list[tuple[str, bool]]:
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._add_line(line)
        while len(self._partial) > MAX_CHARS:
            cut = self._partial.rfind(" ", 0, MAX_CHARS) + 1 or MAX_CHARS
            self._lines.append(self._partial[:cut])
            self._partial = self._partial[cut:]
            self._settle(continued=True)
        ready, self._ready = self._ready, []
        return ready

    def tail(self) -> tuple[str, bool]:
        return "\n".join([*self._lines, self._partial]).rstrip(), self._continues

    def _add_line(self, line: str) -> None:
        marks = match[1] if (match := _FENCE.match(line)) else ""
        if self._fence:
            if marks and line.strip() == marks and marks.startswith(_marks_of(self._fence)):
                self._fence = ""
            elif len(self._lines) > MAX_LINES:
                self._settle(continued=True)
        else:
            long = len(self._lines) > MAX_LINES or sum(map(len, self._lines)) > MAX_CHARS
            if self._lines and line[:1].strip() and not self._lines[-1].strip():
                self._settle(continued=False)
            elif long and not line.lstrip().startswith("|") and (_ITEM.match(line) or len(self._lines) > 2 * MAX_LINES):
                self._settle(continued=True)
            self._fence = line if marks and marks[0] not in line.strip()[len(marks) :] else ""
        self._lines.append(line)

    def _settle(self, continued: bool) -> None:
        self._ready.append(("\n".join(self._lines), self._continues))
        self._lines, self._continues = [self._fence.lstrip()] if self._fence else [], continued


def _marks_of(fence: str) -> str:
    match = _FENCE.match(fence)
    return match[1] if match else ""
